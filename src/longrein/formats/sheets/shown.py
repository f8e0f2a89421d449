"""What a person sees on a sheet, beyond the values that calamine reads."""

import re
from decimal import Decimal
from functools import cache

from msgspec import Struct

from longrein.formats.sheets.grid import Area, Position

_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?(E[-+]\d+)?")
_LITERAL = re.compile(r'"([^"]*)"|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|\\(.)|([$¥￥€£₹₩₽元円]|(?:US|HK|NT|R)\$)')
_CURRENCY = re.compile(r"(US|HK|NT|R|A|C)?\$|[¥€£₹₩₽元円]|USD|EUR|CNY|RMB|GBP|JPY|CHF|HKD")


class Shown(Struct):
    errors: dict[Position, str] = {}
    formats: dict[Position, str] = {}  # of the numbers whose format is part of their meaning
    comments: dict[Position, str] = {}
    hidden_rows: list[int] = []  # counted from 1
    merges: list[Area] = []  # where calamine gives none


def tells(code: str) -> bool:
    """Whether a number's format is part of its meaning: that of the code 007, of 12% or of $12."""
    return _dress(code) != (0, "", "")


def as_shown(number: str, code: str) -> str:
    """The number with its format's zeros, percent sign or currency. It is not rounded."""
    width, before, after = _dress(code)
    if not _PLAIN_NUMBER.fullmatch(number) or width:
        return number.zfill(width) if number.isdigit() else number
    if after == "%" or "E" in number:
        number = f"{Decimal(number).scaleb(2 * (after == '%')):f}"
    return f"-{before}{number[1:]}{after}" if number[0] == "-" else f"{before}{number}{after}"


def currency_of(code: str) -> str:
    return "".join(_dress(code)[1:]).strip(" %")


@cache
def _dress(code: str) -> tuple[int, str, str]:
    """How many digits a format pads a number to, and what it puts before and after it."""
    if re.fullmatch("0{3,}", code):
        return len(code), "", ""
    first = code.partition(";")[0]
    bare = _LITERAL.sub("", first)
    if not re.search("[0#?]|General", bare) or re.search(r"[0#],+(?![0#,])", bare):  # a comma last shows thousands
        return 0, "", ""
    if "%" in bare:
        return 0, "", "%"
    sign = "".join("".join(parts) for parts in _LITERAL.findall(first)).strip().replace("￥", "¥")
    if not _CURRENCY.fullmatch(sign):
        return 0, "", ""
    return (0, "", sign) if sign in "元円" else (0, f"{sign} " if sign.isalpha() else sign, "")
