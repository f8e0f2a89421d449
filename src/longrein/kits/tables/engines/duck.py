"""DuckDB, with nothing attached but the query's own tables, and no way to reach anything else."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

import duckdb

from longrein.core.errors import ToolError
from longrein.kits.tables.engines.query import MEMORY_BYTES, Query, Rows
from longrein.kits.tables.tables import Table, as_written, literal, quoted

PLACE = '" place"'  # no header gives a name that begins with a space


def connect(path: Path | str = ":memory:", memory_bytes: int = 256 * 1024**2) -> duckdb.DuckDBPyConnection:
    off = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    limits: dict[str, str | int] = {"memory_limit": f"{memory_bytes}B", "threads": min(4, os.cpu_count() or 1)}
    db = duckdb.connect(path, config={**limits, **dict.fromkeys(off, False)})
    db.execute("SET enable_progress_bar = false")
    return db


def numbered(table: str) -> str:
    """The table with each row's `PLACE`, from 1. DuckDB's rowid would give way to a user's column of that name."""
    return f"(SELECT *, row_number() OVER () AS {PLACE} FROM {table})"


def selection(table: Table, database: str) -> str:
    """The SELECT of a table's columns, with its `outline` repeated and the words of its `worded` columns."""

    def value(name: str, kind: str) -> str:
        cell = quoted(name)
        if name in table.outline:
            return f"last_value({cell} IGNORE NULLS) OVER (ORDER BY {PLACE}) AS {cell}"
        if name in table.worded:
            either, words = f"UNION(value {kind}, words VARCHAR)", quoted(as_written(name))
            return f"CASE WHEN {words} IS NULL THEN {cell}::{either} ELSE {words}::{either} END AS {cell}"
        return cell

    source = numbered(f"{database}.data") if table.outline else f"{database}.data"
    return f"SELECT {', '.join(value(each.name, each.type) for each in table.columns)} FROM {source}"


@contextmanager
def rows_of(query: Query) -> Iterator[Rows]:
    try:
        with closing(connect(memory_bytes=MEMORY_BYTES)) as db:
            aliases = {location: f"_{n}" for n, location in enumerate({t.location for t in query.tables.values()})}
            for location, alias in aliases.items():
                db.execute(f"ATTACH {literal(location)} AS {alias} (READ_ONLY)")
            for name, table in query.tables.items():
                db.execute(f"CREATE OR REPLACE VIEW {quoted(name)} AS {selection(table, aliases[table.location])}")
            db.execute("SET ieee_floating_point_ops = false")  # or 1 / 0 would be infinite, and so would its sum
            db.execute("SET temp_directory = ''; SET enable_external_access = false; SET lock_configuration = true")
            if [each.type for each in db.extract_statements(query.sql)] != [duckdb.StatementType.SELECT]:
                raise ToolError("Refused by the engine: only one SELECT statement can run.")
            db.execute("BEGIN TRANSACTION READ ONLY")
            columns = [each[0] for each in db.execute(query.sql).description]
            yield Rows(columns, chain.from_iterable(iter(lambda: db.fetchmany(256), [])))
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except duckdb.Error as error:
        raise ToolError(" ".join(str(error).partition("\nLINE")[0].split())[:600]) from None
