"""The tool that makes a file for each row of a table."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from msgspec import Struct

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.messages import Json, table_data
from longrein.core.run import Run
from longrein.core.words import say
from longrein.formats.kinds import data_files, kind_of
from longrein.formats.placeholders import PLACEHOLDER
from longrein.formats.runnable import could_be_run
from longrein.formats.sheets.grid import listed
from longrein.formats.worker_client import Worker
from longrein.machine.encoding import decode
from longrein.machine.extras import require_extra
from longrein.machine.paths import plain_path, writable_path
from longrein.tools.edits import is_own, pictures_for, source_file
from longrein.tools.execution import in_time
from longrein.tools.kit import Host
from longrein.tools.output import Output
from longrein.tools.saving import check_is_closed, save
from longrein.tools.traits import Action

SECONDS = 900
_TEXT = (".md", ".txt")
_ENDINGS = {".docx": (".docx", ".pdf"), ".dotx": (".docx", ".pdf"), ".pdf": (".pdf",)}
_ENDINGS |= dict.fromkeys(_TEXT, (".docx", ".pdf", *_TEXT))
_MOST_NAMED = 20


class Letters(Struct, frozen=True):
    host: Host

    def docs_fill(
        self,
        template: Annotated[str, "A .docx or .md with {{column}} in it, or a PDF form"],
        table: Annotated[str, "A .csv or workbook"],
        out: Annotated[str, "Such as letters/{{name}}.docx, or .pdf"],
        run: Run | None,
        abort: Abort,
        sheet: str = "",
        rows: Annotated[list[int] | None, "Only these, by their numbers in the sheet"] = None,
    ) -> Output:
        """Make one file for each row of a table, such as a letter, from a template. It names the rows it skips."""
        workspace = self.host.workspace
        with self._worked(template, table, out, run, abort, sheet, rows, makes=True) as (folder, report, files):
            for file in files:
                check_is_closed(file, workspace.name_of(file))
            for number, file in enumerate(files):
                save(workspace, file, folder / f"made{number}", run, abort)
        names, lacking = [workspace.name_of(file) for file in files], report["lacking"]
        made = say("files-made", len(names), listed(names, _MOST_NAMED))
        notes = [*([say("rows-not-made", len(lacking))] if lacking else []), *lacking, *report["notes"]]
        made_from = [[each["row"], name] for each, name in zip(report["letters"], names, strict=True)]
        data = table_data(["row", "file"], made_from[:200]) | {"summary": [made, *notes[:_MOST_NAMED]]}
        return Output(
            "\n".join([made, *notes]), kind="table", data=data, sources=report["sources"], notes=notes[:_MOST_NAMED]
        )

    def target(self, arguments: Json) -> Path:
        """The folder that all the files go in or below."""
        fixed = PLACEHOLDER.split(plain_path(self.host.workspace, arguments["out"]))[0]
        return self.host.workspace.locate(fixed.rpartition("/")[0])

    def action(self, arguments: Json, run: Run) -> Action:
        abort, workspace = run.abort.within(SECONDS), self.host.workspace
        with self._worked(**arguments, run=run, abort=abort, makes=False) as (_, report, files):
            names = {workspace.name_of(file): os.path.lexists(file) for file in files}
        replaces_others = any(os.path.lexists(file) and not is_own(workspace, file, run) for file in files)
        replaced = [name for name, exists in names.items() if exists]
        lines = [
            *(f"-{name}" for name in replaced),
            *(f"+{name}" for name in names),
            *(f" {each}" for each in report["lacking"]),
        ]
        subject = workspace.name_of(writable_path(workspace, arguments["out"]))
        return Action(
            subject,
            asks=replaces_others or any(could_be_run(name, "") for name in names),
            title=say("fill-template", len(names), arguments["template"], len(replaced)),
            kind="diff",
            preview="\n".join(lines),
            grant=f"changes to {workspace.root / subject}",
        )

    def has_table(self) -> bool:
        return any(data_files(self.host.workspace))

    @contextmanager
    def _worked(
        self,
        template: str,
        table: str,
        out: str,
        run: Run | None,
        abort: Abort,
        sheet: str = "",
        rows: list[int] | None = None,
        *,
        makes: bool,
    ) -> Iterator[tuple[Path, Json, list[Path]]]:
        """A folder, in which the files are if it `makes` them; the worker's report; and where each file is to go."""
        workspace, sources = self.host.workspace, [source_file(self.host, each, run) for each in (template, table)]
        form, data = sources
        names, out = [workspace.name_of(each) for each in sources], plain_path(workspace, out)
        if not (endings := _ENDINGS.get(form.suffix.lower())):
            raise ToolError(f"{names[0]} is no template. Give a .docx, .dotx, .md or .txt file, or a PDF form.")
        if not out.lower().endswith(endings):
            raise ToolError(f"out must end in {' or '.join(endings)}, as in letters/{{{{name}}}}{endings[0]}.")
        if kind_of(data) not in ("csv", "xlsx", "markup"):
            raise ToolError(f"{names[1]} is no table. Give a CSV file or a workbook.")
        if kind_of(data) != "csv":
            require_extra("data", "Reading a workbook", ToolError)
        with tempfile.TemporaryDirectory() as folder, in_time(run, "It timed out, so no file was made."):
            order: dict[str, Any] = {"folder": folder, "names": names, "out": out, "sheet": sheet, "rows": rows}
            Path(folder, f"template{form.suffix.lower()}").write_bytes(content := form.read_bytes())
            Path(folder, f"table{data.suffix.lower()}").write_bytes(data.read_bytes())
            if form.suffix.lower() in _TEXT and not out.lower().endswith(_TEXT):
                Path(folder, "template.docx").write_bytes(self._as_word_file(decode(content) or "", form, run))
            with Worker(abort, folder) as worker:
                report = worker.call(f"{__package__}.merging:merge", **order, makes=makes)
            files = [writable_path(workspace, each["name"]) for each in report["letters"]]
            if {*files} & {*sources}:
                raise ToolError("out would replace the template or the table. Give it another folder.")
            yield Path(folder), report | {"sources": names}, files

    def _as_word_file(self, markdown: str, template: Path, run: Run | None) -> bytes:
        from longrein.formats.writing import word
        from longrein.formats.writing.outline import items_of, pictures_in

        items = items_of(markdown)
        return word.from_items(items, pictures_for(self.host, template, pictures_in(items), run))
