"""Finds dates in running text, as people write them. One that could be read two ways is given with both."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache

from msgspec import Struct

from longrein.formats.amounts import half_width
from longrein.formats.numerals import CHINESE_DIGITS, number_of
from longrein.machine.patterns import lazy_pattern
from longrein.machine.text import has_chinese

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "dmy", "mdy", "ymd"
_MONTH_NAMES = (  # in English, German, French and Spanish, without accents. Three letters or more stand for one
    *(
        "january januar janvier enero",
        "february februar fevrier febrero",
        "march marz mrz mars marzo",
        "april avril abril",
    ),
    *("may mai mayo", "june juni juin junio", "july juli juillet julio", "august aout agosto"),
    *("september septembre septiembre", "october oktober octobre octubre", "november novembre noviembre"),
    "december dezember decembre diciembre",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, len(name))
}
_TO_NINTH = "first second third fourth fifth sixth seventh eighth ninth"
_TO_NINETEENTH = "tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
_ORDINALS = f"{_TO_NINTH} {_TO_NINETEENTH} twentieth".split()
_ORDINALS += [*(f"twenty-{each}" for each in _ORDINALS[:9]), "thirtieth", "thirty-first"]
_GAP = r"[\s|_]{0,12}"  # a line's end, a table's rule or a form's blank
_DAY = rf"(?<![\d.])(?P<d>\d\d?(?!\d)|{'|'.join(_ORDINALS)}) ?(?:st|nd|rd|th|er)?"
_MONTH, _YEAR = r"(?P<m>[^\W\d_]{3,10})\.?", r"(?P<y>\d{4})(?!\d)"
_CHINESE = rf"[\d{CHINESE_DIGITS}十拾廿卅OΟ]"
_CERTAIN = [
    lazy_pattern(f"(?i){form}")
    for form in (
        rf"{_DAY}\.?{_GAP}(?:day{_GAP})?(?:(?:of|de){_GAP})?{_MONTH}{_GAP},?{_GAP}(?:de )?{_YEAR}",
        rf"(?<![a-z]){_MONTH}{_GAP}{_DAY}{_GAP},?{_GAP}{_YEAR}",
        r"(?<![\d.])(?P<d>\d\d?)[-/. ]?(?P<m>[a-z]{3})[-/., ]{0,2}(?P<y>\d{4}|'?\d\d)(?![\d:]|,? \d{4})",
        rf"(?P<era>民[国國]{_GAP})?(?P<y>{_CHINESE}{{2,4}}){_GAP}年{_GAP}(?P<m>{_CHINESE}{{1,3}}|元){_GAP}月{_GAP}"
        rf"(?P<d>{_CHINESE}{{1,4}}){_GAP}[日号號]",
        r"(?<!\d)(?P<y>(?:19|20)\d\d)(?P<gap> ?[-/.] ?|)(?P<m>\d\d|(?<!\d)\d)(?P=gap)(?P<d>\d\d|(?<!\d)\d)(?!\d)",
    )
]
_TIME = lazy_pattern(r"(?:[01]\d|2[0-3]|\d):[0-5]\d(?::[0-5]\d)?(?![-/.]\d\d?[-/.])")
_NUMERIC = lazy_pattern(r"(?<!\d)(\d\d?)([-/]|\. ?)(\d\d?)\2((?:19|20)\d\d|\d\d(?!\d|\2\d))")
_FIRST = r"[ -](?:\w+ ){0,2}first(?! (?!in\b|as\b|and\b|then\b|on\b|here\b|dates?\b|format|order)\w)"
_TOLD = {
    YEAR_FIRST: rf"year{_FIRST}|\by+[-/. ]?mm?[-/. ]?dd?\b|年在前|年[-/]月[-/]日",
    DAY_FIRST: rf"day{_FIRST}|day (?:\w+ )?before (?:the )?month|\bdd?[-/. ]?mm?\b|\bdmy\b|day[-/, ]+month"
    r"|\b(?:british|uk|european) (?:date|order|format|style)|日在前|先日后月|日[-/、]?月",
    MONTH_FIRST: rf"month{_FIRST}|month (?:\w+ )?before (?:the )?day|\bmm?[-/. ]?dd?\b|\bmdy\b|month[-/, ]+day"
    r"|\b(?:american|u\.?s\.?) (?:date|order|format|style)|月在前|先月后日|月[-/、]?日[-/、]?年|美式",
}


class WrittenDate(Struct, frozen=True):
    start: int
    end: int
    readings: dict[str, date]  # by the order that each assumes, which is empty where the form leaves no doubt
    form: str = ""  # of one in figures alone: its separator, and the length of its last part


def dates_in(text: str) -> list[WrittenDate]:
    """The text's whole dates, in order. A year of two digits lies between 1950 and 2049."""
    found, end = list[WrittenDate](), 0
    untimed = _TIME.sub(lambda time: " " * len(time[0]), half_width(text))  # a scan often runs a time into its date
    for written in sorted(_candidates(untimed), key=lambda each: (each.start, -each.end)):
        if written.start >= end:
            found.append(written)
            end = written.end
    return found


