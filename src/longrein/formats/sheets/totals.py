"""Sees to it that totals take in new cells, and finds those that do not."""

import re
from collections import defaultdict
from collections.abc import Sequence

from longrein.formats.sheets.dependents import Place, dependents, formulas_in
from longrein.formats.sheets.formulas import areas_in
from longrein.formats.sheets.grid import address, position_of
from longrein.formats.sheets.worksheet import Worksheet, holds_number, position_in

_CELL = r"\$?[A-Z]{1,3}\$?\d+"
_FIXED_RANGE = re.compile(r"\$\d+:\$?[A-Z]+\$\d")
_LISTED_SUM = re.compile(rf"\+?{_CELL}(?:\s*\+\s*{_CELL})+|SUM\({_CELL}(?:\s*,\s*{_CELL})+\)")


def with_terms_added(formula: str, new_rows: range) -> str:
    """A sum that lists each cell of a stretch of one column, with the new rows in or beside that stretch."""
    if not _LISTED_SUM.fullmatch(formula):
        return formula
    cells = sorted(filter(None, map(position_of, re.findall(_CELL, formula))))
    rows, columns = sorted([*(row for row, _ in cells), *new_rows]), {column for _, column in cells}
    if len(columns) > 1 or rows != list(range(rows[0], rows[0] + len(rows))):
        return formula
    terms = [address((row, cells[0][1])) for row in rows]
    return f"SUM({','.join(terms)})" if formula.startswith("SUM") else "+".join(terms)


def totals_leaving_out(sheet: Worksheet, sheets: Sequence[Worksheet], new: Sequence[Place]) -> list[Place]:
    """The formulas that read the number beside a new one, and more of its column, but nothing that is new."""
    taken, beside = {position_in(cell) for _, cell in new}, defaultdict[int, set[int]](set)
    for row, column in (position_in(cell) for _, cell in new if holds_number(cell)):
        for index in (row - 1, row + 1):
            if (index, column) not in taken and holds_number(sheet.find((index, column))):
                beside[column].add(index)
    formulas, found = formulas_in(sheets) if beside else {}, []
    for (home, cell), formula in formulas.items():
        areas = [area for name, area in areas_in(formula) if (name or home.name).casefold() == sheet.name.casefold()]
        for column in {area.left for area in areas} & beside.keys():
            own = {area for area in areas if area.left == column}
            is_several = len(own) > 1 or any(area.top < area.bottom for area in own)
            if is_several and any(area.holds(row, column) for area in own for row in beside[column]):
                is_a_total = _FIXED_RANGE.search(formula) or not home.is_filled_down(cell)
                found += [(home, cell)] if is_a_total else []
    following = {*new, *dependents(formulas, new)} if found else set()
    return [place for place in dict.fromkeys(found) if place not in following]
