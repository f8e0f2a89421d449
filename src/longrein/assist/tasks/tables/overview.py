"""What code finds out about the tables for a small model, before it writes a query or reads a row."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from longrein.assist.desk import Desk
from longrein.assist.tasks.tables.mentions import Mention, column_clues, mentions_in, value_clues
from longrein.assist.tasks.tables.table_rows import NamedRows
from longrein.core.abort import Aborted
from longrein.core.errors import ToolError
from longrein.core.tokens import text_tokens
from longrein.formats.kinds import GRIDS, data_files, kind_of
from longrein.kits.tables import analyst_of
from longrein.kits.tables.analyst import HINT_SECONDS, first_column
from longrein.kits.tables.names import GRID
from longrein.kits.tables.schema_text import schema_text
from longrein.kits.tables.tables import quoted
from longrein.kits.tables.tools import COMPACT_SCHEMA_TOKENS
from longrein.machine.terms import telling_terms

LOOKING_SECONDS = 30


def has_database(desk: Desk) -> bool:
    files = data_files(desk.workspace)
    return bool(analyst_of(desk.host).policy.url) or any(kind_of(Path(file)) == "sqlite" for file in files)


def overview(desk: Desk, named: Sequence[str]) -> list[str]:
    """The tables for a prompt, and then a line for each stored value that the request names.

    They are those of the named files or, where none is named, as many as fit, the likeliest first.
    """

    def find() -> list[str]:
        with suppress(ToolError):
            return _described(desk, named)
        return [""]

    return list(desk.look("tables", find))


def _described(desk: Desk, named: Sequence[str]) -> list[str]:
    analyst, asked, tokens = analyst_of(desk.host), telling_terms(desk.question), COMPACT_SCHEMA_TOKENS
    with analyst.opened(desk.run, desk.run.abort.within(LOOKING_SECONDS)) as (catalog, worker):
        everything = catalog.files | catalog.documents
        files = {stem: file for stem, file in everything.items() if desk.workspace.name_of(file) in named}
        for file in files.values():
            analyst.admit(file, desk.run)
        likeliest = sorted(catalog.files, key=lambda stem: -len(asked & telling_terms(stem)))
        tables, found = analyst.in_view(catalog, desk.run, list(files) or likeliest)[0], list[Mention]()
        whole = text_tokens(schema_text(tables, analyst.policy, 4 * tokens))
        if whole > 2 * tokens:
            tables.sort(key=lambda table: -len(asked & telling_terms(schema_text([table], analyst.policy, tokens))))
        elif whole <= tokens:  # in one order whatever is asked, so that the server reads them only once
            tables.sort(key=lambda table: table.source)
        plain = [table for table in tables if table.rows and not analyst.policy.date_rule(table)]  # so no views
        worker.abort = worker.abort.within(HINT_SECONDS)
        with suppress(ToolError, Aborted):
            found.extend(mentions_in(desk.question, plain, partial(first_column, worker, None)))
    clues = list(value_clues(desk.question, found))
    if files and len(tables) == 1:
        clues += column_clues(desk.question, tables[0])
    return [schema_text(tables, analyst.policy, tokens) if tables else "", *clues]


def named_rows(desk: Desk, name: str) -> NamedRows | None:
    """The rows that the request names in that file. Read the file first, which says whether the model may see it."""

    def find() -> NamedRows | None:
        with suppress(ToolError):
            return _rows_in(desk, name)
        return None

    return _as_rows(desk.look("named rows", find))


def _rows_in(desk: Desk, name: str) -> NamedRows | None:
    request = desk.question.replace(name, " ").replace(name.rpartition("/")[2], " ")
    with analyst_of(desk.host).opened(desk.run, desk.run.abort.within(LOOKING_SECONDS)) as (catalog, worker):
        stems = [stem for stem, file in catalog.files.items() if desk.workspace.name_of(file) == name]
        if not stems or kind_of(file := catalog.file(stems[0])) not in ("csv", *GRIDS):
            return None
        desk.host.admit(file, desk.run)
        found = _as_rows(worker.call(f"{__package__}.table_rows:rows_named", path=str(file), request=request))
        tables = [table for table in catalog.tables_of(stems[0]) if found and table.inner == found.sheet]
        return replace(found, grid=quoted(tables[0].name + GRID)) if found and tables else None


def _as_rows(value: object) -> NamedRows | None:
    found: NamedRows | None = msgspec.convert(value, NamedRows | None, str_keys=True)
    return found