@lru_cache
def order_told(description: str) -> str:
    """The order of day and month that a description gives, as "day first" and DD/MM/YYYY do. Empty if none."""
    # YYYY-MM-DD is nearly always how the result is wanted, and not how the documents write it.
    description = re.sub(r"(?i)yyyy\W?mm\W?dd", "", description)
    return next((order for order, form in _TOLD.items() if re.search(form, description, re.IGNORECASE)), "")


def settled(written: WrittenDate, others: list[WrittenDate]) -> date | None:
    """The one reading that the other dates of its text leave: those of the same form, or the same day spelled out."""
    if len(days := set(written.readings.values())) == 1:
        return days.pop()
    alike = (each for each in others if each.form == written.form and len(each.readings) == 1)
    orders = {order for each in alike for order in each.readings}
    if len(orders) == 1 and orders <= written.readings.keys():
        return written.readings[orders.pop()]
    days = days & {each.readings[""] for each in others if "" in each.readings} or days
    return days.pop() if len(days) == 1 else None


def _candidates(text: str) -> Iterator[WrittenDate]:
    for form in _CERTAIN:
        for found in form.finditer(text):
            with suppress(ValueError, ArithmeticError):
                yield WrittenDate(*found.span(), {"": _spelled(found)})
    may_start_with_year = has_chinese(text)
    for found in _NUMERIC.finditer(text):
        first, mark, second, last = found.groups()
        if re.search(rf"\d{re.escape(mark[0])}$", text[max(0, found.start() - 2) : found.start()]):
            continue  # it is the end of some longer code
        parts = {
            DAY_FIRST: (last, second, first),
            MONTH_FIRST: (last, first, second),
            YEAR_FIRST: (first, second, last),
        }
        readings = {}
        for order, (year, month, day) in parts.items():
            with suppress(ValueError):
                if len(year) > 1:
                    readings[order] = date(_year(int(year)), int(month), int(day))
        if mark[0] == "." and DAY_FIRST in readings:  # nobody who puts the month first writes dots
            readings.pop(MONTH_FIRST, None)
        if len(readings) > 1 and not may_start_with_year:
            readings.pop(YEAR_FIRST, None)
        if readings:
            yield WrittenDate(*found.span(), readings, f"{mark}{len(last)}")


def _spelled(found: re.Match[str]) -> date:
    """Raises `ValueError` if it is no date."""
    year, month, day = (unicodedata.normalize("NFD", found[part].lower()) for part in "ymd")
    name = month.encode("ascii", "ignore").decode()
    years = number_of(re.sub("[oο]", "0", year.lstrip("'")))
    return date(
        years + 1911 if found.groupdict().get("era") else _year(years),
        _MONTHS.get(name, 0) if name.isalpha() else number_of(month.replace("元", "1")),
        _ORDINALS.index(day) + 1 if day in _ORDINALS else number_of(day),
    )


def _year(number: int) -> int:
    if 100 <= number < 1000:
        raise ValueError("a year of an era that is not named")
    return number if number >= 100 else number + (2000 if number < 50 else 1900)
