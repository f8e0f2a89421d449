"""Makes a workbook from Markdown tables or CSV. Numbers and dates get their types."""

import io
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.formats.markdown import columns_of
from longrein.formats.sheets.book import Book
from longrein.formats.sheets.charts import Chart, chart_for_sheet
from longrein.formats.sheets.engine import recalculated
from longrein.formats.sheets.formulas import areas_in
from longrein.formats.sheets.grid import (
    LAST_COLUMN,
    LAST_ROW,
    MOST_CELL_CHARS,
    Area,
    Position,
    Row,
    address,
    cell_at,
    listed,
)
from longrein.formats.sheets.typed_formula import Stored, Surroundings, as_stored
from longrein.formats.sheets.typed_value import typed_value
from longrein.formats.sheets.worksheet import Worksheet, holds_number
from longrein.formats.writing.charts import figures_of
from longrein.formats.writing.office import PALE
from longrein.formats.writing.outline import Item, items_of, plain, rows_of_csv
from longrein.machine.extras import has_extra
from longrein.machine.lenient_json import unfenced

_CODE = re.compile(r"0\d+|\d{16,}|\+\d+", re.ASCII)
# A heading is named by its last word: 手机销量 and Mobile revenue are amounts.
_LAST = r"(号|号码| numbers?| no\.?| code)?\s*\d?\s*([(（].*)?$"
_NAMES_A_CODE = re.compile(
    rf"(邮编|编码|身份证|[编账帐卡单学工]号|代码|版本|\b(zip|postcode|version)){_LAST}", re.IGNORECASE
)
_NAMES_A_PHONE = re.compile(rf"(电话|手机|\b((tele)?phone|mobile|tel\.?)){_LAST}", re.IGNORECASE)
_MOST_NAMED = 10


class _Sheet(Struct):
    name: str
    rows: list[Row]
    above: list[str] = []  # lines of text, which are kept beside their table
    below: list[str] = []
    charts: list[Chart] = []


def from_text(text: str) -> tuple[bytes, list[str]]:
    """The file, and what there is to tell of its formulas."""
    if text.lstrip().startswith("```") and not text.lstrip().lower().startswith("```chart"):
        text = unfenced(text)
    items = items_of(text) if "|" in text or "```chart" in text else []
    return _made(_sheets_of(items) or [_Sheet("", rows_of_csv(text))], has_formulas=has_extra("data"))


def from_items(items: list[Item]) -> bytes:
    """A workbook of data, in which nothing becomes a formula."""
    return _made(_sheets_of(items), has_formulas=False)[0]


def _sheets_of(items: list[Item]) -> list[_Sheet]:
    """A sheet for each table, named by the heading above it. A chart of the table before it joins that."""
    sheets, lines, heading = list[_Sheet](), list[str](), ""
    for item in items:
        if item.kind == "table":
            rows = [[re.sub(r"(?i)<br ?/?>", "\n", plain(cell)) for cell in row] for row in item.rows]
            if not (item.chart and sheets and not heading and rows == sheets[-1].rows):
                name = heading or (item.chart.title if item.chart else "")
                sheets.append(_Sheet(name, rows, [] if lines == [_sheet_name(heading)] else lines))
            sheets[-1].charts += [item.chart] if item.chart else []
            lines, heading = [], ""
        elif words := plain(item.spans):
            heading = words if item.kind == "heading" else heading
            (lines if heading or not sheets else sheets[-1].below).append(words)
    if sheets:
        sheets[-1].below += lines
    return sheets


def _made(sheets: list[_Sheet], has_formulas: bool) -> tuple[bytes, list[str]]:
    import xlsxwriter

    output, names, formulas, texts = io.BytesIO(), _free_names(sheets), list[tuple[str, Position]](), list[str]()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        for sheet, name in zip(sheets, names, strict=True):
            stored = dict[Position, Stored]()
            for position, text in _like_formulas(sheet.rows):
                try:
                    stored[position] = _formula(text, Surroundings(names, name, position), has_formulas)
                except ToolError as error:
                    texts.append(str(error))
            if stored:  # they take the headings to be in row 1
                sheet.above, sheet.below = [], [*sheet.above, *sheet.below]
            _write(book, book.add_worksheet(name), sheet, stored)
            formulas += [(name, position) for position in stored]
    data = (formulas and recalculated(output.getvalue())) or output.getvalue()
    notes = [f"Formulas: {listed(list(_results(data, formulas)), _MOST_NAMED)}."] if formulas else []
    return data, notes + ([f"Kept as text, and no formula: {listed(texts, _MOST_NAMED)}."] if texts else [])


def _like_formulas(rows: list[Row]) -> Iterator[tuple[Position, str]]:
    for row, cells in enumerate(rows[1:], 1):
        yield from (((row, column), text) for column, text in enumerate(cells) if re.match(r"=[^=]", text))


def _formula(text: str, around: Surroundings, is_allowed: bool) -> Stored:
    """Only one that works on the workbook's cells is taken for a formula, since the text may be from anywhere."""
    if not (is_allowed and any(areas_in(text))) or "HYPERLINK" in text.upper():
        raise ToolError(text[:60])
    return as_stored(text, around)


