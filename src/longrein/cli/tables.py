"""A result of the kind "table", drawn for a terminal."""

from rich import box
from rich.table import Table
from rich.text import Text

from longrein.cli.output import one_line
from longrein.core.messages import Json

_MOST_ROWS, _MOST_COLUMNS = 15, 10


def result_table(data: Json) -> Table:
    columns, rows, numeric = data["columns"], data["rows"], data.get("numeric", ())
    left_out = [(len(rows) - _MOST_ROWS, "rows"), (len(columns) - _MOST_COLUMNS, "columns")]
    caption = ", ".join(f"{count} more {what}" for count, what in left_out if count > 0)
    table = Table(box=box.ROUNDED, border_style="dim", caption=caption or None)
    for index, name in enumerate(columns[:_MOST_COLUMNS]):
        table.add_column(Text(one_line(name, 40)), justify="right" if index in numeric else "left", overflow="fold")
    for row in rows[:_MOST_ROWS]:
        table.add_row(*(Text("" if cell is None else one_line(str(cell), 60)) for cell in row[:_MOST_COLUMNS]))
    return table


def is_repeated_in(answer: str, data: Json) -> bool:
    return all(" ".join(str(cell).split()) in answer for row in data["rows"] for cell in row if cell is not None)
