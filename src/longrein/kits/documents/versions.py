"""What the worker process does to compare two documents."""

from itertools import groupby

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longrein.core.words import say
from longrein.formats.comparing import Difference, by_clause, differences
from longrein.formats.document import Block, Document, row
from longrein.formats.word.layout import Layout
from longrein.formats.word.package import DOCUMENT_TYPE, Package
from longrein.formats.word.pieces import Piece, text_of
from longrein.formats.word.redline import redline
from longrein.formats.word.tracking import accept_all


class Version(Struct, frozen=True):
    name: str
    word_file: bytes = b""
    document: Document = msgspec.field(default_factory=Document)  # as it is read, if it is no Word file


class Comparison(Struct, frozen=True):
    differences: list[Difference]
    notes: list[str]
    marked: bytes = b""


def compare(old: object, new: object, author: str, marks: bool) -> Comparison:
    versions = msgspec.convert([old, new], list[Version])
    blocks, packages, notes = list[list[Block]](), list[Package](), list[str]()
    for version in versions:
        notes += [f"{version.name}: {gap}" for gap in version.document.gaps]
        if any(block.is_recognised for block in version.document.blocks):
            notes.append(f"{version.name}: {say('recognised-from-picture')}")
        if version.word_file:
            packages.append(package := Package(version.word_file))
            notes += [say("taken-as-accepted", version.name)] if accept_all(package) else []
            layout = Layout(package)
            notes += [
                say("not-compared", version.name, what) for what in dict.fromkeys(each[0] for each in layout.unread)
            ]
        blocks.append(by_clause(_blocks_of(layout) if version.word_file else _placed(version.document)))
    found = differences(*blocks)
    if not marks:
        return Comparison(found, notes)
    first, second = packages if len(packages) == 2 else (Package(_as_word_file(each)) for each in blocks)
    second.remove_linked(second.main, "vbaProject")
    second.set_main_type(DOCUMENT_TYPE)
    marked, unplaced = redline(first, second, author)
    return Comparison(found, notes + [say("removed-without-place", text[:200]) for text in unplaced], marked)


def _placed(document: Document) -> list[Block]:
    """Its blocks. What it counts, if not pages, is a place where they have no clause."""
    if document.page_name == "page":
        return document.blocks
    return [
        replace(block, page=0, place=block.place or document.where(block, block))
        for block in by_clause(document.blocks)
    ]


def _blocks_of(layout: Layout) -> list[Block]:
    def wording(pieces: list[Piece]) -> str:
        return text_of(piece for piece in pieces if not piece.text.startswith("[comment by") or piece.kind != "mark")

    lines = [line for line in layout.lines if not line.is_repeat and line.place != "comment"]
    blocks = (
        row([wording(cell) for cell in line.cells], place=line.place)
        if line.cells
        else Block(wording(line.pieces).strip(), line.level, place=line.place)
        for line in lines
    )
    return [block for block in blocks if block.text]


def _as_word_file(blocks: list[Block]) -> bytes:
    from longrein.formats.word.editing import NOT_IN_XML
    from longrein.formats.writing import word
    from longrein.formats.writing.outline import Item, Span

    items = []
    for width, alike in groupby(blocks, lambda block: len(block.cells)):
        if width:
            rows = [[[Span(NOT_IN_XML.sub("", cell))] for cell in block.cells] for block in alike]
            items.append(Item("table", rows=rows, alignments=["left"] * width))
        for block in () if width else alike:
            spans = [Span(NOT_IN_XML.sub("", block.text))]
            items.append(Item("heading" if block.level else "text", spans, min(block.level, 6)))
    return word.from_items(items, {})
