"""What the worker process does for a change to a workbook."""

from collections import Counter
from pathlib import Path
from typing import Any

from longrein.core.errors import ToolError
from longrein.formats.sheets import editing, grids_in
from longrein.formats.sheets.grid import LAST_COLUMN, Position, cell_at
from longrein.host.terms import telling_terms
from longrein.kits.tables.importing.body import Body, bodies_of

_MOST_ROWS_SHOWN = 12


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


def rows_like(path: str, request: str) -> dict[str, Any]:
    """Of the table that is most like the request: its names, and the rows that are, by their numbers."""
    asked, best, best_score = telling_terms(request), dict[str, Any](), -1.0
    for grid in grids_in(Path(path)):
        for body in bodies_of(grid):
            top, left, bottom, right = body.area
            columns = [column for column in range(left, right + 1) if cell_at(body.names, column - left)]
            rows = {
                index + 1: [cell_at(grid.rows[index], each) for each in columns] for index in range(top, bottom + 1)
            }
            terms = {number: asked & telling_terms(" ".join(row)) for number, row in rows.items() if any(row)}
            counts = Counter(term for each in terms.values() for term in each)
            scores = {number: sum(1 / counts[term] for term in each) for number, each in terms.items()}
            about = telling_terms(" ".join([grid.name, body.title, *body.names]))
            if columns and (score := len(asked & about) + len(counts)) > best_score:
                likeliest = sorted(scores, key=lambda number: (-scores[number], -number))[:_MOST_ROWS_SHOWN]
                best_score = score
                best = {
                    "sheet": grid.name,
                    "names": [" ".join(body.names[column - left].split()) for column in columns],
                    "columns": columns,
                    "rows": {str(number): rows[number] for number in sorted(likeliest)},
                    "last_row": bottom + 1,
                }
    return best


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
