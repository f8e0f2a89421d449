"""Checks, rewrites and works out formulas."""

import re
from collections.abc import Callable, Iterator

from longrein.core.errors import ToolError
from longrein.formats.sheets.grid import Area, area_of, column_of, letters

# They fetch from the network, or start a program, as soon as the workbook is opened.
_REACHING_OUT = re.compile(
    r"\b(WEBSERVICE|IMAGE|IMPORT\w+|RTD|DDE|CALL|REGISTER(\.ID)?|EXEC|STOCKHISTORY|PY)\s*\(|\||\][^!()+*/,&\[\]]*!|\\",
    re.IGNORECASE,
)
# In a file, Excel knows its newer functions only by a prefix.
_NEWER = re.compile(
    r"(?<![\w.])(XLOOKUP|XMATCH|IFS|IFNA|MAXIFS|MINIFS|CONCAT|TEXTJOIN|TEXTBEFORE|TEXTAFTER|SWITCH|DAYS|XOR|"
    r"ISOWEEKNUM|NUMBERVALUE|(?:STDEV|VAR)\.[SP]|RANK\.(?:EQ|AVG)|(?:PERCENTILE|QUARTILE)\.(?:INC|EXC))\(",
    re.IGNORECASE,
)
_CELL, _COLUMN, _ROW = r"\$?[A-Za-z]{1,3}\$?\d+", r"\$?[A-Za-z]{1,3}", r"\$?\d+"
_PIECE = re.compile(
    rf"""(?:"[^"]*")+ | (?<![\w.$])(?:(?P<sheet>(?:'[^']*')+|(?:\[\d+\])?[\w.]+(?::[\w.]+)?)!)?
    (?P<range>{_CELL}(?::{_CELL})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW})(?![\w.(\[!])
    | \[(?:[^\[\]]|\[[^\[\]]*\])*\]""",
    re.VERBOSE,
)


def recalculated(data: bytes) -> bytes | None:
    """The workbook with every formula's value worked out, or None if that cannot be done, as for a circle."""
    import formualizer

    try:
        return bytes(formualizer.recalculate_xlsx_bytes(data)["bytes"])
    except OSError:
        return None


def as_stored(formula: str) -> str:
    """A new formula as a file holds it. Raises `ToolError` if it would not open, or would reach outside."""
    import formualizer

    pieces = re.split(r'("[^"]*")', formula.removeprefix("="))
    if _REACHING_OUT.search("".join(pieces[::2])):
        raise ToolError(f"{formula} would reach outside the workbook when it is opened")
    try:
        formualizer.parse(formula)
    except (formualizer.ParserError, formualizer.TokenizerError):
        raise ToolError(f"{formula} is no formula. For text that starts with =, put an apostrophe first") from None
    pieces[::2] = [_NEWER.sub(lambda name: f"_xlfn.{name[0].upper()}", piece) for piece in pieces[::2]]
    return "".join(pieces)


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


def has_unseen_inputs(formula: str) -> bool:
    """Whether it reads cells that its ranges do not show: by a name, a table or a computed address."""
    rest = _PIECE.sub(lambda piece: "table" if piece[0].startswith("[") else " ", formula)
    return bool(re.search(r"(?i)(?<![\w.#])(?!TRUE\b|FALSE\b)[^\W\d][\w.]*+(?!\()|\b(INDIRECT|OFFSET)\(", rest))


def copied(formula: str, down: int, across: int = 0) -> str:
    """The formula as it reads when it is copied that far."""

    def moved(sheet: str, text: str) -> str:
        text = re.sub(r"(?<![$\d])\d+", lambda row: str(int(row[0]) + down), text)
        return re.sub("(?<![$A-Za-z])[A-Za-z]+", lambda column: letters(column_of(column[0]) + across), text)

    return with_ranges(formula, moved)


def _sheet_of(piece: re.Match[str]) -> str:
    name = piece["sheet"] or ""
    return name[1:-1].replace("''", "'") if name.startswith("'") else name
