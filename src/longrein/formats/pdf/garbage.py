"""Tells whether a page's text is what the page shows, or comes from a wrong font table or a poor scanner."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise

from longrein.formats.pdf.geometry import Word

_LATIN_WORD = re.compile(r"[A-Za-z]\S*[A-Za-z]")
# What recognition makes of a word: a Chinese character or a sign inside it, a digit for a letter, a capital I for an l.
_MISREAD = re.compile(r"[a-z][\u4e00-\u9fff~^|\\}{§¢£][a-z]|[a-z][015][a-z]|[a-z]I[a-zI]|\d[OIl]\d|[a-z][;:!,][a-z]")
_ENOUGH_LETTERS = 60
# The first bytes of the everyday characters of China, Taiwan and Japan.
_EVERYDAY = {"gb2312": range(0xB0, 0xF8), "big5": range(0xA4, 0xC7), "shift_jis": range(0x88, 0x99)}


def is_garbage(text: str, is_recognised: bool) -> bool:
    counts = Counter(text)
    del counts[" "]
    total = counts.total()
    han = {each: count for each, count in counts.items() if "\u3400" <= each <= "\u9fff"}
    rare = sum(count for each, count in han.items() if _is_rare(each))
    if rare >= 8 and rare > 0.1 * sum(han.values()):
        return True
    if is_recognised:
        words = _LATIN_WORD.findall(text)
        misread = sum(bool(_MISREAD.search(word)) for word in words)
        if misread > max(2, 0.08 * len(words)):
            return True
    small = sum(count for each, count in counts.items() if "a" <= each <= "z")
    if small > max(_ENOUGH_LETTERS, total / 2) and sum(counts[each] for each in "aeiouy") < 0.22 * small:
        return True
    odd = sum(count for each, count in counts.items() if each in "!\"#$&'*;<>?@\\^`{}~" or "\xa1" <= each <= "\xff")
    return total > _ENOUGH_LETTERS / 2 and odd > 0.35 * total and len(counts) > 12


def agree(words: list[Word], recognised: list[Word]) -> bool:
    """Whether the picture shows nearly all that the text says."""
    own, seen = (set(pairwise("".join(word.text for word in each).replace(" ", ""))) for each in (words, recognised))
    return len(own & seen) > 0.8 * len(own)


@cache
def _is_rare(character: str) -> bool:
    return not any((character.encode(name, "ignore") or b"\0")[0] in first for name, first in _EVERYDAY.items())
