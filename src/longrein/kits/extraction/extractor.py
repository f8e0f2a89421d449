"""One extraction from its start to its end: the files, the batch, the saved table and the report."""

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.protocols import Ask
from longrein.core.run import Run
from longrein.core.words import say
from longrein.formats.readers import Readers
from longrein.formats.writing.rows import write_rows
from longrein.kits.extraction.batch import Batch
from longrein.kits.extraction.fields import Order, fields_from
from longrein.kits.extraction.listing import files_in
from longrein.kits.extraction.one_file import OneFile
from longrein.kits.extraction.report import output_of, summary_of
from longrein.kits.extraction.table import Table
from longrein.machine.paths import stamp_of
from longrein.machine.turns import turn_at
from longrein.tools.kit import Host
from longrein.tools.output import Output
from longrein.tools.saving import save


class Extractor:
    def __init__(self, host: Host) -> None:
        self._host, self._readers = host, Readers(host.settings.home)

    def order_of(self, fields: Sequence[str], by_item: bool, is_fresh: bool) -> Order:
        return Order(tuple(fields_from(fields)), by_item, self._host.instructions, is_fresh)

    def extract(
        self, paths: Sequence[str], order: Order, file: Path | None, run: Run, take: Callable[[Table], None]
    ) -> Output:
        """Makes the table, saves it, and gives it to `take`. Raises `ToolError`, also if no file could be read."""
        assert run.crew
        workspace = self._host.workspace
        names, stamp = files_in(workspace, paths, file), _stamp(file) if file else None
        batch, out = Batch(self._host, self._readers, run, run.crew, order), workspace.name_of(file) if file else ""
        with closing(self._readers), closing(Table(names, order.fields or batch.proposed_fields(names))) as table:
            batch.fill(table)
            if stamp and table.unread == len(names):
                out = ""  # an earlier table is worth more than one of nothing but reasons
            elif file:
                self._save(table, file, stamp, run)
            take(table)
            if batch.outage or (table.unread == len(names) and not run.state.budget_spent()):
                stopped = [say("extraction-stopped", batch.outage)] if batch.outage else []
                raise ToolError("\n".join([*stopped, *summary_of(table, out)]))
            return output_of(table, out, is_for_a_model=not run.state.own_call)

    def piece(self, arguments: Json, run: Run, ask: Ask) -> Json:
        order = msgspec.convert(arguments["order"], Order)
        return OneFile(self._host, self._readers, run, order).carry_out(arguments["path"], ask)

    def _save(self, table: Table, file: Path, stamp: str | None, run: Run) -> None:
        workspace, is_workbook = self._host.workspace, file.suffix.lower() == ".xlsx"

        def check_unchanged() -> None:
            if _stamp(file) != stamp:
                raise ToolError(say("out-changed-meanwhile", workspace.name_of(file)))

        with tempfile.TemporaryDirectory() as folder:
            made = Path(folder, f"made{file.suffix.lower()}")
            try:
                write_rows(str(made), {"Table": table.rows(as_text=not is_workbook), "Sources": table.sources()})
                with turn_at(workspace.root, run.abort):
                    save(workspace, file, made, run, run.abort, check_unchanged)
            except ToolError as error:
                raise ToolError(f"{error} {say('findings-kept')}") from error


def _stamp(file: Path) -> str | None:
    return stamp_of(file.stat()) if os.path.exists(file) else None
