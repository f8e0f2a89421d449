"""A page's characters, gathered into words.

It calls PDFium directly, because this loop runs for every character of every file that is indexed.
"""

import math
import re
import unicodedata
from bisect import bisect_left, insort
from collections import defaultdict
from contextlib import closing
from ctypes import addressof, c_double, create_string_buffer
from functools import lru_cache
from itertools import pairwise
from typing import Any

from msgspec import Struct
from pypdfium2 import raw

from longrein.formats.pdf.geometry import Frame, Rectangle, Rule, Stroke, Word
from longrein.formats.pdf.paint import Paint

UNKNOWN = "\ufffd"
# These fonts put their signs at the codes of letters, or at the same codes in the private range from U+F000.
_SIGNS = {
    "wingdings2": dict(zip("OPQRST\x97\x98\xa3*", "✗✓☒☑☒☒••☐☐", strict=True)),
    "wingdings": dict(zip("opqr\xa8\xfb\xfc\xfd\xfelnuv\xa7\xd8\x9f", "☐☐☐☐☐✗✓☒☑•■◆◆•••", strict=True)),
}
_UNMAPPED = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff]")
# Ligatures, and the radicals that many fonts give for the characters that look the same. Neither would be found.
_LOOKALIKES = re.compile("[\u2e80-\u2fdf\uf900-\ufb06]")
_RADICALS = str.maketrans(
    "⺠⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰⻳", "民西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙龟"
)


class _Style(Struct):
    degrees: int
    frame: Frame
    size: float
    is_invisible: bool
    is_faint: bool
    covers: list[Rectangle]
    signs: dict[str, str]


class PageText:
    """The words of a page, by the angle at which they are written."""

    def __init__(self, page: Any, strokes: list[Stroke], paint: Paint) -> None:
        self.words: dict[int, list[Word]] = defaultdict(list)
        self.count = 0
        self.unknown = 0
        self.layered = 0  # invisible, as in the layer of text that a scanner puts over its picture
        self.unseen = 0  # the characters that are left out, since nobody can see them
        self._strokes, self._paint, self._paper = strokes, paint, page.get_bbox()
        self._rules: dict[int, tuple[list[Rule], list[Rule]]] = {}
        self._printed: dict[str, list[tuple[float, float, int]]] = defaultdict(list)  # each from the top down
        self._covered: list[Any] = []
        with closing(page.get_textpage()) as text:
            self._gather(text.raw)
        if covered := list(self._covered):
            # PDFium drops a character that stands just where the same one is, as in a figure written over another.
            for owner in covered:
                raw.FPDFPageObj_SetIsActive(owner, False)
            with closing(page.get_textpage()) as text:
                self._gather(text.raw, is_again=True)
            for owner in covered:
                raw.FPDFPageObj_SetIsActive(owner, True)
        self._turn_vertical_writing()

    def rules(self, degrees: int) -> tuple[list[Rule], list[Rule]]:
        if degrees not in self._rules:
            self._rules[degrees] = Frame(degrees).rules(self._strokes)
        return self._rules[degrees]

    def _gather(self, text: Any, is_again: bool = False) -> None:
        x, y, box = c_double(), c_double(), raw.FS_RECTF()
        styles: dict[int, _Style] = {}
        word, follows_space, degrees = None, False, 0
        strikes: list[Rule] = []
        level, (paper_left, paper_bottom, paper_right, paper_top) = None, self._paper
        for index in range(raw.FPDFText_CountChars(text)):
            code = raw.FPDFText_GetUnicode(text, index)
            character = chr(code) if code < 0x110000 else UNKNOWN
            if character.isspace() and not raw.FPDFText_HasUnicodeMapError(text, index):
                # PDFium's own guesses at spaces are left out: it puts them between Chinese characters.
                follows_space = follows_space or not raw.FPDFText_IsGenerated(text, index)
                continue
            if 0xDC00 <= code <= 0xDFFF and word:
                word.text += character
                continue
            if character in "\u200b\ufeff" or not (owner := raw.FPDFText_GetTextObject(text, index)):
                continue
            key = addressof(owner.contents)
            if not (style := styles.get(key)):
                style = styles[key] = _style(text, index, owner, self._paint)
                self._covered += [owner] if style.covers else []
            raw.FPDFText_GetCharOrigin(text, index, x, y)
            raw.FPDFText_GetLooseCharBox(text, index, box)
            size, at_x, at_y = style.size, x.value, y.value
            is_on_paper = (
                paper_left - size < at_x < paper_right + size and paper_bottom - size < at_y < paper_top + size
            )
            if not is_on_paper or (style.covers and _is_under(box, style.covers)):
                self.unseen += 1
                continue
            left, baseline = style.frame.point(at_x, at_y) if style.degrees else (at_x, -at_y)
            if self._is_overprint(character, left, baseline, size, -key if is_again else key):
                continue
            if style.degrees == 0:
                right = box.right
            elif style.degrees % 90 == 0:
                right = style.frame.box(box.left, box.bottom, box.right, box.top).right
            else:
                right = left + size
            if style.signs or not "!" <= character <= "~" or raw.FPDFText_HasUnicodeMapError(text, index):
                character = _plain(text, index, character, style)
                self.unknown += character == UNKNOWN
            self.count += 1
            if style.is_invisible:
                self.layered += 1
            if level != (baseline, size, style.degrees):
                level = (baseline, size, style.degrees)
                strikes = self._rules_through(baseline, style)
            is_struck = bool(strikes) and any(rule.start < (left + right) / 2 < rule.end for rule in strikes)
            top, bottom = baseline - 0.8 * size, baseline + 0.2 * size
            if (
                word
                and not follows_space
                and word.left - 0.1 <= left < word.right + 0.12 * size
                and abs(word.top - top) + abs(word.bottom - bottom) < 0.1 * size
                and word.is_struck == is_struck
                and degrees == style.degrees
            ):
                word.text += character
                if right > word.right:
                    word.right = right
            else:
                word = Word(left, top, right, bottom, character, follows_space, is_struck, style.is_faint)
                self.words[degrees := style.degrees].append(word)
            follows_space = False
        for word in (word for words in self.words.values() for word in words if not word.text.isascii()):
            # PDFium gives a rare character as two halves.
            word.text = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _turn_vertical_writing(self) -> None:
        """Makes lines of Chinese that runs downwards, and so comes as upright characters one below another."""
        words = self.words.get(0, [])
        stacked = sum(
            len(word.text) == 1
            and word.text > "\u2e80"
            and abs(word.left - above.left) < 0.2 * word.height
            and 0.8 < (word.top - above.top) / word.height < 1.3
            for above, word in pairwise(words)
        )
        if stacked > max(5, 0.6 * len(words)):
            for word in self.words.pop(0):
                left, top, size = word.top, -word.left - word.height, word.height
                self.words[270].append(Word(left, top, left + size, top + size, word.text))

    def _is_overprint(self, character: str, x: float, y: float, size: float, owner: int) -> bool:
        """Whether it was printed here before, to look bold. The letters of a ligature share a place and an owner."""
        near, printed = 0.12 * size, self._printed[character]
        for earlier in printed[bisect_left(printed, (y - near,)) : bisect_left(printed, (y + near,))][-100:]:
            if abs(earlier[1] - x) < near and earlier != (y, x, owner):
                return True
        insort(printed, (y, x, owner))
        return False

    def _rules_through(self, baseline: float, style: _Style) -> list[Rule]:
        if style.degrees % 90:
            return []
        across, _ = self.rules(style.degrees)
        first = bisect_left(across, Rule(baseline - 0.55 * style.size, 0, 0))
        return across[first : bisect_left(across, Rule(baseline - 0.15 * style.size, 0, 0))]


