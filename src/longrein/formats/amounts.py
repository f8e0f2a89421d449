"""Finds amounts in running text, as people write them: 1.234,50, $1.5 million, 1.2万, 壹万贰仟元整, twenty-four."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation

from msgspec import Struct

from longrein.formats.numerals import CHINESE_DIGITS, CHINESE_UNITS, SCALES, value_of
from longrein.machine.patterns import lazy_pattern

_SCALES = SCALES | {"bn": 9, "mn": 6, "mio": 6, "lakh": 5, "crore": 7}
_NAMES = {
    "CNY": "RMB|人民币|人民幣|元|圆|圓|块|yuan",
    "USD": r"US\$|美元|美金",
    "EUR": "€|欧元|euros?",
    "GBP": "£|英镑",
    "JPY": "日元|円|yen",
    "HKD": r"HK\$|港元|港币",
    "TWD": r"NT\$|新台幣|新台币",
    "MYR": "RM",
    "INR": r"₹|Rs\.?",
    "CAD": r"C\$",
    "AUD": r"A\$",
    "SGD": r"S\$",
    "CHF": "Fr\\.",
    "$": "dollars?",
    "¥": "¥",
}
_CURRENCY = "|".join(f"{re.escape(code)}|{names}" for code, names in _NAMES.items())
_CURRENCY_BEFORE = lazy_pattern(rf"(?i)(?<![a-z])(-?)({_CURRENCY}) ?\(?$")
_CURRENCY_AFTER = lazy_pattern(rf"(?i) ?({_CURRENCY})(?![a-z]| ?\d)")
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_WORDS = {word: worth for worth, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_WORDS |= {
    f"{stem}ty": 10 * n for n, stem in enumerate(("twen", "thir", "for", "fif", "six", "seven", "eigh", "nine"), 2)
}
_WORD = "|".join(sorted([*_WORDS, "hundred", "thousand", "million", "billion"], key=len, reverse=True))
_DIGIT, _UNIT = f"[{CHINESE_DIGITS}]", f"[{CHINESE_UNITS}](?![克米瓦卡分])"
_FRACTION = rf"(?:零?(?P<jiao>{_DIGIT})[角毛])?(?:零?(?P<fen>{_DIGIT})分)?"
_FORMS = (
    r"(?<!\d)(?<!\d[.,])(?P<digits>\d{{1,3}}(?:{gap}\d{{3}}){{1,6}}(?:[.,]\d{{1,12}})?(?!\d)"
    r"|\d{{1,20}}(?:[.,]\d{{1,20}}){{0,7}}|(?<![\w.])\.\d{{1,12}})"
)
_REST = (
    rf"(?: ?(?P<units>(?:{_UNIT}){{1,2}}(?:\d{{1,4}}(?:{_UNIT}){{1,2}}){{0,3}}(?:\d{{1,4}}(?![\d.]))?)"
    r"|(?P<scale>[kKM]|(?i: ?(?:thousand|[mb]illion|trillion|bn|mn|mio|lakh|crore)))(?![A-Za-z]))?"
    rf"|(?P<chinese>(?:{_DIGIT}|[十拾廿卅])(?:{_DIGIT}|{_UNIT}|[点點](?={_DIGIT})){{0,40}})"
    rf"(?:(?P<yuan>[元圆圓块]){_FRACTION}|(?P<tenths>[角毛])(?:(?P<cents>{_DIGIT})分)?)?"
    rf"|(?i:\b(?P<words>(?:{_WORD})(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and )(?:{_WORD})){{0,20}})\b)"
)
# A space may stand between thousands, or between two numbers.
_TIGHT, _SPACED = (lazy_pattern(_FORMS.format(gap=gap) + _REST) for gap in ("'", "[ '，]"))
_PERCENT = lazy_pattern(r" ?(?:%|per ?cent\b)")
_ONE_WAY = {".": r"\d{1,3}(?:,\d\d\d?)*,\d{3}|\d*", ",": r"\d{1,3}(?:\.\d{3})+|\d+"}  # the whole part, by decimal mark
_HALF_WIDTH = str.maketrans("０１２３４５６７８９．％￥＄（）－−／’\xa0\u202f\u2009\u3000", "0123456789.%¥$()--/'    ")


class Amount(Struct, frozen=True):
    start: int
    end: int
    readings: dict[str, Decimal]  # by the decimal mark that each assumes. 1.234 has two
    currency: str = ""  # its code, or a sign that several share
    is_percent: bool = False  # 12% then reads as 12
    is_scaled: bool = False  # it has a word such as 万 or million


def half_width(text: str) -> str:
    """The text with ordinary digits, signs and spaces, each character in its place."""
    return text if text.isascii() else text.translate(_HALF_WIDTH)


def amounts_in(text: str, spaced: bool = False) -> Iterator[Amount]:
    """The text's amounts, in order. With `spaced`, 1 234 is one and not two."""
    text = half_width(text)
    for found in (_SPACED if spaced else _TIGHT).finditer(text):
        with suppress(InvalidOperation):  # characters that make no numeral
            if readings := _readings(found):
                yield _with_signs(found, readings, text)