def _results(data: bytes, formulas: list[tuple[str, Position]]) -> Iterator[str]:
    book = Book(data)
    sheets = {name: Worksheet(book, name) for name in dict(formulas)}
    for name, position in reversed(formulas):  # totals are last, and matter most
        cell = sheets[name].find(position)
        value = f"{float(cell.findtext('{*}v')):.15g}" if holds_number(cell) else cell.findtext("{*}v") or "?"
        yield f"{f'{name}!' if len(book.sheets) > 1 else ''}{address(position)} is {value}"


def _free_names(sheets: list[_Sheet]) -> list[str]:
    taken: dict[str, str] = {}
    for name in (_sheet_name(sheet.name) for sheet in sheets):
        options = [
            name,
            *(f"{name[:26]} {n}" if name else f"Sheet{n}" for n in range(2 if name else 1, len(taken) + 3)),
        ]
        free = next(each for each in options if each and each.casefold() not in taken)
        taken[free.casefold()] = free
    return list(taken.values())


def _write(book: Any, page: Any, sheet: _Sheet, formulas: dict[Position, Stored]) -> None:
    width, top = max(map(len, sheet.rows)), len(sheet.above)
    texts = [*sheet.above, *sheet.below, *(cell for row in sheet.rows for cell in row)]
    is_too_long = top + len(sheet.rows) + len(sheet.below) > LAST_ROW
    if width > LAST_COLUMN or is_too_long or max(map(len, texts)) > MOST_CELL_CHARS:
        raise ToolError("A cell, a row or a table is too large for a workbook. Write it to a .csv name instead.")
    styles, codes = dict[str, Any](), dict[Position, str]()
    for row, line in [*enumerate(sheet.above), *enumerate(sheet.below, top + len(sheet.rows) + 1)]:
        page.write_string(row, 0, line)
    page.freeze_panes(top + 1, 0)
    page.set_paper(9)  # A4
    page.fit_to_pages(1, 0)
    page.repeat_rows(top)
    for column in range(width):
        title, *cells = (cell_at(row, column) for row in sheet.rows)
        shown = [" " * 12 if (row, column) in formulas else cell for row, cell in enumerate(cells[:500], 1)]
        page.set_column(column, column, min(60, max(6, *map(columns_of, [title, *shown])) + 2))
        are_codes, are_amounts = _are_codes(title, cells), False
        for row, cell in enumerate(cells, top + 1):
            value, code = (cell, "@") if are_codes else typed_value(cell)
            if formula := formulas.get((row, column)):
                value, code = 0.0, _format_of_result(formula.text, codes)
            if code not in styles:
                styles[code] = book.add_format({"num_format": code})
            codes[row, column], are_amounts = code, are_amounts or not isinstance(value, str)
            if formula and formula.is_array:
                page.write_dynamic_array_formula(row, column, row, column, formula.text, styles[code], "")
            elif formula:
                page.write_formula(row, column, formula.text, styles[code], "")
            elif cell:
                (page.write_string if isinstance(value, str) else page.write)(row, column, value, styles[code])
        heading = {"bold": True, "bg_color": f"#{PALE}", "bottom": 1, "align": "right" if are_amounts else "left"}
        page.write_string(top, column, title, book.add_format(heading))
    for number, chart in enumerate(sheet.charts):
        figures_of(chart, [["0" if cell.startswith("=") else cell for cell in row] for row in sheet.rows])
        area = Area(top, 0, top + len(sheet.rows) - 1, width - 1)
        page.insert_chart(top + 19 * number, width + 1, chart_for_sheet(book, page.name, chart, area))
        page.set_landscape()


def _format_of_result(formula: str, codes: dict[Position, str]) -> str:
    """The fullest format of the amounts that it adds up or multiplies. A ratio or a count has none."""
    read = [codes.get(area[:2], "") for sheet, area in areas_in(formula) if not sheet]
    amounts = [code for code in read if "0" in code and "%" not in code and code != "0"]
    is_an_amount = not re.search(r"/|COUNT|MATCH|RANK|IF\(|LOOKUP", formula.replace("SUMIF(", ""))
    return max(amounts, key=len) if amounts and is_an_amount else "General"


def _are_codes(title: str, cells: list[str]) -> bool:
    """Whether a column is of codes, as it is if one has a leading zero, or 2025.10 stands beside 2025.1."""
    written = set(cells)
    has_tenth = any(re.fullmatch(r"\d+\.10", cell) and cell[:-1] in written for cell in written)
    are_phones = _NAMES_A_PHONE.search(title) and any(re.fullmatch(r"\d{7,}", cell) for cell in written)
    return has_tenth or any(map(_CODE.fullmatch, written)) or bool(are_phones or _NAMES_A_CODE.search(title))


def _sheet_name(heading: str) -> str:
    return re.sub(r"[\[\]:*?/\\\n]", " ", heading)[:31].strip("' ")
