"""A sheet's numbers and dates as their formats show them, rounded and with their separators."""

import re
from itertools import islice

from longrein.formats.sheets.book import Book, is_date_format
from longrein.formats.sheets.grid import Position
from longrein.formats.sheets.worksheet import Worksheet, holds_number, position_in

_DAYS_TO_1904 = 1462
_SYSTEM_FORMAT = re.compile(r"\[\$-(F[48]00|x-sys)", re.IGNORECASE)  # it follows the reader's own settings


def displayed(data: bytes, name: str, most_rows: int | None = None) -> dict[Position, str]:
    """Of the cells that have a format. Empty for any file but an .xlsx or .xlsm one."""
    import formualizer

    book = Book(data) if data.startswith(b"PK") else None
    if not book or name not in book.sheets:
        return {}
    engine, found = formualizer.Workbook(), {}
    days_lacking = _DAYS_TO_1904 if book.says("workbookPr", "date1904") else 0
    engine.add_sheet("S")
    engine.set_formula("S", 1, 3, "=TEXT(A1,B1)")
    for cell in (
        cell for row in islice(Worksheet(book, name).rows.values(), most_rows) for cell in row if holds_number(cell)
    ):
        number, code = float(cell.findtext("{*}v")), book.format_of(cell)
        if re.search("[0#ydh]", code) and "General" not in code and not _SYSTEM_FORMAT.search(code):
            number += days_lacking if is_date_format(code) else 0
            engine.set_value("S", 1, 1, number)
            engine.set_value("S", 1, 2, _simplified(code))
            if isinstance(text := engine.evaluate_cell("S", 1, 3), str):
                found[position_in(cell)] = text.strip()
    return found


def _simplified(code: str) -> str:
    """Without colours, padding and locales, which the engine does not know. A negative number keeps its sign."""
    code = re.sub(r"\[\$([^\]-]*)[^\]]*\]", r'"\1"', code.partition(";")[0]).replace('""', "")
    return re.sub(r"\\(.)", r'"\1"', re.sub(r"\[(?!h)[^\]]*\]|[_*].", "", code))
