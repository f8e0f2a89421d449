"""A grid: an extraction that is kept, with a row for each file. It can be corrected, widened and run again."""

import re
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import date
from decimal import Decimal
from pathlib import Path

from msgspec import Struct

from longrein.core.errors import ConfigError, NotFoundError, ToolError
from longrein.core.ids import new_id
from longrein.core.words import say
from longrein.engine.asking import Asked
from longrein.engine.extraction import as_extraction, request_for
from longrein.formats.amounts import half_width
from longrein.formats.writing.rows import write_rows
from longrein.kits.extraction import Door
from longrein.kits.extraction.fields import Cell, Field, Found, Value, escaped, fields_from, revived
from longrein.kits.extraction.listing import in_counting_order
from longrein.kits.extraction.table import Table
from longrein.service.service import Service
from longrein.store.grids import GridRow
from longrein.store.sessions import GRID_PREFIX

_NUMBER = re.compile(r"[-+]?(\d{1,3}(,\d{3}){1,9}|\d{1,30})(\.\d{1,30})?", re.ASCII)


class Plan(Struct, frozen=True):
    """What a grid asks, and of which files."""

    folder: str
    columns: list[Field]


class Grid(Struct, frozen=True):
    service: Service
    id: str  # of its session

    @classmethod
    def named(cls, service: Service, name: str) -> "Grid":
        if not (name.startswith(GRID_PREFIX) and service.store.runs_of_session(service.own_session(name))):
            raise NotFoundError(say("no-session-here"))
        return cls(service, name)

    @classmethod
    def started(cls, service: Service, plan: Plan) -> "Grid":
        asked, grid = _asked(service, plan), cls(service, service.new_session(GRID_PREFIX + new_id()))
        service.store.sessions.rename(
            grid.id, plan.folder.strip(".")[-200:] or ", ".join(e.name for e in plan.columns)[:200]
        )
        try:
            service.start(grid.id, asked)
        except Exception:
            service.delete_session(grid.id)
            raise
        return grid

    @property
    def latest_run(self) -> str:
        return self.service.store.latest_run(None, session_id=self.id) or ""

    @property
    def plan(self) -> Plan:
        calls = (
            self.service.store.start_of(run_id).call for run_id in reversed(self.service.store.runs_of_session(self.id))
        )
        arguments = next(call.arguments for call in calls if call)
        return Plan(arguments["paths"][0], fields_from(arguments["fields"]))

    def run(self, plan: Plan) -> None:
        """Fills it again. The model is asked only about files and columns that are new."""
        self.service.start(self.id, _asked(self.service, plan))

    def correct(self, path: str, column: str, text: str | None) -> None:
        """Puts the user's value over the one that was found. With None, that one shows again."""
        field = next((each for each in self.plan.columns if each.name == column), None)
        value = _typed(text.strip(), field) if field and text else None
        if not (field and self.service.store.grids.correct(self.id, path, field.key, value, text is None)):
            raise NotFoundError(say("no-such-cell"))

    def as_file(self, ending: str) -> bytes:
        fields = self.plan.columns
        rows = sorted(self.service.store.grids.rows(self.id), key=lambda row: in_counting_order(row.path))
        with closing(Table([row.path for row in rows], fields)) as table, tempfile.TemporaryDirectory() as folder:
            for number, row in enumerate(rows):
                table.add(number, _found_in(row, fields))
            file = Path(folder, f"grid.{ending}")
            write_rows(str(file), {"Table": table.rows(as_text=ending == "csv"), "Sources": table.sources()})
            return file.read_bytes()


def _asked(service: Service, plan: Plan) -> Asked:
    runner = service.runner
    if "docs_extract" not in runner.host.tools.tools:
        raise ConfigError(say("agent-cannot-extract"))
    if not plan.columns:
        raise ConfigError(say("name-a-column"))
    fields = [f"{escaped(e.name)}:{'|'.join(map(escaped, e.choices)) or e.kind}:{e.description}" for e in plan.columns]
    if lacking := [each.name for each in plan.columns if each.kind == "choice" and len(set(each.choices)) < 2]:
        raise ConfigError(say("needs-two-choices", lacking[0]))
    paths = [plan.folder or "."]
    return as_extraction(
        Asked(request_for(paths, fields)), runner, Door(runner.host), {"paths": paths, "fields": fields}
    )


def _typed(text: str, field: Field) -> Value:
    """A correction as a value of its column's type. Raises `ToolError`."""
    plain = half_width(text)
    match field.kind:
        case "text":
            return text or None
        case "list":
            return [item.strip() for item in re.split("[;；]", text) if item.strip()] or None
        case "number" if _NUMBER.fullmatch(plain):
            return Decimal(plain.replace(",", ""))
        case "flag" if text in ("true", "false"):
            return text == "true"
        case "choice" if text in field.choices:
            return text
        case "date":
            with suppress(ValueError):
                return date.fromisoformat(plain)
    examples = {"number": "1200.50", "date": "2027-03-01", "flag": "true, false"}
    raise ToolError(say("not-of-column", text[:60], field.name, examples.get(field.kind, ", ".join(field.choices))))


def _found_in(row: GridRow, fields: Sequence[Field]) -> Found:
    def cell_of(field: Field) -> Cell:
        if field.key in row.corrections:
            return revived({"value": row.corrections[field.key], "note": say("corrected-by-hand")}, field)
        return revived(row.cells.get(field.key, {"note": say("not-read-yet")}), field)

    if not (row.cells or row.corrections):
        return Found(problem=row.problem or say("not-read-yet"))
    return Found([{field.name: cell_of(field) for field in fields}], row.problem)
