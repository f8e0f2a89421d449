"""Numbers as people write them, and when two of them are the same."""

import decimal
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from msgspec import Struct

from longrein.formats.numerals import SCALES

_NUMBER = re.compile(
    r"(?<![\d.])(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?P<fraction>\.\d+)?(?P<power>[eE][-+]?\d{1,3}\b)?"
    rf"(?: ?(?P<scale>%|{'|'.join(SCALES)})(?![A-Za-z克米瓦卡]))?",
    re.ASCII,
)
_LONGEST = 60  # digits; anything longer is an id or a blob
_EXACT = decimal.Context(prec=_LONGEST)


class Written(Struct, frozen=True):
    """A number without its sign, since "-18" and "18 below zero" are the same fact."""

    text: str
    start: int
    plain: Decimal  # as the digits read
    value: Decimal  # with its percent sign or scale word applied
    step: Decimal  # the size of its last digit, scale applied

    def could_be(self, exact: Decimal) -> bool:
        """Whether this is `exact`, rounded to as many digits as were written."""
        if abs(self.value - exact) <= self.step / 2 or self.plain == exact:
            return True
        if self.text.endswith("%") and abs(self.plain - exact) <= self.step * 50:  # the source was a percentage already
            return True
        significant = self.value.normalize(_EXACT).as_tuple()
        rounded_to_zeros = self.step == 1 and len(significant.digits) >= 2 and int(significant.exponent) >= 2
        return rounded_to_zeros and abs(self.value - exact) <= Decimal(1).scaleb(int(significant.exponent)) / 2


def plain_text(text: str) -> str:
    """The text with ordinary digits and separators for full-width and LaTeX ones. A Chinese comma groups nothing."""
    text = unicodedata.normalize("NFKC", text.replace("，", "、")).replace("−", "-")
    return re.sub(r"(?<=\d)(\{,\}|,\\!)(?=\d{3})", ",", text).replace("\\%", "%")


def numbers_in(text: str) -> Iterator[Written]:
    for found in _NUMBER.finditer(text):
        if len(found[0]) <= _LONGEST:
            plain = Decimal(found["digits"].replace(",", "") + (found["fraction"] or "") + (found["power"] or ""))
            shift = -2 if found["scale"] == "%" else SCALES.get(found["scale"], 0)
            step = Decimal(1).scaleb(int(plain.as_tuple().exponent) + shift)
            yield Written(text=found[0], start=found.start(), plain=plain, value=plain.scaleb(shift, _EXACT), step=step)


def readings_in(source: str) -> dict[Decimal, Decimal]:
    """Every reading of a source's numbers, with its digits there. In a CSV row, 12,345 may be one number or two."""
    text = plain_text(source)
    numbers = [*numbers_in(text), *(numbers_in(text.replace(",", " ")) if "," in text else ())]
    return {number.value: number.plain for number in numbers} | {number.plain: number.plain for number in numbers}


def values_in(source: str) -> set[Decimal]:
    return set(readings_in(source))
