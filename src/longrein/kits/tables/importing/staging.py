"""Writes a sheet's rows as a regular CSV file, leaving out, and reporting, those that are not data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.kits.tables.importing.formats import Marks
from longrein.kits.tables.importing.header import HEAD_ROWS, Header, Row, filled, find_header, is_value, shown
from longrein.kits.tables.importing.totals import Totals

MAX_COLUMNS = 2000
_UNIT = re.compile(r"[-$¥€£%]|[(（\[][^\d]{1,10}[)）\]]|万?元|[个件台吨]|k?g|[kcm]?m|pcs|USD|EUR|CNY|°C")
_MOST_FOOTER_ROWS = 10
_MOST_SHOWN = 5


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
    notes: list[str] = []


def stage(rows: Iterable[Row], path: Path, names: Row | None = None) -> Staged | None:
    """Write the data rows to `path`, or give None if there is nothing at all. With `names`, every row is data."""
    source = iter(rows)
    head = list(islice(source, HEAD_ROWS))
    header = find_header(head) if names is None else Header(names, 0, [])
    staged = Staged(path, header.cells, len(header.cells), rows=0, notes=header.notes)
    body: Iterator[Row] = chain(head[header.body :], source)
    if names is None:
        body = _Sieve(staged, head[header.body :], header.body + 1).data(enumerate(body, header.body + 1))
    used, widths = {index for index, cell in enumerate(header.cells) if cell.strip()}, Counter[int]()
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for row in body:
            if len(row) > staged.width or len(used) < staged.width:
                used |= {index for index, cell in enumerate(row) if cell.strip()}
                staged.width = checked_width(max(staged.width, len(row)))
            writer.writerow(row)
            widths[len(row)] += 1
    staged.rows, staged.unused = widths.total(), set(range(checked_width(staged.width))) - used
    staged.is_padded = set(widths) != {staged.width}
    return staged if used else None


def checked_width(width: int) -> int:
    if width > MAX_COLUMNS:
        raise ToolError(f"it has over {MAX_COLUMNS:,} columns")
    return width


class _Held(Struct):
    number: int
    row: Row
    is_apart: bool  # a blank row or a total is above it

    @property
    def is_a_footer(self) -> bool:
        [cell] = filled(self.row)
        return not is_value(cell) and (self.is_apart or bool(re.search(r"：|: |^[#*注`]|^\(\d+ rows", cell)))


class _Sieve:
    def __init__(self, staged: Staged, head: list[Row], first: int) -> None:
        self._first = first
        self._staged, self._names, self._totals = staged, filled(staged.header), Totals(head)
        full = [row for row in head if len(filled(row)) > 1]
        self._starts_filled = sum(not row[0].strip() for row in full) <= 1 < len(full)
        self._noted: dict[str, list[str]] = {}

    def data(self, numbered: Iterable[tuple[int, Row]]) -> Iterator[Row]:
        """The rows that are data. The latest full row and one-cell rows after it wait, as they may end the table."""
        held: list[_Held] = []
        is_apart, uncounted = False, list[Row]()
        for number, row in numbered:
            if not (cells := filled(row)):
                is_apart = True
                continue
            is_full = len(cells) > 1 or is_value(cells[0])
            if is_full and uncounted:
                self._totals.count(uncounted.pop())
            if cells == self._names and len(cells) > 1:
                self._note("Left out as the header again", number, row)
            elif number == self._first and all(map(_UNIT.fullmatch, cells)) and set(cells) != {"-"}:
                self._note("Left out as units", number, row)
            elif verdict := self._totals.verdict(row, cells):
                self._note("Left out as a total", number, row)
                is_apart = True
            else:
                if len(cells) > 1 or len(self._names) < 2 or len(held) > _MOST_FOOTER_ROWS:
                    yield from (each.row for each in held)
                    held, is_apart = [], False
                held.append(_Held(number, row, is_apart))
                if is_full:
                    uncounted.append(row)
                if verdict is False:
                    self._note("Labelled like a total but does not add up, so it is data", number, row)
                if len(row) > len(self._staged.header) > 0 and filled(row[len(self._staged.header) :]):
                    self._note("More cells than the header has, so perhaps shifted by a stray separator", number, row)
        yield from self._ending(held)
        for what, rows in self._noted.items():
            more = f" and {len(rows) - _MOST_SHOWN:,} more" if len(rows) > _MOST_SHOWN else ""
            self._staged.notes.append(f"{what}: {', '.join(rows[:_MOST_SHOWN])}{more}.")

    def _ending(self, held: list[_Held]) -> Iterator[Row]:
        """The last rows, without the footers and the unlabelled total that may close a table."""
        while len(held) > 1 and held[-1].is_a_footer:
            footer = held.pop()
            self._note("Left out as a footer", footer.number, footer.row)
        if held and self._starts_filled and not held[-1].row[0].strip() and self._totals.adds_up(held[-1].row):
            total = held.pop()
            self._note("Left out as a total, since it adds up", total.number, total.row)
        yield from (each.row for each in held)

    def _note(self, what: str, number: int, row: Row) -> None:
        self._noted.setdefault(what, []).append(f"row {number} ({shown(row)})")
