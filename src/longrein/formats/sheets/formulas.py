"""Finds and moves the ranges in a formula."""

import re
from collections.abc import Callable, Iterator

from longrein.formats.sheets.grid import Area, area_of, column_of, letters

_CELL, _COLUMN, _ROW = r"\$?[A-Za-z]{1,3}\$?\d+", r"\$?[A-Za-z]{1,3}", r"\$?\d+"
_PIECE = re.compile(
    rf"""(?:"[^"]*")+ | (?<![\w.$])(?:(?P<sheet>(?:'[^']*')+|(?:\[\d+\])?[\w.]+(?::[\w.]+)?)!)?
    (?P<range>{_CELL}(?::{_CELL})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW})(?![\w.(\[!])
    | \[(?:[^\[\]]|\[[^\[\]]*\])*\]""",
    re.VERBOSE,
)


def with_ranges(formula: str, change: Callable[[str, str], str]) -> str:
    """The formula with each range changed. `change` is given its sheet, which may be empty, and its text."""

    def changed(piece: re.Match[str]) -> str:
        if not piece["range"]:
            return piece[0]
        return piece[0].removesuffix(piece["range"]) + change(_sheet_of(piece), piece["range"])

    return _PIECE.sub(changed, formula)


def areas_in(formula: str) -> Iterator[tuple[str, Area]]:
    for piece in _PIECE.finditer(formula):
        if piece["range"] and (area := area_of(piece["range"])):
            yield _sheet_of(piece), area


def names_in(formula: str) -> set[str]:
    """The words that may be defined names or tables, folded."""
    return set(re.findall(r"[^\W\d][\w.]*", _PIECE.sub(" ", formula).casefold()))


def copied(formula: str, down: int, across: int = 0) -> str:
    """The formula as it reads when it is copied that far."""

    def moved(sheet: str, text: str) -> str:
        text = re.sub(r"(?<![$\d])\d+", lambda row: str(int(row[0]) + down), text)
        return re.sub("(?<![$A-Za-z])[A-Za-z]+", lambda column: letters(column_of(column[0]) + across), text)

    return with_ranges(formula, moved)


def _sheet_of(piece: re.Match[str]) -> str:
    name = piece["sheet"] or ""
    return name[1:-1].replace("''", "'") if name.startswith("'") else name
