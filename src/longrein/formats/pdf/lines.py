"""Words become lines, and lines become text."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from longrein.formats.pdf.direction import in_reading_order
from longrein.formats.pdf.geometry import Box, Word

CHINESE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
CLAUSE = r"第\s*[\d〇零一二三四五六七八九十百千]+\s*"
# What starts a list's item or a clause. A number before a unit or a small letter is an amount in a sentence.
MARKER = re.compile(
    rf"[•·●○◦■□▪◆◇►➢☐☑☒]|[-–—*](\s|$)|[①-⑳]|{CLAUSE}[条章节](?![的之规约所第中、，。和及至])"
    r"|[(（](\d{1,2}|[a-z]|[ivx]+|[一二三四五六七八九十]+)[)）]|[一二三四五六七八九十]+、"
    r"|\d{1,3}[、．)）](?!\d)|\d{1,3}\.(?!\d)|[a-zA-Z][.)](\s|$)|(Article|Clause|Section) \d+[.:]?( [A-Z]|$)"
    rf"|\d{{1,2}}(\.\d{{1,2}})+\.?\s*($|[A-Z“\"]|(?![万亿元倍个米吨天年％，。、）])[{CHINESE}])"
)
_LEFT, _RIGHT = attrgetter("left"), attrgetter("right")
_IS_CHINESE = re.compile(f"[{CHINESE}]").match
_FIELD = re.compile(f"[{CHINESE} /、]{{1,20}}[:：]")
_KEEPS_HYPHEN = re.compile(r"(\b(non|self|well|third|half|long|short|full|part|one|two)|\w-\w+|ty)-$", re.I)


class Line(Box, dict=True):
    """Words side by side. Its height is that of most of its text, whatever is raised or lowered."""

    words: list[Word]

    @classmethod
    def of(cls, words: list[Word]) -> "Line":
        if len(words) == 1:
            return cls(words[0].left, words[0].top, words[0].right, words[0].bottom, words)
        words = sorted(words, key=_LEFT)
        usual = max(words, key=lambda word: (word.right - word.left) * (word.bottom - word.top) ** 2)
        return cls(words[0].left, usual.top, max(map(_RIGHT, words)), usual.bottom, words)

    def spans(self, gap: float = 0.8, jump: float = math.inf) -> list["Line"]:
        """Its parts between wide gaps, measured in the size of the type. `jump` is for a gap with no space in it."""
        groups, right, height = [[self.words[0]]], self.words[0].right, self.height
        for word in self.words[1:]:
            least = gap if word.follows_space else min(gap, jump)
            if not word.is_exact:  # OCR leaves the spaces of a sentence inside its pieces
                least *= 0.75
            if word.left - right > least * height:
                groups.append([])
            groups[-1].append(word)
            if word.right > right:
                right = word.right
        return [self] if len(groups) == 1 else [Line.of(group) for group in groups]

    @cached_property
    def text(self) -> str:
        parts: list[str] = []
        before = None
        for (is_struck, sign), group in groupby(self.words, lambda word: (word.is_struck, self._script(word))):
            text = ""
            for word in group:
                if sign and before and not text and word.left - before.right > self.height:
                    sign = ""  # it only stands higher or lower than its neighbour
                if before and _is_spaced(before, word):
                    text += " "
                text += word.text
                before = word
            inner = text.lstrip()
            parts.append(text.removesuffix(inner))
            if sign and len(parts) > 1 and inner not in ("st", "nd", "rd", "th", "®", "™"):
                inner = sign + inner if inner.isalnum() else f"{sign}({inner})"
                # Without the brackets, 10^5 and a 2 after it would read as 10^52.
                if before and inner[-1].isdigit() and self._digit_follows(before):
                    inner = f"{sign}({inner[1:]})"
            parts.append(f"~~{inner}~~" if is_struck else inner)
        return in_reading_order("".join(parts).strip())

    def _script(self, word: Word) -> str:
        if word.height > 0.9 * self.height or not word.is_exact or len(word.text) > 12:
            return ""
        rise = (self.bottom - 0.2 * self.height - word.baseline) / self.height
        if rise > 0.2:
            return "^"
        return "_" if rise < -0.07 else ""

    def _digit_follows(self, word: Word) -> bool:
        after = next((other for other in self.words if other.left > word.left), None)
        return after is not None and after.text[:1].isdigit() and not _is_spaced(word, after)


def lines_of(words: Sequence[Word]) -> list[Line]:
    groups: list[list[Word]] = []
    tallest = None
    for word in sorted(words, key=lambda word: word.top + word.bottom):
        if tallest and word.top == tallest.top and word.bottom == tallest.bottom:  # as most words are
            groups[-1].append(word)
        elif tallest and word.middle - tallest.middle < _reach(word, tallest):
            groups[-1].append(word)
            if word.height > 1.05 * tallest.height:
                tallest = word
        else:
            groups.append([word])
            tallest = word
    return [Line.of(group) for group in groups]


def text_of(lines: Sequence[Line]) -> str:
    """The lines as one, followed by the comments on them."""
    comments = [comment for line in lines for word in line.words for comment in word.comments]
    text, are_fields = "", all(_FIELD.match(line.text) for line in lines)
    for line in lines:
        text = f"{text} {line.text}" if are_fields else joined(text, line.text)
    return " ".join([text, *comments]).strip()


def joined(before: str, after: str) -> str:
    """Undoes a line break: Chinese takes no space, and a word that was split is whole again."""
    if not before or not after:
        return before + after
    if before.endswith("~~") and after.startswith("~~"):
        return joined(before[:-2], after[2:])
    if _IS_CHINESE(before[-1]) or _IS_CHINESE(after[0]):
        return before + after
    if before[-1] in "-‐" and before[-2:-1].isalnum():
        is_split = before[-2].isalpha() and after[0].islower() and not _KEEPS_HYPHEN.search(before[-30:])
        if is_split or (after.startswith("ty") and before[-2].islower()):
            return before[:-1] + after
        return before + after
    return f"{before} {after}"


def _reach(one: Word, other: Word) -> float:
    """How far apart the middles of two words on one line may be."""
    return min(0.48 * max(one.height, other.height), 0.85 * min(one.height, other.height))


def _is_spaced(before: Word, word: Word) -> bool:
    if not before.is_exact or not word.is_exact:
        return True
    gap = (word.left - before.right) / max(word.height, before.height)
    chinese = [bool(_IS_CHINESE(before.text[-1:])), bool(_IS_CHINESE(word.text))]
    if all(chinese) and not re.fullmatch(f"{CLAUSE}[条章节]", before.text):  # justified lines spread their characters
        return gap > 0.7 or (word.follows_space and gap > 0.15 and len(before.text + word.text) > 2)
    if any(chinese) and not word.follows_space and not MARKER.fullmatch(before.text):
        return gap > 0.45
    return gap > 0.14 or (word.follows_space and gap > 0.02)
