"""Tables that show only in how their text lines up."""

import re
from bisect import bisect
from itertools import pairwise
from statistics import median

from longrein.formats.pdf.geometry import Box, Rule, Table, Word
from longrein.formats.pdf.lines import MARKER, Line, text_of

_FIGURE = re.compile(r"[-+−(]?[$¥￥£€]? ?\d[\d,. /:-]*[%)元]?( ?(CR|DR))?")


def is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text))


def is_amount(text: str) -> bool:
    """A figure that is no date, time or account's number. Those may wrap within a cell, and an amount does not."""
    return is_figure(text) and not re.search(r"\d[:/-]|\d{7}$", text)


def is_sum(text: str) -> bool:
    """An amount that cannot be a year, and so is in no header."""
    return is_amount(text) and not re.fullmatch(r"(19|20)\d\d", text)


class TableFinder:
    """Finds them among lines. It keeps the last one's columns, since a table may go on without its header."""

    def __init__(self) -> None:
        self._earlier: list[Box] = []
        self._is_page_top = False

    def turn_page(self) -> None:
        self._is_page_top = True

    def among(self, lines: list[Line], rules: list[Rule]) -> list[Line | Table]:
        writes_spaces = any(word.follows_space and word.is_exact for line in lines for word in line.words)
        spans = [_cells(line, writes_spaces) for line in lines]
        items: list[Line | Table] = []
        start = 0
        while start < len(lines):
            end = _end_of_run(lines, spans, start)
            if rows := self._rows(lines[start:end], spans[start:end], rules):
                used = lines[start:end]
                left, right = min(line.left for line in used), max(line.right for line in used)
                items.append(Table(left, used[0].top, right, used[-1].bottom, rows))
            else:
                end = max(end, start + 1)
                items += lines[start:end]
            start, self._is_page_top = end, self._is_page_top and not rows and start < 3
        return items

    def _rows(self, lines: list[Line], spans: list[list[Line]], rules: list[Rule]) -> list[list[str]]:
        full = [each for each in spans if len(each) > 1]
        if not full:
            return []
        columns = _columns(full + [each for each in spans if len(each) == 1])
        is_short = len(self._earlier) > len(columns) > 2 or (self._is_page_top and len(full) == 1)
        if is_short and _fit(columns, self._earlier) and _has_figure(full[0]):
            columns = self._earlier
        elif len(full) < 2 or len(columns) < 2 or _is_stretched_prose(full):
            return []
        self._earlier = columns
        return rows_of(lines, [_placed(each, columns) for each in spans], rules)


def rows_of(lines: list[Line], cells: list[list[list[Word]]], rules: list[Rule]) -> list[list[str]]:
    """Joins the lines of wrapped cells. `cells` has each line's words by column."""
    steps = [0.0, *(after.middle - before.middle for before, after in pairwise(lines)), float("inf")]
    filled = [sum(map(bool, each)) for each in cells]
    starts = [
        steps[index]
        for index, line in enumerate(lines)
        if cells[index][0] and filled[index] > 1 and steps[index] > line.height
    ]
    row_step = median(starts) if starts else max(steps[:-1])
    rows: list[list[list[Line]]] = []
    for index, line in enumerate(lines):
        parts = [[Line.of(words)] if words else [] for words in cells[index]]
        figures = [column for column, part in enumerate(parts) if part and is_amount(part[0].text)]
        step = steps[index]
        has_amount = bool(rows) and any(cell and is_amount(cell[0].text) for cell in rows[-1][1:])
        is_second_amount = has_amount and bool(figures) and step > 0.6 * line.height
        if not rows or is_second_amount or any(rows[-1][column] for column in figures):
            goes_on = False
        elif _are_staggered(lines[index - 1], line):
            goes_on = True
        elif steps[index + 1] < 0.95 * line.height or _is_ruled_off(lines[index - 1], line, rules):
            goes_on = False
        elif parts[0] and filled[index] > 1:
            goes_on = step < 0.8 * row_step and step < 1.6 * line.height and len(rows) > 1 and not figures
        else:
            is_rest = not parts[0] and not figures and len(rows) > 1 and step < 1.7 * line.height
            goes_on = step < 0.9 * row_step or is_rest
        if goes_on:
            for cell, part in zip(rows[-1], parts, strict=True):
                cell += part
        else:
            rows.append(parts)
    return [[text_of(cell) for cell in row] for row in rows]


def _is_ruled_off(above: Line, line: Line, rules: list[Rule]) -> bool:
    between = rules[bisect(rules, Rule(above.bottom, 0, 0)) : bisect(rules, Rule(line.top, 0, 0))]
    return any(rule.start <= above.left + 2 and rule.end >= above.right - 2 for rule in between)


def _cells(line: Line, writes_spaces: bool) -> list[Line]:
    """Narrow gaps divide cells too, unless they may be spaces: some programs, such as TeX, write none."""
    if writes_spaces or not any(re.search("[A-Za-z]", word.text) for word in line.words):
        spans = line.spans(jump=0.38)
    else:
        spans = line.spans()
    if len(spans) == 2 and MARKER.fullmatch(spans[0].text) and not is_figure(spans[1].text):
        return [line]  # an item of a list
    return spans


