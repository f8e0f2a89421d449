"""Finds where some words stand on a PDF's pages. It runs in the worker process."""

import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from longrein.core.messages import Json
from longrein.formats.pdf.pages import opened

_RUN = 6  # letters in a row, fewer of which may be alike by chance
_MOST_PAGES = 500
_STEPS = 10_000  # across a page, as pdfium gives a place in whole numbers


def marks_of(path: str, words: list[str], page: int) -> Json:
    wanted = [letters for each in words if (letters := _letters(each))]
    runs = {each[at : at + _RUN] for each in wanted for at in range(max(1, len(each) - _RUN + 1))}
    with opened(Path(path)) as pdf:

        def likeness(number: int) -> int:
            letters = _letters(pdf[number - 1].get_textpage().get_text_range())
            return sum(run in letters for run in runs)

        last = len(pdf)
        numbers = range(min(page, last), min(page + 1, last) + 1) if page else range(1, min(last, _MOST_PAGES) + 1)
        best = max(numbers, key=likeness)
        return {"page": best, "boxes": list(_boxes(pdf[best - 1], wanted))}


def _letters(text: str) -> str:
    """Without spaces and marks, which a page and its reading seldom have alike."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _boxes(page: Any, wanted: list[str]) -> Iterator[list[float]]:
    from pypdfium2 import PdfPosConv, raw

    text, place = page.get_textpage(), PdfPosConv(page, (0, 0, _STEPS, _STEPS, 0))
    found = [
        (index, letter)
        for index in range(text.count_chars())
        for letter in _letters(chr(min(raw.FPDFText_GetUnicode(text, index), 0x10FFFF)))
    ]
    letters = "".join(letter for _, letter in found)
    for start, size in {stretch for each in wanted for stretch in _stretches(letters, each)}:
        first, last = found[start][0], found[start + size - 1][0]
        for index in range(text.count_rects(first, last - first + 1)):
            left, bottom, right, top = text.get_rect(index)
            xs, ys = zip(place.to_bitmap(left, top), place.to_bitmap(right, bottom), strict=True)
            yield [each / _STEPS for each in (min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))]


def _stretches(letters: str, wanted: str) -> list[tuple[int, int]]:
    """The start and the length of each stretch of the page's letters that has them. None unless most are there."""
    if (start := letters.find(wanted)) >= 0:
        return [(start, len(wanted))]
    blocks = SequenceMatcher(None, letters, wanted, autojunk=False).get_matching_blocks()
    stretches = [(block.a, block.size) for block in blocks if block.size >= _RUN]
    return stretches if 2 * sum(size for _, size in stretches) >= len(wanted) else []
