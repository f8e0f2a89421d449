"""Search terms that are the same however a clause's number, an amount, a date or a code is written."""

from collections.abc import Iterator

from longrein.formats.amounts import amounts_in, half_width, scaled
from longrein.formats.dates import dates_in
from longrein.formats.numerals import CHINESE_DIGITS, CHINESE_UNITS, number_of
from longrein.machine.patterns import lazy_pattern

_NUMERAL = f"[{CHINESE_DIGITS}十百千]"
_MAY_HAVE_ONE = lazy_pattern(rf"\d|[{CHINESE_DIGITS}十拾][{CHINESE_UNITS}条條章节節款月]")
_CLAUSE = lazy_pattern(
    rf"第\s*(\d{{1,4}}(?:\.\d{{1,3}})*|{_NUMERAL}{{1,7}})\s*([条條章节節款])"
    r"|(?i:\b(?:clause|article|section|art\.|rule)|§)\s*(\d{1,4}(?:\.\d{1,3})*)"
)
_PARTS = {"章": "chapter", "节": "part", "節": "part", "款": "item"}
_DOTTED = lazy_pattern(r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){1,4}(?![\d.]*[万亿%])")
_SCALE = r" ?(?:[万亿萬億千]+\d*|[kKM]\b|[mb]illion)"
_AMOUNT = lazy_pattern(
    rf"(?<![\d.,])\d+(?:(?:[,.'，]\d+)+(?:{_SCALE})?|{_SCALE})"
    rf"|[{CHINESE_DIGITS}十拾][{CHINESE_UNITS}][{CHINESE_DIGITS}{CHINESE_UNITS}]*"
)
_CODE = lazy_pattern(
    r"(?<![A-Za-z\d])(?:[A-Z]{1,6} (?=\d)|[A-Za-z]{1,8}[.#](?=\d))?"
    r"[A-Za-z\d]+(?:(?:[-_/]|(?<=\d) (?=\d))[A-Za-z\d]+){0,8}"
)
_YEAR = lazy_pattern(rf"(?:19|20)\d\d|[{CHINESE_DIGITS}]{{2}}年")
_DAY = lazy_pattern(rf"(\d\d?|{_NUMERAL}{{1,2}})\s?月\s?(\d\d?|{_NUMERAL}{{1,3}})\s?[日号號]")


def spelled_terms(text: str) -> list[str]:
    if not _MAY_HAVE_ONE.search(text):
        return []
    text = half_width(text)
    return [*_clauses(text), *_amounts(text), *_dates(text), *_codes(text)]


def _clauses(text: str) -> Iterator[str]:
    for chinese, kind, plain in _CLAUSE.findall(text):
        number = plain or (chinese if "." in chinese else str(number_of(chinese)))
        yield _PARTS.get(kind, "clause") + number.replace(".", "p")
    yield from (number.replace(".", "p") for number in _DOTTED.findall(text))


def _amounts(text: str) -> Iterator[str]:
    """A whole amount's term is its plain digits, which is what the ordinary term of 128000 is too."""
    for written in _AMOUNT.findall(text):
        for amount in amounts_in(written, spaced=True):
            yield from {f"{scaled(abs(value), 0):f}".replace(".", "p") for value in amount.readings.values()}


def _dates(text: str) -> Iterator[str]:
    for written in dates_in(text) if _YEAR.search(text) else ():
        yield from {f"{day:{form}}" for day in written.readings.values() for form in ("%Y%m%d", "day%m%d")}
    yield from (f"day{number_of(month):02}{number_of(day):02}" for month, day in _DAY.findall(text))


def _codes(text: str) -> Iterator[str]:
    """A code's term is its letters and digits in their order."""
    for code in _CODE.findall(text):
        if not code.isalnum() and not (bare := "".join(filter(str.isalnum, code))).isalpha():
            yield bare.lower()[:60]
