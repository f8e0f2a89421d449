"""Rows of text from workbooks and JSON Lines."""

import json
from collections.abc import Iterator
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from longrein.core.errors import ToolError
from longrein.kits.tables.importing.delimited import opened
from longrein.kits.tables.importing.header import Row
from longrein.kits.tables.importing.staging import checked_width


class _Number(str):
    """As it was written, since a float would round it."""


def sheets(path: Path) -> Iterator[tuple[str, Iterator[Row], list[str]]]:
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
            notes = ["The sheet is hidden."] * (about.visible != calamine.SheetVisibleEnum.Visible)
            if _fill_merged_labels(rows, sheet.merged_cell_ranges or []):
                notes.append("A label in cells merged downwards is repeated on each of their rows.")
            yield about.name, ([_cell_text(cell) for cell in row] for row in rows), notes


def json_lines(path: Path) -> tuple[Row, Iterator[Row]]:
    names = list(dict.fromkeys(name for record in _records(path) for name in record))
    checked_width(len(names))
    return names, ([_json_text(record.get(name)) for name in names] for record in _records(path))


def _fill_merged_labels(rows: list[list[Any]], ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> bool:
    """Only beside numbers, so not in a header; and only text, since a repeated amount would be counted twice."""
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


def _records(path: Path) -> Iterator[dict[str, Any]]:
    with opened(path) as file:
        for number, line in enumerate(file, 1):
            if line := line.strip("\ufeff\x1a\0 \t\n,"):
                try:
                    record = json.loads(line, parse_float=_Number, parse_constant=_Number)
                except (ValueError, RecursionError) as error:
                    raise ToolError(f"line {number} is not valid JSON ({getattr(error, 'msg', error)})") from None
                if not isinstance(record, dict):
                    raise ToolError(f"line {number} is not a JSON object")
                yield record


def _json_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else _as_json(value)


def _as_json(value: Any) -> str:
    match value:
        case _Number():
            return value
        case dict():
            return "{" + ", ".join(f"{_as_json(name)}: {_as_json(each)}" for name, each in value.items()) + "}"
        case list():
            return f"[{', '.join(map(_as_json, value))}]"
    return json.dumps(value, ensure_ascii=False)
