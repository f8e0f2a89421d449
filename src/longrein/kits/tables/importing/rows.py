"""The rows under a header while they are sorted into data and the rest, with a note of each that is set aside."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import filterfalse
from operator import itemgetter
from typing import Literal

from longrein.core.words import say
from longrein.formats.sheets.grid import Row, listed
from longrein.kits.tables.importing.cells import is_value, shown
from longrein.kits.tables.importing.dates import is_date
from longrein.kits.tables.importing.formats import MISSING, narrowed

Kind = Literal["amount", "code", "date", "text", "empty"]

_SAMPLED = 200
_MOST_SHOWN = 5
WORDED = re.compile(r"[，。；：]|\D: |(\S+ ){6}")
_NAMES_PROSE = re.compile("note|remark|comment|message|memo|feedback|备注|说明|意见|评论|留言|内容", re.IGNORECASE)
NAMES_A_CODE = re.compile(
    r"[序编单账帐学工卡证票行]号|[号代编]码|日期|排名|名次|\b(id|no|code|date|rank)\b|_id$|#|"
    # Under 本月, 3月 or "Last year" stand amounts. Under 月份 or "Year" stand the periods themselves.
    r"^(会计|所属|统计)?(年[份度月]?|月份?)$|^(fiscal |tax )?(year|month)$",
    re.I,
)


class Rows:
    def __init__(self, names: Row, rows: list[Row], first: int) -> None:
        """Pads short rows. `first` is the number that the first row has on its sheet."""
        self.width = max(len(names), max(map(len, rows), default=0))
        for row in rows if min(map(len, rows), default=0) < self.width else ():
            row += [""] * (self.width - len(row))
        self.names, self.cells, self.first = [*names, *[""] * (self.width - len(names))], rows, first
        self.find_gaps()
        self.aside = {index for index in self._with_gaps if not any(rows[index])}
        self.blank = frozenset(self.aside)
        self.sections: dict[int, str] = {}  # the rows that head those below them, with their labels
        self.notes: list[str] = []
        self._noted: dict[str, list[int]] = {}
        self._all_noted: set[int] = set()

    @cached_property
    def sample(self) -> list[Row]:
        """Some of the first rows, without the sparse ones, which may be notes."""
        counted = [(self.width - row.count(""), row) for row in self.cells[:_SAMPLED]]
        fullest = max((count for count, _ in counted), default=0)
        return [row for count, row in counted if 2 * count > fullest]

    @cached_property
    def kinds(self) -> list[Kind]:
        return [_kind(name, [row[column] for row in self.sample]) for column, name in enumerate(self.names)]

    @cached_property
    def prose(self) -> set[int]:
        """The columns of remarks, in which a sentence, or a word and a colon, is data."""
        with_figures = [row for row in self.sample if any(map(is_value, row))]
        return {
            column
            for column, name in enumerate(self.names)
            if self.kinds[column] in ("text", "empty")
            and (_NAMES_PROSE.search(name) or any(WORDED.search(row[column]) for row in with_figures))
        }

    def columns(self, *kinds: Kind) -> list[int]:
        return [column for column, kind in enumerate(self.kinds) if kind in kinds]

    def kept(self) -> Iterator[int]:
        return filterfalse(self.aside.__contains__, range(len(self.cells)))

    def find_gaps(self) -> None:
        """Finds the rows with an empty cell, which are few in a large table and are all that most searches need."""
        self._with_gaps = [index for index, row in enumerate(self.cells) if "" in row]

    def kept_with_gaps(self) -> list[int]:
        return [index for index in self._with_gaps if index not in self.aside]

    def column(self, column: int) -> list[str]:
        return list(map(itemgetter(column), self.cells))

    def is_an_entry(self, index: int) -> bool:
        """Whether it has a date or a number of its own."""
        return any(self.cells[index][column][:1].isdigit() for column in self.columns("date", "code"))

    def name(self, column: int) -> str:
        return self.names[column] or f"column {column + 1}"

    def set_aside(self, index: int, what: str) -> None:
        self.aside.add(index)
        self.note(index, what)

    def note(self, index: int, what: str) -> None:
        """Adds the row to those that the message with the id `what` lists."""
        self._noted.setdefault(what, []).append(index)
        self._all_noted.add(index)

    def is_noted(self, index: int) -> bool:
        return index in self._all_noted

    def all_notes(self) -> list[str]:
        notes = []
        for what, indexes in self._noted.items():
            numbers = sorted(self.first + index for index in indexes)
            texts = [
                say("row-with-cells", number, shown(self.cells[number - self.first]))
                for number in numbers[:_MOST_SHOWN]
            ]
            notes.append(say(what, listed([*texts, *map(str, numbers[_MOST_SHOWN:])])))
        return [*notes, *self.notes]


def _kind(name: str, cells: list[str]) -> Kind:
    cells = [cell for cell in cells if cell and cell != name and cell not in MISSING]
    values = [narrowed(cell) for cell in cells if is_value(cell)]
    if not cells:
        return "empty"
    if 2 * len(values) < len(cells):
        return "text"
    if is_date(values[0]) and is_date(values[-1]):
        return "date"
    is_counting = len(values) > 3 and values == [str(number + 1) for number in range(len(values))] and not name
    has_codes = any(re.fullmatch(r"0\d+|\d{13,}", value) for value in values)
    return "code" if NAMES_A_CODE.search(name) or has_codes or is_counting else "amount"
