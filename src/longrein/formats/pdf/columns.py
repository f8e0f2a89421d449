"""Divides a page that is set in columns into regions, in the order in which they are read."""

import re
from collections import Counter
from collections.abc import Iterator
from statistics import median

from longrein.formats.pdf.geometry import Box, Table, Word
from longrein.formats.pdf.lines import Line, lines_of

Region = list[Line | Table]
_SENTENCE = re.compile(r"^[a-z]|[，。；]|[a-z][.,;]$")
_MOST_CUTS = 12


def regions_of(words: list[Word], tables: list[Table], cuts: int = _MOST_CUTS) -> list[Region]:
    items: Region = [*lines_of(words), *tables]
    items.sort(key=lambda item: item.top)
    if not words or not cuts:
        return [items]
    size = median(word.height for word in words)
    parts: list[list[Box]] = [[*item.spans()] if isinstance(item, Line) else [item] for item in items]
    for edge in _edges(parts, size):
        for start, end in _clear_runs(items, parts, edge, size):
            left = [[part for part in each if part.centre < edge] for each in parts[start:end]]
            right = [[part for part in each if part.centre >= edge] for each in parts[start:end]]
            if _are_columns([each for each in left if each], [each for each in right if each], size):
                pieces = (parts[:start], left, right, parts[end:])
                return [region for piece in pieces for region in regions_of(*_contents(piece), cuts - 1) if region]
    return [items]


def _edges(parts: list[list[Box]], size: float) -> list[float]:
    """Where a column might begin, from the left: well inside the page, where several lines do."""
    lefts = [part.left for each in parts for part in each]
    margin = min(lefts) + 7 * size
    counts = Counter(int(left // size) for left in lefts if left > margin)
    starts = [strip for strip, count in counts.most_common(12) if count + counts[strip + 1] >= 2]
    return [min(left for left in lefts if int(left // size) == strip) for strip in sorted(starts)]


def _clear_runs(items: Region, parts: list[list[Box]], edge: float, size: float) -> Iterator[tuple[int, int]]:
    """The stretches of lines that leave a gutter before `edge`."""
    start, bottom, right_bottom = 0, items[0].bottom, None
    for index, item in enumerate(items):
        crosses = any(part.left < edge - 0.3 * size and part.right > edge - 0.5 * size for part in parts[index])
        is_heading = isinstance(item, Line) and item.height > 1.2 * size and item.top - bottom > 0.8 * size
        if crosses or item.top - bottom > 2.6 * size or (is_heading and right_bottom == bottom and item.right < edge):
            yield start, index
            start = index + 1 if crosses else index
        bottom = max(bottom, item.bottom)
        if item.right > edge:
            right_bottom = bottom
        elif not is_heading and right_bottom is not None and bottom - right_bottom < 4 * size:
            right_bottom = bottom  # columns seldom end level
    yield start, len(items)


def _are_columns(left: list[list[Box]], right: list[list[Box]], size: float) -> bool:
    """Tells columns of prose from the columns of a table, whose rows must stay together."""
    if len(left) < 2 or len(right) < 2:
        return False
    sides = [max(each, key=lambda part: part.width) for each in left], [_first_text(each, size) for each in right]
    for side in sides:
        widest = max(part.width for part in side)
        if sum(part.width > max(7.5 * size, 0.7 * widest) for part in side) < 0.4 * len(side):
            return False
    if sum(_first_text(each, size) is not each[-1] for each in left) > 0.4 * len(left):
        return False
    if len(left) < 4 and _is_a_typed_space(left, right, size):
        return False
    tops = [side[0] for side in sides]
    if abs(tops[0].top - tops[1].top) < 1 and all(top.width < 6 * size and top.height < 1.1 * size for top in tops):
        return False  # a table's header
    texts = [[part.text for part in side if isinstance(part, Line)] for side in sides]
    if all(sum(bool(_SENTENCE.search(text)) for text in side) >= 0.3 * len(side) for side in texts):
        return True
    return len(left) > 2 and all(median(part.width for part in side) > 12 * size for side in sides)


def _is_a_typed_space(left: list[list[Box]], right: list[list[Box]], size: float) -> bool:
    """Whether the gutter on a scan is so narrow that spaces which happen to line up would explain it."""
    is_scanned = any(isinstance(each[0], Line) and not each[0].words[0].is_exact for each in left)
    return is_scanned and min(each[0].left for each in right) - max(each[-1].right for each in left) < 1.3 * size


def _first_text(parts: list[Box], size: float) -> Box:
    """The first part that is more than a bullet or a clause's number."""
    return parts[1] if len(parts) > 1 and parts[0].width < 1.8 * size else parts[0]


def _contents(parts: list[list[Box]]) -> tuple[list[Word], list[Table]]:
    flat = [part for each in parts for part in each]
    words = [word for part in flat if isinstance(part, Line) for word in part.words]
    return words, [part for part in flat if isinstance(part, Table)]
