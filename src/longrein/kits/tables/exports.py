"""A whole result as a CSV file or a workbook, in which text stays text. It runs in the worker process."""

import csv
import math
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from longrein.core.errors import ToolError
from longrein.kits.tables.engines.query import Rows

MOST_ROWS = 1_000_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")
_MOST_DIGITS = 15  # a spreadsheet rounds a longer number
_MOST_CELL_CHARS = 32_767


def write(result: Rows, path: str) -> dict[str, Any]:
    """Write a workbook if `path` ends in .xlsx, and CSV if not. Tells how many rows there were."""
    count = 0

    def capped() -> Iterator[Sequence[Any]]:
        nonlocal count
        yield result.columns
        for row in result.rows:
            count += 1
            if count > MOST_ROWS:
                raise ToolError(f"The result has over {MOST_ROWS:,} rows, so nothing was written. Export it in parts.")
            yield row

    write_rows = _workbook if path.endswith(".xlsx") else _delimited
    write_rows(capped(), path)
    return {"rows": count}


def _delimited(rows: Iterator[Sequence[Any]], path: str) -> None:
    """Write CSV. Excel needs a BOM for Chinese, and an apostrophe before text that it would run."""

    def guarded(cell: Any) -> Any:
        would_run = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) and cell != "-"
        return f"'{cell}" if would_run else cell

    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(guarded, row) for row in rows)


def _workbook(rows: Iterator[Sequence[Any]], path: str) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True, "remove_timezone": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        day, moment = (book.add_format({"num_format": each}) for each in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
        sheet.freeze_panes(1, 0)
        for line, row in enumerate(rows):
            if not line:
                sheet.set_column(0, len(row) - 1, 19)
            for column, cell in enumerate(row):
                if isinstance(cell, bool):
                    sheet.write_boolean(line, column, cell)
                elif _fits_a_number(cell):
                    sheet.write_number(line, column, float(cell))
                elif isinstance(cell, date) and cell.year > 1900:
                    sheet.write_datetime(line, column, cell, moment if isinstance(cell, datetime) else day)
                elif len(str(cell)) > _MOST_CELL_CHARS:
                    raise ToolError(f"A cell in row {line} is too long for a workbook. Export to .csv instead.")
                elif cell is not None:
                    sheet.write_string(line, column, str(cell), None if line else bold)


def _fits_a_number(cell: Any) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int | Decimal) and math.isfinite(cell) and abs(cell) < 10**_MOST_DIGITS
