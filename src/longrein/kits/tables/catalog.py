"""The tables that one tool call can name. A file is imported only when one of its tables is wanted."""

import re
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.formats.cache import Cache
from longrein.formats.kinds import WORKBOOKS, data_files, kind_of
from longrein.formats.worker_client import Worker
from longrein.host.text import folded
from longrein.host.workspace import Workspace
from longrein.kits.tables.tables import Table

_MANIFEST = "tables.json"
_JOBS = {
    "import": f"{__package__}.importing.files:import_file",
    "sqlite_tables": f"{__package__}.engines.sqlite:tables_in",
    "postgres_tables": f"{__package__}.engines.postgres:tables_in",
}


class Catalog:
    def __init__(self, workspace: Workspace, url: str, cache: Cache, worker: Worker) -> None:
        self._workspace, self._url, self._cache, self._worker = workspace, url, cache, worker
        self.files: dict[str, Path] = {}  # by the name of its table, or the start of its tables' names
        found = sorted(data_files(workspace), key=lambda file: (len(file.parts), kind_of(file) == "sqlite", file))
        taken = set[str]()
        for file in found:
            path = Path(workspace.name_of(file))
            options = (path.stem, str(path.with_suffix("")), str(path), f"{path} {len(self.files)}")
            name = next(name for name in map(_name, options) if folded(name) not in taken)
            self.files[name] = file
            taken.add(folded(name))

    def find(self, name: str) -> Table | None:
        """The table of that name. If nothing else has it, a sheet's own name will do, or a workbook's for its first."""
        wanted = folded(_name(name))
        for stem, file in self.files.items():
            if f"{wanted}_".startswith(f"{folded(stem)}_") and (folded(stem) == wanted or kind_of(file) in WORKBOOKS):
                tables = self.tables_of(stem) if kind_of(file) != "sqlite" else []
                if table := next((each for each in tables if wanted in (folded(each.name), folded(stem))), None):
                    others = ", ".join(each.name for each in tables[1:] if folded(table.name) != wanted)
                    note = f"This is only its first sheet, {table.inner}. The others are the tables {others}."
                    return replace(table, notes=(note, *table.notes)) if others else table
        if table := next((each for each in self.in_databases if folded(_name(each.name)) == wanted), None):
            return table
        books = (stem for stem, file in self.files.items() if kind_of(file) in WORKBOOKS)
        sheets = [each for stem in books for each in self._readable(stem) if folded(_name(each.inner)) == wanted]
        return sheets[0] if len(sheets) == 1 else None

    def names(self) -> list[str]:
        flat = [stem for stem, file in self.files.items() if kind_of(file) not in ("sqlite", *WORKBOOKS)]
        books = [stem for stem, file in self.files.items() if kind_of(file) in WORKBOOKS]
        sheets = [table.name for stem in books[:20] for table in self._readable(stem)]
        return [*flat, *sheets, *(table.name for table in self.in_databases)]

    @cached_property
    def in_databases(self) -> list[Table]:
        """The tables of PostgreSQL and of SQLite files. Where a name is taken, the file's goes before it."""
        tables, taken = list[Table](), {folded(stem) for stem, file in self.files.items() if kind_of(file) != "sqlite"}
        databases = [("postgres", self._on_server())] if self._url else []
        databases += [(stem, self._readable(stem)) for stem, file in self.files.items() if kind_of(file) == "sqlite"]
        for stem, found in databases:
            tables += [replace(t, name=f"{stem}_{t.name}") if folded(t.name) in taken else t for t in found]
            taken |= {folded(table.name) for table in tables}
        return tables

    def tables_of(self, stem: str) -> list[Table]:
        """The tables in one of `files`, which is imported if need be. Raises `ToolError`, naming the file."""
        file = self.files[stem]
        if kind_of(file) == "sqlite":
            tables = self._made(file, "sqlite_tables")
            return [replace(table, location=str(self._workspace.locate(str(file)))) for table in tables]
        if not (tables := self._made(file, "import")):
            raise ToolError(f"{self._workspace.name_of(file)} is empty.")
        names = [stem] if len(tables) == 1 else [f"{stem}_{_name(table.inner)}" for table in tables]
        return [
            replace(table, name=name if names.index(name) == number else f"{name}_{number + 1}")
            for number, (name, table) in enumerate(zip(names, tables, strict=True))
        ]

    def in_duckdb(self, table: Table) -> Table:
        """The table as imported into DuckDB, so that it can be joined to another file's."""
        if table.engine == "postgres":
            raise ToolError(f"{table.name} is in PostgreSQL, and cannot be joined to a file. Query each by itself.")
        if table.engine == "duckdb":
            return table
        return replace(self._made(self._workspace.locate(table.source), "import", table.inner)[0], name=table.name)

    def _made(self, file: Path, job: str, table: str = "") -> list[Table]:
        def make(folder: Path, path: str) -> None:
            where = {"folder": str(folder), "table": table} if job == "import" else {}
            (folder / _MANIFEST).write_bytes(msgspec.json.encode(self._worker.call(_JOBS[job], path=path, **where)))

        source = self._workspace.name_of(file)
        try:
            folder = self._cache.folder_for(file, f"{job} {table}", make)
            tables = msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=list[Table])
        except (ToolError, OSError) as error:
            cause = str(getattr(error, "strerror", None) or error).rstrip(".")
            raise ToolError(f"{source} cannot be read as a table: {cause}.") from error
        return [replace(each, location=str(folder / each.location), source=source) for each in tables]

    def _readable(self, stem: str) -> list[Table]:
        try:
            return self.tables_of(stem)
        except ToolError:
            return []

    def _on_server(self) -> list[Table]:
        tables = msgspec.convert(self._worker.call(_JOBS["postgres_tables"], url=self._url), list[Table])
        return [replace(table, location=self._url) for table in tables]


def _name(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_") or "data"