def _is_under(box: Any, covers: list[Rectangle]) -> bool:
    """Whether a cover hides the middle of a character, from side to side and well above and below."""
    x, y = (box.left + box.right) / 2, (box.bottom + box.top) / 2
    across, up = 0.3 * (box.right - box.left), 0.2 * (box.top - box.bottom)
    return any(
        left <= x - across and x + across <= right and bottom <= y - up and y + up <= top
        for left, bottom, right, top in covers
    )


def _style(text: Any, index: int, owner: Any, paint: Paint) -> _Style:
    matrix, name = raw.FS_MATRIX(), create_string_buffer(128)
    raw.FPDFText_GetMatrix(text, index, matrix)
    raw.FPDFText_GetFontInfo(text, index, name, len(name), None)
    size = raw.FPDFText_GetFontSize(text, index)
    degrees, frame, height, signs = _type_of(name.value, size, matrix.a, matrix.b, matrix.c, matrix.d)
    return _Style(degrees, frame, _true_size(text, index, height), *paint.look_of(owner), signs)


@lru_cache(maxsize=1000)
def _type_of(font: bytes, size: float, *matrix: float) -> tuple[int, Frame, float, dict[str, str]]:
    """The angle at which a font is set, its frame, its height, and the signs that it has for letters."""
    degrees = round(math.degrees(math.atan2(matrix[1] * size, matrix[0] * size)))
    if abs(degrees - 90 * round(degrees / 90)) <= 5:
        degrees = 90 * round(degrees / 90)
    frame, signs = Frame(degrees % 360), {}
    if b"wingdings" in font.lower():
        signs = _SIGNS["wingdings2" if re.search(rb"(?i)wingdings\W?2", font) else "wingdings"]
    return degrees % 360, frame, abs(size * frame.point(*matrix[2:])[1]), signs


def _true_size(text: Any, index: int, stated: float) -> float:
    """A character's size as it is drawn, which in a Type 3 font may be far more than is stated."""
    if stated >= 2:
        return stated
    box = raw.FS_RECTF()
    raw.FPDFText_GetLooseCharBox(text, index, box)
    return float(max(box.top - box.bottom, 1))


def _plain(text: Any, index: int, character: str, style: _Style) -> str:
    """The character as someone would type it, or `UNKNOWN` if the font does not say which it is."""
    if character == "\xad" or raw.FPDFText_IsHyphen(text, index):
        return "-"
    if sign := style.signs.get(chr(ord(character) & 0xFF)):
        return sign
    if character in "\uf0b7\uf0a7":  # Word's bullets
        return "•"
    if _UNMAPPED.match(character) or raw.FPDFText_HasUnicodeMapError(text, index):
        return UNKNOWN
    if _LOOKALIKES.match(character):
        return unicodedata.normalize("NFKC", character).translate(_RADICALS)
    return character
