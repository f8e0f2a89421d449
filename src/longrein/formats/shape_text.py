"""The paragraphs of a shape, a cell or a chart's title, as lines."""

from collections.abc import Iterator
from typing import Any

from longrein.formats.equations import linear
from longrein.formats.html.notation import Piece, line_of, list_number, whole_number
from longrein.formats.package import name_of

_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I", "ea1": "一"}
_BOXES = {"\uf0fe": "☑", "\uf052": "☑", "\uf0a8": "☐", "\uf0a3": "☐", "\uf06f": "☐", "\uf0fc": "✓", "\uf0fb": "✗"}
_SYMBOLS = str.maketrans(_BOXES)  # Wingdings, which Office stores in a private range


def lines(holder: Any) -> list[str]:
    if holder is None:
        return []
    found = []
    counts: dict[int, tuple[tuple[str, int], int]] = {}  # by level: the kind of numbering, and how far it has come
    for paragraph in holder.iterfind(".//{*}p"):
        if not (text := line_of(_pieces(paragraph)).translate(_SYMBOLS)):
            continue
        settings = paragraph.find("{*}pPr")
        level = 0 if settings is None else whole_number(settings.get("lvl"), 0)
        kind, count = counts.get(level, (None, 0))
        counts = {outer: value for outer, value in counts.items() if outer < level}
        numbering = paragraph.find("{*}pPr/{*}buAutoNum")
        if numbering is not None:
            scheme, start = numbering.get("type", ""), whole_number(numbering.get("startAt"), 1)
            count = count + 1 if kind == (scheme, start) else 0
            counts[level] = ((scheme, start), count)
            text = f"{_label(scheme, start + count)} {text}"
        found.append(text)
    return found


def _label(scheme: str, number: int) -> str:
    text = list_number(number, next((kind for prefix, kind in _NUMERALS.items() if scheme.startswith(prefix)), "1"))
    if scheme.endswith("ParenBoth"):
        return f"({text})"
    return f"{text})" if scheme.endswith("ParenR") else f"{text}."


def _pieces(paragraph: Any) -> Iterator[Piece]:
    for child in paragraph:
        marks = set()
        if (style := child.find("{*}rPr")) is not None:
            if baseline := whole_number(style.get("baseline"), 0):
                marks.add("sup" if baseline > 0 else "sub")
            if style.get("strike", "noStrike") != "noStrike":
                marks.add("struck")
        yield " " if name_of(child) == "br" else linear(child), frozenset(marks)
