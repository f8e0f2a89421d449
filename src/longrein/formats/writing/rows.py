"""Writes rows of values as a CSV file or a workbook, in constant memory. Text stays text, and is never a formula."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, TextIO

from longrein.core.errors import ToolError
from longrein.formats.sheets.grid import LAST_ROW, MOST_CELL_CHARS

Rows = Iterable[Sequence[Any]]  # the first is the header

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")
_MOST_DIGITS = 15  # a spreadsheet rounds a longer number


def write_rows(path: str, sheets: Mapping[str, Rows]) -> None:
    """Writes a workbook if `path` ends in .xlsx, and else the first sheet as CSV."""
    if path.endswith(".xlsx"):
        _write_workbook(path, sheets)
    else:
        with open(path, "w", encoding="utf-8-sig", newline="") as file:  # Excel needs the BOM for Chinese
            write_csv(file, next(iter(sheets.values())))


def write_csv(file: TextIO, rows: Rows) -> None:
    """Puts an apostrophe before text that a spreadsheet would run."""

    def guarded(cell: Any) -> Any:
        would_run = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) and cell != "-"
        return f"'{cell}" if would_run else cell

    csv.writer(file).writerows(map(guarded, row) for row in rows)


def _write_workbook(path: str, sheets: Mapping[str, Rows]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True, "remove_timezone": True}) as book:
        bold = book.add_format({"bold": True})
        day, moment = (book.add_format({"num_format": each}) for each in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for line, row in enumerate(rows):
                if not line:
                    sheet.set_column(0, len(row) - 1, 19)
                elif line >= LAST_ROW:
                    raise ToolError(f"A sheet holds only {LAST_ROW:,} rows. Save to .csv instead.")
                for column, cell in enumerate(row):
                    if isinstance(cell, bool):
                        sheet.write_boolean(line, column, cell)
                    elif _fits_a_number(cell):
                        sheet.write_number(line, column, float(cell))
                    elif isinstance(cell, date) and cell.year > 1900:
                        sheet.write_datetime(line, column, cell, moment if isinstance(cell, datetime) else day)
                    elif len(str(cell)) > MOST_CELL_CHARS:
                        raise ToolError(f"A cell in row {line} is too long for a workbook. Save to .csv instead.")
                    elif cell is not None:
                        sheet.write_string(line, column, str(cell), None if line else bold)


def _fits_a_number(cell: Any) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int | Decimal) and math.isfinite(cell) and abs(cell) < 10**_MOST_DIGITS
