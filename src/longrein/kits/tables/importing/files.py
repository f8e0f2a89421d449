"""Imports one file. Each table becomes a DuckDB file of its own, so that a query gets just those that it may read."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import duckdb
from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.formats.kinds import WORKBOOKS, kind_of
from longrein.formats.workbooks import sheets
from longrein.kits.tables.engines import duck, sqlite
from longrein.kits.tables.importing import delimited, records
from longrein.kits.tables.importing.loading import TABLE, IrregularError, load
from longrein.kits.tables.importing.staging import Staged, stage
from longrein.kits.tables.tables import SAMPLED_ROWS, Column, Table, literal, quoted, sampled


def import_file(path: str, folder: str, table: str = "") -> list[Table]:
    """Into `folder`. Of a SQLite file, only `table`."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        try:
            return list(_tables(Path(path), Path(folder), Path(scratch, "rows.csv"), table))
        except duckdb.Error as error:
            raise ToolError(str(error).partition("\n")[0].replace(scratch, "")) from None


def _tables(path: Path, folder: Path, scratch: Path, table: str) -> Iterator[Table]:
    kind, first = kind_of(path), folder / "0.duckdb"
    if kind in WORKBOOKS:
        for number, (name, rows, notes) in enumerate(sheets(path)):
            if staged := stage(rows, scratch):
                staged.notes, staged.marks = staged.notes + notes, "typed"
                yield replace(_loaded(staged, folder / f"{number}.duckdb"), inner=name)
    elif kind == "parquet":
        with closing(duck.connect(first)) as db:
            db.execute(f"CREATE TABLE {TABLE} AS FROM read_parquet({literal(str(path))})")
            yield _described(db, first, [])
    elif kind == "sqlite":
        types, rows = sqlite.text_rows(str(path), table)
        if staged := stage(rows, scratch, list(types)):
            staged.types = list(types.values())
            yield _loaded(staged, first)
    elif kind == "jsonl":
        names, rows = records.json_lines(path)
        if staged := stage(rows, scratch, names):
            staged.marks = "typed"
            yield _loaded(staged, first)
    else:
        with suppress(IrregularError):
            if staged := delimited.stage_directly(path, scratch):
                yield _loaded(staged, first)
                return
        if staged := delimited.stage_closely(path, scratch):
            yield _loaded(staged, first)


def _loaded(staged: Staged, target: Path) -> Table:
    with closing(duck.connect(target)) as db:
        notes, currency = load(db, staged)
        return replace(_described(db, target, [*staged.notes, *notes]), currency=currency)


def _described(db: duckdb.DuckDBPyConnection, target: Path, notes: list[str]) -> Table:
    columns = []
    for name, kind, *_ in db.execute(f"DESCRIBE {TABLE}").fetchall():
        ends = f"SELECT min({quoted(name)})::VARCHAR, max({quoted(name)})::VARCHAR FROM {TABLE}"
        span = db.execute(ends).fetchall()[0] if kind.startswith(("DATE", "TIMESTAMP")) else ()
        columns.append(Column(name, kind, examples=tuple(filter(None, span))))
    rows = db.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {TABLE} LIMIT {SAMPLED_ROWS}").fetchall()
    [(count,)] = db.execute(f"SELECT count(*) FROM {TABLE}").fetchall()
    return Table("", "duckdb", target.name, "", sampled(columns, rows), count, notes=tuple(notes))
