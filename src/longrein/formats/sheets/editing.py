"""Sets cells, and adds rows and charts, in an .xlsx file. Parts that need no change are kept byte for byte."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.package import MAX_UNPACKED_BYTES, Element, name_of
from longrein.formats.sheets.additions import add_chart
from longrein.formats.sheets.book import Book
from longrein.formats.sheets.charts import Chart
from longrein.formats.sheets.dependents import Place
from longrein.formats.sheets.entries import Entries, Given, kind_near
from longrein.formats.sheets.grid import Area, Grid, Position, cell_at, listed, position_of
from longrein.formats.sheets.inserting import Insertion
from longrein.formats.sheets.reading import grids_as_saved
from longrein.formats.sheets.recalculating import bring_up_to_date, untrusted_formulas
from longrein.formats.sheets.totals import totals_leaving_out
from longrein.formats.sheets.worksheet import Worksheet, position_in
from longrein.machine.text import folded

_MOST_RESULTS_SHOWN, _MOST_NAMED = 20, 10
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


class NewRows(Struct, frozen=True):
    values: Sequence[Sequence[Given]]
    corner: Position  # of the first value
    are_first: bool = False  # they go right below the table's headings
    have_headings: bool = False  # they start a table, and the first of them names its columns


class Change(Struct, frozen=True):
    cell: str
    before: str
    after: str


class Edited(Struct, frozen=True):
    changes: list[Change]  # the cells that were set, and then some of the formulas that follow from them
    notes: list[str]


def opened(data: bytes) -> Book:
    """The workbook, for editing. Raises `ToolError` if it could not be kept whole."""
    book = Book(data) if data.startswith(b"PK") else None
    if not (book and book.sheets and book.main.endswith(".xml")):
        raise ToolError("only an .xlsx or .xlsm workbook with no password can be changed. Save it as one in Excel")
    if book.unpacked_bytes > MAX_UNPACKED_BYTES // 5:
        raise ToolError(f"it unpacks to over {MAX_UNPACKED_BYTES // 5_000_000} MB")
    if book.is_signed:
        raise ToolError("it is digitally signed, and a change would void the signature")
    return book


def sheet_named(book: Book, name: str) -> str:
    if not name and len(book.sheets) == 1:
        return next(iter(book.sheets))
    if found := [each for each in book.sheets if folded(each).strip() == folded(name).strip()]:
        return found[0]
    problem = f"it has no sheet {name}, which new_sheet would add" if name else "it has several sheets"
    raise ToolError(f"{problem}. Give one of these as sheet: {', '.join(book.sheets)}")


def edited(data: bytes, name: str, cells: Mapping[str, Given], rows: NewRows | None) -> tuple[bytes, Edited]:
    """The changed file, and what changed. The addresses of `cells` are those from before the rows are added."""
    book = opened(data)
    sheets = [Worksheet(book, each) for each in book.sheets]
    sheet = next(each for each in sheets if each.name == name)
    grids, untrusted = grids_as_saved(data), untrusted_formulas(data, sheets)
    before = {cell: _shown(grids[each.name], cell) for each in sheets for cell in each.formulas()}
    entries, touched, parts = Entries(sheet), list[Element](), list[Element]()
    wanted = {_position(text): given for text, given in cells.items()}
    kinds = {position: kind_near(sheet, grids[name], position) for position in wanted}
    before |= {cell: _shown(grids[name], cell) for cell in map(sheet.find, wanted) if cell is not None}
    touched += [entries.put(position, given, kinds[position]) for position, given in wanted.items()]
    as_text = entries.left_as_text
    if rows:
        parts, added, more_text = _add_rows(sheet, sheets, grids[name], rows)
        touched, as_text = touched + added, as_text + more_text
    places = [(sheet, cell) for cell in touched]
    changed, unknown = bring_up_to_date(_saved(book, sheets, parts), sheets, places, untrusted - set(touched))
    result, set_cells = _saved(book, sheets, parts), set(touched)
    grids, following = grids_as_saved(result), [place for place in changed if place[1] not in set_cells]
    changes = [
        Change(_named(each, sheet), before.get(each[1], ""), _shown(grids[each[0].name], each[1]))
        for each in [*places, *following[:_MOST_RESULTS_SHOWN]]
    ]
    new = [place for place in places if not before.get(place[1]) and (rows or place[1].find("{*}f") is None)]
    concerns = {
        "These formulas do not take in what is new, and may need to: {}.": totals_leaving_out(sheet, sheets, new),
        "These are text among numbers, which sums leave out: {}.": [(sheet, cell) for cell in as_text],
        "These formulas get their values when the workbook is next opened: {}.": unknown,
    }
    unshown = len(following) - _MOST_RESULTS_SHOWN
    notes = [f"{unshown:,} more formulas have new values."] if unshown > 0 else []
    for note, concerned in concerns.items():
        notes += [note.format(listed([_named(each, sheet) for each in concerned], _MOST_NAMED))] if concerned else []
    if any("pivotcache" in part for part in book.names):
        notes.append(say("pivot-tables-stale"))
    return result, Edited([change for change in changes if change.before != change.after], notes)


def with_chart(data: bytes, name: str, chart: Chart, area: Area) -> bytes:
    sheet = Worksheet(book := opened(data), name)
    add_chart(sheet, grids_as_saved(data)[name], chart, area)
    return book.saved([sheet.root] if sheet.is_changed else [])


def _position(text: str) -> Position:
    if not (position := position_of(text)):
        raise ToolError(f"{text} is no cell's address. Give one such as B3")
    return position


def _add_rows(
    sheet: Worksheet, sheets: Sequence[Worksheet], grid: Grid, rows: NewRows
) -> tuple[list[Element], list[Element], list[Element]]:
    """Gives the other parts that changed, the new cells that hold something, and those that are left as text."""
    if sheet.is_protected:
        raise sheet.protection_error()
    top, left = rows.corner
    insertion = Insertion(sheet, top, len(rows.values), rows.are_first)
    columns = range(left, left + max(map(len, rows.values)))
    kinds = {column: kind_near(sheet, grid, (insertion.model, column)) for column in columns}
    parts, entries = insertion.carry_out(sheets), Entries(sheet)
    for index, values in enumerate(rows.values, top):
        for column, given in enumerate(values, left):
            if given not in (None, ""):  # or it keeps the formula that was copied to it
                entries.put((index, column), given, kinds[column])
    for cell in sheet.row(top) if rows.have_headings else ():
        sheet.book.set_bold(cell)
    added = [cell for index in range(top, top + len(rows.values)) for cell in sheet.row(index) if len(cell)]
    return parts, added, entries.left_as_text


def _saved(book: Book, sheets: Sequence[Worksheet], parts: Sequence[Element]) -> bytes:
    """The file, asking for a recalculation but with no order for one, since Excel calls a stale order damage."""
    main = book.root(book.main)
    if not book.elements("calcPr"):
        last = [each for each in main if name_of(each) in _BEFORE_CALCULATION][-1]
        last.addnext(main.makeelement(main.tag.replace("}workbook", "}calcPr")))
    book.elements("calcPr")[0].set("fullCalcOnLoad", "1")
    for sheet in sheets:
        if sheet.is_changed:
            sheet.fit_dimension()
    book.remove_linked(book.main, "calcChain")
    return book.saved([main, *parts, *(sheet.root for sheet in sheets if sheet.is_changed)])


def _shown(grid: Grid, cell: Element) -> str:
    row, column = position_in(cell)
    value = cell.findtext("{*}v") if cell.get("t") == "e" else None
    value = value or (cell_at(grid.rows[row], column) if row < len(grid.rows) else "")
    formula = re.sub(r"_xl(fn|ws|pm)\.", "", cell.findtext("{*}f") or "")
    return f"={formula} → {value or '?'}" if formula else str(value)


def _named(place: Place, home: Worksheet) -> str:
    sheet, cell = place
    return str(cell.get("r")) if sheet is home else f"{sheet.name}!{cell.get('r')}"
