"""What the worker process does for a change to a workbook."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.sheets import editing, grids_in
from longrein.formats.sheets.additions import with_sheet
from longrein.formats.sheets.charts import Chart, chart_asked
from longrein.formats.sheets.entries import Given
from longrein.formats.sheets.grid import LAST_COLUMN, Area, Grid, address, area_of, cell_at, listed, position_of
from longrein.formats.sheets.reading import grids_as_saved
from longrein.formats.sheets.unseen import Unseen
from longrein.kits.tables.importing.body import Body, bodies_of

_ROWS_OF_TOTALS = 3  # below a table


def edit(
    path: str,
    cells: dict[str, Given] | None = None,
    sheet: str = "",
    rows: list[list[Given]] | None = None,
    after_row: int = 0,
    new_sheet: bool = False,
    chart: str = "",
) -> dict[str, Any]:
    """Changes the file in its place, unless no cell would differ."""
    data, notes = Path(path).read_bytes(), []
    if new_sheet:
        data = with_sheet(editing.opened(data), sheet, rows or [])
        notes.append(say("sheet-is-added", sheet))
    sheet = editing.sheet_named(editing.opened(data), sheet)
    grid = None if new_sheet else next(each for each in grids_in(Path(path)) if each.name == sheet)
    bodies = list(bodies_of(grid)) if grid else []
    new_rows = _placed(rows, bodies, after_row) if rows else None
    result, edited = editing.edited(data, sheet, cells or {}, new_rows) if cells or rows else (data, None)
    if new_rows and bodies:
        count = len(new_rows.values)
        notes.append(say("row-added" if count == 1 else "rows-added", count, new_rows.corner[0]))
    followed = [body for body in bodies if grid and any(map(any, grid.rows[body.area.bottom + 1 :][:_ROWS_OF_TOTALS]))]
    if edited and followed and (stale := list(_stale_totals(data, result, sheet, followed, new_rows))):
        notes.append(say("typed-totals-stale", listed(stale)))
    if chart:
        result = editing.with_chart(result, sheet, *_chart(chart))
        notes.append(say("chart-added", chart))
    if notes or (edited and edited.changes):
        Path(path).write_bytes(result)
    changes, more = (edited.changes, edited.notes) if edited else ([], [])
    return {"sheet": sheet, "changes": changes, "notes": [*notes, *more]}


def _placed(rows: list[list[Given]], bodies: list[Body], after_row: int) -> editing.NewRows:
    """The rows, with where their first value goes: below the last row of data, in the table's first column."""
    if not bodies:
        return editing.NewRows(rows, (after_row, 0), have_headings=all(isinstance(each, str) for each in rows[0]))
    if not after_row and len(bodies) > 1:
        ends = ", ".join(str(body.area.bottom + 1) for body in bodies)
        raise ToolError(f"its sheet has several tables, which end in rows {ends}. Give after_row")
    above = [body for body in bodies if body.area.top <= after_row] or bodies
    if len([body for body in above if body.area.top == above[-1].area.top]) > 1:
        raise ToolError("its tables are side by side, so a new row would cut through another. Set cells instead")
    area, left = above[-1].area, _first_column(above[-1])
    if left + max(map(len, rows)) > LAST_COLUMN:
        raise ToolError("a row has more values than a sheet has columns")
    return editing.NewRows(rows, (after_row or area.bottom + 1, left), 0 < after_row == area.top <= area.bottom)


def _first_column(body: Body) -> int:
    first_row = next(iter(next(iter(body.batches))), [])
    width = max(len(body.names), len(first_row))
    used = (column for column in range(width) if cell_at(body.names, column) or cell_at(first_row, column))
    return body.area.left + next(used, 0)


def _stale_totals(
    old: bytes, new: bytes, sheet: str, bodies: list[Body], rows: editing.NewRows | None
) -> Iterator[str]:
    """The typed figures below a table that were the sum of their column, and no longer are."""
    at, count = (rows.corner[0], len(rows.values)) if rows else (0, 0)
    before, after = (grids_as_saved(each)[sheet] for each in (old, new))
    formulas = set(Unseen(editing.opened(new), sheet).formulas())
    for area in (body.area for body in bodies):
        for row, column in Area(area.bottom + 1, area.left, area.bottom + _ROWS_OF_TOTALS, area.right).positions():
            top, moved = area.top + count * (at < area.top), row + count * (at <= row)
            was_total = _is_sum(before, area.top, row, column) and (moved, column) not in formulas
            if was_total and not _is_sum(after, top, moved, column):
                yield address((moved, column))


def _is_sum(grid: Grid, top: int, row: int, column: int) -> bool:
    if row >= len(grid.rows):
        return False
    total = _number(cell_at(grid.rows[row], column))
    return total != 0 and abs(total - sum(_number(cell_at(each, column)) for each in grid.rows[top:row])) < 0.005


def _number(text: str) -> float:
    with suppress(ValueError):
        return float(text)
    return 0


def _chart(words: str) -> tuple[Chart, Area]:
    cells = next((word for word in words.split() if ":" in word and all(map(position_of, word.split(":")))), "")
    if not (area := area_of(cells)):
        raise ToolError('give the chart as a kind, a range and a title, such as "bar A1:C9 Sales by month"')
    chart = chart_asked(" ".join(word for word in words.split() if word != cells))
    chart.check_size(area.bottom - area.top, area.right - area.left)
    return chart, area
