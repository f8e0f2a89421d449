"""Makes, copies and splits the elements that hold a Word file's text."""

import re
from collections.abc import Collection
from copy import deepcopy

from lxml import etree

from longrein.core.errors import ToolError
from longrein.formats.package import Element, W, find, name_of, value
from longrein.formats.word.package import integer

REVISIONS = ("ins", "del", "moveFrom", "moveTo")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_PROPERTIES = ("pPr", "rPr", "tcPr", "trPr", "tblPrEx")
_NOT_INHERITED = ("sectPr", *REVISIONS, "pPrChange", "rPrChange", "pageBreakBefore")
_NODES = {"\t": "tab", "\n": "p", "\v": "br"}


def text_nodes(text: str, name: str = "t") -> list[Element]:
    """The elements for a text. An empty paragraph stands where the paragraph is to be split."""
    nodes = []
    for part in filter(None, re.split("([\t\n\v])", text)):
        node = etree.Element(W + _NODES.get(part, name))
        if part not in _NODES:
            node.text = part
            node.set(_SPACE, "preserve")
        nodes.append(node)
    return nodes


def shell(element: Element) -> Element:
    """An empty element with another's formatting."""
    made = etree.Element(element.tag)
    made.extend(deepcopy(child) for child in element if name_of(child) in _PROPERTIES)
    etree.strip_elements(made, *(W + name for name in _NOT_INHERITED))
    return made


def lift(node: Element, out_of: Collection[str]) -> None:
    """Moves the node out of each parent with one of those names, which is split around it."""
    while name_of(parent := node.getparent()) in out_of:
        rest = etree.Element(parent.tag, parent.attrib)
        rest.extend([*map(deepcopy, parent.findall(W + "rPr")), *node.itersiblings()])
        parent.addnext(node)
        node.addnext(rest)
        for half in (parent, rest):
            if all(child.tag == W + "rPr" for child in half):
                half.getparent().remove(half)


def split_at(marker: Element) -> Element:
    """Splits a paragraph where the marker is. Gives its first half."""
    lift(marker, ("r", "hyperlink", "smartTag", "ins"))
    if name_of(first := marker.getparent()) != "p":
        raise ToolError("A paragraph cannot be split inside a field or moved text. Keep it on one line.")
    second = shell(first)
    second.extend(list(marker.itersiblings()))
    first.remove(marker)
    put_after(first, second)
    return first


def put_after(first: Element, second: Element) -> None:
    """Adds a paragraph as pressing Enter does: it takes over the end of the first, and all that this carries."""
    first.addnext(second)
    for name in REVISIONS:
        if (revision := find(first, f"pPr/rPr/{name}")) is not None:
            add_to_mark(second, revision)
    if (section := find(first, "pPr/sectPr")) is not None:
        properties_of(second).append(section)


def properties_of(element: Element) -> Element:
    """The properties of a paragraph or a row, which are made if need be."""
    tag = f"{element.tag}Pr"
    if element.find(tag) is None:
        element.insert(len(element.findall(W + "tblPrEx")), etree.Element(tag))
    return element.find(tag)


def add_to_mark(paragraph: Element, revision: Element) -> None:
    """Records a revision of the paragraph's end."""
    properties = properties_of(paragraph)
    if find(properties, "rPr") is None:
        at = sum(name_of(each) not in ("sectPr", "pPrChange") for each in properties)
        properties.insert(at, etree.Element(W + "rPr"))
    mark = find(properties, "rPr")
    mark.insert(len(mark.findall(W + "ins")), revision)


def run_like(paragraph: Element, text: str) -> Element:
    """A run in the format that most of a paragraph has."""
    runs = [run for run in paragraph.xpath("*|*[local-name()='ins']/*") if run.findtext(W + "t")]
    model = max(runs, key=lambda run: len(run.findtext(W + "t")), default=find(paragraph, "pPr"))
    run = etree.Element(W + "r")
    if model is not None:
        run.extend(shell(model).findall(W + "rPr"))
    etree.strip_elements(run, W + "vertAlign", W + "strike", W + "dstrike", W + "vanish")
    run.extend(text_nodes(text))
    return run


def paragraph_like(model: Element, text: str) -> Element:
    paragraph = shell(model)
    paragraph.append(run_like(model, text))
    return paragraph


def row_like(model: Element, text: str) -> Element:
    texts = [cell.strip() for cell in text.strip().removeprefix("|").removesuffix("|").split("|")]
    row = shell(model)
    etree.strip_elements(row, W + "tblHeader")
    column = integer(value(model, "trPr/gridBefore"))
    used = set()
    for cell in model.iterchildren(W + "tc"):
        if find(cell, "tcPr/vMerge") is not None or find(cell, "p") is None:
            raise ToolError("A row cannot be added beside cells that are merged downwards. Add it in Word.")
        row.append(shell(cell))
        row[-1].append(paragraph_like(find(cell, "p"), "".join(texts[column : column + 1])))
        used.add(column)
        column += integer(value(cell, "tcPr/gridSpan"), 1)
    if len(texts) < column or any(text for index, text in enumerate(texts) if index not in used):
        raise ToolError("A new row needs the same cells as the row next to it, with a bar between each two.")
    return row


def neighbour(block: Element, is_before: bool = False) -> Element:
    """The next paragraph or table, or None."""
    return next(block.itersiblings(W + "p", W + "tbl", W + "sdt", preceding=is_before), None)
