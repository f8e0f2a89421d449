"""Reads a Word file."""

from collections import defaultdict
from pathlib import Path

from longrein.core.words import say
from longrein.formats.document import Block, Document, row
from longrein.formats.package import find
from longrein.formats.word.layout import Layout
from longrein.formats.word.package import Package
from longrein.formats.word.pieces import text_of

MAX_PLACES_NAMED = 8


def read(path: Path) -> Document:
    """The text of a .docx, .docm or .dotx file as Word shows it, with its headers first and its footers last."""
    layout = Layout(Package(path.read_bytes()))
    blocks = []
    for line in layout.lines:
        page = line.page if layout.has_pages else 0
        if line.is_repeat:
            continue
        if line.cells:
            blocks.append(row([text_of(cell) for cell in line.cells], page, line.place))
        else:
            blocks.append(Block(line.text, line.level, page, line.place))
    return Document(blocks, _title(layout), gaps=_gaps(layout))


def _title(layout: Layout) -> str:
    """The title in the text comes first, since that in the properties is often a template's."""
    for line in layout.lines:
        if line.level and layout.styles.is_title(line.element):
            return line.text
    title = find(layout.package.root(layout.package.linked("", "core-properties")), "title")
    return "" if title is None else " ".join((title.text or "").split())


def _gaps(layout: Layout) -> list[str]:
    places = defaultdict(list)
    for what, page, place in layout.unread:
        places[what].append(f"page {page}" if page else place or "the body")
    gaps = []
    for what, each in places.items():
        distinct = list(dict.fromkeys(each))
        where = ", ".join(distinct[:MAX_PLACES_NAMED])
        if len(distinct) > MAX_PLACES_NAMED:
            where += " and more"
        if len(each) > 1:
            where = f"{len(each)} times: {where}"
        gaps.append(say("not-held-as-text", what, where))
    return gaps
