"""Joins the tables, rows, merged labels and sentences that cross a page's end."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from msgspec import Struct

from longrein.formats.pdf.furniture import unnumbered
from longrein.formats.pdf.geometry import Table
from longrein.formats.pdf.lines import Line, joined, text_of
from longrein.formats.pdf.paragraphs import runs_on
from longrein.formats.pdf.tables import is_amount, is_figure, is_sum

_MOST_REPEATED = 12  # paragraphs above or below a table, on each of its pages
_MOST_HEADER_ROWS = 4
_SENTENCE_END = re.compile(r"[。！？；][”’）)]?|[.!?;][”’\")]?(?= [^a-z\d]|$)")


class Paragraph(Struct):
    text: str
    page: int
    lines: list[Line] = []  # none for a text that stands outside the flow
    place: str = ""
    last_page: int = 0  # if its last sentence runs on
    is_recognised: bool = False

    @classmethod
    def of(cls, lines: list[Line], page: int, is_recognised: bool) -> "Paragraph":
        return cls(text_of(lines), page, lines, is_recognised=is_recognised)


class Rows(Struct):
    """A table, or the part of one that is on one page."""

    table: Table
    page: int
    is_recognised: bool = False


Item = Paragraph | Rows


class PageItems(Struct):
    body: list[Item]
    above: list[Item] = []  # these and `below` stand outside the flow, and wait for a break in it
    below: list[Item] = []


def flow_of(pages: Iterable[PageItems]) -> list[Item]:
    flow, waiting, last, opening = list[Item](), list[Item](), list[Item](), None
    for page in pages:
        body, printed = page.body, list(page.body)
        head = _repeats(body, last)
        tail = _repeats(last[::-1], body[head:])
        for skipped_below, skipped_above in dict.fromkeys([(0, 0), (0, head), (tail, head)]):
            if skipped_below < min(len(last), len(flow)) and skipped_above < len(body):
                before, after = flow[-1 - skipped_below], body[skipped_above]
                if _join(before, after, opening, _right_margin(last)):
                    del flow[len(flow) - skipped_below :]
                    body = body[skipped_above:]
                    waiting += page.above
                    break
        else:
            flow += [*waiting, *page.above]
            waiting, after = [], None
        if isinstance(ending := next((each for each in reversed(body) if isinstance(each, Rows)), None), Rows):
            opening = opening if ending is after else ending.table
        flow += (each for each in body if (each.table.rows if isinstance(each, Rows) else each.text))
        waiting += page.below
        last = printed
    return [*flow, *waiting]


def _repeats(items: Sequence[Item], others: Sequence[Item]) -> int:
    """How many of the first items stand on the other page too."""
    outer = [*others[:_MOST_REPEATED], *others[-_MOST_REPEATED:]]
    known = set(map(_printed, outer))
    return len(list(takewhile(lambda each: _printed(each) in known, items[:_MOST_REPEATED])))


def _printed(item: Item) -> str:
    cells = [text_of(item.lines)] if isinstance(item, Paragraph) else [cell for row in item.table.rows for cell in row]
    return unnumbered("".join(cells))


def _right_margin(items: Sequence[Item]) -> float:
    return max((line.right for each in items if isinstance(each, Paragraph) for line in each.lines), default=0)


def _join(before: Item, after: Item, opening: Table | None, margin: float) -> bool:
    """Mends the two if the second goes on from the first, and tells whether it does."""
    if isinstance(before, Rows) and isinstance(after, Rows):
        return _join_tables(before.table, after.table, opening or before.table)
    if isinstance(before, Rows) or isinstance(after, Rows) or not (before.lines and after.lines):
        return False
    if not runs_on(before.lines, after.lines[0], margin):
        return False
    end = found.end() if (found := _SENTENCE_END.search(after.text)) else len(after.text)
    before.text, before.last_page = joined(before.text, after.text[:end]), after.page
    before.is_recognised |= after.is_recognised
    after.text = after.text[end:].strip()
    if not after.text:
        before.lines = [*before.lines[:-1], *after.lines]
    return True


def _join_tables(before: Table, after: Table, opening: Table) -> bool:
    if len(before.rows[0]) != len(after.rows[0]) or before.rows == after.rows:
        return False
    pairs = zip(opening.rows[:_MOST_HEADER_ROWS], after.rows, strict=False)
    header = len(list(takewhile(lambda pair: _is_the_same_header(*pair), pairs)))
    if not header and before.is_ruled and after.is_ruled and abs(before.width - after.width) > 0.05 * before.width:
        return False
    after.drop_first(header)
    if after.rows:
        _carry_labels(before, after)
        earlier = before.rows[1:] if before is opening else before.rows
        if earlier and _is_one_row(earlier[-1], after.rows[0], [*earlier[:-1], *after.rows[1:]], before.merged):
            halves = zip(before.rows[-1], after.rows[0], strict=True)
            before.rows[-1] = [upper if upper == lower else joined(upper, lower) for upper, lower in halves]
            after.drop_first(1)
    return True


def _is_the_same_header(row: list[str], other: list[str]) -> bool:
    return not any(map(is_sum, row)) and list(map(unnumbered, row)) == list(map(unnumbered, other))


def _carry_labels(before: Table, after: Table) -> None:
    """Repeats a merged label on the page where it is not printed."""
    for column in {column for _, column in before.merged | after.merged}:
        above, below = before.rows[-1][column], after.rows[0][column]
        if bool(above) == bool(below) or is_amount(above or below):
            continue
        is_merged = (len(before.rows) - 1, column) in before.merged or (1, column) in after.merged
        if not is_merged and (below or any(not row[column] for row in before.rows)):
            continue  # in this column, a cell may just be empty
        for row in after.rows_merged_with(0, column):
            after.rows[row][column] = above or below
        for row in before.rows_merged_with(len(before.rows) - 1, column):
            before.rows[row][column] = above or below


def _is_one_row(upper: list[str], lower: list[str], others: list[list[str]], merged: set[tuple[int, int]]) -> bool:
    """Whether the page's end has cut a row: one piece lacks cells that every other row has, and it has no figure."""
    labels = {column for _, column in merged}
    needed = [at for at in range(len(upper)) if at not in labels and others and all(row[at] for row in others)]
    if any(is_figure(upper[at]) and is_figure(lower[at]) for at in range(len(upper)) if at not in labels):
        return False
    if not needed or not all(upper[at] or lower[at] for at in needed):
        return False
    if all(lower[at] for at in needed):
        return False
    first = min(at for at in range(len(lower)) if at not in labels)
    is_a_heading = lower[first] and sum(map(bool, lower)) == 1 and not lower[first][0].islower()
    has_own_figures = any(map(is_figure, lower)) and all(upper[at] for at in needed)
    return not (is_a_heading or has_own_figures)
