"""The text of SmartArt, charts and WordArt, and what in a drawing cannot be read."""

from longrein.formats import shape_text
from longrein.formats.charts import chart_blocks
from longrein.formats.package import Element, R, name_of
from longrein.formats.word.package import Package, integer

_CM = 360_000


def text_boxes(drawing: Element) -> list[Element]:
    """A drawing's own text boxes, without those inside them or the copies for older programs."""
    if name_of(drawing) == "txbxContent":
        return [drawing]
    children = drawing[:1] if name_of(drawing) == "AlternateContent" else drawing
    return [box for child in children for box in text_boxes(child)]


def contents(drawing: Element, package: Package, part: str) -> tuple[list[tuple[str, list[str]]], str]:
    """A drawing's lines, each a place and either one text or a row's cells; and a name for what is left unread."""
    lines: list[tuple[str, list[str]]] = []
    unread = ""
    for node in drawing.iter("{*}chart", "{*}relIds", "{*}textpath", "{*}OLEObject", "{*}control"):
        found: list[list[str]] = []
        match name_of(node):
            case "chart":
                root = package.root(package.target(part, node.get(R + "id")))
                found = [list(block.cells) or [block.text] for block in ([] if root is None else chart_blocks(root))]
                place, unread = "chart", unread if found else "A chart's figures"
                found = found or [[text] for text in shape_text.lines(root)]
            case "relIds":
                root = package.root(package.target(part, node.get(R + "dm")))
                place, found = "diagram", [[text] for text in shape_text.lines(root)]
                unread = "The arrangement of a diagram" if found else "A diagram"
            case "textpath" if node.get("string"):
                place, found = "WordArt", [[node.get("string")]]
            case "OLEObject" | "control":
                unread = f"An embedded object ({node.get('ProgID', 'of unknown kind')})"
        lines += [(place, cells) for cells in found]
    if not unread and next(drawing.iter("{*}blip", "{*}imagedata"), None) is not None:
        size = next(drawing.iter("{*}extent"), None)
        if size is None or _may_hold_text(integer(size.get("cx")), integer(size.get("cy"))):
            unread = "A picture"
        for properties in drawing.iter("{*}docPr"):
            if description := properties.get("descr"):
                lines.append(("picture", [f"[picture: {description}]"]))
    return lines, unread


def _may_hold_text(width: int, height: int) -> bool:
    """Whether a picture is more than a logo, an ornament or a rule. A screenshot of a few lines is only a strip."""
    return width * height >= (5 * _CM) ** 2 or (width >= 7 * _CM and height >= 0.4 * _CM)
