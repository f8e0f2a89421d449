"""Dates and times. Where day and month could be either way round, nothing is guessed."""

import re
from datetime import datetime, timedelta
from functools import cache

from longrein.kits.tables.importing.formats import Format, all_match
from longrein.kits.tables.tables import literal

YEAR_DOT_MONTH = r"(?:19|20)\d\d\.(?:0?[1-9]|1[0-2])"
_CERTAIN = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%Y年%m月%d号", "%Y 年 %m 月 %d 日", "%d.%m.%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y")
_YEAR_FIRST = ("%y/%m/%d", "%y.%m.%d")
_TIMES = (
    *("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"),
    *("T%H:%M", "T%H:%M:%S", "T%H:%M:%S.%f", "T%H:%M:%SZ", "T%H:%M:%S.%fZ"),
)
_FIELDS = {"%Y": r"\d{4}", "%y": r"\d\d", "%f": r"\d{1,6}", "%b": "[A-Za-z]{3}", "%B": "[A-Za-z]+", "%p": "[AP]M"}
_EITHER_WAY = r"(?:0?[1-9]|1[0-2])[-/](?:0?[1-9]|1[0-2])[-/].*"
_EITHER_END = r"(?:[0-2]\d|3[01])[./]\d\d?[./](?:[0-2]?\d|3[01])(?: .*)?"
_TELLING_SPREAD = timedelta(days=4 * 366)  # read the wrong way round, the days of a month become as many years
_SERIAL = r"[2-6]\d{4}"  # days since 1900, from 1954 to 2091
_NAMES_A_DATE = re.compile(r"date|day|日期|时间", re.IGNORECASE)


def date_format(name: str, values: list[str]) -> Format | None:
    if re.search("(?i:(?<![a-z])date$)|Date$|日期", name) and all_match(_SERIAL, values):
        note = "its numbers are read as a spreadsheet's dates"
        return Format("DATE", _SERIAL, "DATE '1899-12-30' + CAST({} AS INTEGER)", note)
    certain = (*_CERTAIN, "%Y%m%d") if _NAMES_A_DATE.search(name) else _CERTAIN
    day_first, month_first = (_layouts(values, certain + order) for order in (_DAY_FIRST, _MONTH_FIRST))
    if day_first and month_first and day_first != month_first:
        return _ambiguous(values, certain, day_first, month_first, "day or month first", _EITHER_WAY)
    if not (layouts := day_first or month_first):
        return None
    note = "" if day_first == month_first else f"dates are {'day' if day_first else 'month'} first"
    if has_short_years := any("%y" in layout for layout in layouts):
        if year_first := _layouts(values, certain + _YEAR_FIRST):
            near, far = sorted([_span(values, layouts), _span(values, year_first)])
            if far < max(_TELLING_SPREAD, 4 * near):
                return _ambiguous(values, certain, layouts, year_first, "year first or last", _EITHER_END)
            if _span(values, year_first) == near:
                layouts, note = year_first, "dates are year first"
        note = f"{note or 'dates have short years'}, and 00 to 49 mean 2000 to 2049"
    elif not note and any(layout.startswith("%d.%m") for layout in layouts):
        note = "dates with dots are read day first"
    kind = "TIMESTAMP" if any(":" in layout for layout in layouts) else "DATE"
    parsed = "{}" if layouts == ["%Y-%m-%d"] else f"strptime({{}}, [{', '.join(map(literal, layouts))}])"
    if has_short_years:  # strptime would have someone born in 65 born in 2065
        parsed = f"{parsed} - to_years(CASE WHEN year({parsed}) BETWEEN 2050 AND 2068 THEN 100 ELSE 0 END)"
    return Format(kind, "|".join(map(_pattern, layouts)), f"CAST({parsed} AS {kind})", note)


def _ambiguous(
    values: list[str], certain: tuple[str, ...], one: list[str], other: list[str], how: str, either: str
) -> Format:
    """Text, for as long as each value fits both readings, as the pattern `either` tells."""
    example = next(value for value in values if not _layouts([value], certain))
    first, second = (next(each for each in found if not each.startswith(certain)) for found in (one, other))
    note = (
        f"{example} could be {how}, so it is left as text. Ask the user which, then use "
        f"strptime(column, '{first}') or strptime(column, '{second}')"
    )
    return Format("VARCHAR", "|".join([either, *(_pattern(each) for each in one if each in other)]), note=note)


def is_date(value: str) -> bool:
    return value[-1:].isalnum() and bool(_layouts([value], _CERTAIN + _DAY_FIRST + _MONTH_FIRST))


def _layouts(values: list[str], days: tuple[str, ...]) -> list[str]:
    """The layouts that the values use, or none if one value fits no layout."""
    found: list[str] = []
    for value in values:
        if not any(_fits(value, layout) for layout in found):
            times = _TIMES if ":" in value else ("",)
            layout = next((day + time for day in days for time in times if _fits(value, day + time)), None)
            if layout is None:
                return []
            found.append(layout)
    return found


def _span(values: list[str], layouts: list[str]) -> timedelta:
    days = [datetime.strptime(value, next(each for each in layouts if _fits(value, each))) for value in values]
    return max(days) - min(days)


def _fits(value: str, layout: str) -> bool:
    try:
        return bool(re.fullmatch(_pattern(layout), value, re.ASCII) and datetime.strptime(value, layout))
    except ValueError:
        return False


@cache
def _pattern(layout: str) -> str:
    if layout.startswith("%Y%m%d"):
        return r"(?:19|20)\d{6}" + _pattern(layout.removeprefix("%Y%m%d"))
    return re.sub("%.", lambda field: _FIELDS.get(field[0], r"\d\d?"), layout.replace(".", "[.]"))
