"""Makes a typed table from staged text.

Types are inferred from the first rows, and every other row is checked against them as it is converted. A value that
does not fit joins the evidence and the inference is made again, so that none is ever rounded or blanked.
"""

import csv
import math
from itertools import compress, islice
from typing import NamedTuple

import duckdb

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.sheets.grid import Marks
from longrein.kits.tables.engines.duck import PLACE, numbered
from longrein.kits.tables.importing.columns import Reading, reading_of, text_reading
from longrein.kits.tables.importing.formats import Format
from longrein.kits.tables.importing.header import column_names
from longrein.kits.tables.importing.staging import Staged
from longrein.kits.tables.tables import SAMPLED_ROWS, Table, as_written, literal, quoted

TABLE = "data"
_MOST_ROUNDS, _TOWERING = 12, 10


class IrregularError(ToolError):
    """DuckDB does not see the rows that were staged."""


class Loaded(NamedTuple):
    notes: list[str]  # on how it was read
    currency: str  # of its first column of amounts
    worded: list[str]  # the columns in which words such as TBD count as empty. A hidden column keeps them


class _Column(NamedTuple):
    name: str
    place: int
    seen: set[str]


def load(db: duckdb.DuckDBPyConnection, staged: Staged) -> Loaded:
    """Creates the table."""
    names, made_up = column_names(staged.header, staged.width)
    notes = [note for column, note in made_up.items() if column not in staged.unused]
    with staged.path.open(encoding="utf-8", newline="") as file:
        first = list(islice(csv.reader(file, delimiter=staged.delimiter), SAMPLED_ROWS))
    columns = [
        _Column(name, index, {row[index] for row in first if index < len(row)})
        for index, name in enumerate(names)
        if index not in staged.unused
    ]
    readings = _create(db, staged, columns)
    notes += [f"{column.name}: {note}." for column, each in zip(columns, readings, strict=True) for note in each.notes]
    currency = next((each.format.currency for each in readings if each.format.currency), "")
    return Loaded(notes, currency, [column.name for column, each in zip(columns, readings, strict=True) if each.words])


def may_hold_a_total(db: duckdb.DuckDBPyConnection, table: Table) -> bool:
    names = [quoted(column.name) for column in table.columns if column.type.startswith(("BIGINT", "DECIMAL", "DOUBLE"))]
    return bool(names and table.rows) and (_has_total_at_an_end(db, table, names) or _has_a_subtotal(db, names))


def _has_a_subtotal(db: duckdb.DuckDBPyConnection, names: list[str]) -> bool:
    """Whether an amount towers over its column, and is the sum of the rows right above it or below it."""
    towers = ", ".join(f"max(abs({name})) > {_TOWERING} * avg(abs({name}))" for name in names)
    for name in compress(names, db.execute(f"SELECT {towers} FROM {TABLE}").fetchall()[0]):
        sql = f"""
            WITH sums AS (SELECT {name} AS own, sum({name}) OVER (ORDER BY {PLACE}) AS reached FROM {numbered(TABLE)}),
            largest AS (FROM sums ORDER BY abs(own) DESC NULLS LAST LIMIT 3)
            SELECT count(*) FROM largest AS one, (SELECT reached FROM sums UNION ALL SELECT 0) AS other
            WHERE abs(other.reached - one.reached + 2 * one.own) < 1e-4
                OR abs(other.reached - one.reached - one.own) < 1e-4
        """
        if db.execute(sql).fetchall()[0][0]:
            return True
    return False


def _has_total_at_an_end(db: duckdb.DuckDBPyConnection, table: Table, names: list[str]) -> bool:
    """Whether the first or the last row has half of some column's sum, as a total of the others would."""
    [sums] = db.execute(f"SELECT {', '.join(f'sum({name})' for name in names)} FROM {TABLE}").fetchall()
    at_the_ends = f"SELECT {', '.join(names)} FROM {numbered(TABLE)} WHERE {PLACE} IN (1, {table.rows})"
    ends = db.execute(at_the_ends).fetchall()
    return any(cell and math.isclose(2 * cell, total) for row in ends for cell, total in zip(row, sums, strict=True))


