"""Writes a table's rows of data as a regular CSV file, for DuckDB to read."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.formats.sheets.grid import Marks, Row
from longrein.kits.tables.importing.body import MAX_COLUMNS


class Staged(Struct):
    path: Path
    header: Row
    width: int
    delimiter: str = ","
    rows: int | None = None  # where they were counted
    unused: set[int] = set()  # columns with neither a name nor a value
    marks: Marks = "point"
    types: Sequence[str] = ()  # where the source has its own
    is_padded: bool = False  # some rows are short
    is_laid_out: bool = False  # it is a sheet that people read, and no list of records
    notes: list[str] = []


def stage(names: Row, batches: Iterable[list[Row]], path: Path, marks: Marks = "typed") -> Staged | None:
    """Writes the batches, in each of which the rows are all as long. Gives None if there is nothing at all."""
    used, widths, count = {index for index, cell in enumerate(names) if cell.strip()}, set[int](), 0
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for rows in filter(None, batches):
            widths.add(checked_width(len(rows[0])))
            used |= {column for column in range(len(rows[0])) if column not in used and any(r[column] for r in rows)}
            writer.writerows(rows)
            count += len(rows)
    width = checked_width(max([len(names), *widths]))
    unused = set(range(width)) - used
    return (
        Staged(path, names, width, rows=count, unused=unused, marks=marks, is_padded=widths != {width})
        if used
        else None
    )


def in_batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    source = iter(rows)
    return iter(lambda: list(islice(source, 10_000)), [])


def checked_width(width: int) -> int:
    if width > MAX_COLUMNS:
        raise ToolError(f"it has over {MAX_COLUMNS:,} columns")
    return width
