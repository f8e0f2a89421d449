"""Brings the saved values of formulas up to date after a change, so that the file reads rightly before it is opened.

The engine is trusted with a formula only if, before the change, it gets the value that the spreadsheet saved.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from longrein.formats.package import Element
from longrein.formats.sheets.book import Book
from longrein.formats.sheets.formulas import areas_in, has_unseen_inputs, recalculated
from longrein.formats.sheets.unseen import Unseen
from longrein.formats.sheets.worksheet import Saved, Worksheet, position_in, saved_in

Place = tuple[Worksheet, Element]

_UNKNOWN = Saved("e", "#NAME?")


def untrusted_formulas(data: bytes, sheets: Sequence[Worksheet]) -> set[Element]:
    """The formulas whose saved values a recalculation does not give. Call it before the change."""
    worked_out, untrusted = _worked_out(data, sheets), set()
    for sheet in sheets:
        unsaved = set(Unseen(sheet.book, sheet.name).unsaved_formulas())
        for cell in sheet.formulas():
            saved = saved_in(cell)
            if saved and position_in(cell) not in unsaved and not saved.equals(worked_out.get(cell)):
                untrusted.add(cell)
    return untrusted


def bring_up_to_date(
    draft: bytes, sheets: Sequence[Worksheet], edited: Sequence[Place], untrusted: set[Element]
) -> tuple[list[Place], list[Place]]:
    """Gives the formulas whose values have changed, and those whose values are now unknown, and so are removed."""
    worked_out = _worked_out(draft, sheets)
    changed, doubtful = list[Place](), dict[Place, str]()
    for sheet in sheets:
        for cell, formula in sheet.formulas().items():
            value = worked_out.get(cell)
            if cell in untrusted or value in (None, _UNKNOWN):
                doubtful[sheet, cell] = formula
            elif value and not value.equals(saved_in(cell)):
                sheet.save(cell, value)
                changed.append((sheet, cell))
    unknown = [place for place in doubtful if place in edited]
    news = [*edited, *changed]
    while news:
        touched = _by_column(news)
        news = [place for place, formula in doubtful.items() if _reads(formula, place[0].name, touched)]
        for place in news:
            del doubtful[place]
        unknown += news
    for sheet, cell in unknown:
        sheet.save(cell, None)
    return changed, list(dict.fromkeys(unknown))


def _worked_out(data: bytes, sheets: Sequence[Worksheet]) -> dict[Element, Saved | None]:
    formulas = {sheet: cells for sheet in sheets if (cells := sheet.formulas())}
    if not formulas or not (fresh := recalculated(data)):
        return {}
    book, values = Book(fresh), dict[Element, Saved | None]()
    for sheet, cells in formulas.items():
        by_address = {each.get("r"): each for each in Worksheet(book, sheet.name).formulas()}
        values |= {cell: saved_in(by_address.get(cell.get("r"))) for cell in cells}
    return values


def _by_column(places: Iterable[Place]) -> dict[tuple[str, int], list[int]]:
    rows = defaultdict(list)
    for sheet, cell in places:
        row, column = position_in(cell)
        rows[sheet.name.casefold(), column].append(row)
    return rows


def _reads(formula: str, home: str, touched: dict[tuple[str, int], list[int]]) -> bool:
    for sheet, area in areas_in(formula):
        for (name, column), rows in touched.items():
            is_there = name == (sheet or home).casefold() or ":" in sheet
            if is_there and any(area.holds(row, column) for row in rows):
                return True
    return has_unseen_inputs(formula)
