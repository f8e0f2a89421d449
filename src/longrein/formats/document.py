"""A document as every reader gives it: blocks of text in reading order, each knowing its place."""

from collections.abc import Sequence

from msgspec import Struct


class Block(Struct, frozen=True, omit_defaults=True):
    """A heading, a paragraph or one row of a table, on one line."""

    text: str
    level: int = 0  # of a heading, from 1
    page: int = 0  # or slide, where the format has them
    place: str = ""  # anything more exact, or instead: "clause 7.2", "footnote 3", "header", "notes"
    cells: tuple[str, ...] = ()  # of a table's row, one for each column of its grid
    is_recognised: bool = False  # read from a picture, so it may hold mistakes


class Document(Struct, omit_defaults=True):
    blocks: list[Block] = []
    title: str = ""
    page_name: str = "page"  # what `Block.page` counts
    gaps: list[str] = []  # what could not be read, each as a sentence that names the place and the cause


def row(cells: Sequence[str], page: int = 0, place: str = "") -> Block:
    """A table's row. An empty cell keeps its column, so that an amount stays under its heading."""
    tidy = tuple(" ".join(cell.split()) for cell in cells)
    return Block(f"| {' | '.join(tidy)} |", page=page, place=place, cells=tidy)
