"""What is inside a paragraph: runs, fields, boxes, links, tracked changes and equations."""

from collections.abc import Iterator

from longrein.formats.equations import linear
from longrein.formats.package import Element, R, W, find, name_of, value
from longrein.formats.word.package import Package, is_on
from longrein.formats.word.pieces import Field, Kind, Piece
from longrein.formats.word.styles import Styles, font_of, look_of
from longrein.formats.word.symbols import UNKNOWN, in_unicode

TRACKED = {"ins": "inserted", "moveTo": "inserted", "del": "deleted", "moveFrom": "deleted"}
CHARACTERS = {"tab": "\t", "ptab": "\t", "br": " ", "cr": " ", "noBreakHyphen": "-"}
KEEP_THEIR_TEXT = ("", "HYPERLINK", "FORMTEXT")  # of fields. Word overwrites that of any other
# These come out as empty marks, for the layout to deal with.
ANCHORS = ("footnoteReference", "endnoteReference", "commentReference", "lastRenderedPageBreak")
DRAWINGS = ("drawing", "pict", "object")


class Inline:
    """Reads the paragraphs of one part in order, since a field may run over several."""

    def __init__(self, package: Package, part: str, styles: Styles) -> None:
        self._package, self._part, self._styles = package, part, styles
        self._fields: list[Field] = []
        self._paragraph: Element = None

    def pieces(self, paragraph: Element, look: tuple[str, ...]) -> list[Piece]:
        self._paragraph = paragraph
        self._paragraph_styles = self._styles.of_paragraph(paragraph)
        pieces = list(self._children(paragraph, look, ""))
        for field in self._fields:
            field.is_in_result = True  # so that a field which is never closed does not hide the rest
        return pieces

    def _children(self, parent: Element, look: tuple[str, ...], font: str) -> Iterator[Piece]:
        for node in parent:
            if not name_of(node).endswith("Pr"):
                yield from self._node(node, look, font)

    def _node(self, node: Element, look: tuple[str, ...], font: str) -> Iterator[Piece]:
        name = name_of(node)
        if name == "r":
            deciding = self._styles.of_run(node, self._paragraph_styles)
            yield from self._children(node, look + look_of(deciding), font_of(deciding.get("rFonts")))
        elif name in ("t", "delText"):
            yield from self._text(in_unicode(node.text or "", font), node, look)
        elif name in CHARACTERS:
            yield from self._text(CHARACTERS[name], node, look)
        elif name == "sym":
            yield from self._text(_symbol(node), node, look)
        elif name in TRACKED:
            yield from self._children(node, look if TRACKED[name] in look else (*look, TRACKED[name]), font)
        elif name in ("oMath", "oMathPara"):
            yield Piece(linear(node), "fixed", self._paragraph, look=look, origin="an equation")
        elif name in ANCHORS or name in DRAWINGS:
            outer = tuple(each for each in look if not each.endswith("script"))
            yield Piece("", "mark", self._paragraph, node, outer)
        elif name == "AlternateContent":
            for choice in node[:1]:  # the others say the same for older programs
                yield from self._children(choice, look, font)
        elif name == "ruby":
            for base in node.iterchildren(W + "rubyBase"):
                yield from self._children(base, look, font)
        elif name == "fldChar":
            yield from self._field_step(node, look)
        elif name == "instrText":
            for field in self._fields[-1:]:
                field.code += node.text or ""
                field.nodes.append(node)
        elif name == "fldSimple":
            self._fields.append(Field(node.get(W + "instr", ""), is_in_result=True, nodes=[node]))
            yield from self._children(node, look, font)
            del self._fields[-1:]
        elif name == "sdt" and (box := find(node, "sdtPr/checkbox")) is not None:
            yield from self._text("☑" if is_on(box, "checked") else "☐", box, look)
        elif name == "hyperlink":
            inner = list(self._children(node, look, font))
            yield from inner
            address = self._package.target(self._part, node.get(R + "id"))
            bare = address.removeprefix("mailto:").rpartition("://")[2].rstrip("/")
            if bare not in "".join(piece.text for piece in inner):
                yield Piece(f" <{' '.join(address.split())}>", "mark", self._paragraph, look=look)
        else:
            yield from self._children(node, look, font)

    def _text(self, text: str, node: Element, look: tuple[str, ...]) -> Iterator[Piece]:
        if not text or not all(field.is_in_result for field in self._fields):
            return
        origin = ""
        if "deleted" in look:
            origin = "a tracked deletion"
        elif any(field.name not in KEEP_THEIR_TEXT for field in self._fields):
            origin = "a field that Word fills in by itself"
        kind: Kind = "fixed" if origin else "text"
        yield Piece(text, kind, self._paragraph, node, look, origin, tuple(self._fields))

    def _field_step(self, node: Element, look: tuple[str, ...]) -> Iterator[Piece]:
        step = node.get(W + "fldCharType")
        if step == "begin":
            if (box := find(node, "ffData/checkBox")) is not None:
                is_ticked = is_on(box, "default" if find(box, "checked") is None else "checked")
                yield from self._text("☑" if is_ticked else "☐", box, look)
            elif (menu := find(node, "ffData/ddList")) is not None:
                chosen = value(menu, "result") or value(menu, "default", "0")
                for index, entry in enumerate(menu.iterchildren(W + "listEntry")):
                    if str(index) == chosen:
                        yield Piece(entry.get(W + "val", ""), "fixed", self._paragraph, origin="a drop-down list")
            self._fields.append(Field())
        elif step == "separate" and self._fields:
            self._fields[-1].is_in_result = True
        elif step == "end":
            del self._fields[-1:]


def _symbol(node: Element) -> str:
    try:
        return in_unicode(chr(int(node.get(W + "char", ""), 16)), node.get(W + "font", ""))
    except (ValueError, OverflowError):
        return UNKNOWN
