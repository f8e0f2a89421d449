"""Makes a typed table from staged text.

Types are inferred from the first rows, and every other row is checked against them as it is converted. A value that
does not fit joins the evidence and the inference is made again, so that none is ever rounded or blanked.
"""

import csv
from itertools import islice
from typing import NamedTuple

import duckdb

from longrein.core.errors import ToolError
from longrein.data.importing.columns import Reading, as_text, reading_of
from longrein.data.importing.header import Row, column_names, shown
from longrein.data.importing.staging import Staged
from longrein.data.tables import SAMPLED_ROWS, literal, quoted

TABLE = "data"
_MOST_ROUNDS = 12


class IrregularError(ToolError):
    """DuckDB does not see the rows that were staged."""


class _Column(NamedTuple):
    name: str
    place: int
    seen: set[str]


def load(db: duckdb.DuckDBPyConnection, staged: Staged) -> list[str]:
    """Creates the table, and gives the notes on how it was read."""
    names, notes = column_names(staged.header, staged.width)
    notes = [note for note in notes if int(note.split()[1]) - 1 not in staged.unused]
    with staged.path.open(encoding="utf-8", newline="") as file:
        first = list(islice(csv.reader(file, delimiter=staged.delimiter), SAMPLED_ROWS))
    columns = [
        _Column(name, index, {row[index] for row in first if index < len(row)})
        for index, name in enumerate(names)
        if index not in staged.unused
    ]
    readings = _create(db, staged, columns)
    if row := staged.doubtful:
        if _adds_up(db, row, columns, readings):
            notes.append(f"Left out as a total, since it adds up: the last row ({shown(row)}).")
        else:
            staged.doubtful = None
            staged.width = max(staged.width, len(row))
            staged.unused -= {index for index, cell in enumerate(row) if cell.strip()}
            staged.append(row)
            return [
                *load(db, staged),
                *[f"The last row ({shown(row)}) does not add up, so it is data."] * bool(row[0].strip()),
            ]
    return notes + [
        f"{column.name}: {note}." for column, each in zip(columns, readings, strict=True) for note in each.notes
    ]


def _create(db: duckdb.DuckDBPyConnection, staged: Staged, columns: list[_Column]) -> list[Reading]:
    source, hopeless = _source(staged), set[int]()
    for round_number in range(_MOST_ROUNDS + len(columns)):
        readings = _readings(columns, staged.comma_is_usual, hopeless)
        values = (f"{each.checked_value} AS {quoted(c.name)}" for c, each in zip(columns, readings, strict=True))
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


def _readings(columns: list[_Column], comma_is_usual: bool, hopeless: set[int]) -> list[Reading]:
    """Where one column plainly has decimal commas, that settles the others."""

    def read(comma: bool) -> list[Reading]:
        return [
            as_text(f"c{index}", sorted(seen)) if index in hopeless else reading_of(name, f"c{index}", seen, comma)
            for name, index, seen in columns
        ]

    readings = read(comma_is_usual)
    has_commas = any("decimal commas" in each.format.note for each in readings)
    has_points = any(
        each.format.type.startswith("DECIMAL") and "ambiguous" not in each.format.note for each in readings
    )
    return readings if has_commas == comma_is_usual or not (has_commas or has_points) else read(has_commas)


def _source(staged: Staged) -> str:
    """Every option is given, since the sniffer drops rows and merges columns without a word."""
    if staged.rows == 0:
        return f"(SELECT {', '.join(f'NULL::VARCHAR AS c{n}' for n in range(staged.width))} WHERE false)"
    types = ", ".join(f"'c{index}': 'VARCHAR'" for index in range(staged.width))
    return (
        f"read_csv({literal(str(staged.path))}, columns={{{types}}}, delim={literal(staged.delimiter)}, quote='\"',"
        " escape='\"', new_line='\\n', header=false, auto_detect=false, strict_mode=true, buffer_size=8000000"
        f"{', null_padding=true, parallel=false' * staged.is_padded})"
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


def _adds_up(db: duckdb.DuckDBPyConnection, row: Row, columns: list[_Column], readings: list[Reading]) -> bool:
    for (name, index, seen), reading in zip(columns, readings, strict=True):
        if reading.format.type.startswith(("BIGINT", "DECIMAL", "DOUBLE")) and "".join(row[index : index + 1]).strip():
            own = reading_of(name, "cell", {row[index], *seen}, "','" in reading.format.note)
            [(matches,)] = db.execute(
                f"SELECT abs(added - total) < 0.006 AND counted > 1 AND total <> 0"
                f" FROM (SELECT sum({quoted(name)}) AS added, count(*) AS counted FROM {TABLE}),"
                f" (SELECT TRY_CAST(TRY({own.value}) AS DOUBLE) AS total FROM (SELECT {literal(row[index])} AS cell))"
            ).fetchall()
            if matches:
                return True
    return False
