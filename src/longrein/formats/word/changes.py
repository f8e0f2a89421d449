"""Collects changes to a Word file's XML, and makes them together, tracked or not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import groupby

from lxml import etree

from longrein.core.errors import ToolError
from longrein.formats.package import Element, W, find, name_of, value
from longrein.formats.word.pieces import Piece
from longrein.formats.word.runs import (
    lift,
    neighbour,
    paragraph_like,
    put_after,
    row_like,
    run_like,
    shell,
    split_at,
    text_nodes,
)
from longrein.formats.word.styles import font_of
from longrein.formats.word.symbols import FONTS
from longrein.formats.word.tracking import DELETED, INSERTED, Tracker

Character = tuple[Piece, int]

TICKS = {"☐": "0", "□": "0", "☑": "1", "☒": "1", "✓": "1", "√": "1", "■": "1"}
ATTACHED = {"drawing", "pict", "object", "sectPr", "footnoteRef", "endnoteRef", "vMerge"}
ATTACHED |= {"footnoteReference", "endnoteReference", "commentReference"}
_KEPT, _MARKER = "kept", "marker"


class Changes:
    """With `is_backward`, the file is the newer one: what is taken out is marked as inserted, and the reverse."""

    def __init__(self, tracker: Tracker | None, is_backward: bool = False) -> None:
        self.tracker = tracker
        self.touched: list[Element] = []
        self._out, self._in = (INSERTED, DELETED) if is_backward else (DELETED, INSERTED)
        self._gone = defaultdict[Piece, set[int]](set)
        self._added: dict[Piece, defaultdict[int, list[Element]]] = {}  # texts and markers, by the offset after them
        self._endings: list[tuple[Element, str]] = []
        self._additions: list[tuple[Element, Element, bool]] = []  # the neighbour, what is new, and if it goes after
        self._removals: list[Element] = []

    def delete(self, characters: Sequence[Character]) -> None:
        for piece, offset in characters:
            self._additions_to(piece)
            self._gone[piece].add(offset)

    def insert(self, piece: Piece, offset: int, text: str) -> None:
        self._additions_to(piece)[offset].append(text)

    def overwrite(self, characters: Sequence[Character], text: str) -> None:
        """The text takes the format of the first letter; or, if tracked, of the last, so as to follow all that goes."""
        self.delete(characters)
        letters = [(piece, offset) for piece, offset in characters if not piece.text[offset].isspace()] or characters
        piece, offset = letters[-1] if self.tracker else letters[0]
        while offset in self._gone[piece] and self.tracker:
            offset += 1
        self.insert(piece, offset, text)

    def surround(self, first: Character, last: Character, opening: Element, closing: list[Element]) -> None:
        """Puts markers around some text and the changes to it."""
        self._additions_to(first[0], is_a_change=False)[first[1]].insert(0, opening)
        self._additions_to(last[0], is_a_change=False)[last[1] + 1].extend(closing)

    def text_of(self, pieces: Sequence[Piece]) -> str:
        """What the pieces will say."""
        return "".join(part for piece in pieces for state, part in self._parts(piece) if state in (_KEPT, self._in))

    def is_changed(self, piece: Piece) -> bool:
        return piece in self._added

    def forget(self, pieces: Sequence[Piece]) -> None:
        for piece in pieces:
            self._added.pop(piece, None)
            self._gone.pop(piece, None)

    def append(self, paragraph: Element, text: str) -> None:
        if paragraph is None:
            raise ToolError("That cell is merged with another. Put the text in the first of the merged cells.")
        self._touch(paragraph)
        self._endings.append((paragraph, text))

    def add_paragraphs(self, beside: Element, texts: list[str], is_after: bool) -> None:
        for text in reversed(texts) if is_after else texts:
            self._touch(beside)
            self._additions.append((beside, paragraph_like(beside, text), is_after))

    def add_rows(self, beside: Element, before: list[str], after: list[str]) -> None:
        for texts, is_after in ((before, False), (after[::-1], True)):
            for text in texts:
                self._touch(beside)
                self._additions.append((beside, row_like(beside, text), is_after))

    def remove(self, element: Element) -> None:
        self._touch(element)
        steps = [each.get(W + "fldCharType") for each in element.iter(W + "fldChar")]
        held = {name_of(each) for each in element.iter()} & ({"sectPr", "vMerge"} if self.tracker else ATTACHED)
        if steps.count("begin") != steps.count("end") or held:
            raise ToolError(
                "That paragraph or row holds a note, a comment, a picture, a merged cell or a section's end. "
                "Change its words, or remove it in Word."
            )
        self._removals.append(element)

    def apply(self) -> set[Element]:
        """Makes the changes, and returns the roots of the parts that they are in."""
        roots = {each.getroottree().getroot() for each in (*self.touched, *(piece.node for piece in self._added))}
        ancestors = dict.fromkeys(each for element in self.touched for each in element.iterancestors())
        for paragraph, text in self._endings:
            paragraph.append(run := run_like(paragraph, text))
            if self.tracker:
                self.tracker.mark_run(run, self._in)
        for addition in self._additions:
            self._add(*addition)
        for piece in self._added:
            self._write(piece)
        for element in self._removals:
            if self.tracker:
                self.tracker.mark_block(element, self._out)
            else:
                _remove(element)
        for ancestor in ancestors:
            if name_of(ancestor) == "sdt":
                _release(ancestor)
        for ancestor in ancestors:
            if name_of(ancestor) == "AlternateContent":
                _copy_to_fallback(ancestor)
        if self.tracker:
            self.tracker.finish()
        return roots

    def _touch(self, element: Element) -> None:
        if element is None:
            raise ToolError("That text belongs to a chart or a diagram, which cannot be edited here. Use Word.")
        self.touched.append(element)

    def _additions_to(self, piece: Piece, is_a_change: bool = True) -> defaultdict[int, list[Element]]:
        if is_a_change and piece not in self._added:
            self._touch(piece.node)
        return self._added.setdefault(piece, defaultdict(list))

    def _add(self, beside: Element, new: Element, is_after: bool) -> None:
        is_a_next_paragraph = is_after and new.tag == W + "p"
        if is_a_next_paragraph:
            put_after(beside, new)
        elif is_after:
            beside.addnext(new)
        else:
            beside.addprevious(new)
        if self.tracker and is_a_next_paragraph:
            self.tracker.mark_run(new[-1], self._in)
            self.tracker.mark_end(beside, self._in)
        elif self.tracker:
            self.tracker.mark_block(new, self._in)

    def _parts(self, piece: Piece) -> Iterator[tuple[str, Element]]:
        """Each character and marker that the piece has or gains, after what becomes of it."""
        added, gone = self._added.get(piece, dict[int, list[Element]]()), self._gone.get(piece, ())
        for offset in range(len(piece.text) + 1):
            yield from ((self._in if isinstance(each, str) else _MARKER, each) for each in added.get(offset, ()))
            if offset < len(piece.text):
                yield self._out if offset in gone else _KEPT, piece.text[offset]

    def _write(self, piece: Piece) -> None:
        node, run = piece.node, piece.node.getparent()
        if name_of(node).lower() == "checkbox":
            if self.tracker:
                raise ToolError("A tick cannot be recorded as a tracked change. Tick the box in Word.")
            _tick(node, self.text_of([piece]))
            return
        tracker = None if self.tracker and self.tracker.is_own_insertion(node) else self.tracker
        is_letters, parts = name_of(node) in ("t", "instrText"), list(self._parts(piece))
        if not tracker:
            joins = _KEPT if is_letters else self._in
            parts = [(joins if state == self._in else state, part) for state, part in parts if state != self._out]
        if name_of(node) == "sym" or font_of(find(run, "rPr")).lower() in FONTS:  # the text is Unicode now
            etree.strip_elements(run, W + "rFonts")
        placed, splits = list[tuple[str, Element]](), []
        for state, alike in groupby(parts, lambda each: each[0]):
            nodes = [part for _, part in alike]
            if state != _MARKER:
                is_text = is_letters or state == self._in
                nodes = (
                    text_nodes("".join(nodes), name_of(node) if is_letters else "t") if is_text else [deepcopy(node)]
                )
            splits += [each for each in nodes if each.tag == W + "p"]
            if tracker and state in (INSERTED, DELETED) and nodes:
                (own_run := shell(run)).extend(nodes)
                nodes = [own_run]
            placed += [(state, each) for each in nodes]
        position = run.index(node)
        run[position : position + 1] = [each for _, each in placed]
        for state, each in placed:
            if state == _MARKER:
                lift(each, ("r", "ins", "moveTo"))
            elif tracker and each.tag == W + "r":
                lift(each, ("r",))
                tracker.mark_run(each, state)
        for marker in splits:
            first = split_at(marker)
            if self.tracker:
                self.tracker.mark_end(first, self._in)


def _remove(element: Element) -> None:
    parent = element.getparent()
    if element.tag == W + "tr" and len(parent.findall(W + "tr")) <= 1:
        raise ToolError("A table's last row cannot be removed here. Empty its cells, or remove the table in Word.")
    bookmarks = list(element.iter(W + "bookmarkStart", W + "bookmarkEnd"))
    following, previous = neighbour(element), neighbour(element, is_before=True)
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
