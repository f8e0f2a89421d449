"""How a chart is asked for, and its form in a workbook."""

from typing import Any

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.formats.sheets.grid import Area

KINDS = ("bar", "line", "pie", "scatter")
MOST_ROWS, MOST_SERIES = 1000, 10
COLOURS = ("2F5597", "E08A1E", "3C9D8F", "B8475A", "7B68AE", "7F7F7F", "6BA539", "2AA3D6", "A0662B", "D473B4")
GRID_COLOUR = "D9D9D9"
_PIE_LABELS = {"percentage": True, "position": "outside_end"}


class Chart(Struct, frozen=True):
    kind: str
    title: str = ""

    def check_size(self, rows: int, series: int) -> None:
        most = 1 if self.kind == "pie" else MOST_SERIES
        if not (0 < rows <= MOST_ROWS and 0 < series <= most):
            raise ToolError(
                f"A {self.kind} chart takes a row of headings, a column of labels, up to {MOST_ROWS:,} rows, and "
                f"{'one column' if most == 1 else f'up to {most} columns'} of numbers."
            )


def chart_asked(words: str) -> Chart:
    """The chart that words such as "line Sales by month" ask for. With no kind, it has bars."""
    first, _, rest = words.strip().partition(" ")
    kind = {"column": "bar"}.get(first.lower(), first.lower())
    return Chart(kind, rest.strip()) if kind in KINDS else Chart("bar", words.strip())


def chart_for_sheet(book: Any, sheet: str, chart: Chart, area: Area) -> Any:
    """An XlsxWriter chart of an area with headings in its first row and labels in its first column."""
    chart.check_size(area.bottom - area.top, area.right - area.left)
    made = book.add_chart({"type": "column" if chart.kind == "bar" else chart.kind})
    for colour, column in zip(COLOURS, range(area.left + 1, area.right + 1), strict=False):
        paint = {"color": f"#{colour}"}
        looks: dict[str, dict[str, Any]] = {
            "bar": {"fill": paint, "gap": 80},
            "line": {"line": paint | {"width": 2.25}},
            "scatter": {"marker": {"type": "circle", "size": 7, "fill": paint, "border": paint}},
            "pie": {"points": [{"fill": {"color": f"#{each}"}} for each in COLOURS], "data_labels": _PIE_LABELS},
        }
        ranges = {
            "name": [sheet, area.top, column],
            "categories": [sheet, area.top + 1, area.left, area.bottom, area.left],
            "values": [sheet, area.top + 1, column, area.bottom, column],
        }
        made.add_series(ranges | looks[chart.kind])
    # XlsxWriter takes a title that looks like a cell's address for one.
    title = chart.title.replace("!", "!\u200b") if "!" in chart.title[:-1] else chart.title
    made.set_title({"name": title, "name_font": {"size": 14}} if title else {"name_font": {"size": 14}})
    made.set_legend({"position": "bottom", "none": chart.kind != "pie" and area.right - area.left == 1})
    made.set_y_axis(
        {"major_gridlines": {"visible": True, "line": {"color": f"#{GRID_COLOUR}"}}, "line": {"none": True}}
    )
    made.set_size({"width": 600, "height": 340})
    return made
