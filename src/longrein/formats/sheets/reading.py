"""A workbook's sheets as grids."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from functools import cache, partial
from pathlib import Path
from typing import Any

import python_calamine as calamine

from longrein.core.abort import Background
from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.sheets.book import DAMAGED, Book
from longrein.formats.sheets.formulas import recalculated
from longrein.formats.sheets.grid import Area, Grid, Position, Row, address, cell_at, listed
from longrein.formats.sheets.other_formats import Shown, shown_cells
from longrein.formats.sheets.unseen import Unseen

_ROWS_AT_ONCE = 1000
_MOST_CELLS_NAMED = 10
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
            grid = _grid(values, about.name)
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
    sheet = values.get_sheet_by_name(name)
    cells, rows = sheet.to_python(skip_empty_area=False), list[Row]()
    for start in range(0, len(cells), _ROWS_AT_ONCE):
        columns = map(_as_texts, zip(*cells[start : start + _ROWS_AT_ONCE], strict=True))
        rows += map(list, zip(*columns, strict=True))
    return Grid(name, rows, [Area(*start, *end) for start, end in sheet.merged_cell_ranges or []])


def _as_texts(column: Sequence[Any]) -> Iterable[str]:
    """The values as text. A stretch that is all of one type, as most are, is written at once."""
    kind, *others = set(map(type, column))
    if others:
        return [_WRITERS.get(type(cell), str)(cell) for cell in column]
    return column if kind is str else map(_WRITERS.get(kind, str), column)


def _complete(grid: Grid, unseen: Unseen, worked_out: Callable[[], bytes | None]) -> None:
    errors, unsaved = unseen.errors(), unseen.unsaved_formulas()
    fresh = worked_out() if unsaved else None
    if fresh:
        values, fresh_errors = _grid(_opened(fresh), grid.name).rows, Unseen(Book(fresh), grid.name).errors()
        for row, column in unsaved:
            grid.put((row, column), cell_at(values[row], column) if row < len(values) else "")
        errors |= {position: fresh_errors[position] for position in unsaved if position in fresh_errors}
        grid.notes.append(say("formulas-worked-out", _named(unsaved)))
    elif unsaved:
        for position in unsaved:
            grid.put(position, "")
        grid.notes.append(f"Formulas have no saved value and cannot be worked out, so are empty: {_named(unsaved)}.")
    for position, text in unseen.as_displayed().items():
        grid.put(position, text)
    _put_errors(grid, errors)
    if hidden := unseen.hidden_rows():
        grid.notes.append(say("hidden-rows", listed(hidden)))


def _complete_other(grid: Grid, shown_by_sheet: Callable[[], dict[str, Shown]]) -> None:
    try:
        shown = shown_by_sheet().get(grid.name, {})
    except Exception:  # the values have been read, and a second reader may fail on a file in any way
        grid.notes.append("Its formats could not be read, so an empty cell may be an error, and a code may lack zeros.")
        return
    for (row, column), width in shown.items():
        if isinstance(width, int) and row < len(grid.rows) and (code := cell_at(grid.rows[row], column)).isdigit():
            grid.put((row, column), code.zfill(width))
    _put_errors(grid, {position: error for position, error in shown.items() if isinstance(error, str)})


def _put_errors(grid: Grid, errors: dict[Position, str]) -> None:
    for position, text in errors.items():
        grid.put(position, text)
    if errors:
        grid.notes.append(say("error-cells", _named(sorted(errors))))


def _named(positions: list[Position]) -> str:
    return listed([address(position) for position in positions], _MOST_CELLS_NAMED)
