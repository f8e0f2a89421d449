"""Draws a bar, line, scatter or pie chart as a picture."""

import re
from datetime import date
from decimal import Decimal
from typing import Any, BinaryIO

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from longrein.core.errors import ToolError
from longrein.formats.sheets.charts import COLOURS, MOST_SERIES

_Series = dict[str, list[tuple[Any, float]]]

MOST_POINTS = {"bar": 100, "line": 10_000, "scatter": 10_000, "pie": len(COLOURS)}
_LIKELY_FONT = re.compile(
    "CJK|Han|Hei|msyh|wqy|Song|Kai|Ming|PingFang|Hiragino|SimSun|WenQuanYi|Unicode|Fallback", re.IGNORECASE
)


def check(columns: list[str], rows: list[list[Any]], kind: str) -> None:
    """Raises `ToolError` if a query's rows make no such chart."""
    if len(rows) > MOST_POINTS[kind]:
        raise ToolError(f"A {kind} chart takes {MOST_POINTS[kind]:,} rows at most. Use GROUP BY or LIMIT.")
    for points in series_of(columns, rows).values() if kind in ("bar", "line") else ():
        if len({x for x, _ in points}) < len(points) and not _is_scale(kind, rows):
            raise ToolError(f"Some {columns[0]} occurs in several rows. Use GROUP BY, with a sum or a mean.")


def draw(columns: list[str], rows: list[list[Any]], kind: str, title: str, target: str | BinaryIO) -> str:
    """Writes a PNG file. Gives the characters that no font has."""
    series = series_of(columns, rows)
    labels = {label_of(row[0]) for row in rows}
    font, lacking = _font_for("".join([title, *columns, *series, *labels]))
    style = {"font.family": ["DejaVu Sans", *font], "text.parse_math": False, "axes.axisbelow": True}
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        axes = Figure(figsize=(8, 4.5), dpi=160, layout="constrained").subplots()
        axes.set_prop_cycle(color=[f"#{each}" for each in COLOURS])
        axes.set_title(title)
        if kind == "pie":
            _pie(axes, series)
        else:
            _plot(axes, kind, columns, rows, series)
        axes.figure.savefig(target, format="png")  # type: ignore[union-attr]
    return lacking


def _plot(axes: Axes, kind: str, columns: list[str], rows: list[list[Any]], series: _Series) -> None:
    labels = list(dict.fromkeys(label_of(row[0]) for row in rows))
    is_scale = _is_scale(kind, rows)
    for number, (name, points) in enumerate(series.items()):
        if is_scale:
            placed = [(float(x) if _is_number(x) else x, y) for x, y in points]
        else:
            placed = [(labels.index(label_of(x)), y) for x, y in points]
        xs, ys = ([*each] for each in zip(*(sorted(placed) if kind == "line" else placed), strict=True))
        if kind == "bar":
            width = 0.7 / len(series)
            axes.bar([x - 0.35 + width * (number + 0.5) for x in xs], ys, width, label=name)
        else:
            marker = "o" if kind == "scatter" or len(xs) < 40 else ""
            axes.plot(xs, ys, marker=marker, markersize=4, linestyle="-" if kind == "line" else "", label=name)
    if not is_scale:
        step = len(labels) // 40 + 1
        axes.set_xticks(range(0, len(labels), step), [label[:24] for label in labels[::step]])
    if sum(map(len, labels)) > 50 and not (is_scale and _is_number(rows[0][0])):
        axes.figure.autofmt_xdate(rotation=40)
    axes.set(xlabel=columns[0], ylabel=columns[-1] if len(series) == 1 else "")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    if len(series) > 1:
        axes.figure.legend(frameon=False, loc="outside lower center", ncols=min(len(series), 5))


def _pie(axes: Axes, series: _Series) -> None:
    points, *others = series.values()
    sizes = [size for _, size in points]
    if others or min(sizes) < 0 or not any(sizes):
        raise ToolError("A pie chart takes labels and one column of amounts, none below zero and not all zero.")
    # Beside thin slices, labels would run into each other.
    shares = [f"{label_of(label)[:24]}  {size:,.10g} ({size / sum(sizes):.1%})" for label, size in points]
    axes.pie(sizes, startangle=90, counterclock=False, wedgeprops={"edgecolor": "white"})
    axes.legend(axes.patches, shares, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))


def series_of(columns: list[str], rows: list[list[Any]]) -> _Series:
    """A series for each column of numbers; or, from (x, name, number), one for each name."""
    numeric = [n for n in range(1, len(columns)) if all(row[n] is None or _is_number(row[n]) for row in rows)]
    by_name = len(columns) == 3 and numeric == [2]
    if not by_name and len(numeric) < max(1, len(columns) - 1):
        raise ToolError("Select the labels first and then columns of numbers; or x, a series' name and a number.")
    series: _Series = {}
    for row in rows:
        for index in (index for index in numeric if row[index] is not None):
            series.setdefault(label_of(row[1]) if by_name else columns[index], []).append((row[0], float(row[index])))
    if not 0 < len(series) <= MOST_SERIES:
        raise ToolError(f"The query gave {len(series)} series of numbers, and a chart takes 1 to {MOST_SERIES}.")
    return series


def _is_scale(kind: str, rows: list[list[Any]]) -> bool:
    return kind != "bar" and all(_is_number(row[0]) or isinstance(row[0], date) for row in rows)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal)


def label_of(value: Any) -> str:
    return "(empty)" if value is None else " ".join(str(value).removesuffix(" 00:00:00").split())


def _font_for(text: str) -> tuple[list[str], str]:
    """A font for the characters that the usual one lacks, and those that none has."""

    def lacked_by(path: str, wanted: set[str]) -> set[str]:
        has = font_manager.get_font(path).get_charmap()
        return {letter for letter in wanted if ord(letter) not in has}

    lacking, chosen = lacked_by(font_manager.findfont("DejaVu Sans"), set(text) - set(" \n")), []
    if not lacking:
        return [], ""
    # Matplotlib's own list is cached, and would miss a font that was installed on our advice.
    for path in sorted(filter(_LIKELY_FONT.search, font_manager.findSystemFonts()), key=_plainest_first):
        if lacking and (left := lacked_by(path, lacking)) != lacking:
            font_manager.fontManager.addfont(path)
            chosen.append(font_manager.get_font(path).family_name)
            lacking = left
    return chosen, "".join(sorted(lacking))


def _plainest_first(path: str) -> tuple[bool, str]:
    return bool(re.search("Bold|Light|Thin|Black|Serif", path)), path
