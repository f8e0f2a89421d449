"""Tells a watermark from the text that it lies across."""

from collections.abc import Sequence

from longrein.formats.pdf.geometry import Box, Page, Word
from longrein.formats.pdf.lines import Line, lines_of

_LARGE, _HUGE = 1.5, 2.8  # times the size of the body's type


def take_watermarks(pages: Sequence[Page], body_size: float) -> list[str]:
    """Takes them out of the pages' words, and gives their texts."""
    found: dict[str, None] = {}
    faint = [_spans([word for word in page.words if word.is_faint]) for page in pages]
    for page, spans in zip(pages, faint, strict=True):
        solid = [word for word in page.words if not word.is_faint] if spans else []
        for span in spans:
            is_huge = span.height > _HUGE * body_size and any(map(str.isalpha, span.text))
            if solid and (is_huge or any(_overlap(span, word) for word in solid)):
                found[span.text] = None
    for page, spans in zip(pages, faint, strict=True):
        marks = [span for span in spans if span.text in found]
        for words in page.slanted:
            slanted = _spans(words)
            texts = [span.text for span in slanted]
            marks += (span for span in slanted if _stands_out(span, body_size) or texts.count(span.text) > 2)
        if marks:
            gone = {id(word) for span in marks for word in span.words}
            found |= dict.fromkeys(span.text for span in marks)
            page.words = [word for word in page.words if id(word) not in gone]
            page.slanted = [[word for word in words if id(word) not in gone] for words in page.slanted]
    return list(found)


def _spans(words: list[Word]) -> list[Line]:
    return [span for line in lines_of(words) for span in line.spans(1.5)]


def _stands_out(span: Line, body_size: float) -> bool:
    """Whether slanted text is no label of a chart or a column."""
    return span.words[0].is_faint or span.height > _LARGE * body_size


def _overlap(one: Box, other: Box) -> bool:
    across = min(one.right, other.right) - max(one.left, other.left)
    down = min(one.bottom, other.bottom) - max(one.top, other.top)
    return min(across, down) > 0.4 * min(one.height, other.height)
