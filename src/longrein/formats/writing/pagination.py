"""Shares items among slides. No font is at hand to measure, so sizes are estimated on the safe side, in points."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from longrein.formats.markdown import is_wide
from longrein.formats.writing.office import Picture, column_widths, fitted
from longrein.formats.writing.outline import Item, Span, plain

INDENT, LEVELS, SPACING, CELL_MARGIN, CAPTION_SIZE = 28, 9, 9, 8, 14
_LINE = 1.32  # times the font's size, as in Microsoft YaHei
_MOST_COLUMNS = 10


class Frame(Struct, frozen=True):
    """Where a slide's body goes, and the size of its text."""

    left: float
    top: float
    width: float
    height: float
    size: int

    def size_of(self, item: Item) -> int:
        if item.kind == "table":
            return min(self.size, 16 if len(item.alignments) <= self.width / 140 else 12)
        if item.kind == "code":
            return min(self.size, 14)
        return self.size if item.depth < 2 else round(self.size * 0.82)

    def text_width(self, item: Item) -> float:
        width = self.width - INDENT * (min(item.depth, LEVELS) + 1)
        return width * 0.9 if item.kind == "code" else width

    def height_of(self, item: Item) -> float:
        padding = 2 * CELL_MARGIN if item.kind == "code" else 0
        return text_height(plain(item.spans), self.size_of(item), self.text_width(item)) + SPACING + padding


class Placed(Struct):
    item: Item
    height: float
    picture: Picture | None = None


class Page(Struct):
    frame: Frame
    title: list[Span]
    is_cover: bool = False
    body: list[Placed] = []

    @property
    def room(self) -> float:
        return self.frame.height - sum(placed.height for placed in self.body)


def line_ends(text: str, size: float, width: float) -> list[int]:
    """Where each line ends once the text is wrapped."""
    ends, used = [], 0.0
    for word in re.finditer(r"[!-~]{1,20} ?|.", text, re.DOTALL):
        length = size * sum(_letter_width(letter) for letter in word[0])
        if word[0] == "\n":
            ends.append(word.end())
            used = 0
            continue
        if used and used + length > width:
            ends.append(word.start())
            used = 0
        used += length
        while used > width > size:  # a word longer than the line
            ends.append(word.end())
            used -= width
    return [*ends, len(text)]


def _letter_width(letter: str) -> float:
    if letter == "\t":
        return 4
    if is_wide(letter) or letter in "MW@%":
        return 1.03
    return 0.68 if letter.isupper() else 0.56


def text_height(text: str, size: float, width: float) -> float:
    return len(line_ends(text, size, width)) * size * _LINE


def row_height(cells: list[list[Span]], widths: list[float], size: int) -> float:
    pairs = zip(cells, widths, strict=True)
    return max(text_height(plain(cell), size, width - 2 * CELL_MARGIN) for cell, width in pairs) + CELL_MARGIN


def pages_of(items: list[Item], pictures: Mapping[str, bytes], frame: Frame) -> list[Page]:
    sections: list[tuple[Item | None, list[Item]]] = [(None, [])]
    for item in items:
        if item.kind == "rule":
            sections.append((None, []))
        elif item.kind == "heading" and not item.depth and (item.level <= 2 or sections[-1] == (None, [])):
            sections.append((item, []))
        else:
            sections[-1][1].append(item)
    pages: list[Page] = []
    for heading, body in sections:
        if not heading and not body:
            continue
        title = heading.spans if heading else []
        title, rest = _cut(title, line_ends(plain(title), 20, frame.width)[:2][-1])
        if rest:  # too long for a title
            body.insert(0, Item("heading", rest))
        if heading and heading.level == 1 and (not pages or not body):
            is_subtitle = all(item.kind == "text" and not item.depth for item in body)
            is_subtitle = is_subtitle and sum(frame.height_of(item) for item in body) < 160
            pages.append(Page(frame, title, True, [Placed(item, 0) for item in body] if is_subtitle else []))
            if is_subtitle:
                continue
        pages.append(Page(frame, title))
        for item in body:
            _place(pages, item, pictures)
    return pages or [Page(frame, [], True)]


