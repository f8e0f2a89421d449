"""How marked text, list numbers and merged cells are written on a line."""

import re
from collections.abc import Iterable
from itertools import groupby

from longrein.machine.text import HAN

Piece = tuple[str, frozenset[str]]  # text, and its marks
_WRAPPED_CHINESE = re.compile(f"(?<=[{HAN}，。；、])\n[ \t]*(?=[{HAN}])")
_CURRENCY = "(?:USD|EUR|GBP|CNY|RMB|HKD|JPY|US|HK|人民币|[美欧港日]元)"
_AMOUNT = re.compile(rf"{_CURRENCY}?[-+−(（$€£¥￥ ]*\d[\d,.' ]*[%)）万亿千元€kKmM ]*{_CURRENCY}?")
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def line_of(pieces: Iterable[Piece]) -> str:
    parts = []
    for marks, alike in groupby(pieces, key=lambda piece: piece[1]):
        text = "".join(text for text, _ in alike)
        if core := text.strip():
            text = text.replace(core, _marked(core, marks), 1)
        parts.append(text)
    return " ".join(_WRAPPED_CHINESE.sub("", "".join(parts)).split())


def _marked(text: str, marks: frozenset[str]) -> str:
    if marks & {"sup", "sub"}:
        sign = "^" if "sup" in marks else "_"
        text = sign + text if re.fullmatch(r"[-−]?\w+|\W|\[\w+\]", text) else f"{sign}({text})"
    if "struck" in marks:
        text = f"~~{text}~~"
    for mark in ("inserted", "hidden"):
        if mark in marks:
            text = f"[{mark}: {text}]"
    return text


def repeated(text: str) -> str:
    """What a cell merged downwards shows on its later rows: a label again, but not an amount, which counts once."""
    is_year = re.fullmatch(r"(19|20)\d\d", text)
    return "" if _AMOUNT.fullmatch(text) and not is_year else text


def numeral(number: int, kind: str) -> str:
    """The number in the style of `kind`, which is 1, a, A, i, I or 一."""
    text = ""
    if kind in ("a", "A") and number > 0:
        while number:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    elif kind in ("i", "I") and 0 < number < 4000:
        for letters, value in _ROMAN.items():
            count, number = divmod(number, value)
            text += letters * count
    elif kind == "一" and 0 < number < 100:
        digits = ["", *"一二三四五六七八九"]
        tens, units = divmod(number, 10)
        text = f"{digits[tens]}十{digits[units]}".removeprefix("一") if tens else digits[units]
    return (text.upper() if kind.isupper() else text) or str(number)


def whole_number(text: str | None, default: int) -> int:
    found = re.match(r"\s*-?\d{1,9}", text or "")
    return int(found[0]) if found else default
