"""Markdown as a flat list of paragraphs, tables and pictures, which is the shape that Office files have."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any, Literal
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.formats.markdown import tokens_of
from longrein.formats.sheets.charts import Chart, chart_asked
from longrein.formats.sheets.typed_value import typed_value
from longrein.formats.writing.charts import Figures, figures_of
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
    chart: Chart | None = None  # that the table is shown as

    @property
    def figures(self) -> Figures:
        assert self.chart
        return figures_of(self.chart, [[plain(cell).strip() for cell in row] for row in self.rows])


def plain(spans: list[Span]) -> str:
    return "".join(span.text for span in spans)


def items_of(markdown: str) -> list[Item]:
    from markdown_it.tree import SyntaxTreeNode

    return list(_items(SyntaxTreeNode(tokens_of(markdown, _fit_for_xml)), Item("text")))


def pictures_in(items: list[Item]) -> set[str]:
    """The paths of the pictures."""
    spans = (
        span for item in items for each in (item.spans, *(cell for row in item.rows for cell in row)) for span in each
    )
    return {span.image for span in spans if span.image}


def rows_of_csv(text: str) -> list[list[str]]:
    first = (text := text.lstrip("\ufeff\r\n")).partition("\n")[0]
    try:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",\t;|", key=first.count), strict=True)
        rows = [[cell.strip(" ") for cell in row] for row in reader]
    except csv.Error as error:
        raise ToolError(f"The content is not CSV ({error}). Give CSV, or tables in Markdown.") from None
    if not any(map(any, rows)):
        raise ToolError("The content is empty. Give CSV, or tables in Markdown.")
    return rows


def _chart(words: str, content: str, setting: Item) -> Item:
    tables = [item.rows for item in items_of(content) if item.kind == "table"]
    rows = tables[0] if tables else [[[Span(cell)] for cell in row] for row in rows_of_csv(content) if row]
    if len(set(map(len, rows))) > 1:
        raise ToolError("A chart's rows must all have as many cells. Put a number that has a comma in double quotes.")
    return replace(setting, kind="table", rows=rows, alignments=["left"] * len(rows[0]), chart=chart_asked(words))


def _alignment(style: str, column: list[str]) -> str:
    """That of a table's column. Where none is given, amounts go to the right."""
    values = [typed_value(text)[0] for text in column if text.strip("-—/ ")]
    are_amounts = bool(values) and all(isinstance(each, float) for each in values)
    return style.rpartition(":")[2] or ("right" if are_amounts else "left")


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
            case "fence" if node.info.lower().split()[:1] == ["chart"]:
                yield _chart(_fit_for_xml(node.info).strip()[len("chart") :], _fit_for_xml(node.content), setting)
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
                columns = ([plain(row[index]) for row in rows[1:]] if index else [] for index in range(len(rows[0])))
                styles = (cell.attrs.get("style", "") for cell in lines[0].children)
                alignments = list(map(_alignment, styles, columns))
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
