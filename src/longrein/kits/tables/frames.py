"""The workspace's tables for `python_run`. It runs inside the sandbox, and so sees only the files that code may."""

import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.formats.worker_client import Worker
from longrein.kits.tables.catalog import Catalog
from longrein.machine.workspace import Workspace


class Tables(Mapping[str, Any]):
    """A pandas DataFrame for each table, by its name in SQL. A file is read only when it is asked for."""

    def __init__(self) -> None:
        import pandas

        # By default it prints six digits of a number, and leaves out a table's middle columns.
        pandas.set_option("display.float_format", "{:.15g}".format, "display.max_columns", None, "display.width", 1000)
        pandas.set_option("display.max_rows", 200, "display.max_colwidth", 200)
        self._catalog = Catalog(Workspace(Path.cwd()), "", Path(tempfile.mkdtemp()), Worker(Abort()))

    def __getitem__(self, name: str) -> Any:
        import duckdb

        from longrein.kits.tables.engines.duck import selection

        if (found := self._catalog.find(name) or self._catalog.by_file_name(name)) is None:
            raise KeyError(f"There is no table {name}. There are: {', '.join(self)}")
        table = self._catalog.in_duckdb(found)
        doubts = [f"In {name}, empty cells may mean the label above; ffill() repeats it." for name in table.outline]
        if notes := [*table.notes, *doubts]:
            sys.stderr.write(f"{table.source}: {' '.join(notes)}\n")
        with duckdb.connect(table.location, read_only=True, config={"threads": 2}) as db:
            return db.execute(selection(replace(table, outline=(), worded=()), "main")).df()

    def __iter__(self) -> Iterator[str]:
        return iter(self._catalog.names())

    def __len__(self) -> int:
        return len(self._catalog.names())

    def __repr__(self) -> str:
        return f"tables: {', '.join(self)}"