def _has_figure(spans: list[Line]) -> bool:
    return any(is_figure(span.text) for span in spans)


def _are_staggered(above: Line, line: Line) -> bool:
    """Whether they overlap in height, as a wrapped cell's lines do with the cells that are centred beside it."""
    return line.middle - above.middle < 0.95 * line.height


def _end_of_run(lines: list[Line], spans: list[list[Line]], start: int) -> int:
    """Where the lines that may be one table with the line at `start` end."""
    first = start
    if len(spans[start]) < 2 and start + 1 < len(lines) and _are_staggered(lines[start], lines[start + 1]):
        first += 1
    if len(spans[first]) < 2:
        return start
    end, last, step, has_figures = first + 1, spans[first], 0.0, _has_figure(spans[first])
    for index in range(first + 1, len(lines)):
        line, above = lines[index], lines[index - 1]
        distance = line.middle - above.middle
        is_wrapped = distance < 1.7 * line.height and (line.left > last[0].right or distance < 0.9 * step)
        is_under_header = len(spans[index]) >= len(last) > 2 and not has_figures and _has_figure(spans[index][1:])
        has_figures = has_figures or _has_figure(spans[index])
        if distance > (6 if is_under_header else 3.6) * line.height or not 0.65 < line.height / above.height < 1.5:
            break
        if len(spans[index]) > 1:
            # A header under a pair of labels, such as an account's name and number, begins a table of its own.
            if len(spans[index]) > len(last) and re.search("[:：]", last[0].text) and not _has_figure(spans[index]):
                break
            end, step = index + 1, max(step, distance)
            last = max(spans[index], last, key=len)
        elif (line.left < last[0].right and line.right > last[1].left) or index - end > 3:
            break
        elif end == index and (_are_staggered(above, line) or is_wrapped):
            end = index + 1
        elif (distance > 2.2 * line.height and line.left < last[0].right) or line.height > 1.15 * above.height:
            break
    return end


def _columns(rows: list[list[Line]]) -> list[Box]:
    """Where the columns are, going by the fullest rows first so that a cell across two does not make them one."""
    columns: list[Box] = []
    for spans in sorted(rows, key=len, reverse=True):
        for span in spans:
            met = [column for column in columns if _overlap(column, span) > 0]
            if not met:
                columns.append(Box(span.left, span.top, span.right, span.bottom))
            elif len(met) == 1 and len(spans) > 1:
                column = met[0]
                column.left, column.right = min(column.left, span.left), max(column.right, span.right)
                column.top, column.bottom = min(column.top, span.top), max(column.bottom, span.bottom)
    columns.sort(key=lambda column: column.left)
    if any(is_sum(span.text) for span in rows[0]):
        return columns  # there is no header
    # A heading set to the left and figures set to the right need not overlap.
    header_bottom = max(span.bottom for span in rows[0])
    headed = [column for column in columns if column.top < header_bottom - 1]
    for column in [column for column in columns if column not in headed]:
        index = columns.index(column)
        beside = columns[max(index - 1, 0) : index + 2]
        if bare := [other for other in beside if other in headed and other.bottom <= header_bottom]:
            if len(bare) == 2 and _overlap(bare[1], column) < 2 * _overlap(bare[0], column):
                bare.pop()
            heading = max(bare, key=lambda other: _overlap(other, column))
            heading.left, heading.right = min(heading.left, column.left), max(heading.right, column.right)
            heading.bottom = column.bottom
            del columns[index]
    return columns


def _fit(columns: list[Box], earlier: list[Box]) -> bool:
    met = [[index for index, other in enumerate(earlier) if _overlap(column, other) > 0] for column in columns]
    return all(len(each) == 1 for each in met) and len({each[0] for each in met}) == len(met)


def _is_stretched_prose(rows: list[list[Line]]) -> bool:
    """Whether the gaps are only wide spaces: a typewriter's, or those of justified lines, which do not line up."""
    gaps = [(after.left - before.right) / after.height for row in rows for before, after in pairwise(row)]
    later = [span.text for row in rows for span in row[1:]]
    are_words = len(later) > 2 * len(rows) and sum(text[:1].islower() for text in later) > 0.6 * len(later)
    if are_words and median(gaps) < 1.8:
        return True
    if max(gaps) > 2:
        return False
    for above, row in pairwise(rows):
        for span in row[1:]:
            if any(min(abs(span.left - other.left), abs(span.centre - other.centre)) < 2 for other in above[1:]):
                return False
    return not any(map(_has_figure, rows))


def _placed(spans: list[Line], columns: list[Box]) -> list[list[Word]]:
    cells: list[list[Word]] = [[] for _ in columns]
    for span in spans:
        crosses = sum(_overlap(span, column) > 0 for column in columns) > 1
        for part in span.spans(0.4) if crosses else [span]:
            overlaps = [_overlap(part, column) for column in columns]
            covered = [index for index, column in enumerate(columns) if overlaps[index] > column.width / 2]
            cells[covered[0] if covered else overlaps.index(max(overlaps))] += part.words
    return cells


def _overlap(one: Box, other: Box) -> float:
    """How far two stretches overlap, or minus their distance if they are apart."""
    return min(one.right, other.right) - max(one.left, other.left)
