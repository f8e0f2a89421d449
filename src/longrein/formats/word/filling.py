"""Puts values in place of the {{column}}s of a Word file, each in the format that its placeholder has."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from longrein.formats.package import Element, R, W
from longrein.formats.placeholders import PLACEHOLDER, names_in, with_values
from longrein.formats.word.changes import Changes
from longrein.formats.word.editing import NOT_IN_XML
from longrein.formats.word.layout import Layout
from longrein.formats.word.package import DOCUMENT_TYPE, Package
from longrein.formats.word.pieces import Piece, text_of
from longrein.formats.word.protection import check_is_unsigned
from longrein.formats.word.references import characters_of, relink
from longrein.formats.word.tracking import accept_all, drop_comments


def fit_to_send(template: bytes) -> bytes:
    """The template as a document, without the comments and the tracked changes of those who wrote it."""
    check_is_unsigned(package := Package(template))
    accept_all(package)
    drop_comments(package)
    package.set_main_type(DOCUMENT_TYPE)
    return package.saved()


def placeholders_in(template: bytes) -> list[str]:
    package = Package(template)
    texts = [*map(text_of, _texts(package)), *(address for _, _, address in _links(package))]
    return list(dict.fromkeys(name for text in texts for name in names_in(text)))


def filled(template: bytes, values: Mapping[str, str]) -> bytes:
    package, changes = Package(template), Changes(None)
    for pieces in _texts(package):
        places = [found for found in PLACEHOLDER.finditer(text_of(pieces)) if found[1] in values]
        characters = characters_of(pieces) if places else []
        for found in places:
            text = re.sub(r"\r\n?|\n", "\v", NOT_IN_XML.sub(" ", values[found[1]]))  # a line break, in one paragraph
            changes.overwrite(characters[found.start() : found.end()], text)
    for part, link, address in list(_links(package)):
        relink(package, part, link, with_values(address, values).replace(" ", "%20"))
    return package.saved(changes.apply())


def _texts(package: Package) -> list[list[Piece]]:
    """The text of each paragraph, and the code of each field."""
    found = defaultdict[Element, list[Piece]](list)
    for piece in (piece for line in Layout(package).lines for piece in line.pieces if piece.is_in_a_run):
        found[piece.paragraph].append(piece)
    fields = dict.fromkeys(field for pieces in found.values() for piece in pieces for field in piece.fields)
    return [*found.values(), *([Piece(node.text or "", "text", node=node) for node in each.nodes] for each in fields)]


def _links(package: Package) -> Iterator[tuple[str, Element, str]]:
    for part in package.story_parts():
        for link in package.root(part).iter(W + "hyperlink"):
            if PLACEHOLDER.search(address := unquote(package.target(part, link.get(R + "id")))):
                yield part, link, address
