"""SQLite files, read in place. `mode=ro` still allows VACUUM INTO and ATTACH, so an authorizer allows only reading."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from longrein.core.errors import ToolError
from longrein.kits.tables.engines.query import MEMORY_BYTES, STRICT_NUMBER, Query, Rows, not_allowed, only_by_name
from longrein.kits.tables.tables import SAMPLED_ROWS, Column, Table, quoted, sampled

_HARMLESS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_DESCRIBING_SECONDS = 2
_NUMBER = re.compile(r"\s*[-+]?(?:(\d{1,18})|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)\s*", re.ASCII)
_QUOTED = re.compile(r"""'[^']*'|`[^`]*`|\[[^]]*\]|--[^\n]*|/\*.*?\*/|"((?:[^"]|"")*)\"""", re.DOTALL)


@contextmanager
def connected(path: str) -> Iterator[sqlite3.Connection]:
    path = os.path.realpath(path)
    # With no journal beside it nothing is writing, and `immutable` keeps SQLite from leaving -wal and -shm files.
    is_live = any(os.path.exists(path + ending) for ending in ("-wal", "-journal"))
    with open(path, "rb") as file:
        is_wal = file.read(19)[18:] == b"\2"
    address = f"{Path(path).as_uri()}?mode=ro"
    if is_wal and not is_live:
        address += "&immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as db:
            db.text_factory = _decoded
            db.executescript("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY")
            db.execute(f"PRAGMA hard_heap_limit = {MEMORY_BYTES}")
            yield db
    except sqlite3.Error as error:
        raise ToolError(str(error)) from None


def _decoded(cell: bytes) -> str:
    try:
        return cell.decode()
    except UnicodeDecodeError:  # SQLite's text is UTF-8, but it stores whatever a program gives it
        return cell.decode("gb18030", "replace")


def tables_in(path: str) -> list[Table]:
    with connected(path) as db:
        sql = "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"
        tables = []
        for name, kind in db.execute(sql).fetchall():
            with suppress(sqlite3.Error):  # a broken view, or a virtual table of a module that is not here
                tables.append(_described(db, name, is_view=kind == "view"))
        return tables


def text_rows(path: str, table: str) -> tuple[dict[str, str], Iterator[list[str]]]:
    """Each column's DuckDB type, going by what it really holds; and the rows."""

    def rows() -> Iterator[list[str]]:
        with connected(path) as db:
            for row in db.execute(f"SELECT * FROM {quoted(table)}"):
                yield [_cell_text(cell) for cell in row]

    with connected(path) as db:
        if db.execute("SELECT 1 FROM sqlite_master WHERE name = ? AND type = 'view'", (table,)).fetchall():
            raise ToolError(f"its view {table} cannot be joined to another file; use the tables behind it")
        types = {}
        for name, *_ in db.execute(f"SELECT * FROM {quoted(table)} LIMIT 0").description:
            held = {kind for (kind,) in db.execute(f"SELECT DISTINCT typeof({quoted(name)}) FROM {quoted(table)}")}
            types[name] = "DOUBLE" if "real" in held else "BIGINT"
            if held & {"text", "blob"}:
                types[name] = "VARCHAR"
        return types, rows()


@contextmanager
def rows_of(query: Query) -> Iterator[Rows]:
    refusals: list[str] = []
    with connected(next(iter(query.tables.values())).location) as db:
        views = {name.lower() for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'view'")}
        closed = set(query.dated)

        def authorize(action: int, table: str | None, *_: str | None) -> int:
            name = (table or "").lower()
            if action == sqlite3.SQLITE_READ and (name in query.forbidden or name.startswith(("sqlite_", "pragma_"))):
                refusals.append(not_allowed(name))
            elif action == sqlite3.SQLITE_READ and name in closed:
                refusals.append(only_by_name(name))
            elif action not in (sqlite3.SQLITE_READ, *_HARMLESS):
                refusals.append("Refused by the engine: only one SELECT statement can run.")
            return sqlite3.SQLITE_DENY if refusals else sqlite3.SQLITE_OK

        def strict_number(cell: str | float | None) -> float | None:
            if not isinstance(cell, str):
                return cell
            if not (found := _NUMBER.fullmatch(cell)):
                refusals.append(f"Could not convert string {cell[:40]!r} to a number.")
                raise ValueError
            return int(cell) if found[1] else float(cell)

        db.create_function(STRICT_NUMBER, 1, strict_number, deterministic=True)
        db.execute("SELECT * FROM json_each('[]')")  # its first use writes to the schema in memory
        db.set_authorizer(authorize)
        _stop_after(db, query.seconds)
        try:
            for view in views & {table.inner.lower() for table in query.tables.values()}:
                db.execute(f"EXPLAIN SELECT * FROM {quoted(view)}")
            closed -= {table.inner.lower() for table in query.tables.values()}
            if '"' in query.sql:
                db.execute(f"EXPLAIN {_QUOTED.sub(_as_a_name, query.sql)}")
            cursor = db.execute(query.sql)
            yield Rows([each[0] for each in cursor.description or ()], cursor)
        except sqlite3.DatabaseError:
            if refusals:
                raise ToolError(refusals[0]) from None
            raise


def _as_a_name(quoted_text: re.Match[str]) -> str:
    """Puts a "name" in backticks, since SQLite takes one that no column has for text, and sums a misspelt one to 0."""
    if quoted_text[1] is None:
        return quoted_text[0]
    return "`" + quoted_text[1].replace('""', '"').replace("`", "``") + "`"


def _described(db: sqlite3.Connection, name: str, is_view: bool) -> Table:
    _stop_after(db, _DESCRIBING_SECONDS)
    links = db.execute('SELECT "from", "table", "to" FROM pragma_foreign_key_list(?)', (name,))
    targets = {source.lower(): f"{table}.{target}" if target else table for source, table, target in links}
    listed = db.execute("SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden <> 1", (name,)).fetchall()
    columns = [Column(column, kind, bool(key), targets.get(column.lower(), "")) for column, kind, key in listed]
    rows, count = [], None
    if not is_view:  # what a view shows may be out of bounds
        with suppress(sqlite3.OperationalError):
            rows = db.execute(f"SELECT * FROM {quoted(name)} LIMIT {SAMPLED_ROWS}").fetchall()
            [(count,)] = db.execute(f"SELECT count(*) FROM {quoted(name)}")
    return Table(name, "sqlite", "", name, sampled(columns, rows), count)


def _stop_after(db: sqlite3.Connection, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    db.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)


def _cell_text(cell: object) -> str:
    if cell is None:
        return ""
    return cell.hex() if isinstance(cell, bytes) else str(cell)
