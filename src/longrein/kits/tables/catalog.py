"""The tables that one tool call can name. A file is imported only when one of its tables is wanted."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.formats.cache import Cache
from longrein.formats.documents import Documents, reading_version
from longrein.formats.kinds import WORKBOOKS, data_files, kind_of, may_hold_tables
from longrein.formats.worker_client import Worker
from longrein.kits.tables.names import GRID, as_name, main_of, named, sheet_name
from longrein.kits.tables.tables import Table
from longrein.machine.encoding import checked_encoding
from longrein.machine.settings import CACHE_FOLDER
from longrein.machine.system import system
from longrein.machine.text import folded
from longrein.machine.workspace import Workspace

_MANIFEST = "tables.json"
_VERSION = 7  # raise it when a file's tables would come out differently
_STEPS = {
    "import": f"{__package__}.importing.files:import_file",
    "grid": f"{__package__}.importing.files:import_grid",
    "sqlite_tables": f"{__package__}.engines.sqlite:tables_in",
    "postgres_tables": f"{__package__}.engines.postgres:tables_in",
}


class Catalog:
    def __init__(self, workspace: Workspace, url: str, home: Path, worker: Worker, encoding: str = "") -> None:
        self._encoding = encoding and checked_encoding(encoding)
        self._workspace, self._url, self._home, self._worker = workspace, url, home, worker
        # Each by the name of its table, or the start of its tables' names.
        self.files: dict[str, Path] = {}
        self.documents: dict[str, Path] = {}
        taken = set[str]()
        for file in sorted(data_files(workspace, with_documents=True), key=_precedence):
            path = Path(workspace.name_of(file))
            options = (path.stem, str(path.with_suffix("")), str(path), f"{path} {len(taken)}")
            name = next(name for name in map(as_name, options) if folded(name) not in taken)
            (self.documents if may_hold_tables(file.name) else self.files)[name] = file
            taken.add(folded(name))

    def file(self, stem: str) -> Path:
        return self.files.get(stem) or self.documents[stem]

    def find(self, name: str) -> Table | None:
        """The table of that name. If nothing else has it, a file's name will do, a sheet's own, or a title."""
        wanted = folded(as_name(name))
        flat = [stem for stem, file in self.files.items() if kind_of(file) != "sqlite"]
        books = [stem for stem in flat if kind_of(self.files[stem], peek=False) in WORKBOOKS]
        return (
            self._in_files(wanted, [stem for stem in flat if folded(stem) == wanted])
            or self._in_files(wanted, books)
            or next((each for each in self.in_databases if folded(as_name(each.name)) == wanted), None)
            or self._in_files(wanted, [*flat, *self.documents])
            or self._grid(wanted)
            or self._by_sheet_or_title(wanted, books)
        )

    def by_file_name(self, name: str) -> Table | None:
        """The table in the file of that name, since models often write FROM sales.csv."""
        for stem, file in (self.files | self.documents).items():
            if folded(file.as_posix()).endswith(f"/{folded(name)}"):
                return self.find(stem)
        return None

    def names(self) -> list[str]:
        books = [stem for stem, file in self.files.items() if kind_of(file, peek=False) in WORKBOOKS]
        books = [stem for stem in books if not system.is_in_the_cloud(self.files[stem])]
        flat = [stem for stem, file in self.files.items() if kind_of(file) != "sqlite" and stem not in books]
        sheets = [table.name for stem in books[:20] for table in self._readable(stem)]
        return [*flat, *sheets, *(table.name for table in self.in_databases), *self.documents]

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
        """The tables in a file or a document, which is imported if need be. Raises `ToolError`, naming the file."""
        file = self.file(stem)
        if kind_of(file) == "sqlite":
            tables = self._made(file, "sqlite_tables")
            return [replace(table, location=str(self._workspace.locate(str(file)))) for table in tables]
        if not (tables := self._made(file, "import")):
            raise ToolError(f"{self._workspace.name_of(file)} {'is empty' if stem in self.files else 'has no table'}.")
        return named(stem, tables)

    def in_duckdb(self, table: Table) -> Table:
        """The table as imported into DuckDB, so that it can be joined to another file's."""
        if table.engine == "postgres":
            raise ToolError(f"{table.name} is in PostgreSQL, and cannot be joined to a file. Query each by itself.")
        if table.engine == "duckdb":
            return table
        return replace(self._made(self._workspace.locate(table.source), "import", table.inner)[0], name=table.name)

    def _in_files(self, wanted: str, stems: Iterable[str]) -> Table | None:
        for stem in stems:
            if folded(stem) == wanted:
                tables = self.tables_of(stem)
                is_workbook = kind_of(self.file(stem)) == "xlsx"
                return main_of([each for each in tables if not is_workbook or each.inner == tables[0].inner], tables)
            if wanted.startswith(f"{folded(stem)}_"):
                tables = self._readable(stem)
                if table := next((each for each in tables if folded(each.name) == wanted), None):
                    return table
                if on_sheet := [each for each in tables if folded(sheet_name(stem, each, tables)) == wanted]:
                    return main_of(on_sheet, on_sheet)
        return None

    def _grid(self, wanted: str) -> Table | None:
        table = self.find(wanted.removesuffix(GRID)) if wanted.endswith(GRID) else None
        if table is None or table.engine != "duckdb" or table.shows:
            return None
        stem, file = next(each for each in (self.files | self.documents).items() if self._is_of(table, each[1]))
        if kind_of(file) in ("parquet", "jsonl"):
            return None
        shown = tuple(each for each in self.tables_of(stem) if each.inner == table.inner)
        return replace(self._made(file, "grid", table.inner)[0], name=wanted, shows=shown)

    def _is_of(self, table: Table, file: Path) -> bool:
        return self._workspace.name_of(file) == table.source

    def _by_sheet_or_title(self, wanted: str, books: list[str]) -> Table | None:
        tables = [table for stem in books for table in self._readable(stem)]
        found = [each for each in tables if folded(as_name(each.inner)) == wanted]
        found = found or [each for each in tables if each.title and folded(as_name(each.title)) == wanted]
        return main_of(found, found) if len({(each.source, each.inner) for each in found}) == 1 else None

    def _made(self, file: Path, step: str, table: str = "") -> list[Table]:
        is_document = may_hold_tables(file.name)

        def make(folder: Path, path: str) -> None:
            where = (
                {"folder": str(folder), "table": table, "encoding": self._encoding} if step != "sqlite_tables" else {}
            )
            if is_document:
                with Documents(self._home) as documents:
                    path = str(documents.saved_form(file, self._worker.abort))
            (folder / _MANIFEST).write_bytes(msgspec.json.encode(self._worker.call(_STEPS[step], path=path, **where)))

        source, cache = self._workspace.name_of(file), Cache(self._home / CACHE_FOLDER)
        try:
            purpose = f"{step} {table} {self._encoding} {_VERSION} {reading_version(file.name) if is_document else ''}"
            folder = cache.folder_for(file, purpose, make)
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
        tables = msgspec.convert(self._worker.call(_STEPS["postgres_tables"], url=self._url), list[Table])
        return [replace(table, location=self._url) for table in tables]


def _precedence(file: Path) -> tuple[bool, int, bool, Path]:
    """Which of two files gets a name that both could have."""
    return may_hold_tables(file.name), len(file.parts), kind_of(file) == "sqlite", file
