"""The stored values that a request names, whatever its case and spacing: 苏州 for 苏州市, new york for NewYork."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from msgspec import Struct

from longrein.kits.tables.importing.totals import names_a_total
from longrein.machine.text import folded


class Mention(Struct, frozen=True):
    table: str
    column: str
    value: str
    span: tuple[int, int]  # of the request's letters


def mentions_in(request: str, values: Mapping[tuple[str, str], Sequence[str]]) -> list[Mention]:
    """The values, given by table and column, that the request names. York is not named by New York."""
    found = list(_all_in(_words(request[:1000]), values))
    spans = {each.span for each in found}
    inner = {(a, b) for a, b in spans if any(c <= a and b <= d for c, d in spans - {(a, b)})}
    return [each for each in found if each.span not in inner]


def _all_in(words: list[str], values: Mapping[tuple[str, str], Sequence[str]]) -> Iterator[Mention]:
    letters, edges = folded("".join(words)), {0, *accumulate(len(folded(word)) for word in words)}
    for (table, column), stored in values.items():
        for value in stored:
            wanted = re.sub("(?<=..)[省市区县]$", "", folded("".join(_words(value))))
            if wanted not in letters or len(wanted) < (3 if wanted.isascii() else 2) or wanted.isdigit():
                continue
            # A code such as AND is not that word, and in a request "total" asks for a sum.
            if (re.fullmatch("[A-Z]{3,4}", value) and value not in words) or names_a_total(value):
                continue
            spans = (each.span() for each in re.finditer(re.escape(wanted), letters))
            if span := next((span for span in spans if edges.issuperset(span)), None):
                yield Mention(table, column, value, span)


def _words(text: str) -> list[str]:
    """The text's words. A character of a script that has no spaces counts as one."""
    return re.findall(r"[A-Za-z0-9]+|[^\W_]", unicodedata.normalize("NFKC", text).replace("&", " and "))
