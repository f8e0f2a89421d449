"""Finds the text that a model copied from the reader's output."""

import re
from itertools import groupby
from typing import NamedTuple

from longrein.formats.word.pieces import Line, Piece

WORD = re.compile("[A-Za-z0-9]+")
MEANINGFUL_MARKS = ("^", "_", "^(", "_(", ")", "~~")


class Spot(NamedTuple):
    """One character of the shown text."""

    character: str
    line: Line
    piece: Piece
    offset: int

    def is_space_beside(self, other: "Spot") -> bool:
        return self.character.isspace() and self.piece.kind == "text" and self.piece.paragraph is other.piece.paragraph


def is_aside(piece: Piece) -> bool:
    """Whether someone who quotes the text might leave a piece out."""
    return "deleted" in piece.look or (piece.kind == "mark" and piece.text not in MEANINGFUL_MARKS)


def spots_near(lines: list[Line], old: str) -> list[Spot]:
    """The characters of the lines that `old` may lie in, and of the line after each to keep them apart."""
    wanted = [set("".join(part.split())) - {"#"} for part in old.splitlines() if part.strip()]
    spots: list[Spot] = []
    was_likely = False
    for line in lines:
        characters = set(line.text)
        is_likely = any(each <= characters for each in wanted)
        if is_likely or was_likely:
            spots += [Spot(each, line, piece, at) for piece in line.pieces for at, each in enumerate(piece.text)]
        was_likely = is_likely
    return spots


def occurrences(spots: list[Spot], old: str) -> list[range]:
    """Where the text is, however it is spaced, and with or without the numbers and marks that the reader adds."""
    wanted = "".join(old.split())
    pieces = {spot.piece for spot in spots}
    labels = {piece for piece in pieces if piece.kind == "label"}
    asides = {piece for piece in pieces if is_aside(piece)}
    found: list[range] = []
    taken: set[int] = set()
    for left_out in dict.fromkeys(map(frozenset, [(), labels, asides, labels | asides])):
        view = [at for at, spot in enumerate(spots) if spot.piece not in left_out and not spot.character.isspace()]
        text = "".join(spots[at].character for at in view)
        start = text.find(wanted) if wanted else -1
        while start >= 0:
            span = range(view[start], view[start + len(wanted) - 1] + 1)
            matched = [spots[at] for at in span if spots[at].piece not in left_out or spots[at].piece.text == " "]
            is_new = taken.isdisjoint(span) and _is_fitting(matched, old)
            if is_new:
                found.append(span)
                taken.update(span)
            start = text.find(wanted, start + (len(wanted) if is_new else 1))
    editable = [span for span in found if any(spots[at].piece.kind == "text" for at in span)]
    return sorted((_with_spaces(spots, span, old) for span in editable or found), key=lambda span: span.start)


def _is_fitting(matched: list[Spot], old: str) -> bool:
    """Whether a match has the words and lines of `old`, splits no mark, and has text of the document's own."""
    first, last = matched[0], matched[-1]
    if first.piece.kind in ("label", "mark") and first.piece.text[: first.offset].strip():
        return False
    if last.piece.kind in ("label", "mark") and last.piece.text[last.offset + 1 :].strip():
        return False
    lines = ["".join(spot.character for spot in group) for _, group in groupby(matched, lambda spot: spot.line)]
    if len(lines) != sum(1 for line in old.splitlines() if line.strip()):
        return False
    if WORD.findall(" ".join(lines)) != WORD.findall(old):
        return False
    return any(spot.piece.kind in ("text", "fixed") for spot in matched)


def _with_spaces(spots: list[Spot], span: range, old: str) -> range:
    """A match with the spaces at either end of `old`, where the document has them."""
    start, stop = span.start, span.stop
    for _ in range(len(old) - len(old.lstrip(" \t\u3000"))):
        if start and spots[start - 1].is_space_beside(spots[start]):
            start -= 1
    for _ in range(len(old) - len(old.rstrip(" \t\u3000"))):
        if stop < len(spots) and spots[stop].is_space_beside(spots[stop - 1]):
            stop += 1
    return range(start, stop)
