"""Finds amounts in running text, as people write them: 1.234,50, $1.5 million, 1.2万, 壹万贰仟元整, twenty-four."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal

from msgspec import Struct

from longrein.formats.amount_marks import CURRENCY, marks_around
from longrein.formats.numerals import CHINESE_DIGITS, CHINESE_UNITS, SCALES, value_of
from longrein.machine.patterns import lazy_pattern

_SCALES = {"k": 3, "tsd": 3, "tausend": 3, "lakh": 5, "crore": 7, "m": 6, "mn": 6, "mio": 6, "millionen": 6}
_SCALES |= {"bn": 9, "mrd": 9, "milliarden": 9} | {word: shift for word, shift in SCALES.items() if len(word) > 2}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_WORDS = {word: worth for worth, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_WORDS |= {
    f"{stem}ty": 10 * n for n, stem in enumerate(("twen", "thir", "for", "fif", "six", "seven", "eigh", "nine"), 2)
}
_WORD = "|".join(sorted([*_WORDS, "hundred", "thousand", "million", "billion"], key=len, reverse=True))
_SCALE = "|".join(word for word in _SCALES if len(word) > 1)
_DIGIT, _UNIT = f"[{CHINESE_DIGITS}]", f"[{CHINESE_UNITS}](?![克米瓦卡分])"

_IN_DIGITS = (
    r"(?<!\d)(?<!\d[.,])(?P<digits>\d{1,3}(?:GAP\d{3}){1,6}(?:[.,]\d{1,12})?(?!\d)"
    r"|\d{1,20}(?:[.,]\d{1,20}){0,7}|(?<![\w.])\.\d{1,12})"
    rf"(?:[\s】\]_（(]{{0,3}}(?P<units>(?:{_UNIT}){{1,2}}(?:\d{{1,4}}(?:{_UNIT}){{1,2}}){{0,3}}(?:\d{{1,4}}(?![\d.]))?)"
    r"|[eE](?P<power>[-+]\d\d?)(?!\d)"
    rf"|(?P<scale>[kKM]|(?i:\s?(?:{_SCALE})))(?![A-Za-z]))?"
)
_IN_CHINESE = (
    rf"(?P<chinese>(?:{_DIGIT}|[十拾廿卅])(?:{_DIGIT}|{_UNIT}){{0,30}}(?:[点點]{_DIGIT}{{1,8}}(?:{_UNIT}){{0,2}})?)"
    rf"(?:(?P<yuan>[元圆圓块])(?:零?(?P<jiao>{_DIGIT})[角毛])?|(?P<tenths>[角毛]))?(?:(?<=[元圆圓块角毛])零?(?P<fen>{_DIGIT})分)?"
)
_IN_WORDS = (
    rf"(?i:\b(?P<words>(?:{_WORD})(?:(?:[\s-]|(?<=hundred) and |(?<=thousand) and )(?:{_WORD})){{0,20}})\b"
    rf"(?:(?: dollars| euros)? and (?:(?P<cents>(?:{_WORD})(?:[ -](?:{_WORD}))?) cents|(?P<hundredths>\d\d)/100))?)"
)
# A space may stand between thousands, or between two numbers.
_TIGHT, _SPACED = (
    lazy_pattern("|".join([_IN_DIGITS.replace("GAP", gap), _IN_CHINESE, _IN_WORDS])) for gap in ("'", "[ '，]")
)
_WHOLE_PART = {".": r"\d{1,3}(?:,\d\d\d?)*,\d{3}|\d*", ",": r"\d{1,3}(?:\.\d{3})+|\d+"}  # by the decimal mark
# A point is also in times and clauses' numbers, so only money is evidence for it.
_EVIDENCE = {
    ",": lazy_pattern(r"(?<![\d.,])\d+(?:\.\d{3})*,(?:\d\d(?![.,]?\d)|-)"),
    ".": lazy_pattern(rf"\d,\d{{3}}\.\d|(?:{CURRENCY}) ?\d+\.\d\d(?![.,]?\d)|(?<![\d.,])\d+\.\d\d ?(?:{CURRENCY})"),
}
_HALF_WIDTH = str.maketrans("０１２３４５６７８９．％￥＄－−–／’\xa0\u202f\u2009\u3000", "0123456789.%¥$---/'    ")
_SEPARATORS = str.maketrans("", "", ".,' ，")
_AROUND = 24  # characters


class Amount(Struct, frozen=True):
    start: int
    end: int
    readings: dict[str, Decimal]  # by the decimal mark that each assumes. 1.234 has two
    currency: str = ""  # its code, or a sign that several share
    out_of: int = 1  # 100 for 12%, which reads as 12
    has_dash: bool = False  # one stands apart before it, which may or may not be a minus
    is_scaled: bool = False  # it has a word such as 万 or million


def half_width(text: str) -> str:
    """The text with ordinary digits, signs and spaces, each character in its place."""
    return text if text.isascii() else text.translate(_HALF_WIDTH)


def amounts_in(text: str, spaced: bool = False) -> Iterator[Amount]:
    """The text's amounts, in order. With `spaced`, 1 234 is one and not two."""
    return filter(None, map(_amount, (_SPACED if spaced else _TIGHT).finditer(half_width(text))))


