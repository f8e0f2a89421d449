"""Tools on the workspace's data: its schema, queries, charts and exports."""

import os
import re
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.messages import Json, table_data
from longrein.core.run import Run
from longrein.core.words import say
from longrein.kits.tables.analyst import Analyst
from longrein.machine.encoding import Encoding
from longrein.machine.paths import numbered_names, writable_path
from longrein.tools.edits import is_own
from longrein.tools.output import Output, as_json
from longrein.tools.paging import page_length
from longrein.tools.saving import save
from longrein.tools.traits import Action

SCHEMA_TOKENS = 3000
COMPACT_SCHEMA_TOKENS = 600
COMPACT_ROWS = 20
_RESULT_CHARS = 30_000


class Sql(Struct, frozen=True):
    analyst: Analyst

    def sql_schema(
        self,
        run: Run | None,
        abort: Abort,
        table: Annotated[str, "For one table in full"] = "",
        encoding: Encoding = "",
    ) -> str:
        """List the tables in the user's data files and databases, with their columns and sample values."""
        tokens = COMPACT_SCHEMA_TOKENS if run and run.conversation.prefix.compact else SCHEMA_TOKENS
        return replace(self.analyst, encoding=encoding).schema(run, abort, tokens, table)

    def sql_query(self, sql: str, run: Run | None, abort: Abort, encoding: Encoding = "") -> Output:
        """Run one SELECT on the user's data. A data file is a table, named without its ending.

        Titles and totals are set aside, and amounts and dates typed. It shows up to 200 rows.
        """
        most = self.analyst.policy.max_rows
        most = min(most, COMPACT_ROWS) if run and run.conversation.prefix.compact else most
        output = replace(self.analyst, encoding=encoding).run(sql, run, abort, "rows", most=most)
        result = output.value
        has_more, rows = result.pop("more"), result["rows"]
        while run and len(rows) > 1 and page_length(text := as_json(result), run, _RESULT_CHARS) < len(text):
            del rows[len(rows) * 3 // 4 :]
            has_more = True
        if has_more:
            result["truncated"] = f"Only the first {len(rows)} rows. Aggregate, or use sql_export for all of them."
        data = table_data(result["columns"], rows, result.get("truncated", ""), output.data["currency"])
        return replace(output, kind="table", data=data)

    def sql_export(
        self,
        sql: str,
        path: Annotated[str, "Ends in .csv or .xlsx"],
        run: Run | None,
        abort: Abort,
        encoding: Encoding = "",
    ) -> Output:
        """Save all the rows of a SELECT to a file."""
        return self._saved(self.export_target({"path": path}), sql, run, abort, "export", encoding)

    def chart(
        self,
        sql: Annotated[str, "A SELECT of labels or x, then one or more columns of numbers"],
        run: Run | None,
        abort: Abort,
        kind: Literal["bar", "line", "scatter", "pie"] = "bar",
        title: str = "",
        path: Annotated[str, "Ends in .png; or, to be editable, .xlsx or .pptx"] = "",
        encoding: Encoding = "",
    ) -> Output:
        """Draw a chart of a query's rows into the workspace."""
        target = self.chart_target({"title": title, "path": path})
        return self._saved(target, sql, run, abort, "chart", encoding, kind=kind, title=title[:200])

    def export_target(self, arguments: Json) -> Path:
        return self._target(arguments["path"], ".csv", ".xlsx")

    def chart_target(self, arguments: Json) -> Path:
        """Where the chart goes. Without a path, that is a name from the title which no file has yet."""
        stem = re.sub(r"\W+", "-", arguments.get("title", ""))[:40].strip("-") or "chart"
        names = numbered_names(stem, ".png")
        root = self.analyst.workspace.root
        path = arguments.get("path") or next(name for name in names if not os.path.lexists(root / name))
        return self._target(path, ".png", ".xlsx", ".pptx")

    def export_action(self, arguments: Json, run: Run) -> Action:
        return self._action(self.export_target(arguments), arguments, run)

    def chart_action(self, arguments: Json, run: Run) -> Action:
        return self._action(self.chart_target(arguments), arguments, run)

    def _action(self, file: Path, arguments: Json, run: Run) -> Action:
        name, exists = self.analyst.workspace.name_of(file), os.path.lexists(file)
        title = say("replace-from-query" if exists else "create-from-query", name)
        asks = exists and not is_own(self.analyst.workspace, file, run)
        return Action(name, asks=asks, title=title, preview=arguments["sql"], grant=f"changes to {file}")

    def _target(self, path: str, *endings: str) -> Path:
        file = writable_path(self.analyst.workspace, path)
        if file.suffix.lower() not in endings:
            raise ToolError(f"The path must end in {' or '.join(endings)}.")
        return file

    def _saved(
        self, file: Path, sql: str, run: Run | None, abort: Abort, use: str, encoding: str, **arguments: Any
    ) -> Output:
        name = self.analyst.workspace.name_of(file)
        with tempfile.TemporaryDirectory() as folder:
            made = Path(folder, f"made{file.suffix.lower()}")
            output = replace(self.analyst, encoding=encoding).run(sql, run, abort, use, path=str(made), **arguments)
            save(self.analyst.workspace, file, made, run, abort)
            data = {"path": name}
            if run and made.suffix == ".png":  # the file may be drawn over, or undone
                data["picture"] = run.journal.store.keep_picture(
                    run.session_id, name, made.read_bytes(), "image/png"
                ).digest
        notes = [*output.notes, *filter(None, [output.value.get("note")])]
        kind = "image" if made.suffix == ".png" else "file"
        return replace(output, value={"path": name} | output.value, kind=kind, data=data, notes=notes)
