"""Charts that can be edited in a slide or a Word file."""

import re
from typing import Any

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.formats.sheets.charts import GRID_COLOUR, Chart
from longrein.formats.sheets.typed_value import typed_value


class Figures(Struct, frozen=True):
    """What a chart shows."""

    labels: list[str]
    series: list[tuple[str, list[float | None]]]
    number_format: str

    def places(self, chart: Chart) -> list[Any]:
        """Where each row stands along the bottom: at its label, or in a scatter chart at its number."""
        return [typed_value(each)[0] if chart.kind == "scatter" else each for each in self.labels]


def figures_of(chart: Chart, rows: list[list[str]]) -> Figures:
    """Raises `ToolError` for a cell that should be a number, and is not."""
    (_, *names), *body = rows
    chart.check_size(len(body), len(names))
    places = [row[0] for row in body] if chart.kind == "scatter" else []
    for cell in [*places, *(cell for row in body for cell in row[1:] if cell)]:
        if not isinstance(typed_value(cell)[0], float):
            raise ToolError(f'The chart "{chart.title}" has "{cell}" where it needs a number.')
    typed = [[typed_value(cell) for cell in row[1:]] for row in body]
    values = [[value if isinstance(value, float) else None for value, _ in row] for row in typed]
    codes = {code for row in typed for _, code in row} - {"General"}
    is_one_unit = len({re.sub(r"[#,.0]", "", code) for code in codes}) == 1
    series = [(name, [row[index] for row in values]) for index, name in enumerate(names)]
    return Figures([row[0] for row in body], series, max(sorted(codes), key=len) if is_one_unit else "General")


def chart_data(chart: Chart, figures: Figures) -> tuple[Any, Any]:
    """The type and the data of a chart, as python-pptx takes them."""
    from pptx.chart.data import CategoryChartData, XyChartData
    from pptx.enum.chart import XL_CHART_TYPE

    data: Any = (XyChartData if chart.kind == "scatter" else CategoryChartData)(figures.number_format)
    if chart.kind == "scatter":
        for name, values in figures.series:
            series = data.add_series(_as_text(name))
            for place, value in zip(figures.places(chart), values, strict=True):
                if value is not None:
                    series.add_data_point(place, value)
    else:
        data.categories = map(_as_text, figures.labels)
        for name, values in figures.series:
            data.add_series(_as_text(name), values)
    kinds = {"bar": "COLUMN_CLUSTERED", "line": "LINE_MARKERS", "pie": "PIE", "scatter": "XY_SCATTER"}
    return XL_CHART_TYPE[kinds[chart.kind]], data


def _as_text(label: str) -> str:
    """python-pptx would make a formula of it, in the workbook that the chart carries."""
    return f" {label}" if label.startswith(("=", "{=")) else label


def dress(made: Any, chart: Chart, figures: Figures, points: int) -> None:
    """Gives a python-pptx chart its title, legend and labels. Its colours and font are those of the file's theme."""
    from pptx.dml.color import RGBColor
    from pptx.enum.chart import XL_LABEL_POSITION, XL_LEGEND_POSITION
    from pptx.util import Pt

    made.font.size = Pt(points)
    is_alone = len(figures.series) == 1
    title = chart.title or (figures.series[0][0] if is_alone else "")
    made.has_title = bool(title)
    if title:
        run = made.chart_title.text_frame.paragraphs[0].add_run()
        run.text, run.font.size, run.font.bold = title, Pt(points + 2), True
    made.has_legend = chart.kind == "pie" or not is_alone
    if made.has_legend:
        made.legend.position, made.legend.include_in_layout = XL_LEGEND_POSITION.BOTTOM, False
    plot = made.plots[0]
    plot.vary_by_categories = chart.kind == "pie"
    if chart.kind != "pie":
        made.value_axis.has_major_gridlines = True
        made.value_axis.major_gridlines.format.line.color.rgb = RGBColor.from_string(GRID_COLOUR)  # type: ignore[no-untyped-call]
        made.value_axis.format.line.fill.background()
    if chart.kind == "bar":
        plot.gap_width = 80
    if chart.kind == "pie" or (chart.kind == "bar" and len(figures.labels) * len(figures.series) <= 16):
        plot.has_data_labels = True
        plot.data_labels.position = XL_LABEL_POSITION.OUTSIDE_END
        plot.data_labels.show_value, plot.data_labels.show_percentage = chart.kind == "bar", chart.kind == "pie"
