"""Sets cells and adds rows in an .xlsx file. Parts that need no change are kept byte for byte."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.formats.package import MAX_UNPACKED_BYTES, Element, name_of
from longrein.formats.sheets.book import Book, is_date_format, is_on
from longrein.formats.sheets.formulas import as_stored
from longrein.formats.sheets.grid import Grid, Position, address, area_of, cell_at, listed, position_of
from longrein.formats.sheets.inserting import Insertion
from longrein.formats.sheets.reading import grids_as_saved
from longrein.formats.sheets.recalculating import Place, bring_up_to_date, untrusted_formulas
from longrein.formats.sheets.shown import currency_of
from longrein.formats.sheets.worksheet import Value, Worksheet, position_in
from longrein.machine.text import folded, well_formed

Given = str | float | bool | None

MOST_CELL_CHARS = 32_767
_MOST_RESULTS_SHOWN = 20
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14}|[1-9]\d{0,2}(,\d{3}){1,4})(\.\d+)?%?", re.ASCII)
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


class NewRows(Struct, frozen=True):
    values: Sequence[Sequence[Given]]
    corner: Position  # of the first value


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
    if any(part.startswith("_xmlsignatures/") for part in book.names):
        raise ToolError("it is digitally signed, and a change would void the signature")
    return book


def sheet_named(book: Book, name: str) -> str:
    if not name and len(book.sheets) == 1:
        return next(iter(book.sheets))
    if found := [each for each in book.sheets if folded(each).strip() == folded(name).strip()]:
        return found[0]
    problem = f"it has no sheet {name}" if name else "it has several sheets"
    raise ToolError(f"{problem}. Give one of these as sheet: {', '.join(book.sheets)}")


def edited(data: bytes, name: str, cells: Mapping[str, Given], rows: NewRows | None) -> tuple[bytes, Edited]:
    """The changed file, and what changed. The addresses of `cells` are those from before the rows are added."""
    book = opened(data)
    sheets = [Worksheet(book, each) for each in book.sheets]
    sheet = next(each for each in sheets if each.name == name)
    grids, untrusted = grids_as_saved(data), untrusted_formulas(data, sheets)
    before = {cell: _shown(grids[each.name], cell) for each in sheets for cell in each.formulas()}
    touched, parts = list[Element](), list[Element]()
    for text, given in cells.items():
        if not (position := position_of(text)):
            raise ToolError(f"{text} is no cell's address. Give one such as B3")
        before.setdefault(cell := _writable(sheet, position), _shown(grids[name], cell))
        touched.append(_set(sheet, cell, given, like=cell))
    if rows:
        _check_unprotected(sheet, None)
        parts = Insertion(sheet, rows.corner[0], len(rows.values)).carry_out(sheets)
        touched += _fill(sheet, rows)
    changed, unknown = bring_up_to_date(
        _saved(book, sheets, parts), sheets, [(sheet, cell) for cell in touched], untrusted - set(touched)
    )
    result = _saved(book, sheets, parts)
    grids, following = grids_as_saved(result), [place for place in changed if place[1] not in touched]
    places = [*((sheet, cell) for cell in touched), *following[:_MOST_RESULTS_SHOWN]]
    changes = [
        Change(_named(each, sheet), before.get(each[1], ""), _shown(grids[each[0].name], each[1])) for each in places
    ]
    notes = _notes(book, [_named(place, sheet) for place in unknown], len(following) - _MOST_RESULTS_SHOWN)
    return result, Edited([change for change in changes if change.before != change.after], notes)


def _fill(sheet: Worksheet, rows: NewRows) -> list[Element]:
    """Gives the new cells that hold something. One that is given no value keeps the formula that was copied to it."""
    top, left = rows.corner
    for index, values in enumerate(rows.values, top):
        for column, given in enumerate(values, left):
            if given not in (None, ""):
                _set(sheet, _writable(sheet, (index, column)), given, like=sheet.find((top - 1, column)))
    return [cell for index in range(top, top + len(rows.values)) for cell in sheet.row(index) if len(cell)]


def _set(sheet: Worksheet, cell: Element, given: Given, like: Element) -> Element:
    if isinstance(given, str) and len(given) > MOST_CELL_CHARS:
        raise ToolError(f"{cell.get('r')} would have over {MOST_CELL_CHARS:,} characters, more than a cell holds")
    if isinstance(given, str) and given.startswith("=") and _format_of(sheet, cell) != "@":
        sheet.set_formula(cell, as_stored(well_formed(given)))
    else:
        is_text = like is not None and like.get("t") in ("s", "inlineStr")
        sheet.set_value(cell, _typed(given, _format_of(sheet, cell), is_text))
    return cell


def _typed(given: Given, number_format: str, replaces_text: bool) -> Value:
    """A value as a spreadsheet takes it when it is typed, except that digits stay text where text was."""
    if not isinstance(given, str):
        if isinstance(given, float) and not math.isfinite(given):
            raise ToolError(f"{given} is no number that a cell can hold")
        is_an_id = isinstance(given, int) and abs(given) >= 10**15  # which a spreadsheet would round
        return str(given) if is_an_id else given
    if given.startswith("'"):
        return well_formed(given[1:])
    if is_date_format(number_format) and re.match(r"\d{4}[-/]\d\d?[-/]\d", given):
        with suppress(ValueError):
            padded = re.sub(r"[-/](\d\d?)", lambda part: f"-{part[1]:0>2}", given, count=2)
            return datetime.fromisoformat(padded).replace(tzinfo=None)
    if not replaces_text and _NUMBER.fullmatch(bare := given.replace(currency_of(number_format), "", 1).strip()):
        given = bare
    if _NUMBER.fullmatch(given) and number_format != "@" and not replaces_text:
        number = float(given.replace(",", "").removesuffix("%"))
        if not given.endswith("%") or "%" in number_format:
            return number / 100 if given.endswith("%") else number
    return well_formed(given) or None


def _writable(sheet: Worksheet, position: Position) -> Element:
    name = address(position)
    for area in sheet.areas("{*}mergeCells/*"):
        if area.holds(*position) and position != area[:2]:
            raise ToolError(f"{name} is hidden under a merged cell. Set {address(area[:2])} instead")
    if any(area.holds(*position) and area[:2] != area[2:] for area in sheet.areas("{*}sheetData/*/*/{*}f")):
        raise ToolError(f"{name} is part of an array formula, which can only be changed whole")
    for table in sheet.linked("table"):
        extent = area_of(table.get("ref"))
        if extent and extent.holds(*position) and position[0] == extent.top and table.get("headerRowCount") != "0":
            raise ToolError(f"{name} names a column of the table {table.get('name')}. Rename it in Excel")
    cell = sheet.cell(position)
    _check_unprotected(sheet, cell)
    return cell


def _check_unprotected(sheet: Worksheet, cell: Element) -> None:
    """Refuses a change to a protected cell or, with None, to a protected sheet."""
    protection = sheet.root.find("{*}sheetProtection")
    if protection is None or not is_on(protection, "sheet"):
        return
    styles = sheet.book.root(sheet.book.linked(sheet.book.main, "styles"))
    path = f"{{*}}cellXfs/{{*}}xf[{int(cell.get('s', 0)) + 1 if cell is not None else 1}]/{{*}}protection"
    lock = None if styles is None or cell is None else styles.find(path)
    if lock is None or lock.get("locked") not in ("0", "false"):
        raise ToolError(f"the sheet {sheet.name} is protected. Ask the user to unprotect it")


def _format_of(sheet: Worksheet, cell: Element) -> str:
    style, codes = int(cell.get("s", 0)), sheet.book.number_formats
    return codes[style] if style < len(codes) else ""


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
    changed = [main, *parts, *(sheet.root for sheet in sheets if sheet.is_changed)]
    order = book.linked(book.main, "calcChain")
    for part in [part for part in book.names if part.endswith(("workbook.xml.rels", "types].xml"))] if order else ():
        changed.append(root := book.root(part))
        root[:] = [each for each in root if "calcChain" not in each.get("Type", each.get("ContentType", ""))]
    return book.saved(changed, without=[order])


def _shown(grid: Grid, cell: Element) -> str:
    row, column = position_in(cell)
    value = cell.findtext("{*}v") if cell.get("t") == "e" else None
    value = value or (cell_at(grid.rows[row], column) if row < len(grid.rows) else "")
    formula = (cell.findtext("{*}f") or "").replace("_xlfn.", "")
    return f"={formula} → {value or '?'}" if formula else str(value)


def _named(place: Place, home: Worksheet) -> str:
    sheet, cell = place
    return str(cell.get("r")) if sheet is home else f"{sheet.name}!{cell.get('r')}"


def _notes(book: Book, unknown: list[str], unshown: int) -> list[str]:
    notes = [f"{unshown:,} more formulas have new values."] if unshown > 0 else []
    if unknown:
        notes.append(f"These formulas get their values when the workbook is next opened: {listed(unknown, 10)}.")
    if any("pivotcache" in part for part in book.names):
        notes.append("Its pivot tables show the change once they are refreshed.")
    return notes