def _place(pages: list[Page], item: Item, pictures: Mapping[str, bytes]) -> None:
    if item.kind == "picture":
        _place_picture(pages, item, pictures)
    elif item.chart:
        if pages[-1].room < pages[-1].frame.height * 0.6:
            _turn(pages)
        pages[-1].body.append(Placed(item, pages[-1].room))
    elif item.kind == "table":
        for table in _narrow_tables(item):
            _place_table(pages, table)
        for span in (span for cells in item.rows for cell in cells for span in cell if span.image):
            _place_picture(pages, Item("picture", [span]), pictures)  # a slide's cell cannot hold one
    else:
        _place_text(pages, item)


def _turn(pages: list[Page]) -> None:
    if pages[-1].body:
        pages.append(Page(pages[-1].frame, pages[-1].title))


def _place_text(pages: list[Page], item: Item) -> None:
    frame = pages[-1].frame
    size, height = frame.size_of(item), frame.height_of(item)
    needed = height + 80 if item.kind == "heading" else height  # a heading stays with what follows it
    if needed > pages[-1].room and (height < frame.height / 2 or pages[-1].room < frame.height / 3):
        _turn(pages)
    ends, done, spans = line_ends(plain(item.spans), size, frame.text_width(item)), 0, item.spans
    while True:
        count = max(int((pages[-1].room - SPACING - 2 * CELL_MARGIN) / (size * _LINE)), 1)
        if count >= len(ends) or height <= pages[-1].room:
            last = replace(item, spans=spans)
            pages[-1].body.append(Placed(last, frame.height_of(last)))
            return
        head, spans = _cut(spans, ends[count - 1] - done)
        done, ends = ends[count - 1], ends[count:]
        pages[-1].body.append(Placed(replace(item, spans=head), pages[-1].room))
        item = replace(item, listing=None, number=None)
        _turn(pages)


def _cut(spans: list[Span], at: int) -> tuple[list[Span], list[Span]]:
    head, tail = [], []
    for span in spans:
        if at > 0:
            head.append(replace(span, text=span.text[:at]))
        if at < len(span.text):
            tail.append(replace(span, text=span.text[max(at, 0) :]))
        at -= len(span.text)
    return head, tail


def _place_picture(pages: list[Page], item: Item, pictures: Mapping[str, bytes]) -> None:
    span, frame = item.spans[0], pages[-1].frame
    caption = text_height(span.text, CAPTION_SIZE, frame.width) if span.text else 0
    if caption > 60:
        _place_picture(pages, replace(item, spans=[replace(span, text="")]), pictures)
        _place_text(pages, Item("text", [Span(span.text)]))
        return
    if pages[-1].room < frame.height * 0.6:
        _turn(pages)
    margin = caption + 2 * SPACING
    image = fitted(span.image, pictures[span.image], frame.width, pages[-1].room - margin)
    pages[-1].body.append(Placed(item, image.height + margin, image))


def _narrow_tables(table: Item) -> Iterator[Item]:
    """The table in groups of columns that fit, each led by the first column."""
    for start in range(1, max(len(table.alignments), 2), _MOST_COLUMNS - 1):
        group = slice(start, start + _MOST_COLUMNS - 1)
        rows = [[cells[0], *cells[group]] for cells in table.rows]
        yield replace(table, rows=rows, alignments=[table.alignments[0], *table.alignments[group]])


def _place_table(pages: list[Page], table: Item) -> None:
    frame = pages[-1].frame
    widths, size = column_widths(table.rows, frame.width), frame.size_of(table)
    header, *rows = [part for cells in table.rows for part in _short_rows(cells, widths, size)]
    header_height = row_height(header, widths, size) + 2 * SPACING
    placed = None
    for cells in rows or [[]]:
        height = row_height(cells, widths, size) if cells else 0
        if placed is None or height > pages[-1].room:
            if header_height + height > pages[-1].room:
                _turn(pages)
            placed = Placed(replace(table, rows=[header], widths=widths), header_height)
            pages[-1].body.append(placed)
        if cells:
            placed.item.rows.append(cells)
            placed.height += height


def _short_rows(cells: list[list[Span]], widths: list[float], size: int) -> Iterator[list[list[Span]]]:
    """The row, as several if it is so tall that it and a header might not fit on a slide."""
    while True:
        halves = [
            _cut(cell, line_ends(plain(cell)[:2000], size, width - 2 * CELL_MARGIN)[:8][-1])
            for cell, width in zip(cells, widths, strict=True)
        ]
        yield [head for head, _ in halves]
        cells = [tail for _, tail in halves]
        if not any(cells):
            return
