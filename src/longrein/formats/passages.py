"""Cuts a document into passages, along its own structure."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.tokens import clip, text_tokens
from longrein.formats.document import Block, Document

PASSAGE_TOKENS = 260  # by our estimate. A few must fit a small model's patience
MOST_ROWS = 2000  # of a data file; SQL serves the rest better
SENTENCE = re.compile(r".+?(?:[。！？；][”」）]?|[.!?;][\"')]?\s+|$)", re.DOTALL)


class Passage(Struct, frozen=True):
    text: str
    where: str
    heading: str = ""
    page: int = 0  # of a document that has pages
    is_recognised: bool = False


def title_of(document: Document) -> str:
    first = document.blocks[0] if document.blocks else Block("")
    return document.title or (first.text if first.level else "")


def passages_of(document: Document) -> Iterator[Passage]:
    """The document's passages. None crosses a heading, a page or a clause, and a table's each have its first row."""
    headings: dict[int, str] = {}
    gathered: list[Block] = []
    header, size, number = "", 0, 0

    def section() -> str:
        """The place in a document that has no pages or clauses."""
        return f"section {headings[max(headings)]}" if headings else f"paragraph {number - len(gathered) + 1}"

    def finished() -> Iterator[Passage]:
        if gathered:
            first, lines = gathered[0], [block.text for block in gathered]
            yield Passage(
                text="\n".join([header, *lines] if first.cells and not first.text.startswith(header) else lines),
                where=document.where(first, gathered[-1]) or section(),
                heading=" › ".join(headings.values()),
                page=0 if document.page_name == "line" else first.page,
                is_recognised=any(block.is_recognised for block in gathered),
            )
        gathered.clear()

    previous = Block("")
    for block in (piece for whole in document.blocks if whole.text.strip() for piece in _pieces(whole)):
        tokens = text_tokens(block.text)
        is_only_headings = all(each.level for each in gathered)
        is_new_page = block.page != previous.page and document.page_name != "line"
        is_new_part = block.level or (block.place != previous.place and not block.place.startswith("footnote"))
        is_after_table = bool(gathered and gathered[0].cells and not block.cells)
        if is_new_page or is_after_table or (not is_only_headings and (is_new_part or size + tokens > PASSAGE_TOKENS)):
            yield from finished()
        if block.level:
            headings = {level: text for level, text in headings.items() if level < block.level}
            headings[block.level] = block.text[:100]
        if block.cells and (not previous.cells or _is_a_title(previous, header)):
            header = clip(block.text, PASSAGE_TOKENS // 2)
        size = size + tokens if gathered else tokens
        gathered.append(block)
        previous, number = block, number + 1
    yield from finished()


def _is_a_title(row: Block, header: str) -> bool:
    """Whether what was taken for a table's header is only a title above it."""
    return row.text == header and len(row.cells) > 1 and sum(map(bool, row.cells)) < 2


def _pieces(block: Block) -> Iterator[Block]:
    """A paragraph that is too long for one passage, in whole sentences as far as it has them."""
    if text_tokens(block.text) <= PASSAGE_TOKENS:
        yield block
        return
    piece = ""
    for sentence in SENTENCE.findall(block.text):
        if piece and text_tokens(piece + sentence) > PASSAGE_TOKENS:
            yield replace(block, text=piece.strip(), level=0)
            piece = ""
        while text_tokens(sentence[: 4 * PASSAGE_TOKENS]) > PASSAGE_TOKENS:
            start = clip(sentence, PASSAGE_TOKENS)
            yield replace(block, text=start, level=0)
            sentence = sentence[len(start) :]
        piece += sentence
    if piece.strip():
        yield replace(block, text=piece.strip(), level=0)
