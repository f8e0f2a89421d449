"""Markdown, delimited tables and any other text, as a document whose pages are its lines."""

import csv
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from longrein.core.words import say
from longrein.formats.document import Block, Document, row
from longrein.formats.kinds import kind_of
from longrein.formats.lines import pieces

MAX_CHARS = 5_000_000
_HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")


def read_plain(path: Path) -> Document:
    """A text file as a document. Raises `ToolError` if it is not text."""
    document, size, is_code = Document(page_name="line"), 0, False
    is_markdown = path.suffix.lower() in (".md", ".markdown")
    is_table = kind_of(path) == "csv"
    for number, _, piece in pieces(path, "it"):
        if (size := size + len(piece)) > MAX_CHARS:
            document.gaps.append(say("read-up-to-line", f"{number:,}", f"{MAX_CHARS:,}"))
            break
        line = piece.rstrip()
        is_code ^= line.lstrip().startswith("```")
        if is_markdown and not is_code and (heading := _HEADING.fullmatch(line[:500])):
            document.blocks.append(Block(heading[2], level=len(heading[1]), page=number))
        elif line:
            is_row = is_table or (is_markdown and line.startswith("|"))
            document.blocks.append(Block(line, page=number, cells=(line,) if is_row else ()))
    return document


def with_cells(blocks: list[Block]) -> Iterator[Block]:
    """The blocks, with each row of a text file's table taken apart, so that no comma between cells is in a number."""
    for is_unparsed, alike in groupby(blocks, lambda block: block.cells == (block.text,) and not block.address):
        rows = list(alike)
        if not is_unparsed:
            yield from rows
        elif rows[0].text.startswith("|"):
            yield from (row(each.text.strip("|").split("|"), each.page) for each in rows)
        else:
            delimiter, at = max(",;\t", key="".join(each.text for each in rows[:20]).count), 0
            if all(";" in each.text for each in rows[:20]):  # its commas are decimal marks, however many
                delimiter = ";"
            for cells in (reader := csv.reader((f"{each.text}\n" for each in rows), delimiter=delimiter)):
                yield row(cells, rows[at].page)
                at = reader.line_num
