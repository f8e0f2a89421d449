"""The rows of a workbook's sheets, as text."""

from collections.abc import Iterator
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from longrein.core.errors import ToolError


def sheets(path: Path) -> Iterator[tuple[str, Iterator[list[str]], list[str]]]:
    """Each sheet's name, rows and notes."""
    import python_calamine as calamine

    with path.open("rb") as file:
        try:
            book = calamine.CalamineWorkbook.from_filelike(file)
        except calamine.CalamineError as error:
            raise ToolError(f"it is damaged, locked with a password, or no workbook ({error})") from None
    for about in book.sheets_metadata:
        if about.typ == calamine.SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(about.name)
            rows = sheet.to_python(skip_empty_area=False)
            notes = [] if about.visible == calamine.SheetVisibleEnum.Visible else ["The sheet is hidden."]
            if _fill_merged_labels(rows, sheet.merged_cell_ranges or []):
                notes.append("A label in cells merged downwards is repeated on each of their rows.")
            yield about.name, ([_cell_text(cell) for cell in row] for row in rows), notes


def _fill_merged_labels(rows: list[list[Any]], ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> bool:
    """Repeats a merged label on each of its rows. A header is left alone, and so is an amount, which counts once."""
    labels = [
        (top, bottom, left)
        for (top, left), (bottom, _) in ranges
        if top < bottom < len(rows) and left < len(rows[top]) and isinstance(rows[top][left], str)
        if any(isinstance(cell, int | float) for cell in rows[top])
    ]
    for top, bottom, left in labels:
        for row in rows[top + 1 : bottom + 1]:
            row[left] = rows[top][left]
    return bool(labels)


def _cell_text(value: Any) -> str:
    match value:
        case float():
            return f"{value:.15g}".upper()  # all that a spreadsheet itself keeps
        case datetime():
            return str(value.date() if value.time() == time() else value)
        case date() | time():
            return value.isoformat()
    return str(value)
