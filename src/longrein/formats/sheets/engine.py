"""Works out a workbook's formulas with formualizer, which gives up on the whole file if it cannot do one of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from longrein.formats.sheets.book import Book
from longrein.formats.sheets.dependents import Place, dependents, formulas_in
from longrein.formats.sheets.unseen import Unseen
from longrein.formats.sheets.worksheet import Worksheet, position_in

_MOST_TRIES = 60


def recalculated(data: bytes) -> bytes | None:
    """The workbook with its formulas worked out, or None if the engine cannot open it.

    A formula that the engine cannot do, such as one in a circle, gives way to its saved value. If it has none, its
    cell and those that follow from it are empty.
    """
    if whole := _by_engine(data):
        return whole
    book = Book(data)
    sheets = [Worksheet(book, name) for name in book.sheets]
    formulas, alike = formulas_in(sheets), defaultdict[str, list[Place]](list)
    for place, formula in formulas.items():
        alike[re.sub(r"\d+", "", formula)].append(place)  # the copies of a filled-down formula fail together

    def without(places: list[Place]) -> bytes | None:
        with _taken_out(places):
            return _by_engine(book.saved([sheet.root for sheet in sheets]))

    if not without(list(formulas)):
        return None
    failing = _failing(list(alike.values()), without)
    unsaved = {(sheet, at) for sheet in sheets for at in Unseen(book, sheet.name).unsaved_formulas()}
    unknown = [(sheet, cell) for sheet, cell in failing if (sheet, position_in(cell)) in unsaved]
    unknown += dependents(formulas, unknown)
    for sheet, cell in unknown:
        sheet.save(cell, None)
    return without([*failing, *unknown])


def _by_engine(data: bytes) -> bytes | None:
    import formualizer

    try:
        return bytes(formualizer.recalculate_xlsx_bytes(data)["bytes"])
    except OSError:
        return None


def _failing(groups: list[list[Place]], without: Callable[[list[Place]], bytes | None]) -> list[Place]:
    """The formulas that must stay out. The others are let in again, by halves."""
    out, tries = set(range(len(groups))), count()

    def let_in(some: range) -> None:
        for half in (some[: len(some) // 2], some[len(some) // 2 :]) if len(some) > 1 else ():
            if next(tries) >= _MOST_TRIES:
                return
            if without([place for index in out.difference(half) for place in groups[index]]):
                out.difference_update(half)
            else:
                let_in(half)

    let_in(range(len(groups)))
    return [place for index in sorted(out) for place in groups[index]]


@contextmanager
def _taken_out(places: list[Place]) -> Iterator[None]:
    taken = [(cell, formula, cell.get("cm")) for _, cell in dict.fromkeys(places) for formula in cell.findall("{*}f")]
    for cell, formula, _ in taken:
        cell.remove(formula)
        cell.attrib.pop("cm", None)
    yield
    for cell, formula, spills in taken:
        cell.insert(0, formula)
        cell.attrib.update({"cm": spills} if spills else {})
