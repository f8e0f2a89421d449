"""Small numbers, constants and rates turn up in any answer. One is marked only where the sources speak against it."""

import re
from collections.abc import Sequence
from decimal import Decimal

from longrein.guards.receipts.numbers import Written, values_in
from longrein.machine.text import HAN

_SMALL = 12  # counts, months and list positions
_CONSTANTS = {"24", "30", "32", "52", "60", "100", "100%", "100.0", "365", "1000", "1024", "3600", "1.8", "0.5"}
_ENGLISH = "zero|no|none one|a|an|once two|twice|both three four five six seven eight nine ten eleven twelve|dozen"
_CHINESE = "零|无|没 一 二|两 三 四 五 六 七 八 九 十 十一 十二"
_UNIT = re.compile(rf" ?(?![个和或与到至的月点号])([{HAN}]|[a-z]{{4,}}|kg|km)")
_RATE_IN_WORDS = re.compile(r"[\d一二两三四五六七八九对] ?[折成]|分之|[一减]半|半价|half|third|quarter")
_LONE_RESULT = 200  # characters


def is_common(number: Written) -> bool:
    is_whole = number.value == number.plain == int(number.plain)
    return (is_whole and number.value <= _SMALL) or number.text.replace(",", "") in _CONSTANTS


def is_rate(number: Written, prose: str) -> bool:
    """Whether it is a factor such as 0.85, which is usually the model's reading of 八五折 or of 15% off."""
    written = re.escape(number.text)
    return number.value < 2 and bool(re.search(rf"[*×] ?{written}|{written} ?[*×]", prose))


def is_unknown_code(number: Written, prose: str, texts: Sequence[str]) -> bool:
    """Whether it is a code that the sources lack, as K5 is beside only K2 and K3."""
    letters = re.search(r"(?<![A-Za-z])[A-Z]{1,4}-?$", prose[max(0, number.start - 6) : number.start])
    if not letters:
        return False
    code = re.compile(rf"(?<![A-Za-z]){letters[0].rstrip('-')}[- ]?(\d+(?:\.\d+)?)", re.IGNORECASE)
    known = {Decimal(digits) for text in texts for digits in code.findall(text)}
    return bool(known) and number.plain not in known


def is_gainsaid(number: Written, prose: str, texts: Sequence[str]) -> bool:
    """Whether the sources, newest first, speak against a common number or a rate that none of them has."""
    if not is_common(number):
        return not any(abs(1 - number.value) in values_in(text) or _RATE_IN_WORDS.search(text) for text in texts)
    if _is_operand(number, prose) or any(_is_spelled_out(number, text) for text in texts[:-1]):
        return False
    return _has_other_amounts(number, prose, texts) or _stands_for_result(prose, texts[0])


def _is_operand(number: Written, prose: str) -> bool:
    before, after = prose[: number.start].rstrip(" ("), prose[number.start + len(number.text) :].lstrip(" )")
    return before.endswith(tuple("*×/÷")) or after.startswith(tuple("*×/÷"))


def _is_spelled_out(number: Written, text: str) -> bool:
    if number.value > _SMALL or number.value != int(number.value):
        return False
    english, chinese = (words.split()[int(number.value)] for words in (_ENGLISH, _CHINESE))
    return bool(re.search(rf"(?i)\b({english})\b|{chinese}", text))


def _has_other_amounts(number: Written, prose: str, texts: Sequence[str]) -> bool:
    """Whether the sources have only other amounts of its unit, as 9 hours beside 7 hours."""
    unit = _UNIT.match(prose, number.start + len(number.text))
    return bool(unit and any(re.search(rf"\d ?{unit[1].removesuffix('s')}", text) for text in texts))


def _stands_for_result(prose: str, result: str) -> bool:
    """Whether the last result was one figure, and the answer leaves that out."""
    values = values_in(result) if len(result) <= _LONE_RESULT else set()
    return len(values) == 1 and not values & values_in(prose)
