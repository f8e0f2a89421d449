"""A sheet as every reader gives it: cells and their merges, at the addresses that a spreadsheet shows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Literal, NamedTuple

from msgspec import Struct

Row = list[str]
Position = tuple[int, int]  # a row and a column, from 0
# What is known of the decimal mark. In a "typed" grid, a plain 1.250 was a real number before it became text.
Marks = Literal["point", "comma", "unknown", "typed"]

LAST_ROW, LAST_COLUMN = 1_048_575, 16_383
MOST_CELL_CHARS = 32_767
_MOST_LISTED = 50


class Area(NamedTuple):
    top: int
    left: int
    bottom: int  # included, as `right` is
    right: int

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= column <= self.right

    def positions(self) -> Iterator[Position]:
        return product(range(self.top, self.bottom + 1), range(self.left, self.right + 1))


class Grid(Struct):
    """A sheet's cells. Numbers and dates that had a type are written in one plain way, and text as it was saved."""

    name: str
    rows: list[Row]
    merges: list[Area] = []
    marks: Marks = "typed"
    notes: list[str] = []
    comments: dict[Position, str] = {}
    gaps: list[str] = []  # the notes on what its rows do not hold
    title: str = ""  # where it has one from outside, as a table in a document does
    later_rows: Iterable[Row] = ()  # of a file that is too long to hold at once

    def put(self, position: Position, text: str) -> None:
        row, column = position
        self.rows += [[] for _ in range(len(self.rows), row + 1)]
        self.rows[row] += [""] * (column + 1 - len(self.rows[row]))
        self.rows[row][column] = text


def cell_at(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


def letters(column: int) -> str:
    before, last = divmod(column, 26)
    return (letters(before - 1) if before else "") + chr(ord("A") + last)


def column_of(text: str) -> int:
    number = 0
    for letter in text.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def address(position: Position) -> str:
    return f"{letters(position[1])}{position[0] + 1}"


def position_of(text: str) -> Position | None:
    found = re.fullmatch(r"\$?([A-Za-z]{1,3})\$?([1-9][0-9]{0,6})", text.strip())
    if not found or int(found[2]) - 1 > LAST_ROW or column_of(found[1]) > LAST_COLUMN:
        return None
    return int(found[2]) - 1, column_of(found[1])


def area_of(text: str) -> Area | None:
    """The area of a cell, or of a range such as B2:C9, B:C or 2:9."""
    first, _, last = text.replace("$", "").partition(":")
    if last and first.isdigit() and last.isdigit():
        return Area(int(first) - 1, 0, int(last) - 1, LAST_COLUMN)
    if re.fullmatch("[A-Za-z]{1,3}:[A-Za-z]{1,3}", f"{first}:{last}"):
        return Area(0, column_of(first), LAST_ROW, column_of(last))
    start, end = position_of(first), position_of(last or first)
    return Area(*start, *end) if start and end else None


def listed(items: Sequence[str], most: int = _MOST_LISTED) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def cell_lines(changes: Iterable[tuple[str, str, str]]) -> list[str]:
    """A diff of cells, each given as its address, old value and new. A row's newly filled neighbours share a line."""
    lines, follower = list[str](), None
    for cell, *values in changes:
        before, after = (text.replace("\r", "").replace("\n", "↵") for text in values)
        if not before and follower and position_of(cell) == follower:
            lines[-1] += f" | {after}"
        else:
            lines += [f"-{cell}: {before}"] if before else []
            lines.append(f"+{cell}: {after or '(empty)'}")
        follower = None if before or not (at := position_of(cell)) else (at[0], at[1] + 1)
    return lines
