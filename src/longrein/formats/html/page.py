"""Reads the whole of a saved web page or an export. What a browser would not show is marked as hidden."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.document import Block, Document
from longrein.formats.html.notation import Piece, line_of, list_number, whole_number
from longrein.formats.html.styles import Look, looks_in
from longrein.formats.html.tables import OpenTable, table_blocks
from longrein.machine.encoding import decode
from longrein.machine.text import well_formed

_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^<>]*?(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_UNSHOWN = re.compile("script|style|template|title|xml|datalist|rp|rt|annotation|noembed|noframes")
_EMBEDDED = re.compile("iframe|frame|object|embed|video|audio|canvas")
_OWN_LINE = re.compile(
    "address|article|aside|blockquote|body|br|caption|center|dd|details|dialog|div|dl|dt|fieldset|figcaption|figure|"
    "footer|form|h[1-6]|header|hr|legend|li|main|menu|nav|ol|p|pre|section|summary|table|td|text|th|tr|ul"
)
_TYPED_NUMBER = re.compile(r"\s*([\d(（第]|\w[.)、])")
_PLAIN = Look()
_MOST_INDENTS = 8
_Visits = Iterator[tuple[Element, frozenset[str]]]


def read(path: Path) -> Document:
    data = path.read_bytes()
    text = decode(data, declared_charset(data))
    if text is None:
        raise ToolError("it is not text, so it is damaged or is not a web page")
    return document_of(text)


def declared_charset(data: bytes) -> str | None:
    found = _CHARSET.search(data)
    return found[1].decode("ascii") if found else None


def blocks_of(text: str) -> list[Block]:
    return document_of(text).blocks


def document_of(text: str) -> Document:
    root = parsed(text)
    return document_in(root, looks_in(root))


def document_in(root: Element, looks: dict[Element, Look]) -> Document:
    reader = _Reader(looks)
    # A stack stands in for recursion, since unclosed tags nest thousands deep.
    stack = [reader.visit(root, frozenset())]
    while stack:
        if child := next(stack[-1], None):
            stack.append(reader.visit(*child))
        else:
            stack.pop()
    reader.end_line()
    gaps = list(dict.fromkeys(reader.gaps))
    if not reader.has_text and root.find(".//img") is not None:
        gaps.append(say("page-only-pictures"))
    elif not reader.has_text and root.find(".//script") is not None:
        gaps.append(say("page-needs-scripts"))
    return Document(reader.blocks, " ".join(root.findtext(".//head/title", "").split()), gaps=gaps)


class _Builder(TreeBuilder):
    """Takes the parser's events, since lxml's own tree drops what is nested deeply or follows `</html>`."""

    def start(self, tag: str, attributes: dict[str, str]) -> Element:
        return super().start(tag, dict(attributes))


def parsed(text: str) -> Element:
    from lxml import etree

    builder = _Builder()
    root = builder.start("page", {})
    parser = etree.HTMLParser(target=builder, encoding="utf-8", huge_tree=True)
    etree.fromstring(well_formed(text).replace("\0", "").encode() + b"<p>", parser)
    return root


def _stand_in(element: Element) -> str | None:
    """The text for a form's control or a picture, or None for any other element."""
    if element.tag == "img":
        description = element.get("alt", "").strip()
        return f" [picture: {description}] " if description else ""
    if element.tag == "select":
        options = list(element.iter("option"))
        chosen = [option for option in options if "selected" in option.attrib]
        if not chosen and "multiple" not in element.attrib:
            chosen = options[:1]
        return f" {', '.join(''.join(option.itertext()) for option in chosen)} "
    if element.tag != "input":
        return None
    kind = element.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return " ☑ " if "checked" in element.attrib else " ☐ "
    return "" if kind in ("hidden", "password") else f" {element.get('value', '')} "