def _create(db: duckdb.DuckDBPyConnection, staged: Staged, columns: list[_Column]) -> list[Reading]:
    source, hopeless = _source(staged), set[int]()
    for round_number in range(_MOST_ROUNDS + len(columns)):
        readings = _readings(columns, staged, hopeless)
        pairs = list(zip(columns, readings, strict=True))
        values = [f"{each.checked_value} AS {quoted(column.name)}" for column, each in pairs]
        values += [f"{each.words} AS {quoted(as_written(column.name))}" for column, each in pairs if each.words]
        try:
            [(count,)] = db.execute(
                f"CREATE OR REPLACE TABLE {TABLE} AS SELECT {', '.join(values)} FROM {source}"
            ).fetchall()
        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
            if "CSV Error" in str(error) or "sniffing" in str(error):
                raise IrregularError(str(error).partition("\n")[0]) from None
            for column, misfits in _misfits(db, source, columns, readings):
                if misfits <= column.seen or round_number >= _MOST_ROUNDS:
                    hopeless.add(column.place)
                column.seen.update(misfits)
            continue
        if staged.rows not in (None, count):
            raise IrregularError(f"{count:,} rows were read of {staged.rows:,}")
        return readings
    raise IrregularError("its values could not be read")


def _readings(columns: list[_Column], staged: Staged, hopeless: set[int]) -> list[Reading]:
    """How each column is read. Where one plainly has one decimal mark, that settles the others."""

    def read(marks: Marks) -> list[Reading]:
        return [
            text_reading(f"c{index}", sorted(seen)) if index in hopeless else reading_of(name, f"c{index}", seen, marks)
            for name, index, seen in columns
        ]

    if staged.types:
        kinds = [(staged.types[column.place], f"c{column.place}") for column in columns]
        return [Reading(Format(kind, conversion=f"CAST({{}} AS {kind})"), cell, ()) for kind, cell in kinds]
    readings = read(staged.marks)
    decimals = [each.format.note for each in readings if each.format.type.startswith("DECIMAL")]
    settled = [
        "comma" if say("column.decimal-commas") in note else "point" for note in decimals if "ambiguous" not in note
    ]
    marks: Marks = "comma" if "comma" in settled else "point"
    return readings if staged.marks in ("typed", marks) or not settled else read(marks)


def _source(staged: Staged) -> str:
    """The call of read_csv, with every option given since the sniffer drops rows and merges columns without a word."""
    if staged.rows == 0:
        return f"(SELECT {', '.join(f'NULL::VARCHAR AS c{n}' for n in range(staged.width))} WHERE false)"
    types = ", ".join(f"'c{index}': 'VARCHAR'" for index in range(staged.width))
    return (
        f"read_csv({literal(str(staged.path))}, columns={{{types}}}, delim={literal(staged.delimiter)}, quote='\"',"
        " escape='\"', new_line='\\n', header=false, auto_detect=false, strict_mode=true, buffer_size=8000000"
        f"{', null_padding=true, parallel=false' if staged.is_padded else ''})"
    )


def _misfits(
    db: duckdb.DuckDBPyConnection, source: str, columns: list[_Column], readings: list[Reading]
) -> list[tuple[_Column, set[str]]]:
    """The longest of each column, which say most about how wide a type must be."""
    checked = [(column, each) for column, each in zip(columns, readings, strict=True) if each.format.pattern]
    lists = (f"max_by(c{c.place}, length(c{c.place}), 100) FILTER ({each.is_misfit})" for c, each in checked)
    try:
        [found] = db.execute(f"SELECT {', '.join(lists)} FROM {source}").fetchall()
    except duckdb.InvalidInputException as error:
        raise IrregularError(str(error).partition("\n")[0]) from None
    return [(column, set(values)) for (column, _), values in zip(checked, found, strict=True) if values]
