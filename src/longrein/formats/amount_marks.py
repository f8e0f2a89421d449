"""What stands on either side of an amount's digits: a currency, a minus or brackets, a percent sign, a scale."""

import re
from typing import NamedTuple

from longrein.formats.numerals import CHINESE_UNITS
from longrein.machine.patterns import lazy_pattern

_NAMES = {
    "CNY": "RMB|人民币|人民幣|元|圆|圓|块|yuan",
    "USD": r"US\$|美元|美金",
    "EUR": "€|欧元|euros?|TEUR|T€",
    "GBP": "£|英镑",
    "JPY": "日元|円|yen",
    "HKD": r"HK\$|港元|港币",
    "TWD": r"NT\$|新台幣|新台币",
    "MYR": "RM",
    "INR": r"₹|Rs\.?",
    "CAD": r"C\$",
    "AUD": r"A\$",
    "SGD": r"S\$",
    "CHF": r"Fr\.",
    "$": "dollars?",
    "¥": "¥",
}
CURRENCY = "|".join(f"{re.escape(code)}|{names}" for code, names in _NAMES.items())
_CURRENCY_BEFORE = lazy_pattern(rf"(?i)(?<![a-z\d万亿])({CURRENCY}) ?[-(]?$")
_CURRENCY_AFTER = lazy_pattern(rf"(?i)(?:[.,]--?|\.)? ?({CURRENCY})(?![a-z]|\d)")
_MINUS = lazy_pattern(r"(?<![A-Za-z\d.,)%元万亿€-])-$|[负負]$")  # and no dash within a code or a range
_SHARES = {100: ("百分之", r" ?(?:%|per ?cent\b|Prozent)"), 1000: ("千分之", " ?‰"), 10_000: ("万分之", " ?‱")}
_MONEY_SCALES = {"m": 6, "M": 6, "MM": 6, "mm": 6, "B": 9, "b": 9, "k": 3, "K": 3}  # with no currency, 5m is a length
_PART_BEFORE = lazy_pattern(r"(?i)(?:(?:half|quarters?|thirds?) (?:of )?(?:an? )?|分之|#DIV/)$")
_PART_AFTER = lazy_pattern(
    r"(?i) ?[½¼¾⅓⅔]| and (?:a|one)[ -](?:half|quarter)| dozen|分之|[年天]半|个半|[ -]\d/\d(?![\d/])"
)
_SPELLED_OUT = lazy_pattern(rf"(?i)(?:{CURRENCY}|hundred|thousand|illion|cents?|[整正{CHINESE_UNITS}]) ?$")


class Marks(NamedTuple):
    currency: str  # its code, or a sign that several share
    is_negative: bool
    has_dash: bool  # one stands apart before it, which may or may not be a minus
    out_of: int  # 100 for a percentage
    shift: int  # places, as for the m of £5m


def marks_around(before: str, after: str, has_separator: bool) -> Marks | None:
    """Reads the text on each side, within the line. None if the digits are only part of a number, as in 1½."""
    out_of = next((n for n, (word, sign) in _SHARES.items() if before.endswith(word) or re.match(sign, after)), 1)
    if out_of == 1 and (_PART_BEFORE.search(before) or _PART_AFTER.match(after)):
        return None
    scale = re.match(r" ?([A-Za-z]{1,2})\b", after)
    shift = _MONEY_SCALES.get(scale[1], 0) if scale else 0
    leading = _CURRENCY_BEFORE.search(before)
    trailing = _CURRENCY_AFTER.match(after, scale.end() if scale and shift else 0)
    names = [each[1] for each in (leading, trailing) if each]
    outside, rest = before[: leading.start()] if leading else before, after[trailing.end() :] if trailing else after
    is_bracketed = (has_separator or names) and _is_an_accountants(before if before[-1:] == "(" else outside, rest)
    has_minus = _MINUS.search(outside) or (leading and before.endswith("-"))
    return Marks(
        currency=next((code for name in names for code in _NAMES if _is_named(code, name)), ""),
        is_negative=bool(has_minus or is_bracketed or (has_separator and re.match(r"-(?: |$)(?! ?\d)", after))),
        has_dash=outside.endswith("- "),
        out_of=out_of,
        shift=3 if {"TEUR", "T€"} & set(names) else shift if names else 0,
    )


def _is_named(code: str, name: str) -> bool:
    return bool(re.fullmatch(f"(?i){re.escape(code)}|{_NAMES[code]}", name))


def _is_an_accountants(before: str, after: str) -> bool:
    """Whether brackets mean a minus. They then end their cell, and do not repeat "ten thousand dollars"."""
    is_spelled_out = before[-2:-1] not in "$€£¥" and _SPELLED_OUT.search(before[:-1])
    return before.endswith("(") and bool(re.match(r"\) *(?:\||$|[\d(])", after)) and not is_spelled_out