class Amounts:
    """The amounts in some stretches of a text, read both ways. Only those that are looked for are worked out."""

    def __init__(self, text: str, spans: Iterable[tuple[int, int]]) -> None:
        self._found = defaultdict[str, dict[tuple[int, int], re.Match[str]]](dict)
        self._amounts: dict[str, list[Amount]] = {}
        text = half_width(text)
        for found in (each for span in spans for form in (_TIGHT, _SPACED) for each in form.finditer(text, *span)):
            digits = "" if found["units"] else _significant(found["digits"] or "")
            self._found[digits][found.span()] = found

    def like(self, size: Decimal) -> list[Amount]:
        """Those that may be of this size, or a power of ten times it."""
        return [each for digits in {_significant(f"{size:f}"), ""} for each in self._with_digits(digits)]

    def _with_digits(self, digits: str) -> list[Amount]:
        if digits not in self._amounts:
            self._amounts[digits] = list(filter(None, map(_amount, self._found[digits].values())))
        return self._amounts[digits]

    def __iter__(self) -> Iterator[Amount]:
        return (each for digits in list(self._found) for each in self._with_digits(digits))


def _significant(digits: str) -> str:
    return digits.translate(_SEPARATORS).strip("0")


def decimal_mark(text: str) -> str:
    """The mark that the text's plain amounts have before their fractions. Empty if they do not tell, or differ."""
    marks = [mark for mark, evidence in _EVIDENCE.items() if evidence.search(half_width(text))]
    return marks[0] if len(marks) == 1 else ""


def scaled(value: Decimal, shift: int) -> Decimal:
    """The value times a power of ten, with no exponent and no zeros after its point."""
    return Decimal(f"{value.scaleb(shift).normalize():f}")


def _amount(found: re.Match[str]) -> Amount | None:
    text, (start, end) = found.string, found.span()
    before, after = (
        text[max(0, start - _AROUND) : start].rpartition("\n")[2],
        text[end : end + _AROUND].partition("\n")[0],
    )
    marks = marks_around(before, (found["yuan"] or "") + after, bool(re.search(r"[.,]\d", found["digits"] or "")))
    if not marks or not (readings := _readings(found, after)):
        return None
    for mark, value in readings.items():
        value = scaled(value, marks.shift) if marks.shift else value
        readings[mark] = -value if marks.is_negative else value
    is_scaled = bool(found["units"] or found["scale"] or found["chinese"] or marks.shift)
    return Amount(start, end, readings, marks.currency, marks.out_of, marks.has_dash, is_scaled)


def _readings(found: re.Match[str], after: str) -> dict[str, Decimal]:
    if found["words"]:
        cents = Decimal(found["hundredths"] or _in_words(found["cents"] or ""))
        return dict.fromkeys(".,", _in_words(found["words"]) + cents / 100)
    if found["chinese"]:
        whole = value_of(found["chinese"]) / (10 if found["tenths"] else 1)
        fraction = value_of(found["jiao"] or "") / 10 + value_of(found["fen"] or "") / 100
        return dict.fromkeys(".,", scaled(whole + fraction, 0))
    readings, digits = {}, re.sub("[ '，]", "", found["digits"])
    for mark in after[0] if after[:2] in (",-", ".-") else _WHOLE_PART:
        whole_part, _, part = digits.partition(mark)
        is_grouped_from_zero = whole_part.startswith("0") and not whole_part.isdecimal()
        if re.fullmatch(_WHOLE_PART[mark], whole_part) and (part or "0").isdecimal() and not is_grouped_from_zero:
            plain = re.sub("[.,]", "", whole_part) + (f".{part}" if part else "")
            readings[mark] = Decimal(plain)
            if found["units"] or found["scale"] or found["power"]:
                shift = _SCALES.get((found["scale"] or "").strip().lower(), int(found["power"] or 0))
                readings[mark] = scaled(value_of(plain + (found["units"] or "")), shift)
    return readings


def _in_words(words: str) -> int:
    total = group = 0
    for word in re.findall(_WORD, words.lower()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALES:
            total, group = total + (group or 1) * 10 ** SCALES[word], 0
        else:
            group += _WORDS[word]
    return total + group
