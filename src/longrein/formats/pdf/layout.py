"""Turns the placed words of each page into a document's blocks."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from longrein.formats.document import Block, row
from longrein.formats.numerals import number_of
from longrein.formats.pdf.columns import regions_of
from longrein.formats.pdf.flow import Item, PageItems, Paragraph, Rows, flow_of
from longrein.formats.pdf.furniture import Parts, parts_of
from longrein.formats.pdf.geometry import Page, Rule, Table, Word
from longrein.formats.pdf.grids import ruled_tables
from longrein.formats.pdf.lines import MARKER, Line
from longrein.formats.pdf.paragraphs import paragraphs_of, runs_over
from longrein.formats.pdf.tables import TableFinder
from longrein.formats.pdf.watermarks import take_watermarks

_NAMED_CLAUSE = re.compile(r"第\s*(\d{1,7}|[零〇一二三四五六七八九十百千]{1,7})\s*条|(?:Article|Clause|Section) (\d+)")
_NUMBER = re.compile(r"\d{1,2}(\.\d{1,2})*(?=[.、．]?\s*[^\d\s.])")


def blocks_of(pages: Sequence[Page]) -> list[Block]:
    """The pages as one flow. Headings are known by their size among all the text."""
    sizes = Counter[float]()
    for word in (word for page in pages for word in page.words if not word.is_faint):
        sizes[round(word.height * 2) / 2] += len(word.text)
    body, tables = max(sizes, key=sizes.__getitem__, default=10), TableFinder()
    watermarks = take_watermarks(pages, body)
    flow = flow_of(_items_of(*each, tables) for each in zip(pages, parts_of(pages, body), strict=True))
    blocks = list(_placed(list(_sized_blocks(flow)), body))
    return [*blocks, *(Block(f"[watermark: {text}]", place="watermark") for text in watermarks)]


def _items_of(page: Page, parts: Parts, tables: TableFinder) -> PageItems:
    def items(words: list[Word], across: list[Rule], down: list[Rule], finder: TableFinder) -> list[Item]:
        return [
            Rows(each, page.number, page.is_recognised)
            if isinstance(each, Table)
            else Paragraph.of(each, page.number, page.is_recognised)
            for each in _laid_out(words, across, down, finder)
        ]

    def running(texts: list[str], place: str) -> list[Item]:
        return [Paragraph(text, page.number, place=place, is_recognised=page.is_recognised) for text in texts]

    tables.turn_page()
    body = items([word for line in parts.body for word in line.words], page.across, page.down, tables)
    asides = [each for words in (*page.asides, *page.slanted) for each in items(words, [], [], TableFinder())]
    asides = [replace(each, lines=[]) if isinstance(each, Paragraph) else each for each in asides]
    return PageItems(body, running(parts.heads, "header"), [*asides, *running(parts.feet, "footer")])


def _laid_out(words: list[Word], across: list[Rule], down: list[Rule], tables: TableFinder) -> list[list[Line] | Table]:
    items: list[list[Line] | Table] = []
    for region in regions_of(*ruled_tables(words, across, down)):
        flow: list[Line | Table] = []
        for are_lines, group in groupby(region, lambda item: isinstance(item, Line)):
            if are_lines:
                flow += tables.among([item for item in group if isinstance(item, Line)], across)
            else:
                flow += group
        found: list[list[Line] | Table] = []
        for are_lines, group in groupby(flow, lambda item: isinstance(item, Line)):
            if are_lines:
                found += paragraphs_of([item for item in group if isinstance(item, Line)])
            else:
                found += [item for item in group if isinstance(item, Table)]
        if items and found:
            last, first = items[-1], found[0]
            if isinstance(last, list) and isinstance(first, list) and runs_over(last, first[0]):
                last += first
                del found[0]
        items += found
    return items


def _sized_blocks(flow: list[Item]) -> Iterator[tuple[Block, float]]:
    """Each block with the size of its type, or 0 if it cannot be a heading."""
    for item in flow:
        if isinstance(item, Rows):
            yield from (
                (replace(row(cells, item.page), is_recognised=item.is_recognised), 0) for cells in item.table.rows
            )
        elif item.text:
            is_short = len(item.text) <= 120 and 0 < len(item.lines) <= 3
            block = Block(
                item.text, page=item.page, place=item.place, is_recognised=item.is_recognised, last_page=item.last_page
            )
            yield block, round(item.lines[0].height * 2) / 2 if is_short else 0


def _placed(sized: list[tuple[Block, float]], body: float) -> Iterator[Block]:
    """The blocks with their headings' levels, and the clauses that they are in."""
    sizes = sorted({size for block, size in sized if _is_heading(block, size, body)}, reverse=True)
    clause, clause_level = "", 0
    for block, size in sized:
        if block.place:
            yield block
            continue
        level = min(sizes.index(size) + 1, 6) if _is_heading(block, size, body) else 0
        if number := _clause_begun(block.text, level, clause):
            clause, clause_level = number, level
        elif (level and (not clause_level or level <= clause_level)) or re.match(r"第\w+章|附件", block.text):
            clause = ""
        yield replace(block, level=level, place=f"clause {clause}" if clause else "")


def _is_heading(block: Block, size: float, body: float) -> bool:
    """Whether a line stands out as a heading. Recognised text has to do so more, since its size is an estimate."""
    least = body * (1.3 if block.is_recognised else 1.13)
    return size >= least and not block.text.endswith(("。", "，", "；", ",")) and any(map(str.isalpha, block.text))


def _clause_begun(text: str, level: int, current: str) -> str:
    """The number of the clause that this text begins, if it does."""
    if not level and not MARKER.match(text):
        return ""
    if named := _NAMED_CLAUSE.match(text):
        return str(number_of(named[1] or named[2]))
    if number := _NUMBER.match(text):
        # A plain "3." is more often a list's item, unless it follows clause 2.x.
        follows = "." in current and number[0] == str(int(current.partition(".")[0]) + 1)
        if number[1] or follows or (level and text[number.end()] in " .、．"):
            return number[0]
    return ""
