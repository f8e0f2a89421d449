"""Makes a workbook from Markdown tables or CSV. Numbers and dates get their types, and nothing becomes a formula."""

import csv
import io
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.formats.markdown import columns_of
from longrein.formats.sheets.grid import LAST_COLUMN, LAST_ROW, Row, cell_at
from longrein.formats.writing.office import PALE
from longrein.formats.writing.outline import items_of, plain
from longrein.machine.lenient_json import unfenced

_MOST_CELL_CHARS = 32_767
_NUMBER = re.compile(
    r"(?P<sign>-?)(?P<money>[$¥￥€£]?)(?P<whole>0|[1-9]\d{0,14}|[1-9]\d{0,2}(,\d{3}){1,4})(?P<part>\.\d{1,14})?(?P<rate>%?)",
    re.ASCII,
)
_CODE = re.compile(r"0\d+|\d{16,}|\+\d+", re.ASCII)
_NAMES_A_CODE = re.compile(
    r"电话|手机|邮编|身份证|[编账帐卡单学工]号|代码|版本|\b(phone|mobile|tel|zip|postcode|version)\b", re.I
)
_DATES = {"%Y-%m-%d": "yyyy-mm-dd", "%Y/%m/%d": "yyyy/m/d", "%Y年%m月%d日": 'yyyy"年"m"月"d"日"'}
_DATES |= {"%Y-%m-%d %H:%M": "yyyy-mm-dd hh:mm", "%Y-%m-%d %H:%M:%S": "yyyy-mm-dd hh:mm:ss"}


class _Sheet(Struct):
    name: str
    rows: list[Row]
    above: list[str] = []  # lines of text, which are kept beside their table
    below: list[str] = []


def from_text(text: str) -> bytes:
    import xlsxwriter

    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        for sheet in _from_markdown(text) or [_from_csv(text)]:
            _write(book, sheet)
    return output.getvalue()


def _from_markdown(text: str) -> list[_Sheet]:
    """A sheet for each table, named by the heading above it."""
    sheets, lines, heading = list[_Sheet](), list[str](), ""
    for item in items_of(unfenced(text)) if "|" in text else ():
        if item.kind == "table":
            rows = [[re.sub(r"(?i)<br ?/?>", "\n", plain(cell)) for cell in row] for row in item.rows]
            is_all_in_the_name = lines == [_sheet_name(heading)]
            sheets.append(_Sheet(heading, rows, [] if is_all_in_the_name else lines))
            lines, heading = [], ""
        elif words := plain(item.spans):
            heading = words if item.kind == "heading" else heading
            (lines if heading or not sheets else sheets[-1].below).append(words)
    if sheets:
        sheets[-1].below += lines
    return sheets


def _from_csv(text: str) -> _Sheet:
    text = (unfenced(text) if text.lstrip().startswith("```") else text).lstrip("\ufeff\r\n")
    first = text.partition("\n")[0]
    try:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",\t;|", key=first.count), strict=True)
        rows = [[cell.strip(" ") for cell in row] for row in reader]
    except csv.Error as error:
        raise ToolError(f"The content is not CSV ({error}). Give CSV, or tables in Markdown.") from None
    if not any(map(any, rows)):
        raise ToolError("The content is empty. Give CSV, or tables in Markdown.")
    return _Sheet("", rows)


def _write(book: Any, sheet: _Sheet) -> None:
    width, top = max(map(len, sheet.rows)), len(sheet.above)
    texts = [*sheet.above, *sheet.below, *(cell for row in sheet.rows for cell in row)]
    if (
        width > LAST_COLUMN
        or top + len(sheet.rows) + len(sheet.below) > LAST_ROW
        or max(map(len, texts)) > _MOST_CELL_CHARS
    ):
        raise ToolError("A cell, a row or a table is too large for a workbook. Write it to a .csv name instead.")
    taken, name = {each.name.casefold() for each in book.worksheets()}, _sheet_name(sheet.name)
    options = [name, *(f"{name[:26]} {n}" if name else f"Sheet{n}" for n in range(2 if name else 1, len(taken) + 3))]
    page = book.add_worksheet(next(each for each in options if each and each.casefold() not in taken))
    styles: dict[str, Any] = {}
    heading = book.add_format({"bold": True, "bg_color": f"#{PALE}", "bottom": 1})
    for row, line in [*enumerate(sheet.above), *enumerate(sheet.below, top + len(sheet.rows) + 1)]:
        page.write_string(row, 0, line)
    page.freeze_panes(top + 1, 0)
    for column in range(width):
        title, *cells = (cell_at(row, column) for row in sheet.rows)
        page.write_string(top, column, title, heading)
        page.set_column(column, column, min(60, max(6, *map(columns_of, [title, *cells[:500]])) + 2))
        are_codes = _are_codes(title, cells)
        for row, cell in enumerate(cells, top + 1):
            value, code = (cell, "@") if are_codes else _typed(cell)
            if code not in styles:
                styles[code] = book.add_format({"num_format": code})
            if cell:
                (page.write_string if isinstance(value, str) else page.write)(row, column, value, styles[code])


def _are_codes(title: str, cells: list[str]) -> bool:
    """Whether a column is of codes, as it is if one has a leading zero, or 2025.10 stands beside 2025.1."""
    written = set(cells)
    has_tenth = any(re.fullmatch(r"\d+\.10", cell) and cell[:-1] in written for cell in written)
    return has_tenth or any(map(_CODE.fullmatch, written)) or bool(_NAMES_A_CODE.search(title))


def _typed(cell: str) -> tuple[str | float | datetime, str]:
    """The value, and the number format that shows it as it was written."""
    if cell.startswith("(") and cell.endswith(")") and re.search("[.,]", cell):  # an accountant's minus, and no (1)
        value, code = _typed(cell[1:-1])
        return (-value, f"{code};({code})") if isinstance(value, float) else (cell, "General")
    if (number := _NUMBER.fullmatch(cell)) and len(re.sub(r"\D", "", cell).strip("0")) <= 15:
        digits = number["sign"] + number["whole"].replace(",", "") + (number["part"] or "")
        code = ("#,##0" if "," in cell else "0") + re.sub(r"\d", "0", number["part"] or "") + number["rate"]
        return float(f"{digits}e-2" if number["rate"] else digits), f'"{number["money"]}"{code}'.removeprefix('""')
    for layout, code in _DATES.items() if re.match(r"(19|2\d)\d\d\D", cell) else ():
        with suppress(ValueError):
            return datetime.strptime(cell, layout), code
    return cell, "General"


def _sheet_name(heading: str) -> str:
    return re.sub(r"[\[\]:*?/\\\n]", " ", heading)[:31].strip("' ")
