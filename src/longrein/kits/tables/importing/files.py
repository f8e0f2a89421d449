"""Imports one file. Each table becomes a DuckDB file of its own, so that a query gets just those that it may read."""

import csv
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

import duckdb
from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.formats.kinds import kind_of
from longrein.formats.lines import file_encoding
from longrein.formats.sheets.grid import Row, letters
from longrein.kits.tables.engines import duck, sqlite
from longrein.kits.tables.importing import delimited, records
from longrein.kits.tables.importing.body import bodies_of
from longrein.kits.tables.importing.loading import TABLE, IrregularError, load, may_hold_a_total
from longrein.kits.tables.importing.outline import outline_of
from longrein.kits.tables.importing.sources import grids_of
from longrein.kits.tables.importing.staging import Staged, in_batches, stage
from longrein.kits.tables.tables import SAMPLED_ROWS, Column, Table, as_written, literal, quoted, sampled
from longrein.machine.encoding import assumption

MAX_TABLES = 300


def import_file(path: str, folder: str, table: str = "", encoding: str = "") -> list[Table]:
    """Imports a file's tables into `folder`; of a SQLite file, only `table`."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        file, notes = _decoded(Path(path), encoding, Path(scratch))
        try:
            tables = _tables(file, Path(folder), Path(scratch, "rows.csv"), table)
            return [replace(each, notes=(*each.notes, *notes)) for each in tables]
        except duckdb.Error as error:
            raise ToolError(str(error).partition("\n")[0].replace(scratch, "")) from None


def import_grid(path: str, folder: str, table: str, encoding: str = "") -> list[Table]:
    """The sheet named `table`, with every cell as text, by its row's number and its column's letter."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        file, _ = _decoded(Path(path), encoding, Path(scratch))
        grid = next(each for each in grids_of(file, is_strict=False) if each.name == table)
        width = max(map(len, grid.rows), default=0)
        numbered = enumerate(chain(grid.rows, grid.later_rows), 1)
        rows: Iterator[Row] = ([str(n), *row[:width], *[""] * (width - len(row))] for n, row in numbered if any(row))
        staged = stage(["row", *map(letters, range(width))], in_batches(rows), Path(scratch, "rows.csv"))
        assert staged
        staged.types = ["BIGINT", *["VARCHAR"] * width]
        return [replace(_loaded(staged, Path(folder, "0.duckdb")), inner=table)]


def _decoded(path: Path, encoding: str, scratch: Path) -> tuple[Path, list[str]]:
    """The file, or a copy in UTF-8 if its encoding is given; and a note of any encoding that is assumed."""
    if kind_of(path) not in ("csv", "jsonl"):
        return path, []
    if not encoding:
        return path, list(filter(None, [assumption(file_encoding(path, "it"))]))
    copy = scratch / f"decoded{path.suffix}"
    with (
        path.open(encoding=encoding, errors="replace", newline="") as old,
        copy.open("w", encoding="utf-8-sig", newline="") as new,
    ):
        shutil.copyfileobj(old, new)
    return copy, []


def _tables(path: Path, folder: Path, scratch: Path, table: str) -> Iterator[Table]:
    kind, first = kind_of(path), folder / "0.duckdb"
    if kind == "parquet":
        with closing(duck.connect(first)) as db:
            db.execute(f"CREATE TABLE {TABLE} AS FROM read_parquet({literal(str(path))})")
            yield _described(db, first, [])
    elif kind == "sqlite":
        types, rows = sqlite.text_rows(str(path), table)
        if staged := stage(list(types), in_batches(rows), scratch):
            staged.types = list(types.values())
            yield _loaded(staged, first)
    elif kind == "jsonl":
        names, rows = records.json_lines(path)
        if staged := stage(names, in_batches(rows), scratch):
            yield _loaded(staged, first)
    elif kind == "csv" and (plain := _plain_table(path, first, scratch)):
        yield plain
    else:
        try:
            yield from list(_laid_out(path, folder, scratch, is_strict=True))
        except csv.Error:
            yield from _laid_out(path, folder, scratch, is_strict=False)


def _plain_table(path: Path, target: Path, scratch: Path) -> Table | None:
    """The quick way, for a large file that holds one table and nothing else."""
    with suppress(IrregularError):
        if staged := delimited.stage_directly(path, scratch):
            staged.is_laid_out = True
            with closing(duck.connect(target)) as db:
                table = _loaded_into(db, staged, target)
                return None if may_hold_a_total(db, table) else table
    return None


def _laid_out(path: Path, folder: Path, scratch: Path, is_strict: bool) -> Iterator[Table]:
    count = 0
    for grid in grids_of(path, is_strict):
        for body in bodies_of(grid):
            if staged := stage(body.names, body.batches, scratch, grid.marks):
                if count == MAX_TABLES:
                    raise ToolError(f"it has over {MAX_TABLES} tables")
                staged.notes, staged.is_laid_out = [*body.notes, *grid.notes], True
                table = _loaded(staged, folder / f"{count}.duckdb")
                count += 1
                yield replace(table, inner=grid.name, title=body.title or grid.title)


def _loaded(staged: Staged, target: Path) -> Table:
    with closing(duck.connect(target)) as db:
        return _loaded_into(db, staged, target)


def _loaded_into(db: duckdb.DuckDBPyConnection, staged: Staged, target: Path) -> Table:
    loaded = load(db, staged)
    table = _described(db, target, [*staged.notes, *loaded.notes], hidden=list(map(as_written, loaded.worded)))
    outline, doubts = outline_of(db, table.columns) if staged.is_laid_out else ((), [])
    notes = (*table.notes, *doubts)
    return replace(table, notes=notes, currency=loaded.currency, outline=outline, worded=tuple(loaded.worded))


def _described(db: duckdb.DuckDBPyConnection, target: Path, notes: list[str], hidden: Sequence[str] = ()) -> Table:
    columns = []
    for name, kind, *_ in db.execute(f"DESCRIBE {TABLE}").fetchall():
        if name in hidden:
            continue
        ends = f"SELECT min({quoted(name)})::VARCHAR, max({quoted(name)})::VARCHAR FROM {TABLE}"
        span = db.execute(ends).fetchall()[0] if kind.startswith(("DATE", "TIMESTAMP")) else ()
        columns.append(Column(name, kind, examples=tuple(filter(None, span))))
    rows = db.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {TABLE} LIMIT {SAMPLED_ROWS}").fetchall()
    [(count,)] = db.execute(f"SELECT count(*) FROM {TABLE}").fetchall()
    return Table("", "duckdb", target.name, "", sampled(columns, rows), count, notes=tuple(notes))
