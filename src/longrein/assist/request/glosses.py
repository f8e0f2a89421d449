"""Chinese ways to give a rate, which small models read backwards or as whole numbers."""

import re
from collections.abc import Iterator
from decimal import Decimal

_DIGITS = str.maketrans("一二两三四五六七八九点", "1223456789.")
_DISCOUNT = re.compile(r"(?<![\d.十百])([1-9一二两三四五六七八九][.点]?[\d一二三四五六七八九]?) ?折(?![扣叠线算合])")
_TENTHS = re.compile(r"(?<![\d.十百第])([1-9一二两三四五六七八九])成([一二三四五六七八九]?)(?![不本员功绩品年都熟])")


def glosses(request: str) -> Iterator[str]:
    for found in _DISCOUNT.finditer(request):
        yield f"{found[0]}后的价格 = 折前价格 * {Decimal('0.' + found[1].translate(_DIGITS).replace('.', ''))}"
    for found in _TENTHS.finditer(request):
        yield f"{found[0]} = 0.{(found[1] + found[2]).translate(_DIGITS)}"