def decimal_mark(text: str) -> str:
    """The mark that the text's plain amounts have before their fractions. Empty if they do not tell, or differ."""
    marks = {found[1] for found in re.finditer(r"(?<![\d.,])\d+(?:[.,]\d{3})*([.,])\d\d(?![.,]?\d)", half_width(text))}
    return marks.pop() if len(marks) == 1 else ""


def without_zeros(value: Decimal) -> Decimal:
    """The value without the zeros that scaling leaves after its point."""
    return Decimal(f"{value.normalize():f}")


def _readings(found: re.Match[str]) -> dict[str, Decimal]:
    if found["words"]:
        return dict.fromkeys(".,", _in_words(found["words"]))
    if found["chinese"]:
        whole = value_of(found["chinese"]) / (10 if found["tenths"] else 1)
        fraction = value_of(found["jiao"] or "") / 10 + value_of(found["fen"] or found["cents"] or "") / 100
        return dict.fromkeys(".,", without_zeros(whole + fraction))
    readings, digits = {}, re.sub("[ '，]", "", found["digits"])
    for mark, whole_part in _ONE_WAY.items():
        before, _, after = digits.partition(mark)
        is_grouped_from_zero = before.startswith("0") and not before.isdecimal()
        if re.fullmatch(whole_part, before) and (after or "0").isdecimal() and not is_grouped_from_zero:
            plain = re.sub("[.,]", "", before) + (f".{after}" if after else "")
            value = value_of(plain + found["units"]) if found["units"] else Decimal(plain)
            scale = (found["scale"] or "").strip()
            value *= 10 ** _SCALES.get(scale, _SCALES.get(scale.lower(), 0))
            readings[mark] = without_zeros(value) if found["units"] or scale else value
    return readings


def _in_words(words: str) -> Decimal:
    total = group = 0
    for word in re.findall(_WORD, words.lower()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALES:
            total, group = total + (group or 1) * 10 ** SCALES[word], 0
        else:
            group += _WORDS[word]
    return Decimal(total + group)


def _with_signs(found: re.Match[str], readings: dict[str, Decimal], text: str) -> Amount:
    """The amount with what stands around its digits: a currency, a minus, brackets, a percent sign."""
    start, end = found.span()
    before, after = text[max(0, start - 16) : start].rpartition("\n")[2], text[end : end + 16].partition("\n")[0]
    minus = re.search(r"(?<![A-Za-z\d.,)-])-$|[负負]$", before)
    leading = _CURRENCY_BEFORE.search(before[: minus.start()] if minus else before)
    trailing = _CURRENCY_AFTER.match(after)
    names = [leading[2] if leading else "", trailing[1] if trailing else "", found["yuan"] or ""]
    codes = [code for name in names for code in _NAMES if re.fullmatch(f"(?i){re.escape(code)}|{_NAMES[code]}", name)]
    has_fraction = bool(re.search(r"[.,]\d", found["digits"] or ""))
    is_negative = minus or (leading and leading[1]) or (has_fraction and re.match(r"-(?: |$)(?!\d)", after))
    if is_negative or (has_fraction and _is_in_brackets(before, after)):
        readings = {mark: -value for mark, value in readings.items()}
    return Amount(
        start,
        end,
        readings,
        currency=codes[0] if codes else "",
        is_percent=bool(_PERCENT.match(after)) or before.endswith("百分之"),
        is_scaled=bool(found["units"] or found["scale"] or found["chinese"]),
    )


def _is_in_brackets(before: str, after: str) -> bool:
    """Whether these are an accountant's brackets, and not those of "ten thousand dollars ($10,000)"."""
    is_alone = re.search(r"(?:^|[|:：$€£¥]) ?\([$€£¥]?$", before)
    is_bare = before.endswith("(") and not re.search(
        rf"(?i)(?:{_WORD}|{_CURRENCY}|cent|[整正{CHINESE_UNITS}]) ?\($", before
    )
    return after.startswith(")") and bool(is_alone or is_bare)
