"""The arithmetic by which a total is told: whether a row's amounts are the sums of a run of other rows."""

import math
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import accumulate

from longrein.kits.tables.importing.formats import narrowed
from longrein.kits.tables.importing.numbers import SHIFTS, is_number
from longrein.kits.tables.importing.rows import Rows

DOUBT = "possible-total"
CONVINCING_DIGITS = 6  # so many agree by no accident
Amounts = dict[int, list[float]]  # by column. A cell with no number in it is 0

_MOST_COLUMNS = 40


def amounts_in(rows: Rows) -> Amounts:
    amounts = {}
    for column in rows.columns("amount")[:_MOST_COLUMNS]:
        cells = rows.column(column)
        point = decimal_mark(filter(is_number, cells[:200]))
        amounts[column] = _plain_amounts(cells, point) or [amount_in(cell, point) for cell in cells]
    return amounts


def decimal_mark(numbers: Iterable[str]) -> str:
    return "," if any(re.search(r",\d\d?(?!\d)", each) for each in numbers) else "."


class Sums:
    """Running sums over all rows but those that are left out."""

    def __init__(self, amounts: Amounts, left_out: Collection[int]) -> None:
        self.amounts, self._left_out = amounts, left_out

    @cached_property
    def before(self) -> Amounts:
        """By column, the sum of the rows before each index."""
        sums = {}
        for column, amounts in self.amounts.items():
            counted = list(amounts)
            for index in self._left_out:
                counted[index] = 0
            sums[column] = list(accumulate(counted, initial=0.0))
        return sums

    def count(self, run: range) -> int:
        """How many of the rows have an amount."""
        return sum(index not in self._left_out and any(each[index] for each in self.amounts.values()) for index in run)

    def evidence(self, index: int, run: range, is_rounded: bool = False) -> int:
        """How many digits of the row are sums of the run. None count unless its other figures could be means."""
        digits, agreeing, others = 0, [], []
        for column, amounts in self.amounts.items():
            amount, total = amounts[index], self.before[column][run.stop] - self.before[column][run.start]
            slack = 1e-6 + 1e-10 * abs(amount)
            if is_rounded:  # each figure may be off by half of its last digit
                cents = 0.005 if amount % 1 or total % 1 else 0
                slack += max(cents * (len(run) + 1), min(0.5 * (len(run) + 1), 0.0002 * abs(amount)))
            if amount and abs(amount - total) <= slack:
                digits += len(f"{abs(amount):.4f}".replace(".", "").strip("0"))
                agreeing.append(column)
            elif amount:
                others.append(column)
        if not (digits and others):
            return digits
        members = {at: [self.amounts[at][each] for each in run if each not in self._left_out] for at in self.amounts}
        could_be_means = all(min(members[at]) <= self.amounts[at][index] <= max(members[at]) for at in others)
        return digits if could_be_means and any(sum(map(bool, members[at])) > 1 for at in agreeing) else 0


def _plain_amounts(cells: list[str], point: str) -> list[float]:
    """The quick way, which gives nothing if a cell needs the other."""
    with suppress(ValueError):
        amounts = [float(cell or 0) for cell in cells] if point == "." else []
        if math.isfinite(sum(amounts)):
            return amounts
    return []


def amount_in(cell: str, point: str) -> float:
    if point == "." and cell.replace(".", "", 1).isdecimal():
        return float(cell)
    if not cell or not is_number(cell := narrowed(cell)):
        return 0
    digits = re.sub(rf"[^\d{point}]", "", cell).replace(",", ".")
    if digits.count(".") > 1 or not digits.strip("."):
        return 0
    amount = float(digits) * math.prod(10.0**shift for sign, shift in SHIFTS.items() if sign in cell)
    return -amount if re.search("[-(]", cell) else amount