class _Reader:
    def __init__(self, looks: dict[Element, Look]) -> None:
        self.blocks: list[Block] = []
        self.gaps: list[str] = []
        self.has_text = False
        self._looks = looks
        self._pieces: list[Piece] = []
        self._label = ""  # of the list item whose first line is to come
        self._labels: dict[Element, str] = {}
        self._level = 0
        self._open_lists = 0
        self._keeps_lines = False
        self._tables: list[OpenTable] = []

    def end_line(self) -> None:
        if text := line_of(self._pieces):
            if self._keeps_lines and not any(marks for _, marks in self._pieces):
                text = "".join(piece for piece, _ in self._pieces).rstrip()
            self.blocks.append(Block(self._label + text, self._level))
            self._label = ""
        self._pieces = []

    def visit(self, element: Element, marks: frozenset[str]) -> _Visits:
        """Reads an element, and yields each child at the moment when it is to be read."""
        tag = element.tag
        if _UNSHOWN.fullmatch(tag):
            return
        look = self._looks.get(element, _PLAIN)
        marks = marks | look.marks
        if (text := _stand_in(element)) is not None:
            self._pieces.append((text, marks))
            return
        if _EMBEDDED.fullmatch(tag):
            source = next(
                filter(None, (each.get("src") or each.get("data") for each in (element, *element))), "no address"
            )
            self.gaps.append(say("embedded-unread", tag, source[:300]))
            if tag == "iframe":
                return
        if tag == "br" and self._level:
            self._add(" ", marks)
        elif _OWN_LINE.fullmatch(tag):
            yield from self._block(element, marks)
        else:
            self._add(" " if look.is_apart else "", marks)
            yield from self._content(element, marks)
            if look.is_apart or tag in ("button", "label", "textarea"):
                self._add(" ", marks)

    def _block(self, element: Element, marks: frozenset[str]) -> _Visits:
        self.end_line()
        tag, level, keeps_lines = element.tag, self._level, self._keeps_lines
        if re.fullmatch("h[1-6]", tag):
            self._level = int(tag[1])
        elif tag == "pre":
            self._keeps_lines = True
        elif tag == "ol" or (tag == "ul" and self._looks.get(element, _PLAIN).numerals not in ("", "none")):
            self._number(element)
        elif tag == "li":
            self._label = self._label or "  " * min(self._open_lists - 1, _MOST_INDENTS)
            self._label += self._labels.get(element, "- ")
        elif tag == "table":
            self._tables.append(OpenTable(self.blocks))
        elif tag in ("tr", "td", "th") and self._tables:
            self._tables[-1].enter(element)
        self._open_lists += tag in ("ol", "ul")
        yield from self._content(element, marks)
        self._open_lists -= tag in ("ol", "ul")
        self.end_line()
        self._level, self._keeps_lines = level, keeps_lines
        if tag == "li":
            self._label = ""
        elif tag == "table":
            self.blocks += table_blocks(element, self._tables.pop().rows)
        elif tag in ("td", "th") and self._tables:
            self._tables[-1].end_cell()

    def _content(self, element: Element, marks: frozenset[str]) -> _Visits:
        self._add(element.text, marks)
        for child in element:
            yield child, marks
            self._add(child.tail, marks)

    def _add(self, text: str | None, marks: frozenset[str]) -> None:
        if not text:
            return
        self.has_text = self.has_text or not text.isspace()
        first, *others = text.split("\n") if self._keeps_lines else [text]
        self._pieces.append((first, marks))
        for line in others:
            self.end_line()
            self._pieces.append((line, marks))

    def _number(self, element: Element) -> None:
        items, waiting = [], list(reversed(element))
        while waiting:  # an unclosed tag nests an item in the last
            inner = waiting.pop()
            if inner.tag == "li":
                items.append(inner)
            if inner.tag not in ("ol", "ul"):
                waiting += reversed(inner)
        step = -1 if "reversed" in element.attrib else 1
        number = whole_number(element.get("start"), len(items) if step < 0 else 1)
        kind = self._looks.get(element, _PLAIN).numerals or element.get("type", "1")
        for item in items:
            number = whole_number(item.get("value"), number)
            # A list that shows no numbers has them typed in its items, or drawn by a counter.
            has_own = kind == "none" and _TYPED_NUMBER.match(
                next((each for each in item.itertext() if each.strip()), "")
            )
            self._labels[item] = "" if has_own else f"{list_number(number, item.get('type', kind))}. "
            number += step
