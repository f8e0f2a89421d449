"""Brings the saved values of formulas up to date after a change, so that the file reads rightly before it is opened.

The engine is trusted with a formula only if, before the change, it gets the value that the spreadsheet saved.
"""

from collections.abc import Sequence

from longrein.formats.package import Element
from longrein.formats.sheets.book import Book
from longrein.formats.sheets.dependents import Place, dependents, formulas_in
from longrein.formats.sheets.engine import recalculated
from longrein.formats.sheets.unseen import Unseen
from longrein.formats.sheets.worksheet import Saved, Worksheet, position_in, saved_in

_UNKNOWN = Saved("e", "#NAME?")


def untrusted_formulas(data: bytes, sheets: Sequence[Worksheet]) -> set[Element]:
    """The formulas whose saved values a recalculation does not give. Call it before the change."""
    untrusted = set()
    for sheet, fresh in _worked_out(data, sheets).items():
        unsaved, values = set(Unseen(sheet.book, sheet.name).unsaved_formulas()), _values(fresh)
        for cell in sheet.formulas():
            saved = saved_in(cell)
            if saved and position_in(cell) not in unsaved and not saved.equals(values.get(cell.get("r"))):
                untrusted.add(cell)
    return untrusted


def bring_up_to_date(
    draft: bytes, sheets: Sequence[Worksheet], edited: Sequence[Place], untrusted: set[Element]
) -> tuple[list[Place], list[Place]]:
    """Gives the formulas whose values have changed, and those whose values are now unknown, and so are removed."""
    changed, doubtful = list[Place](), dict[Place, str]()
    for sheet, fresh in _worked_out(draft, sheets).items():
        values, spills = _values(fresh), {cell.get("r"): area for cell, area in fresh.arrays().items()} if fresh else {}
        for cell, area in sheet.arrays().items():
            if cell not in untrusted and spills.get(cell.get("r"), area) != area:
                sheet.spill(cell, spills[cell.get("r")])
        for cell, formula in sheet.formulas().items():
            value = values.get(cell.get("r"))
            if cell in untrusted or value in (None, _UNKNOWN):
                doubtful[sheet, cell] = formula
            elif value and not value.equals(saved_in(cell)):
                sheet.save(cell, value)
                changed.append((sheet, cell))
    unknown = [place for place in edited if place in doubtful] + dependents(doubtful, [*edited, *changed])
    unknown = list(dict.fromkeys(unknown + (dependents(formulas_in(sheets), unknown) if unknown else [])))
    for sheet, cell in unknown:
        sheet.save(cell, None)
    return [place for place in changed if saved_in(place[1])], unknown


def _worked_out(data: bytes, sheets: Sequence[Worksheet]) -> dict[Worksheet, Worksheet | None]:
    """Each sheet that has formulas, with its recalculated copy."""
    with_formulas = [sheet for sheet in sheets if sheet.root.find("{*}sheetData/*/*/{*}f") is not None]
    fresh = recalculated(data) if with_formulas else None
    book = Book(fresh) if fresh else None
    return {sheet: Worksheet(book, sheet.name) if book else None for sheet in with_formulas}


def _values(sheet: Worksheet | None) -> dict[str, Saved | None]:
    return {cell.get("r"): saved_in(cell) for cell in sheet.formulas()} if sheet else {}
