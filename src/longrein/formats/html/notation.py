"""How marked text, list numbers and merged cells are written on a line."""

import re
from collections.abc import Iterable
from itertools import groupby

from longrein.formats.numerals import numeral
from longrein.machine.text import HAN

Piece = tuple[str, frozenset[str]]  # text, and its marks
_WRAPPED_CHINESE = re.compile(f"(?<=[{HAN}，。；、])\n[ \t]*(?=[{HAN}])")
_CURRENCY = "(?:USD|EUR|GBP|CNY|RMB|HKD|JPY|US|HK|人民币|[美欧港日]元)"
_AMOUNT = re.compile(rf"{_CURRENCY}?[-+−(（$€£¥￥ ]*\d[\d,.' ]*[%)）万亿千元€kKmM ]*{_CURRENCY}?")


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


def list_number(number: int, kind: str) -> str:
    """The number in the style of `kind`, which is 1, a, A, i, I or 一."""
    if kind in ("a", "A") and number > 0:  # after z come aa and ab, where Word has aa and bb
        rounds, letter = divmod(number - 1, 26)
        return (list_number(rounds, kind) if rounds else "") + chr(ord(kind) + letter)
    return numeral(number, {"i": "lowerRoman", "I": "upperRoman", "一": "chineseCounting"}.get(kind, "decimal"))


def whole_number(text: str | None, default: int) -> int:
    found = re.match(r"\s*-?\d{1,9}", text or "")
    return int(found[0]) if found else default
