"""Collects changes to a Word file's XML, and makes them together."""

import re
from copy import deepcopy

from lxml import etree

from longrein.core.errors import ToolError
from longrein.formats.package import Element, W, find, name_of, value
from longrein.formats.word.package import integer
from longrein.formats.word.pieces import Piece
from longrein.formats.word.styles import font_of
from longrein.formats.word.symbols import FONTS

SPACE = "{http://www.w3.org/XML/1998/namespace}space"
TICKS = {"☐": "0", "□": "0", "☑": "1", "☒": "1", "✓": "1", "√": "1", "■": "1"}
NOT_INHERITED = ("sectPr", "ins", "del", "moveFrom", "moveTo", "pPrChange", "rPrChange", "pageBreakBefore")
ATTACHED = {"drawing", "pict", "object", "sectPr", "footnoteRef", "endnoteRef", "vMerge"}
ATTACHED |= {"footnoteReference", "endnoteReference", "commentReference"}


class Changes:
    def __init__(self) -> None:
        self._characters: dict[Piece, list[str]] = {}
        self._additions: list[tuple[Element, Element, bool]] = []  # the neighbour, what is new, and if it goes after
        self._removals: list[Element] = []
        self._touched: list[Element] = []

    def characters(self, piece: Piece) -> list[str]:
        """What is to stand for each character of a piece, to be changed in place."""
        if piece not in self._characters:
            self._characters[piece] = list(piece.text)
            self._touch(piece.node)
        return self._characters[piece]

    def append(self, paragraph: Element, text: str) -> None:
        if paragraph is None:
            raise ToolError("That cell is merged with another. Put the text in the first of the merged cells.")
        self._touch(paragraph)
        paragraph.append(_run_like(paragraph, text))

    def add_paragraphs(self, neighbour: Element, texts: list[str], is_after: bool) -> None:
        for text in reversed(texts) if is_after else texts:
            self._touch(neighbour)
            self._additions.append((neighbour, _paragraph_like(neighbour, text), is_after))

    def add_rows(self, neighbour: Element, before: list[str], after: list[str]) -> None:
        for texts, is_after in ((before, False), (after[::-1], True)):
            for text in texts:
                self._touch(neighbour)
                self._additions.append((neighbour, _row_like(neighbour, text), is_after))

    def remove(self, element: Element) -> None:
        self._touch(element)
        steps = [each.get(W + "fldCharType") for each in element.iter(W + "fldChar")]
        if steps.count("begin") != steps.count("end") or any(name_of(each) in ATTACHED for each in element.iter()):
            raise ToolError(
                "That paragraph or row holds a note, a comment, a picture, a merged cell or a section's end. "
                "Change its words, or remove it in Word."
            )
        self._removals.append(element)

    def apply(self) -> set[Element]:
        """Makes the changes, and returns the roots of the parts that they are in."""
        roots = {element.getroottree().getroot() for element in self._touched}
        ancestors = dict.fromkeys(each for element in self._touched for each in element.iterancestors())
        for neighbour, element, is_after in self._additions:
            if is_after:
                neighbour.addnext(element)
            else:
                neighbour.addprevious(element)
        for piece, characters in self._characters.items():
            _write(piece, "".join(characters))
        for element in self._removals:
            _remove(element)
        for ancestor in ancestors:
            if name_of(ancestor) == "sdt":
                _release(ancestor)
        for ancestor in ancestors:
            if name_of(ancestor) == "AlternateContent":
                _copy_to_fallback(ancestor)
        return roots

    def _touch(self, element: Element) -> None:
        if element is None:
            raise ToolError("That text belongs to a chart or a diagram, which cannot be edited here. Use Word.")
        self._touched.append(element)


def _write(piece: Piece, text: str) -> None:
    node = piece.node
    if name_of(node).lower() == "checkbox":
        _tick(node, text)
        return
    run = node.getparent()
    is_symbol = name_of(node) == "sym" or font_of(find(run, "rPr")).lower() in FONTS
    nodes = _text_nodes(text)
    if name_of(node) not in ("t", "sym") and piece.text in text:  # a break or a tab that only gains a neighbour
        head, _, tail = text.partition(piece.text)
        nodes = [*_text_nodes(head), deepcopy(node), *_text_nodes(tail)]
    position = run.index(node)
    run[position : position + 1] = nodes
    if is_symbol:  # the text is Unicode now
        etree.strip_elements(run, W + "rFonts")
    for each in nodes:
        if each.tag == W + "p":
            _split_at(each)


def _text_nodes(text: str) -> list[Element]:
    """The elements for a text. An empty paragraph stands where the paragraph is to be split."""
    nodes = []
    for part in filter(None, re.split("([\t\n])", text)):
        node = etree.Element(W + {"\t": "tab", "\n": "p"}.get(part, "t"))
        if node.tag == W + "t":
            node.text = part
            node.set(SPACE, "preserve")
        nodes.append(node)
    return nodes


