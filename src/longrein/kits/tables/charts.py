"""A chart of a result: as a picture, or in a workbook or a slide, where it can be edited. It runs in the worker."""

from collections import Counter
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

from longrein.formats.sheets.charts import Chart
from longrein.formats.writing import chart_picture, slides, workbook
from longrein.formats.writing.outline import Item, Span
from longrein.kits.tables.engines.query import Rows


def draw(result: Rows, kind: str, title: str, path: str) -> dict[str, Any]:
    rows = [list(row) for row in islice(result.rows, chart_picture.MOST_POINTS[kind] + 1)]
    chart_picture.check(result.columns, rows, kind)
    if path.endswith(".png"):
        lacking = chart_picture.draw(result.columns, rows, kind, title, path)
        note = (
            f"No installed font has {lacking[:5]}, so those labels show as boxes. Install one, such as fonts-noto-cjk."
        )
        return {"rows": len(rows)} | ({"note": note} if lacking else {})
    table = [[[Span(text)] for text in row] for row in _side_by_side(result.columns, rows)]
    if path.endswith(".xlsx"):
        made = workbook.from_items([Item("table", rows=table, chart=Chart(kind, title))])
    else:
        made = slides.from_items(
            [Item("heading", [Span(title)], level=2), Item("table", rows=table, chart=Chart(kind))], {}
        )
    Path(path).write_bytes(made)
    return {"rows": len(rows)}


def _side_by_side(columns: list[str], rows: list[list[Any]]) -> list[list[str]]:
    """A column of labels, and one for each series."""
    series, lines = chart_picture.series_of(columns, rows), dict[object, list[str]]()
    seen = Counter[object]()
    for column, points in enumerate(series.values(), 1):
        for x, y in points:
            seen[column, x] += 1  # on a scale, an x may occur again
            line = lines.setdefault((x, seen[column, x]), [chart_picture.label_of(x), *[""] * len(series)])
            line[column] = f"{Decimal(f'{y:.14g}'):f}"
    return [[columns[0], *series], *lines.values()]
