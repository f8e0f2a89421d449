"""The shapes of one slide, in the order in which a person reads them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from longrein.core.words import say
from longrein.formats.charts import chart_blocks
from longrein.formats.document import Block, row
from longrein.formats.html.notation import repeated, whole_number
from longrein.formats.package import name_of
from longrein.formats.shape_text import lines

_LINK = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_LARGE_PICTURE = 0.2  # of the slide's area; a smaller one is taken for a logo


class _Item(NamedTuple):
    spans: tuple[tuple[int, int], tuple[int, int]]  # from top to bottom, and from left to right
    blocks: list[Block]


def xml_of(part: Any) -> Any:
    from pptx.oxml import parse_xml

    return parse_xml(part.blob)


class SlideReader:
    def __init__(self, slide: Any, number: int) -> None:
        self.gaps: list[str] = []
        self._slide = slide
        self._number = number
        self._titles: list[Block] = []
        self._footers: list[Block] = []
        self._pictures: list[int] = []  # their areas

    def read(self) -> list[Block]:
        body = _in_order(list(self._items(self._slide.element.find("{*}cSld/{*}spTree"))))
        has_backdrop = self._slide.element.find("{*}cSld/{*}bg//{*}blip") is not None
        has_words = any(block.place != "picture" for block in body)
        deck = self._slide.part.package.main_document_part.presentation
        is_large = sum(self._pictures) > _LARGE_PICTURE * (deck.slide_width or 0) * (deck.slide_height or 0)
        if not has_words and (self._pictures or (has_backdrop and not self._titles)):
            self.gaps.append(say("slide-only-picture", self._number))
        elif is_large:
            self._gap("a picture")
        return [*self._titles, *body, *self._footers]

    def _gap(self, what: str) -> None:
        self.gaps.append(say("slide-part-unread", self._number, what))

    def _items(self, group: Any) -> Iterator[_Item]:
        for shape in group:
            tag = name_of(shape)
            if tag == "AlternateContent" and len(shape):
                yield from self._items(shape[0])
            elif tag == "contentPart":
                self._gap("handwriting")
            elif tag in ("sp", "grpSp", "graphicFrame", "pic"):
                left, top, width, height = self._box(shape)
                if tag == "pic" or shape.find("{*}spPr/{*}blipFill") is not None:
                    self._pictures.append(width * height)
                blocks = self._blocks(shape)
                if shape.find("*/{*}cNvPr[@hidden='1']") is not None:
                    blocks = [Block(f"[hidden: {block.text}]") for block in blocks]
                if blocks:
                    yield _Item(((top, top + height), (left, left + width)), blocks)

    def _box(self, shape: Any) -> tuple[int, int, int, int]:
        from pptx.shapes.shapetree import SlideShapeFactory

        try:
            placed = SlideShapeFactory(shape, self._slide.shapes)  # a placeholder may take its place from the layout
            return placed.left or 0, placed.top or 0, placed.width or 0, placed.height or 0
        except (KeyError, ValueError, AttributeError):
            return 0, 0, 0, 0

    def _blocks(self, shape: Any) -> list[Block]:
        match name_of(shape):
            case "grpSp":
                return _in_order(list(self._items(shape)))
            case "graphicFrame":
                return self._graphic(shape)
            case "pic":
                if any(name_of(each) in ("videoFile", "audioFile") for each in shape.iter()):
                    self._gap("a recording")
                about = shape.find("*/{*}cNvPr[@descr]")
                description = "" if about is None else " ".join(about.get("descr").split())
                return [Block(f"[picture: {description}]", place="picture")] if description else []
        holder, texts = shape.find("*/{*}nvPr/{*}ph"), lines(shape)
        role = "" if holder is None else holder.get("type")
        if role in ("title", "ctrTitle") and texts:
            self._titles.append(Block(" ".join(texts), level=1))
        elif role in ("ftr", "dt"):
            self._footers += [Block(text, place="footer") for text in texts]
        elif role != "sldNum":
            return [Block(text) for text in texts]
        return []

    def _graphic(self, frame: Any) -> list[Block]:
        if (table := frame.find(".//{*}tbl")) is not None:
            return _rows(table)
        what, blocks = "an embedded object", []
        try:
            if (link := frame.find(".//{*}chart")) is not None:
                what = "a chart"
                blocks = chart_blocks(xml_of(self._slide.part.related_part(link.get(f"{_LINK}id"))))
            elif (link := frame.find(".//{*}relIds")) is not None:
                what = "a diagram"
                blocks = _diagram(xml_of(self._slide.part.related_part(link.get(f"{_LINK}dm"))))
        except (KeyError, ValueError, SyntaxError):
            blocks = []  # its part is missing or damaged
        if not blocks:
            self._gap(what)
        return blocks


def _rows(table: Any) -> list[Block]:
    blocks = []
    above: dict[int, str] = {}
    for line in table.iterfind("{*}tr"):
        cells = []
        for column, cell in enumerate(line.iterfind("{*}tc")):
            if cell.get("hMerge") in ("1", "true"):
                cells.append("")
            elif cell.get("vMerge") in ("1", "true"):
                cells.append(repeated(above.get(column, "")))
            else:
                above[column] = " ".join(lines(cell))
                cells.append(above[column])
        if any(cells):
            blocks.append(row(cells))
    return blocks


def _diagram(model: Any) -> list[Block]:
    """SmartArt's text as an outline. Each point names the one above it, as an organisation chart shows."""
    texts = {point.get("modelId"): " ".join(lines(point)) for point in model.iterfind(".//{*}pt")}
    links = [link for link in model.iterfind(".//{*}cxn") if link.get("type", "parOf") == "parOf"]
    children: dict[str, list[str]] = {}
    for link in sorted(links, key=lambda link: whole_number(link.get("srcOrd"), 0)):
        children.setdefault(link.get("srcId"), []).append(link.get("destId"))
    parents = {link.get("destId"): link.get("srcId") for link in links}
    waiting = sorted(texts, key=lambda point: point in parents)[::-1]
    blocks, seen = [], set()
    while waiting:
        if (point := waiting.pop()) in seen:
            continue
        seen.add(point)
        waiting += reversed(children.get(point, []))
        if text := texts.get(point):
            parent = texts.get(parents.get(point))
            blocks.append(Block(f"{parent[:60]} > {text}" if parent else text, place="diagram"))
    return blocks


def _in_order(items: list[_Item]) -> list[Block]:
    """Cuts the slide at its widest gaps, again and again, so that a label stays with what is nearest to it."""
    blocks = []
    waiting = [items]
    while waiting:
        group = waiting.pop()
        gaps, ordered = max(_gaps(group, 0), _gaps(group, 1), key=lambda found: max(found[0], default=0))
        widest = max(gaps, default=0)
        if widest <= 0:
            blocks += [block for item in sorted(group, key=lambda item: item.spans) for block in item.blocks]
            continue
        parts = [[ordered[0]]]
        for gap, item in zip(gaps, ordered[1:], strict=True):
            if gap >= widest * 0.7:
                parts.append([])
            parts[-1].append(item)
        waiting += reversed(parts)
    return blocks


def _gaps(items: list[_Item], axis: int) -> tuple[list[float], list[_Item]]:
    """The items along an axis, and the free space before each but the first."""
    ordered = sorted(items, key=lambda item: item.spans[axis])
    gaps, reach = [], float("-inf")
    for item in ordered:
        start, end = item.spans[axis]
        margin = min((end - start) / 10, 50_000)  # boxes that touch or barely overlap are still apart
        gaps.append(start + margin - reach)
        reach = max(reach, end - margin)
    return gaps[1:], ordered
