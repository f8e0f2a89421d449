"""A document as every reader gives it: blocks of text in reading order, each knowing its place."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.messages import Source

DOCUMENT_FILE, TEXT_FILE = "document.json", "text"  # its two forms in the cache
_UNMARKED = ("clause", "footnote", "sheet", "watermark")  # places that the text itself shows


class Block(Struct, frozen=True, omit_defaults=True):
    """A heading, a paragraph or one row of a table, on one line."""

    text: str
    level: int = 0  # of a heading, from 1
    page: int = 0  # or slide, where the format has them
    place: str = ""  # anything more exact, or instead: "clause 7.2", "footnote 3", "header", "notes"
    cells: tuple[str, ...] = ()  # of a table's row, one for each column of its grid
    address: str = ""  # of the first cell of a sheet's row
    is_recognised: bool = False  # read from a picture, so it may hold mistakes
    last_page: int = 0  # of one whose last sentence runs on past its page


class Document(Struct, omit_defaults=True):
    blocks: list[Block] = []
    title: str = ""
    page_name: str = "page"  # what `Block.page` counts
    gaps: list[str] = []  # what could not be read, each as a sentence that names the place and the cause

    def lines(self) -> Iterator[tuple[str, Block]]:
        """Its text line by line, each with the block that gives its place. Gaps come first, so that none is missed."""
        yield from ((f"[{gap}]", Block("")) for gap in self.gaps)
        page, is_recognised, place = 0, False, ""
        for block in self.blocks:
            if block.page and block.page != page and self.page_name != "line":
                yield f"[{self.page_name.capitalize()} {block.page}]", block
            if block.is_recognised and not (is_recognised and block.page == page):
                yield "[Recognised from a picture, so it may hold mistakes]", block
            if block.place != place and block.place and not block.place.startswith(_UNMARKED):
                yield f"[{block.place[0].upper()}{block.place[1:]}]", block
            page, is_recognised, place = block.page, block.is_recognised, block.place
            yield f"{block.address}: {block.text}" if block.address else block.text, block

    def places(self, name: str, first: int, last: int) -> list[Source]:
        """The pages or clauses that these of its lines are on, counted from 1."""
        numbers: dict[tuple[str, int], list[int]] = {}
        for number, (_, block) in enumerate(islice(self.lines(), first - 1, last), first):
            numbers.setdefault((self.where(block, block), block.page), []).append(number)
        return [Source(name, where, page=page, lines=(on[0], on[-1])) for (where, page), on in numbers.items()]

    def take_in(self, inner: "Document", place: str) -> None:
        """Adds a document that this one holds, such as an attachment. Its own places come after `place`."""
        for block in inner.blocks:
            page = f"{inner.page_name} {block.page}" if block.page and inner.page_name != "line" else ""
            self.blocks.append(replace(block, page=0, last_page=0, place=within(place, page, block.place)))
        self.gaps += [f"In the {place}: {gap}" if place else gap for gap in inner.gaps]

    def where(self, first: Block, last: Block) -> str:
        """The place of a stretch of blocks, in words."""
        name, pages = self.page_name, ""
        if first.page:
            end = last.last_page or last.page
            pages = f"{name} {first.page}" if end <= first.page else f"{name}s {first.page}-{end}"
        return within(pages, last.place if last.place.startswith(f"{first.place}, ") else first.place)


ReadInner = Callable[[str, bytes], Document]  # gets the name and the content of a file inside another


def within(*places: str) -> str:
    return ", ".join(place for place in places if place)


def row(cells: Sequence[str], page: int = 0, place: str = "") -> Block:
    """A table's row. An empty cell keeps its column, so that an amount stays under its heading."""
    tidy = tuple(" ".join(cell.split()) for cell in cells)
    return Block(f"| {' | '.join(tidy)} |", page=page, place=place, cells=tidy)