def _split_at(marker: Element) -> None:
    parent, moving = marker.getparent(), list(marker.itersiblings())
    parent.remove(marker)
    while True:
        if name_of(parent) not in ("r", "p", "hyperlink", "smartTag"):
            raise ToolError("A paragraph cannot be split inside a field or a tracked change. Keep it on one line.")
        rest = _shell(parent)
        rest.extend(moving)
        if name_of(parent) == "p":
            break
        moving = [rest, *parent.itersiblings()]
        parent = parent.getparent()
    if (section := find(parent, "pPr/sectPr")) is not None:
        find(rest, "pPr").append(section)
    parent.addnext(rest)


def _shell(element: Element) -> Element:
    """An empty element with another's formatting."""
    shell = etree.Element(element.tag, element.attrib if name_of(element) in ("hyperlink", "smartTag") else {})
    shell.extend(deepcopy(child) for child in element if name_of(child) in ("pPr", "rPr", "tcPr", "trPr", "tblPrEx"))
    etree.strip_elements(shell, *(W + name for name in NOT_INHERITED))
    return shell


def _run_like(paragraph: Element, text: str) -> Element:
    """A run in the format that most of a paragraph has."""
    runs = [run for run in paragraph.iterchildren(W + "r") if run.findtext(W + "t")]
    model = max(runs, key=lambda run: len(run.findtext(W + "t")), default=find(paragraph, "pPr"))
    run = etree.Element(W + "r")
    if model is not None:
        run.extend(_shell(model).findall(W + "rPr"))
    etree.strip_elements(run, W + "vertAlign", W + "strike", W + "dstrike", W + "vanish")
    run.extend(_text_nodes(text))
    return run


def _paragraph_like(model: Element, text: str) -> Element:
    paragraph = _shell(model)
    paragraph.append(_run_like(model, text))
    return paragraph


def _row_like(model: Element, text: str) -> Element:
    texts = [cell.strip() for cell in text.strip().removeprefix("|").removesuffix("|").split("|")]
    row = _shell(model)
    etree.strip_elements(row, W + "tblHeader")
    column = integer(value(model, "trPr/gridBefore"))
    used = set()
    for cell in model.iterchildren(W + "tc"):
        if find(cell, "tcPr/vMerge") is not None or find(cell, "p") is None:
            raise ToolError("A row cannot be added beside cells that are merged downwards. Add it in Word.")
        row.append(_shell(cell))
        row[-1].append(_paragraph_like(find(cell, "p"), "".join(texts[column : column + 1])))
        used.add(column)
        column += integer(value(cell, "tcPr/gridSpan"), 1)
    if len(texts) < column or any(text for index, text in enumerate(texts) if index not in used):
        raise ToolError("A new row needs the same cells as the row next to it, with a bar between each two.")
    return row


def _remove(element: Element) -> None:
    parent = element.getparent()
    if element.tag == W + "tr" and len(parent.findall(W + "tr")) <= 1:
        raise ToolError("A table's last row cannot be removed here. Empty its cells, or remove the table in Word.")
    bookmarks = list(element.iter(W + "bookmarkStart", W + "bookmarkEnd"))
    following = next(element.itersiblings(W + "p", W + "tbl"), None)
    previous = next(element.itersiblings(W + "p", W + "tbl", preceding=True), None)
    # A cell, a note or a header must end with a paragraph, and two tables with none between them become one.
    if element.tag == W + "p" and not any(each is not None and each.tag == W + "p" for each in (previous, following)):
        element[:] = [*element.findall(W + "pPr"), *bookmarks]
        etree.strip_elements(element, W + "numPr")
    else:
        position = parent.index(element)
        parent[position : position + 1] = bookmarks


def _tick(box: Element, text: str) -> None:
    if text not in TICKS:
        raise ToolError("A tick box can only become ☑ or ☐. Change the box and the words beside it one at a time.")
    namespace = box.tag.removesuffix(name_of(box))
    if find(box, "checked") is None:
        box.insert(len(box) if namespace == W else 0, etree.Element(namespace + "checked"))
    find(box, "checked").set(namespace + "val", TICKS[text])
    if namespace != W:  # a content control also holds the character that it shows
        code = value(box, "checkedState", "2612") if TICKS[text] == "1" else value(box, "uncheckedState", "2610")
        for node in box.getparent().getparent().iter(W + "t", W + "sym"):
            if node.tag == W + "t":
                node.text = chr(int(code, 16))
            else:
                node.set(W + "char", code)


def _release(control: Element) -> None:
    """Makes a content control keep its new text. Word would put back the placeholder or the value it is bound to."""
    for name in ("dataBinding", "showingPlcHdr"):
        if (setting := find(control, f"sdtPr/{name}")) is not None:
            setting.getparent().remove(setting)


def _copy_to_fallback(alternatives: Element) -> None:
    """Keeps a text box's copy for older programs the same as the box."""
    for fallback in alternatives[1:]:
        boxes, copies = (list(each.iter(W + "txbxContent")) for each in (alternatives[0], fallback))
        for box, duplicate in zip(boxes, copies, strict=False):
            duplicate[:] = [deepcopy(child) for child in box]
