"""The tool that changes a workbook."""

import re
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.messages import Json, table_data
from longrein.core.run import Run
from longrein.core.words import say
from longrein.formats.diffs import first_lines, heading
from longrein.formats.kinds import data_files
from longrein.formats.sheets.grid import MOST_CELL_CHARS, cell_lines
from longrein.formats.worker_client import Worker
from longrein.kits.tables.analyst import Analyst
from longrein.machine.contents import digest_of
from longrein.machine.extras import has_extra, require_extra
from longrein.machine.keys import without_keys
from longrein.machine.paths import writable_path
from longrein.machine.secrets import MASK
from longrein.tools.edits import (
    Edit,
    carry_out,
    check_unchanged_since_seen,
    content_of,
    is_own,
    mask_over_key,
    within_limit,
)
from longrein.tools.execution import in_time
from longrein.tools.kit import Host
from longrein.tools.output import Output
from longrein.tools.traits import Action

Given = str | int | float | bool | None

MOST_CELLS, MOST_QUERIED_CELLS = 5000, 100_000
EDITABLE = (".xlsx", ".xlsm")
_PREVIEW_SECONDS = 60


class Sheets(Struct, frozen=True):
    host: Host
    analyst: Analyst

    def sheet_edit(
        self,
        path: str,
        run: Run | None,
        abort: Abort,
        cells: Annotated[dict[str, Given] | None, 'Such as {"B3": 12, "D3": "=B3*C3"}. null empties a cell'] = None,
        sheet: str = "",
        rows: Annotated[list[list[Given]] | None, "New rows of the table. null keeps a column's formula"] = None,
        sql: Annotated[str, "A SELECT that gives the rows. A new sheet gets its headings too"] = "",
        after_row: Annotated[int, Meta(ge=0, description="Where they go, if not at its end, above its totals")] = 0,
        new_sheet: bool = False,
        chart: Annotated[str, 'Such as "bar A1:C9 Sales". Or line, pie, scatter'] = "",
    ) -> Output:
        """Set cells, or add rows, a sheet or a chart, in an .xlsx workbook, keeping all else.

        Prefer it to code, which may drop charts and formulas' values.
        """
        change: Json = {"cells": cells, "sheet": sheet, "rows": rows, "sql": sql, "after_row": after_row}
        edit, report = self._planned(path, run, abort, **change, new_sheet=new_sheet, chart=chart)
        done = carry_out(self.host, edit, run, abort)
        changes = [[each["cell"], each["before"], each["after"]] for each in report["changes"]]
        lines = [
            f"{cell}: {after or '(empty)'}" + (f" (was {before})" if before else "") for cell, before, after in changes
        ]
        return Output(
            "\n".join([done, *lines[:100], *report["notes"]]),
            kind="table" if changes else "text",
            data=table_data(["cell", "before", "after"], changes[:200], "", ""),
            notes=report["notes"],
        )

    def action(self, arguments: Json, run: Run) -> Action:
        edit, report = self._planned(**arguments, run=run, abort=run.abort.within(_PREVIEW_SECONDS))
        cells = cell_lines((each["cell"], each["before"], each["after"]) for each in report["changes"])
        lines = [heading(say("in-sheet", report["sheet"])), *first_lines(cells)]
        return Action(
            edit.name,
            asks=edit.old != edit.data and not is_own(self.host.workspace, edit.file, run),
            title=say("change-file", edit.name),
            kind="diff",
            preview="\n".join([*lines, *map(heading, report["notes"])]),
            grant=f"changes to {edit.file}",
            seal=digest_of(ascii(cells).encode()),
            draft={edit.file: edit.data},
        )

    def target(self, arguments: Json) -> Path:
        return writable_path(self.host.workspace, arguments["path"])

    def has_workbook(self) -> bool:
        return any(file.suffix.lower() in EDITABLE for file in data_files(self.host.workspace)) and has_extra("data")

    def _planned(self, path: str, run: Run | None, abort: Abort, sql: str = "", **change: Any) -> tuple[Edit, Json]:
        require_extra("data", "Changing a workbook", ToolError)
        count = len(change.get("cells") or ()) + sum(max(1, len(row)) for row in change.get("rows") or ())
        if count > MOST_CELLS or not (count or sql or change.get("new_sheet") or change.get("chart")):
            raise ToolError(f"Give cells or rows, with up to {MOST_CELLS:,} cells in all.")
        file = self.target({"path": path})
        name = self.host.workspace.name_of(file)
        if not file.exists():
            raise ToolError(f"There is no {name}. To make a workbook, give files_write a Markdown table.")
        if file.suffix.lower() in (".csv", ".tsv"):
            raise ToolError(f"{name} is text. Use files_edit.")
        data = content_of(self.host, file, name, run)
        check_unchanged_since_seen(file, name, run)
        if sql:
            change["rows"] = [
                *self._rows_of(sql, bool(change.get("new_sheet")), run, abort),
                *(change.get("rows") or ()),
            ]
        late = f"It timed out, so {name} was not changed."
        with tempfile.TemporaryDirectory() as folder, in_time(run, late), Worker(abort) as worker:
            draft = Path(folder, "draft.xlsx")
            draft.write_bytes(data)
            try:
                report = worker.call(f"{__package__}.sheet_changes:edit", path=str(draft), **change)
            except ToolError as error:
                raise ToolError(f"{name} was not changed: {str(error).rstrip('.')}.") from None
            for change in report["changes"]:
                seen = without_keys(self.host.secrets.redact(change["before"]))
                if MASK in change["after"] and seen != change["before"]:
                    raise mask_over_key(name)
            return within_limit(Edit(file, name, data, draft.read_bytes(), "", "")), report

    def _rows_of(self, sql: str, with_headings: bool, run: Run | None, abort: Abort) -> list[list[Given]]:
        found = self.analyst.run(sql, run, abort, "rows", most=MOST_QUERIED_CELLS, cell_chars=MOST_CELL_CHARS + 1).value
        if not 0 < len(found["rows"]) * len(found["columns"]) <= MOST_QUERIED_CELLS or found["more"]:
            raise ToolError(f"The query must give 1 to {MOST_QUERIED_CELLS:,} cells. For more, use sql_export.")
        return [list(map(_as_typed, row)) for row in [*([found["columns"]] if with_headings else []), *found["rows"]]]


def _as_typed(cell: str | Decimal | int | None) -> Given:
    """What has to be typed for the cell to hold this value. Text stays text, even if it starts with = or 0."""
    if isinstance(cell, str):
        return cell if re.fullmatch(r"\d{4}-\d\d-\d\d( [\d:]{8})?", cell) else f"'{cell}"
    return float(cell) if isinstance(cell, Decimal) else cell
