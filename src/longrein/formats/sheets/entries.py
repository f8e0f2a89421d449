"""Puts values and formulas in a sheet's cells, as typing them in Excel would."""

import math
import re
from datetime import datetime, time

from longrein.core.errors import ToolError
from longrein.formats.amounts import half_width
from longrein.formats.dates import dates_in
from longrein.formats.package import Element
from longrein.formats.sheets.book import is_date_format, is_on
from longrein.formats.sheets.grid import MOST_CELL_CHARS, Area, Grid, Position, address, area_of, cell_at
from longrein.formats.sheets.shown import currency_of
from longrein.formats.sheets.typed_formula import Surroundings, as_stored
from longrein.formats.sheets.typed_value import typed_value
from longrein.formats.sheets.worksheet import Value, Worksheet
from longrein.machine.text import well_formed

Given = str | float | bool | None

CODES, NUMBERS = "codes", "numbers"
_PLAIN_FORMAT = re.compile(r"0(\.0+)?")
_DIGITS_SHOWN = 11  # by the General format, which writes a longer number with an exponent


def kind_near(sheet: Worksheet, grid: Grid, position: Position) -> str:
    """What the cell holds, or else its neighbour below or above: NUMBERS, CODES for digits as text, or neither."""
    row, column = position
    for index in (row, row + 1, row - 1):
        cell = sheet.find((index, column))
        if cell is not None and index < len(grid.rows) and (text := cell_at(grid.rows[index], column)):
            if cell.get("t", "n") == "n":
                return NUMBERS
            if re.fullmatch(r"\d[\d.]*", text):
                return CODES
    return ""


class Entries:
    """Make one after the last change to the sheet's layout."""

    def __init__(self, sheet: Worksheet) -> None:
        self.left_as_text: list[Element] = []  # among numbers, though it has figures
        self._sheet, self._book = sheet, sheet.book
        self._merges = _by_row(sheet.areas("{*}mergeCells/*"))
        self._arrays = _by_row([area for area in sheet.arrays().values() if area[:2] != area[2:]])
        self._tables = [(area, table) for table in sheet.linked("table") if (area := area_of(table.get("ref")))]
        self._is_protected = sheet.is_protected

    def put(self, position: Position, given: Given, kind: str) -> Element:
        """Sets the cell, and gives it. `kind` is from `kind_near`."""
        cell = self._writable(position)
        if isinstance(given, str) and len(given) > MOST_CELL_CHARS:
            raise ToolError(f"{cell.get('r')} would have over {MOST_CELL_CHARS:,} characters, more than a cell holds")
        code = self._book.format_of(cell)
        if isinstance(given, str) and given.startswith("=") and code != "@":
            self._put_formula(cell, position, well_formed(given))
            return cell
        value, shown_by = _typed(well_formed(given), code, kind) if isinstance(given, str) else (_checked(given), "")
        self._sheet.set_value(cell, value)
        if shown_by and _hides_meaning(code, shown_by, value):
            self._book.set_format(cell, shown_by)
        if kind == NUMBERS and value == given and isinstance(value, str) and re.search(r"\d", value):
            self.left_as_text.append(cell)
        return cell

    def _put_formula(self, cell: Element, position: Position, formula: str) -> None:
        book, sheet = self._book, self._sheet
        table = next((table.get("displayName") for area, table in self._tables if area.holds(*position)), "")
        has_macros = bool(book.linked(book.main, "vbaProject"))
        around = Surroundings(list(book.sheets), sheet.name, position, book.named_ranges, table, has_macros)
        sheet.set_formula(cell, *as_stored(formula, around))

    def _writable(self, position: Position) -> Element:
        name = address(position)
        for area in self._merges.get(position[0], ()):
            if area.holds(*position) and position != area[:2]:
                raise ToolError(f"{name} is hidden under a merged cell. Set {address(area[:2])} instead")
        for area in self._arrays.get(position[0], ()):
            if area.holds(*position) and not (position == area[:2] and self._sheet.cell(position).get("cm")):
                raise ToolError(f"{name} is part of the array formula in {address(area[:2])}")
        for area, table in self._tables:
            if area.holds(*position) and position[0] == area.top and table.get("headerRowCount") != "0":
                raise ToolError(f"{name} names a column of the table {table.get('name')}. Rename it in Excel")
        cell = self._sheet.cell(position)
        if self._is_protected:
            lock = self._book.style_of(cell).find("{*}protection")
            if lock is None or lock.get("locked") is None or is_on(lock, "locked"):
                raise self._sheet.protection_error()
        return cell


def _by_row(areas: list[Area]) -> dict[int, list[Area]]:
    rows: dict[int, list[Area]] = {}
    for area in areas:
        for row in range(area.top, area.bottom + 1):
            rows.setdefault(row, []).append(area)
    return rows


def _checked(given: float | bool | None) -> Value:
    if isinstance(given, float) and not math.isfinite(given):
        raise ToolError(f"{given} is no number that a cell can hold")
    is_an_id = isinstance(given, int) and abs(given) >= 10**15  # which a spreadsheet would round
    return str(given) if is_an_id else given


def _typed(text: str, code: str, kind: str) -> tuple[Value, str]:
    """The value for a cell with that number format, and a format that would show it as it was typed."""
    if text.startswith("'") or code == "@":
        return text.removeprefix("'") or None, ""
    bare = half_width(text).strip()
    if kind == CODES and re.fullmatch(r"[\d.]+", bare):
        return text, ""
    if re.fullmatch("0{3,}", code) and bare.isascii() and bare.isdigit() and len(bare) <= len(code):
        return float(bare), ""  # the format puts its zeros back
    for each in (bare, bare.replace(currency_of(code), "", 1).strip()):
        value, shown_by = typed_value(each)
        if not isinstance(value, str):
            return value, shown_by
    written = next((each for each in dates_in(bare) if (each.start, each.end) == (0, len(bare))), None)
    if written and (is_date_format(code) or "" in written.readings):
        day, *others = sorted(set(written.readings.values()))
        if others:
            raise ToolError(f"{text} could be {day} or {others[0]}. Give the one that is meant, in that form")
        return datetime.combine(day, time()), "yyyy-mm-dd"
    return text or None, ""


def _hides_meaning(code: str, shown_by: str, value: Value) -> bool:
    """Whether a cell's format must give way to that of what was typed. In Excel, one of the same family stays."""
    if _PLAIN_FORMAT.fullmatch(shown_by):
        return code == "General" and isinstance(value, float) and abs(value) >= 10**_DIGITS_SHOWN
    has_other_currency = all(signs := (currency_of(code), currency_of(shown_by))) and not {*signs} <= {"¥", "元"}
    return code == "General" or _family(code) != _family(shown_by) or (has_other_currency and signs[0] != signs[1])


def _family(code: str) -> str:
    return "date" if is_date_format(code) else "time" if ":" in code else "rate" if "%" in code else "number"
