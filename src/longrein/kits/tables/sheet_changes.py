"""What the worker process does for a change to a workbook."""

from pathlib import Path
from typing import Any

from longrein.core.errors import ToolError
from longrein.formats.sheets import editing, grids_in
from longrein.formats.sheets.grid import LAST_COLUMN, Position, cell_at
from longrein.kits.tables.importing.body import Body, bodies_of


def edit(
    path: str,
    cells: dict[str, editing.Given] | None = None,
    sheet: str = "",
    rows: list[list[editing.Given]] | None = None,
    after_row: int = 0,
) -> dict[str, Any]:
    """Changes the file in its place, unless no cell would differ."""
    data = Path(path).read_bytes()
    sheet = editing.sheet_named(editing.opened(data), sheet)
    new_rows = editing.NewRows(rows, _corner(Path(path), sheet, after_row)) if rows else None
    if new_rows and new_rows.corner[1] + max(map(len, new_rows.values)) > LAST_COLUMN:
        raise ToolError("a row has more values than a sheet has columns")
    result, edited = editing.edited(data, sheet, cells or {}, new_rows)
    if edited.changes or rows:
        Path(path).write_bytes(result)
    added = []
    if new_rows:
        count = len(new_rows.values)
        added = [f"{count} {'row is' if count == 1 else 'rows are'} added after row {new_rows.corner[0]}."]
    return {"sheet": sheet, "changes": edited.changes, "notes": [*added, *edited.notes]}


def _corner(path: Path, sheet: str, after_row: int) -> Position:
    """Where the first new value goes: below the last row of data, in the table's first column."""
    grid = next(each for each in grids_in(path) if each.name == sheet)
    bodies = list(bodies_of(grid))
    if not after_row and len(bodies) > 1:
        ends = ", ".join(str(body.area.bottom + 1) for body in bodies)
        raise ToolError(f"its sheet has several tables, which end in rows {ends}. Give after_row")
    above = [body for body in bodies if body.area.top <= after_row] or bodies
    if len([body for body in above if body.area.top == above[-1].area.top]) > 1:
        raise ToolError("its tables are side by side, so a new row would cut through another. Set cells instead")
    return after_row or above[-1].area.bottom + 1, _first_column(above[-1])


def _first_column(body: Body) -> int:
    first_row = next(iter(next(iter(body.batches))), [])
    width = max(len(body.names), len(first_row))
    used = (column for column in range(width) if cell_at(body.names, column) or cell_at(first_row, column))
    return body.area.left + next(used, 0)
