"""The top of each sheet as a spreadsheet shows it, with formats, merges and fills. It runs in the worker process."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

from longrein.core.messages import Json
from longrein.formats.sheets import grids_in
from longrein.formats.sheets.displayed import displayed
from longrein.formats.sheets.grid import Position, cell_at

ROWS, COLUMNS, SHEETS = 200, 50, 30


def looks_of(path: str, folder: str) -> list[Json]:
    data, sheets = Path(path).read_bytes(), []
    styles_by_sheet = _styles(data)
    for grid, _ in zip(grids_in(Path(path)), range(SHEETS), strict=False):
        texts, styles = displayed(data, grid.name, ROWS), styles_by_sheet.get(grid.name, {})
        width = max(map(len, grid.rows), default=0)
        rows = [
            [
                {"text": texts.get((line, column), cell_at(row, column))} | styles.get((line, column), {})
                for column in range(min(width, COLUMNS))
            ]
            for line, row in enumerate(grid.rows[:ROWS])
        ]
        merges = [area for area in grid.merges if area.top < ROWS and area.left < COLUMNS]
        is_cut = len(grid.rows) > ROWS or width > COLUMNS
        sheets.append({"name": grid.name, "rows": rows, "merges": merges, "is_cut": is_cut})
    return sheets


def _styles(data: bytes) -> dict[str, dict[Position, Json]]:
    import openpyxl

    found = {}
    with suppress(Exception):  # the values are read elsewhere, and a second reader may fail on a file in any way
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
            cells = [cell for row in sheet.iter_rows(max_row=ROWS, max_col=COLUMNS) for cell in row if cell.font]
            found[sheet.title] = {(cell.row - 1, cell.column - 1): _style_of(cell) for cell in cells}
    return found


def _style_of(cell: Any) -> Json:
    fill = cell.fill.fgColor if getattr(cell.fill, "patternType", None) == "solid" else None
    side = cell.alignment.horizontal if cell.alignment.horizontal in ("left", "center", "right") else ""
    style = {"is_bold": cell.font.b, "side": side, "fill": fill and fill.type == "rgb" and fill.rgb[-6:]}
    return {name: value for name, value in style.items() if value}
