"""Turns the placed words of each page into a document's blocks."""

import re
from collections import Counter
from itertools import groupby

from msgspec.structs import replace

from longrein.formats.document import Block, row
from longrein.formats.numerals import number_of
from longrein.formats.pdf.columns import regions_of
from longrein.formats.pdf.geometry import Rule, Table, Word
from longrein.formats.pdf.grids import ruled_tables
from longrein.formats.pdf.lines import MARKER, Line, text_of
from longrein.formats.pdf.paragraphs import paragraphs_of, runs_over
from longrein.formats.pdf.tables import TableFinder

_NAMED_CLAUSE = re.compile(r"第\s*(\d{1,7}|[零〇一二三四五六七八九十百千]{1,7})\s*条|(?:Article|Clause|Section) (\d+)")
_NUMBER = re.compile(r"\d{1,2}(\.\d{1,2})*(?=[.、．]?\s*[^\d\s.])")


class Layout:
    """Takes the pages one by one. Headings are known only at the end, by their size among all the text."""

    def __init__(self) -> None:
        self._blocks: list[tuple[Block, float]] = []  # each with the size of its type, or 0 if it is no heading
        self._sizes: Counter[float] = Counter()
        self._tables = TableFinder()

    def add(self, page: int, words: list[Word], rules: tuple[list[Rule], list[Rule]], is_recognised: bool) -> None:
        for word in words:
            self._sizes[round(word.height * 2) / 2] += len(word.text)
        for item in self._items(words, *rules):
            if isinstance(item, Table):
                self._blocks += [(replace(row(cells, page), is_recognised=is_recognised), 0) for cells in item.rows]
            elif text := text_of(item):
                size = round(item[0].height * 2) / 2 if len(text) <= 120 and len(item) <= 3 else 0
                self._blocks.append((Block(text, page=page, is_recognised=is_recognised), size))

    def add_aside(self, page: int, words: list[Word]) -> None:
        """Adds text that stands outside the flow, such as a watermark. However large, it is no heading."""
        for item in self._items(words, [], []):
            if isinstance(item, Table):
                self._blocks += [(row(cells, page), 0) for cells in item.rows]
            elif text := text_of(item):
                self._blocks.append((Block(text, page=page), 0))

    def blocks(self) -> list[Block]:
        body = max(self._sizes, key=lambda size: self._sizes[size], default=0)
        sizes = sorted({size for block, size in self._blocks if _is_heading(block, size, body)}, reverse=True)
        blocks, clause, clause_level = [], "", 0
        for block, size in self._blocks:
            level = min(sizes.index(size) + 1, 6) if _is_heading(block, size, body) else 0
            if number := _clause_begun(block.text, level, clause):
                clause, clause_level = number, level
            elif (level and (not clause_level or level <= clause_level)) or re.match(r"第\w+章|附件", block.text):
                clause = ""
            blocks.append(replace(block, level=level, place=f"clause {clause}" if clause else ""))
        return blocks

    def _items(self, words: list[Word], across: list[Rule], down: list[Rule]) -> list[list[Line] | Table]:
        items: list[list[Line] | Table] = []
        for region in regions_of(*ruled_tables(words, across, down)):
            flow: list[Line | Table] = []
            for are_lines, group in groupby(region, lambda item: isinstance(item, Line)):
                if are_lines:
                    flow += self._tables.among([item for item in group if isinstance(item, Line)], across)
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
