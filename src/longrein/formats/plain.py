"""Markdown, delimited tables and any other text, as a document whose pages are its lines."""

import re
from pathlib import Path

from longrein.formats.document import Block, Document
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
            document.gaps.append(f"It was read only up to line {number:,}, at the limit of {MAX_CHARS:,} characters.")
            break
        line = piece.rstrip()
        is_code ^= line.lstrip().startswith("```")
        if is_markdown and not is_code and (heading := _HEADING.fullmatch(line[:500])):
            document.blocks.append(Block(heading[2], level=len(heading[1]), page=number))
        elif line:
            is_row = is_table or (is_markdown and line.startswith("|"))
            document.blocks.append(Block(line, page=number, cells=(line,) if is_row else ()))
    return document
