"""Joins lines into paragraphs, and keeps list items and clauses apart."""

import re
from itertools import pairwise

from longrein.formats.pdf.lines import CHINESE, MARKER, Line

_ENDED = re.compile(r"[.!?:;。！？：；][”’\"')）]?$")
_UNFINISHED = re.compile(r"[，、][^。！？；]*$")
_LABEL = re.compile(rf"[{CHINESE} ]{{1,8}}[:：]|[A-Z][\w .]{{1,24}}:")
_UNBREAKABLE = re.compile(rf"[{CHINESE}]|[^\s{CHINESE}]+")


def paragraphs_of(lines: list[Line]) -> list[list[Line]]:
    paragraphs: list[list[Line]] = []
    margin = max(line.right for line in lines)
    for run in _evenly_spaced(lines):
        right = max(line.right for line in run)
        # Lines that all stop well short of the margin were broken on purpose, as in an address.
        is_short = margin - right > 0.4 * (margin - run[0].left)
        paragraphs.append([run[0]])
        for line in run[1:]:
            is_mid_sentence = line.text[:1].islower() or _UNFINISHED.search(paragraphs[-1][-1].text)
            if _goes_on(paragraphs[-1], line, right) and (is_mid_sentence or not is_short):
                paragraphs[-1].append(line)
            else:
                paragraphs.append([line])
    return paragraphs


def runs_over(paragraph: list[Line], line: Line) -> bool:
    """Whether a paragraph at the foot of a column goes on with this line at the head of the next."""
    return line.top <= paragraph[-1].top and _is_cut_off(paragraph[-1], line, max(each.right for each in paragraph))


def runs_on(paragraph: list[Line], line: Line, margin: float) -> bool:
    """Whether a page's last paragraph goes on with this line at the head of the next. `margin` is its right one."""
    last = paragraph[-1]
    if _LABEL.match(line.text) and _LABEL.match(last.text):
        return False
    is_prose = len(paragraph) > 1 or last.width > 20 * last.height or line.text[:1].islower()
    return is_prose and len(last.spans(3)) == 1 and _is_cut_off(last, line, margin)


def _is_cut_off(last: Line, line: Line, right: float) -> bool:
    if _ENDED.search(last.text) or MARKER.match(line.text) or not _same_size(last, line):
        return False
    return _is_full(last, line, right)


def _evenly_spaced(lines: list[Line]) -> list[list[Line]]:
    steps = [(after.middle - before.middle) / after.height for before, after in pairwise(lines)]
    likely = sorted(step for step in steps if step > 0.95)
    usual = likely[len(likely) // 4] if likely else 1.2
    slack = 1.2 if lines[0].words[0].is_exact else 1.35
    runs = [[lines[0]]]
    for step, line in zip(steps, lines[1:], strict=True):
        above = runs[-1][-1]
        limit = usual * slack
        if above.width > 20 * above.height and not _ENDED.search(above.text) and not _LABEL.match(above.text):
            limit = max(limit, 1.9)  # a sentence is under way, in a part with wider spacing
        if step < min(limit, 2.7) and _same_size(above, line):
            runs[-1].append(line)
        else:
            runs.append([line])
    return runs


def _goes_on(paragraph: list[Line], line: Line, right: float) -> bool:
    last, text = paragraph[-1], line.text
    if MARKER.match(text) or not _is_full(last, line, right):
        return False
    if _LABEL.match(text) and (_LABEL.match(paragraph[0].text) or _ENDED.search(last.text)):
        return False
    if len(last.spans(3)) > 1 and not MARKER.match(last.text):
        return False
    if line.left - last.left > 0.8 * line.height:  # a first line's indent, unless it hangs or is centred
        is_centred = abs(line.centre - last.centre) < line.height and not _ENDED.search(last.text)
        return is_centred or (len(paragraph) == 1 and bool(MARKER.match(last.text) or not _ENDED.search(last.text)))
    if len(paragraph) == 1 and _ENDED.search(last.text):
        return last.width > 25 * last.height or last.left - line.left > 0.8 * line.height
    return True


def _is_full(line: Line, following: Line, right: float) -> bool:
    """Whether the line broke because the next word had no room."""
    first = following.words[0]
    piece = _UNBREAKABLE.match(first.text)
    needed = first.width * len(piece[0]) / len(first.text) if piece else 0
    if first.text[:1].islower() and line.words[-1].text[-1:].islower() and line.width > 20 * line.height:
        needed = max(needed, 0.15 * line.width)  # in the middle of a sentence, lines may be more ragged
    return line.width > 7.5 * line.height and line.right + needed + 1.6 * line.height > right


def _same_size(one: Line, other: Line) -> bool:
    tolerance = 0.08 if one.words[0].is_exact and other.words[0].is_exact else 0.25
    return abs(one.height - other.height) < tolerance * max(one.height, other.height)
