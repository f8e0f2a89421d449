"""Text as it is shown, in pieces that know where they came from, so that an edit finds what the reader showed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from longrein.formats.equations import grouped
from longrein.formats.package import Element, name_of

# Text can be edited. A label is an automatic number, a mark is added by the reader, and a bar starts a cell.
Kind = Literal["text", "fixed", "label", "mark", "bar"]
WRAPPINGS = {
    "deleted": ("[deleted: ", "]"),
    "inserted": ("[inserted: ", "]"),
    "hidden": ("[hidden: ", "]"),
    "struck": ("~~", "~~"),
}


@dataclass(eq=False)
class Field:
    code: str = ""
    is_in_result: bool = False
    nodes: list[Element] = field(default_factory=list)  # that hold its code

    @property
    def name(self) -> str:
        return "".join(self.code.upper().split()[:1])


@dataclass(eq=False, slots=True)
class Piece:
    text: str
    kind: Kind
    paragraph: Element = None
    node: Element = None  # that holds the text
    look: tuple[str, ...] = ()  # such as "inserted" or "superscript", outermost first
    origin: str = ""  # of fixed text, such as "an equation"
    fields: tuple[Field, ...] = ()  # whose result it is part of, outermost first

    @property
    def is_in_a_run(self) -> bool:
        """Whether it is characters of the file's own, and no mark, box or equation."""
        return self.kind != "mark" and self.node is not None and name_of(self.node).lower() != "checkbox"


@dataclass(eq=False)
class Line:
    """A paragraph or a table's row."""

    pieces: list[Piece]
    element: Element = None
    level: int = 0
    page: int = 0
    place: str = ""
    cells: list[list[Piece]] = field(default_factory=list)
    is_repeat: bool = False  # a header or footer that another section has too

    @property
    def text(self) -> str:
        return " ".join(text_of(self.pieces).split()) if self.cells else text_of(self.pieces).strip()


def text_of(pieces: Iterable[Piece]) -> str:
    return "".join(piece.text for piece in pieces)


def row_line(cells: list[tuple[Element, list[Piece]]]) -> Line:
    """A row, from each cell's first paragraph and pieces."""
    pieces: list[Piece] = []
    for paragraph, own in cells:
        pieces += [Piece("|", "bar", paragraph), Piece(" ", "mark"), *own, Piece(" ", "mark")]
    return Line([*pieces, Piece("|", "bar")], cells=[own for _, own in cells])


def marked(pieces: list[Piece], depth: int = 0) -> list[Piece]:
    """Pieces with marks around each stretch that has a look."""
    shown: list[Piece] = []
    is_script_open = False
    for look, group in groupby(pieces, lambda piece: piece.look[depth : depth + 1]):
        inner = list(group)
        if look:
            inner = marked(inner, depth + 1)
        text, paragraph = text_of(inner), inner[0].paragraph
        opening = closing = ""
        if look and text.strip():
            opening, closing = WRAPPINGS.get(look[0]) or _script_marks(look[0], text)
        if is_script_open and not opening and text[:1].isdigit():
            opening = " "  # 10^5 and then 3 is not 10^53
        is_script_open = opening in ("^", "_")
        marks = [Piece(opening, "mark", paragraph), *inner, Piece(closing, "mark", paragraph)]
        shown += [piece for piece in marks if piece.text]
    return shown


def _script_marks(look: str, text: str) -> tuple[str, str]:
    sign = "^" if look == "superscript" else "_"
    if text.strip() in ("st", "nd", "rd", "th", "®", "™"):
        return "", ""
    return (sign, "") if grouped(text.strip()) == text.strip() else (f"{sign}(", ")")
