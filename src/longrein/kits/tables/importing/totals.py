"""Tells a row that sums up others from one that is data. Total is a firm's name too, so that word is not enough."""

import math
import re
from collections.abc import Sequence

from msgspec import Struct

from longrein.kits.tables.importing.formats import narrowed
from longrein.kits.tables.importing.header import Row, filled, is_value
from longrein.kits.tables.importing.numbers import is_number

# Parts of the labels of totals. A large file that holds one is read row by row.
SIGNS = (
    "合计",
    "总计",
    "小计",
    "共计",
    "計",
    " 计",
    "\u3000计",
    "总和",
    "汇总",
    "平均",
    "otal",
    "OTAL",
    "Sum",
    "SUM",
    "Gesamt",
    "Average",
    "Mean",
)
_SURELY = re.compile(
    r"(.{1,12}\s|.{0,3}[月年季度页期周])?([合总總小]\s*[计計]|共计)\s*(金额|数量|[(（].*[)）])?|(sub|grand)[ -]?total",
    re.IGNORECASE,
)
_PERHAPS = re.compile(r"\btotals?\b|^sum(me)?$|gesamt|[合总總小][计計]|总和|汇总", re.IGNORECASE)
_MEAN = re.compile(r"average|mean|平均[值数]?", re.IGNORECASE)
_ANY = re.compile("[计計]|total|sum|gesamt|总和|汇总|平均|average|mean", re.IGNORECASE)


class _Tally(Struct):
    point: str
    section: float = 0  # since the last total
    whole: float = 0
    least: float = math.inf
    most: float = -math.inf

    def amount(self, cell: str) -> float | None:
        if self.point == "." and cell.replace(".", "", 1).isdecimal():
            return float(cell)
        if not is_number(cell := narrowed(cell)):
            return None
        digits = re.sub(rf"[^\d{self.point}]", "", cell).replace(",", ".")
        if digits.count(".") > 1 or not digits.strip("."):
            return None
        return -float(digits) if re.search("[-(]", cell) else float(digits)


class Totals:
    def __init__(self, head: Sequence[Row]) -> None:
        self._columns: dict[int, _Tally] = {}
        self._rows = self._rows_in_section = 0
        for index in range(max(map(len, head), default=0)):
            numbers = [cell for row in head if index < len(row) and is_number(cell := narrowed(row[index]))]
            if numbers:
                self._columns[index] = _Tally("," if any(re.search(r",\d\d?(?!\d)", n) for n in numbers) else ".")

    def count(self, row: Row) -> None:
        self._rows, self._rows_in_section = self._rows + 1, self._rows_in_section + 1
        for column, amount in self._amounts(row):
            column.section, column.whole = column.section + amount, column.whole + amount
            column.least, column.most = min(column.least, amount), max(column.most, amount)

    def verdict(self, row: Row, cells: Row) -> bool | None:
        """True for a total, False for a row that is labelled as one but does not add up, and None for any other."""
        if not _ANY.search("".join(cells[:2])) or (len(cells) > 1 and not any(map(is_value, cells))):
            return None
        labels = [cell.strip(" :：*【】") for cell in cells[:2]]
        if _MEAN.fullmatch(labels[0]):
            if self._rows < 2 or self._rows_in_section:
                return None
            return any(abs(c.whole / self._rows - amount) <= 0.5 for c, amount in self._amounts(row)) or None
        if not any(map(_SURELY.fullmatch, labels)):
            if not any(map(_PERHAPS.search, labels)):
                return None
            if not self.adds_up(row):
                return False
        self._rows_in_section = 0
        for column in self._columns.values():
            column.section = 0
        return True

    def adds_up(self, row: Row) -> bool:
        """Whether some figure is its column's sum, give or take rounding, and each other could be a mean or a rate."""
        sums = []
        for column, amount in self._amounts(row):
            slack = 1e-9 * abs(amount) + (0.005 * (self._rows + 1) if amount % 1 or column.whole % 1 else 0)
            sums.append(amount != 0 and min(abs(amount - column.section), abs(amount - column.whole)) <= slack)
            if not (sums[-1] or column.least <= amount <= column.most):
                return False
        return any(sums) and (self._rows > 1 or len(filled(row)) < len(row))

    def _amounts(self, row: Row) -> list[tuple[_Tally, float]]:
        found = ((column, column.amount(row[index])) for index, column in self._columns.items() if index < len(row))
        return [(column, amount) for column, amount in found if amount is not None]
