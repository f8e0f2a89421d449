"""Which formulas read which cells."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from longrein.formats.package import Element
from longrein.formats.sheets.formulas import areas_in, names_in
from longrein.formats.sheets.grid import Area
from longrein.formats.sheets.worksheet import Worksheet, position_in

Place = tuple[Worksheet, Element]

_MOST_CELLS_LISTED = 64
_COMPUTED_ADDRESS = re.compile(r"\b(INDIRECT|OFFSET)\(", re.IGNORECASE)


def formulas_in(sheets: Sequence[Worksheet]) -> dict[Place, str]:
    return {(sheet, cell): formula for sheet in sheets for cell, formula in sheet.formulas().items()}


def dependents(formulas: dict[Place, str], cells: Iterable[Place]) -> list[Place]:
    """Those of the formulas that may read one of the cells, directly or through each other."""
    if not (news := list(cells)):
        return []
    of_cell, of_area = defaultdict[tuple[str, int, int], list[Place]](list), defaultdict(list)
    anywhere = []  # they may read any cell
    for place, formula in formulas.items():
        formula = _with_names_spelled_out(formula, place[0].book.named_ranges)
        if _COMPUTED_ADDRESS.search(formula):
            anywhere.append(place)
        for sheet, area in _areas_read(formula, place[0]):
            if (area.bottom - area.top + 1) * (area.right - area.left + 1) > _MOST_CELLS_LISTED:
                of_area[sheet, area].append(place)
                continue
            for row, column in area.positions():
                of_cell[sheet, row, column].append(place)
    found = dict.fromkeys(anywhere)
    news += anywhere
    while news:
        keys = [(sheet.name.casefold(), *position_in(cell)) for sheet, cell in news]
        rows = defaultdict[tuple[str, int], list[int]](list)
        for name, row, column in sorted(keys):
            rows[name, column].append(row)
        readers = [place for key in keys for place in of_cell.pop(key, ())]
        readers += [place for key in [key for key in of_area if _holds_any(*key, rows)] for place in of_area.pop(key)]
        news = [place for place in dict.fromkeys(readers) if place not in found]
        found |= dict.fromkeys(news)
    return list(found)


def _with_names_spelled_out(formula: str, ranges: dict[str, str]) -> str:
    """The formula, and after it what each of its names and tables stands for."""
    seen: set[str] = set()
    while ranges and (names := names_in(formula) & ranges.keys() - seen):
        seen |= names
        formula += "".join(f",{ranges[name]}" for name in sorted(names))
    if re.search(r"(?i)\[#(Totals|All)\]", formula):
        formula += "".join(f",{ranges.get(f'{name}[#all]', '')}" for name in sorted(seen))
    return formula


def _areas_read(formula: str, home: Worksheet) -> Iterator[tuple[str, Area]]:
    for sheet, area in areas_in(formula):
        for name in home.book.sheets if ":" in sheet else [sheet or home.name]:
            yield name.casefold(), area


def _holds_any(sheet: str, area: Area, rows: dict[tuple[str, int], list[int]]) -> bool:
    columns = (each for (name, column), each in rows.items() if name == sheet and area.left <= column <= area.right)
    return any(bisect_left(each, area.top) < bisect_left(each, area.bottom + 1) for each in columns)
