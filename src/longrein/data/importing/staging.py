"""Writes a sheet's rows as a regular CSV file, leaving out, and reporting, those that are not data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from longrein.core.errors import ToolError
from longrein.data.importing.header import HEAD_ROWS, Header, Row, filled, find_header, is_value, shown

MAX_COLUMNS = 2000
TOTAL_WORDS = (
    "合计",
    "总计",
    "小计",
    "共计",
    "合計",
    "總計",
    "小計",
    "总和",
    "汇总",
    "Total",
    "total",
    "TOTAL",
    "Sum",
    "SUM",
    "Gesamt",
)
_SURELY_A_TOTAL = re.compile(r".{0,12}(合 *[计計]|[总總] *[计計]|小 *[计計]|共计)|(sub|grand)[ -]?total", re.IGNORECASE)
_PERHAPS_A_TOTAL = re.compile(r"totals?\b.{0,20}|.{0,20} total|sum(me)?|gesamt|总和|汇总", re.IGNORECASE)
_MENTIONS_A_TOTAL = re.compile("[计計]|total|sum|gesamt|总和|汇总", re.IGNORECASE)
_MOST_FOOTER_ROWS = 10
_MOST_SHOWN = 5


@dataclass
class Staged:
    path: Path
    header: Row
    width: int
    delimiter: str = ","
    rows: int | None = None  # where they were counted
    unused: set[int] = field(default_factory=set)  # columns with neither a name nor a value
    doubtful: Row | None = None  # a last row that is a total if it adds up; it is not in the file
    comma_is_usual: bool = False
    is_padded: bool = False  # some rows are short
    notes: list[str] = field(default_factory=list)

    def append(self, row: Row) -> None:
        with self.path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL).writerow(row)
        self.rows, self.is_padded = (self.rows or 0) + 1, True


def stage(rows: Iterable[Row], path: Path, names: Row | None = None) -> Staged | None:
    """With `names`, every row is data. None where there is nothing at all."""
    source = iter(rows)
    head = list(islice(source, HEAD_ROWS))
    header = find_header(head) if names is None else Header(names, 0, [])
    staged = Staged(path, header.cells, len(header.cells), rows=0, notes=header.notes)
    body: Iterator[Row] = chain(head[header.body :], source)
    if names is None:
        body = _Sieve(staged, head[header.body :]).data(enumerate(body, header.body + 1))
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


class _Sieve:
    def __init__(self, staged: Staged, head: list[Row]) -> None:
        self._staged, self._names = staged, filled(staged.header)
        full = [row for row in head if len(filled(row)) > 1]
        self._starts_filled = sum(not row[0].strip() for row in full) <= 1 < len(full)
        self._has_values = any(is_value(cell) for row in full[:20] for cell in filled(row))
        self._left_out: dict[str, list[str]] = {}

    def data(self, numbered: Iterable[tuple[int, Row]]) -> Iterator[Row]:
        """The latest full row and any one-cell rows after it are held back, since the end of a table is special."""
        held: list[tuple[int, Row, bool]] = []
        is_apart = False
        for number, row in numbered:
            cells = filled(row)
            if not cells:
                is_apart = True
            elif cells == self._names and len(cells) > 1:
                self._leave_out("the header again", number, row)
            elif _MENTIONS_A_TOTAL.search("".join(cells[:2])) and self._is_a_total(cells):
                self._leave_out("a total", number, row)
                is_apart = True
            else:
                if len(cells) > 1 or len(self._names) < 2 or len(held) > _MOST_FOOTER_ROWS:
                    yield from (each for _, each, _ in held)
                    held, is_apart = [], False
                held.append((number, row, is_apart))
                if len(row) > len(self._staged.header) > 0 and filled(row[len(self._staged.header) :]):
                    self._left_out.setdefault("", []).append(str(number))
        yield from self._ending(held)
        self._report()

    def _is_a_total(self, cells: Row) -> bool:
        """Total is a firm's name too, so that word alone counts only on a row that lacks some of its cells."""
        labels = [cell.strip(" :：*【】") for cell in cells[:2]]
        if not any(map(is_value, cells)) and len(cells) > 1:
            return False
        is_sparse = len(cells) < len(self._names) and sum(not is_value(cell) for cell in cells) == 1
        return any(
            _SURELY_A_TOTAL.fullmatch(each) or (is_sparse and _PERHAPS_A_TOTAL.fullmatch(each)) for each in labels
        )

    def _ending(self, held: list[tuple[int, Row, bool]]) -> Iterator[Row]:
        while len(held) > 1 and self._is_a_footer(*held[-1][1:]):
            self._leave_out("a footer", *held.pop()[:2])
        if held and self._has_values:
            row = held[-1][1]
            if _PERHAPS_A_TOTAL.fullmatch(filled(row)[0].strip(" :：*")) or (
                self._starts_filled and not row[0].strip()
            ):
                self._staged.doubtful = held.pop()[1]
        yield from (row for _, row, _ in held)

    def _is_a_footer(self, row: Row, is_apart: bool) -> bool:
        [cell] = filled(row)
        return not is_value(cell) and (is_apart or bool(re.search(r"：|: |^[#*注]|^\(\d+ rows", cell)))

    def _leave_out(self, kind: str, number: int, row: Row) -> None:
        self._left_out.setdefault(kind, []).append(f"row {number} ({shown(row)})")

    def _report(self) -> None:
        for kind, rows in self._left_out.items():
            listed = ", ".join(rows[:_MOST_SHOWN]) + f" and {len(rows) - _MOST_SHOWN:,} more" * (
                len(rows) > _MOST_SHOWN
            )
            overlong = f"More cells than the header has, so perhaps shifted by a stray separator: row {listed}."
            self._staged.notes.append(f"Left out as {kind}: {listed}." if kind else overlong)
