"""A chart's data as the rows of a table, from the copy of its values that the chart keeps."""

import re
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from longrein.formats.document import Block, row
from longrein.formats.shape_text import lines


def chart_blocks(chart: Any) -> list[Block]:
    """A line that names the chart, then its rows. Empty if the chart keeps no values."""
    setting = chart.find("{*}date1904")
    epoch = date(1904, 1, 1) if setting is not None and setting.get("val") in ("1", "true") else date(1899, 12, 30)
    tables: dict[tuple[tuple[int, str], ...], list[tuple[str, dict[int, str]]]] = {}  # series, by their categories
    for number, series in enumerate(chart.iterfind(".//{*}ser"), 1):
        name = " ".join(value.text or "" for value in series.iterfind("{*}tx//{*}v")) or f"Series {number}"
        labels = _labels(series, epoch)
        for tag, heading in (("val", name), ("yVal", name), ("bubbleSize", f"{name} (size)")):
            if values := _points(series.find(f"{{*}}{tag}"), epoch):
                tables.setdefault(tuple(labels.items()), []).append((heading, values))
    if not tables:
        return []
    titles = [" ".join(lines(title)) or title.findtext(".//{*}v") for title in chart.iterfind(".//{*}title")]
    blocks = [Block(" ".join(f"Chart: {'; '.join(filter(None, titles))}".split()).removesuffix(":"), place="chart")]
    for categories, columns in tables.items():
        labels = dict(categories)
        blocks.append(row(["Category", *(name for name, _ in columns)], place="chart"))
        for index in sorted(set(labels).union(*(values for _, values in columns))):
            cells = [values.get(index, "") for _, values in columns]
            blocks.append(row([labels.get(index, str(index + 1)), *cells], place="chart"))
    return blocks


def _labels(series: Any, epoch: date) -> dict[int, str]:
    levels = [_points(level, epoch) for level in series.iterfind("{*}cat//{*}lvl")]
    if not levels:
        return _points(series.find("{*}cat"), epoch) or _points(series.find("{*}xVal"), epoch)
    labels, current = {}, [""] * len(levels)
    for index in sorted(levels[0]):  # an outer label is given only where it starts
        current = [level.get(index, last) for level, last in zip(levels, current, strict=True)]
        labels[index] = " ".join(reversed(current))
    return labels


def _points(holder: Any, epoch: date) -> dict[int, str]:
    if holder is None:
        return {}
    form = holder.findtext(".//{*}formatCode")
    points = holder.iterfind(".//{*}pt")
    return {int(point.get("idx", 0)): _shown(point.findtext("{*}v", ""), form, epoch) for point in points}


def _shown(value: str, form: str | None, epoch: date) -> str:
    if form is None:
        return value
    form = re.sub(r'"[^"]*"|\[[^]]*\]|\\.|general', "", form.lower())
    with suppress(ValueError, OverflowError):
        if "%" in form:
            return f"{float(value) * 100:.12g}%"
        if re.search("[yd]|mmm", form):
            return str(epoch + timedelta(days=float(value)))
        return f"{float(value):.15g}"
    return value
