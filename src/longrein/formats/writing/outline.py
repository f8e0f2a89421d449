"""Markdown as a flat list of paragraphs, tables and pictures, which is the shape that Office files have."""

import re
from collections.abc import Iterator
from typing import Any, Literal
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from longrein.formats.markdown import tokens_of
from longrein.machine.text import well_formed


class Span(Struct, frozen=True):
    text: str
    styles: frozenset[str] = frozenset()  # of "strong", "em", "s" and "code"
    link: str = ""
    image: str = ""  # the path of a picture, which `text` describes


class Listing(Struct, frozen=True):
    """A list. Each has its own `key`, so that its numbers start again."""

    key: int
    start: int | None  # None for bullets


class Item(Struct, frozen=True):
    kind: Literal["text", "heading", "code", "table", "picture", "rule"]
    spans: list[Span] = []
    level: int = 0  # of a heading
    depth: int = 0  # how many lists it is inside
    listing: Listing | None = None  # if it starts an item of a list
    number: int | None = None  # of that item
    is_quoted: bool = False
    rows: list[list[list[Span]]] = []
    alignments: list[str] = []  # of each column: "left", "center" or "right"
    widths: list[float] = []  # of each column in points, once the table is laid out


def plain(spans: list[Span]) -> str:
    return "".join(span.text for span in spans)


def items_of(markdown: str) -> list[Item]:
    from markdown_it.tree import SyntaxTreeNode

    return list(_items(SyntaxTreeNode(tokens_of(markdown, _fit_for_xml)), Item("text")))


def _items(parent: Any, setting: Item) -> Iterator[Item]:
    for node in parent.children:
        match node.type:
            case "heading":
                spans = list(_spans(node))
                words = [span for span in spans if not span.image]
                yield replace(setting, kind="heading", level=int(node.tag[1]), spans=words)
                yield from _paragraph([span for span in spans if span.image], setting)
            case "paragraph":
                yield from _paragraph(list(_spans(node)), setting)
            case "fence" | "code_block":
                yield replace(setting, kind="code", spans=[Span(node.content.rstrip("\n"))])
            case "hr":
                yield replace(setting, kind="rule")
            case "blockquote":
                yield from _items(node, replace(setting, is_quoted=True))
            case "bullet_list" | "ordered_list":
                yield from _list(node, replace(setting, depth=setting.depth + 1))
            case "table":
                lines = [line for section in node.children for line in section.children]
                rows = [[list(_spans(cell)) for cell in line.children] for line in lines]
                alignments = [cell.attrs.get("style", "left").split(":")[-1] for cell in lines[0].children]
                yield replace(setting, kind="table", rows=rows, alignments=alignments)


def _list(node: Any, setting: Item) -> Iterator[Item]:
    start = int(node.attrs.get("start", 1)) if node.type == "ordered_list" else None
    listing = Listing(id(node), start)
    for index, entry in enumerate(node.children):
        items = list(_items(entry, setting))
        if not items or items[0].kind not in ("text", "heading") or items[0].listing:
            items.insert(0, setting)  # an empty paragraph carries the number
        first = replace(items[0], listing=listing, number=None if start is None else start + index)
        if first.spans and (box := re.match(r"\[([ xX])\] ", first.spans[0].text)):
            text = ("☐ " if box[1] == " " else "☑ ") + first.spans[0].text[box.end() :]
            first.spans[0] = replace(first.spans[0], text=text)
        yield first
        yield from items[1:]


def _paragraph(spans: list[Span], setting: Item) -> Iterator[Item]:
    """The paragraph, cut at each picture."""
    words: list[Span] = []
    for span in [*spans, None]:
        if span and not span.image:
            if words or span.text != "\n":
                words.append(span)
            continue
        if plain(words).strip():
            yield replace(setting, spans=words[:-1] if words[-1].text == "\n" else words)
        if span:
            yield replace(setting, kind="picture", spans=[span])
        words = []


def _spans(parent: Any, styles: frozenset[str] = frozenset(), link: str = "") -> Iterator[Span]:
    for node in parent.children:
        match node.type:
            case "softbreak" | "hardbreak":  # people who write an address on three lines expect three
                yield Span("\n")
            case "code_inline":
                yield Span(node.content, styles | {"code"}, link)
            case "strong" | "em" | "s":
                yield from _spans(node, styles | {node.type}, link)
            case "inline":
                yield from _spans(node, styles, link)
            case "link":
                address = node.attrs["href"]
                yield from list(_spans(node, styles, address)) or [Span(unquote(address), styles, address)]
                if title := node.attrs.get("title"):
                    yield Span(f" ({title})", styles)
            case "image":
                description = f"{plain(list(_spans(node)))} {node.attrs.get('title', '')}".strip()
                yield Span(description, image=unquote(node.attrs["src"]))
            case _ if node.content:
                yield Span(node.content, styles, link)


def _fit_for_xml(text: str) -> str:
    return re.sub("[\x00-\x08\x0e-\x1f\ufffe\uffff]", "", re.sub("[\x0b\x0c]", " ", well_formed(text)))
