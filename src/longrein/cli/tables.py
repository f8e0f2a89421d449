"""A query's result as a table."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any

import msgspec

from longrein.cli.output import one_line

if TYPE_CHECKING:
    from rich.table import Table

_MOST_ROWS, _MOST_COLUMNS = 15, 10


class QueryResult(msgspec.Struct):
    columns: list[str]
    rows: list[list[Any]]
    notes: list[str] = []
    truncated: str = ""


_decode = msgspec.json.Decoder(QueryResult, float_hook=Decimal).decode


def query_result(text: str) -> QueryResult | None:
    try:
        return _decode(text) if text.startswith('{"columns":') else None
    except msgspec.DecodeError:
        return None


def result_table(text: str) -> "Table | None":
    from rich import box
    from rich.table import Table
    from rich.text import Text

    if (found := query_result(text)) is None or not found.rows:
        return None
    left_out = [(len(found.rows) - _MOST_ROWS, "rows"), (len(found.columns) - _MOST_COLUMNS, "columns")]
    caption = ", ".join(f"{count} more {what}" for count, what in left_out if count > 0)
    table = Table(box=box.ROUNDED, border_style="dim", caption=caption or None)
    for index, name in enumerate(found.columns[:_MOST_COLUMNS]):
        is_numeric = any(isinstance(cell, int | Decimal) for row in found.rows for cell in row[index : index + 1])
        table.add_column(Text(one_line(name, 40)), justify="right" if is_numeric else "left", overflow="fold")
    for row in found.rows[:_MOST_ROWS]:
        table.add_row(*(Text("" if cell is None else one_line(str(cell), 60)) for cell in row[:_MOST_COLUMNS]))
    return table
