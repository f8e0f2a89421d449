"""DuckDB, with nothing attached but the query's own tables, and no way to reach anything else."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

import duckdb

from longrein.core.errors import ToolError
from longrein.kits.tables.engines.query import MEMORY_BYTES, Query, Rows
from longrein.kits.tables.tables import literal, quoted


def connect(path: Path | str = ":memory:", memory_bytes: int = 256 * 1024**2) -> duckdb.DuckDBPyConnection:
    off = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    limits: dict[str, str | int] = {"memory_limit": f"{memory_bytes}B", "threads": min(4, os.cpu_count() or 1)}
    db = duckdb.connect(path, config={**limits, **dict.fromkeys(off, False)})
    db.execute("SET enable_progress_bar = false")
    return db


@contextmanager
def rows_of(query: Query) -> Iterator[Rows]:
    try:
        with closing(connect(memory_bytes=MEMORY_BYTES)) as db:
            aliases = {location: f"_{n}" for n, location in enumerate({t.location for t in query.tables.values()})}
            for location, alias in aliases.items():
                db.execute(f"ATTACH {literal(location)} AS {alias} (READ_ONLY)")
            for name, table in query.tables.items():
                db.execute(f"CREATE OR REPLACE VIEW {quoted(name)} AS FROM {aliases[table.location]}.data")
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
