"""A workbook's sheets as grids."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from functools import cache, partial
from pathlib import Path
from typing import Any

import python_calamine as calamine

from longrein.core.abort import Background
from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.sheets.book import DAMAGED, Book
from longrein.formats.sheets.engine import recalculated
from longrein.formats.sheets.grid import Area, Grid, Position, Row, address, cell_at, listed
from longrein.formats.sheets.other_formats import shown_cells
from longrein.formats.sheets.shown import Shown, as_shown
from longrein.formats.sheets.strays import take_strays, with_strays_moved
from longrein.formats.sheets.unseen import Unseen

_ROWS_AT_ONCE = 1000
_MOST_CELLS_NAMED, _COMMENT_CHARS = 10, 120
_WRITERS: dict[type, Callable[[Any], str]] = {
    float: "%.15G".__mod__,  # all that a spreadsheet itself keeps
    date: date.isoformat,
    datetime: lambda moment: str(moment.date() if moment.time() == time() else moment),
}


def grids_in_workbook(path: Path) -> Iterator[Grid]:
    data = path.read_bytes()
    values = _opened(data)
    book = Book(data) if data.startswith(b"PK") else None
    worked_out = cache(partial(recalculated, data))
    shown = cache(partial(shown_cells, data))
    for about in values.sheets_metadata:
        if about.typ == calamine.SheetTypeEnum.WorkSheet:
            # Unpacking the sheet a second time takes a tenth as long as reading it, and can use another core.
            unseen = Background(partial(Unseen, book, about.name)) if book and about.name in book.sheets else None
            moved = with_strays_moved(book, about.name) if book and unseen else None
            grid = _without_strays(*moved, about.name) if moved else _grid(values, about.name)
            if about.visible != calamine.SheetVisibleEnum.Visible:
                grid.notes.append(say("hidden-sheet"))
            if unseen:
                _complete(grid, unseen.result(), worked_out)
            else:
                _complete_other(grid, shown)
            yield grid


def grids_as_saved(data: bytes) -> dict[str, Grid]:
    """The sheets by name, with nothing worked out or added."""
    values = _opened(data)
    sheets = [about.name for about in values.sheets_metadata if about.typ == calamine.SheetTypeEnum.WorkSheet]
    return {name: _grid(values, name) for name in sheets}


def _opened(data: bytes) -> calamine.CalamineWorkbook:
    try:
        return calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    except calamine.CalamineError as error:
        raise ToolError(f"{DAMAGED} ({error})") from None


def _grid(values: calamine.CalamineWorkbook, name: str) -> Grid:
    try:
        sheet = values.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        sheet = values.get_sheet_by_name(name, load_merged_cells=False)
    cells, rows = sheet.to_python(skip_empty_area=False), list[Row]()
    strays = take_strays(cells)
    for start in range(0, len(cells), _ROWS_AT_ONCE):
        columns = map(_as_texts, zip(*cells[start : start + _ROWS_AT_ONCE], strict=True))
        rows += map(list, zip(*columns, strict=True))
    grid = Grid(name, rows)
    with suppress(calamine.CalamineError):
        grid.merges = [Area(*start, *end) for start, end in sheet.merged_cell_ranges]
    _name_strays(grid, zip(strays, _as_texts([*strays.values(), ""]), strict=False))
    return grid


def _without_strays(data: bytes, strays: list[Position], name: str) -> Grid:
    grid = _grid(_opened(data), name)
    values = grid.rows.pop() if len(grid.rows) > 1 and not any(grid.rows[-2]) else []
    _name_strays(grid, zip(strays, values, strict=False))
    return grid


def _name_strays(grid: Grid, strays: Iterable[tuple[Position, str]]) -> None:
    if far := [f"{address(at)}: {value}" for at, value in strays if value.strip()]:
        grid.gaps.append(say("stray-cells", listed(far)))
        grid.notes += grid.gaps


def _as_texts(column: Sequence[Any]) -> Iterable[str]:
    """The values as text. A stretch that is all of one type, as most are, is written at once."""
    kind, *others = set(map(type, column))
    if others:
        return [_WRITERS.get(type(cell), str)(cell) for cell in column]
    return column if kind is str else map(_WRITERS.get(kind, str), column)


def _complete(grid: Grid, unseen: Unseen, worked_out: Callable[[], bytes | None]) -> None:
    shown, unsaved = unseen.shown(), unseen.unsaved_formulas()
    fresh = worked_out() if unsaved else None
    done: list[Position] = []
    for position in unsaved:
        grid.put(position, "")
    if fresh:
        values, after = _grid(_opened(fresh), grid.name).rows, Unseen(Book(fresh), grid.name)
        done, errors = sorted(set(unsaved) & set(after.formulas())), after.errors()
        for row, column in done:
            grid.put((row, column), cell_at(values[row], column) if row < len(values) else "")
        shown.errors |= {position: errors[position] for position in done if position in errors}
    if done:
        grid.notes.append(say("formulas-worked-out", _named(done)))
    if left := sorted(set(unsaved) - set(done)):
        grid.notes.append(say("formulas-unsaved", _named(left)))
    for position, text in unseen.months().items():
        grid.put(position, text)
    _show(grid, shown)


def _complete_other(grid: Grid, shown_by_sheet: Callable[[], dict[str, Shown]]) -> None:
    try:
        shown = shown_by_sheet().get(grid.name, Shown())
    except Exception:  # the values have been read, and a second reader may fail on a file in any way
        grid.notes.append(say("formats-unread"))
    else:
        _show(grid, shown)


def _show(grid: Grid, shown: Shown) -> None:
    for (row, column), code in shown.formats.items():
        if row < len(grid.rows) and (number := cell_at(grid.rows[row], column)):
            grid.rows[row][column] = as_shown(number, code)
    for position, text in shown.errors.items():
        grid.put(position, text)
    grid.merges = grid.merges or shown.merges
    grid.comments = {at: " ".join(text.split()) for at, text in sorted(shown.comments.items()) if text.strip()}
    if shown.errors:
        grid.notes.append(say("error-cells", _named(sorted(shown.errors))))
    if shown.hidden_rows:
        grid.notes.append(say("hidden-rows", listed(list(map(str, shown.hidden_rows)))))
    if comments := [f"{address(at)}: {text[:_COMMENT_CHARS]}" for at, text in grid.comments.items()]:
        grid.notes.append(say("cell-comments", listed(comments, _MOST_CELLS_NAMED)))


def _named(positions: list[Position]) -> str:
    return listed([address(position) for position in positions], _MOST_CELLS_NAMED)
