"""Takes a few far-off cells out of a sheet, since calamine makes room for every cell between them and A1."""

import io
import re
import zipfile
from collections.abc import Collection
from itertools import pairwise
from typing import Any

from longrein.formats.sheets.book import Book
from longrein.formats.sheets.grid import Position, area_of, column_of, letters

_GAP = 2  # rows between the last of the sheet and the one to which they are moved
_CHEAP_CELLS, _SMALL_BYTES = 500_000, 2_000_000
_MOST_STRAYS, _FAR_ROWS, _FAR_COLUMNS = 50, 1000, 100
_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*? r="([A-Z]+)(\d+)"[^>]*(?<!/)>.*?</(?:\w+:)?c>', re.DOTALL)


def with_strays_moved(book: Book, sheet: str) -> tuple[bytes, list[Position]] | None:
    """An .xlsx workbook with those cells side by side in a last row, and where they were. None if it has none."""
    part = book.sheets[sheet]
    if book.size_of(part) > _SMALL_BYTES and not _claims_more_than_it_holds(book, part):
        return None
    xml = book.content(part)
    if not re.search(rb' r="(?:[A-Z]{3}\d|[A-Z]+\d{5})', xml):
        return None
    cells = {(int(each[2]) - 1, column_of(each[1].decode())): each for each in _CELL.finditer(xml)}
    strays, bottom, _ = _far_off(cells)
    if not strays:
        return None
    edges = [0, *(edge for each in strays for edge in cells[each].span()), len(xml)]
    kept = b"".join(xml[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    row = bottom + _GAP + 1
    moved = (
        re.sub(rb' r="\w+"', f' r="{letters(at)}{row}"'.encode(), cells[each][0], count=1)
        for at, each in enumerate(strays)
    )
    last_row = b'<row r="%d">%b</row>' % (row, b"".join(moved))
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for each, name in book.names.items():
            changed = re.sub(rb"</(\w+:)?sheetData>", lambda end: last_row + end[0], kept) if each == part else None
            archive.writestr(name, changed or book.content(each))
    return out.getvalue(), strays


def take_strays(rows: list[list[Any]]) -> dict[Position, Any]:
    """Takes them from a sheet that has been read. The other formats are too small, or too rare, to spare that."""
    width = len(rows[0]) if rows else 0
    if len(rows) * width < _CHEAP_CELLS or rows[len(rows) // 2].count("") < max(width - _FAR_COLUMNS, width / 2):
        return {}
    filled = (number for number, row in enumerate(rows) if row.count("") < width)
    places = [(number, column) for number in filled for column, value in enumerate(rows[number]) if value != ""]
    strays, bottom, right = _far_off(places)
    values = {(row, column): rows[row][column] for row, column in strays}
    if strays:
        rows[:] = [row[: right + 1] for row in rows[: bottom + 1]]
    return values


def _far_off(places: Collection[Position]) -> tuple[list[Position], int, int]:
    """Those that are, with the last row and the last column of the others."""
    rows, columns = [row for row, _ in places], [column for _, column in places]
    bottom, right = _last_before_a_gap(rows, _FAR_ROWS), _last_before_a_gap(columns, _FAR_COLUMNS)
    is_cheap = not places or (max(rows) + 1) * (max(columns) + 1) < _CHEAP_CELLS
    return (
        [] if is_cheap else [(row, column) for row, column in places if row > bottom or column > right],
        bottom,
        right,
    )


def _claims_more_than_it_holds(book: Book, part: str) -> bool:
    stated = re.search(rb'dimension ref="([\w:]+)"', book.start_of(part))
    area = area_of(stated[1].decode()) if stated else None
    return bool(area and (area.bottom + 1) * (area.right + 1) > book.size_of(part))


def _last_before_a_gap(places: list[int], gap: int) -> int:
    """The place beyond which there are only a few, and those far off."""
    last = sorted(places)[-_MOST_STRAYS - 1 :]
    return next((near for near, far in pairwise(last) if far - near > gap), max(last, default=0))
