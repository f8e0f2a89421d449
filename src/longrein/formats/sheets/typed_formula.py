"""Turns a formula as it is typed into the form that a file holds, and refuses one that Excel would not take."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.formats.sheets.formulas import areas_in
from longrein.formats.sheets.functions import Function, functions
from longrein.formats.sheets.grid import Position, address, area_of

Node = dict[str, Any]

_MOST_CHARS = 8192
# They fetch from the network, or start a program, as soon as the workbook is opened.
_REACHING_OUT = re.compile(
    r"(\b|_)(WEBSERVICE|IMAGE|IMPORT\w+|RTD|DDE|CALL|REGISTER(\.ID)?|EXEC|STOCKHISTORY|PY|TRANSLATE|DETECTLANGUAGE)\s*\("
    r"|\||\][^!()+*/,&\[\]]*!|\\",
    re.IGNORECASE,
)
_PREFIXES = re.compile(r"_xl(?:fn|ws|pm)\.", re.IGNORECASE)
_QUOTED = re.compile(r"""("[^"]*"|'[^']*')""")


class Stored(NamedTuple):
    text: str
    is_array: bool


class Surroundings(Struct, frozen=True):
    """Where a formula is typed."""

    sheets: Sequence[str]
    sheet: str
    position: Position
    names: Mapping[str, str] = {}  # what each defined name and table stands for, by its folded name
    table: str = ""  # that the cell is in
    has_macros: bool = False  # which may define any function


def as_stored(formula: str, around: Surroundings) -> Stored:
    """Raises `ToolError` if the formula would not open, could only give an error, or would reach outside."""
    import formualizer

    if len(formula) > _MOST_CHARS:
        raise ToolError(f"a formula may have up to {_MOST_CHARS:,} characters")
    if _REACHING_OUT.search(re.sub(r'"[^"]*"', "", formula)):
        raise ToolError(f"{formula} would reach outside the workbook when it is opened")
    pieces = _QUOTED.split(formula)
    pieces[::2] = [_PREFIXES.sub("", piece) for piece in pieces[::2]]
    try:
        tree, tokens = formualizer.parse("".join(pieces)).to_dict(), list(formualizer.tokenize("".join(pieces)))
    except (formualizer.ParserError, formualizer.TokenizerError):
        raise ToolError(f"{formula} is no formula. For text that starts with =, put an apostrophe first") from None
    bound = {name.casefold() for node in _nodes(tree) for name in _names_bound_by(node)}
    for node in _nodes(tree):
        if problem := _problem(node, bound, around):
            raise ToolError(f"{formula} {problem}")
    _check_reads_other_cells(text := _spelled(tokens, bound, around), around)
    return Stored(text, _needs_array(tree, around, takes_range=False))


def _children(node: Node) -> list[Node]:
    return [*(node[key] for key in ("left", "right", "operand", "callee") if key in node), *node.get("args", ())]


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    for child in _children(node):
        yield from _nodes(child)


def _names_bound_by(node: Node) -> list[str]:
    step = {"LET": 2, "LAMBDA": 1}.get(node.get("name", "").upper())
    return [each["reference"] for each in node["args"][:-1:step] if "reference" in each] if step else []


def _problem(node: Node, bound: set[str], around: Surroundings) -> str:
    if name := node.get("name"):
        if function := functions().get(name.upper()):
            count = len(node["args"])
            return "" if function.takes(count) else f"gives {function.name} the wrong number of arguments: {count}"
        is_known = name.casefold() in bound or name.casefold() in around.names or around.has_macros
        return "" if is_known else f"calls {name}, which is not a function of Excel's"
    return _problem_with_reference(node["reference"], bound, around) if "reference" in node else ""


def _problem_with_reference(text: str, bound: set[str], around: Surroundings) -> str:
    if text.startswith("["):
        return "" if around.table else f"names {text} outside a table. Put the table's name first"
    if not (areas := list(areas_in(text))):
        name = text.partition("[")[0].rpartition("!")[2].casefold()
        is_known = name in bound or name in around.names
        return "" if is_known else f"has {text}, which is no cell and no name. Text goes in straight double quotes"
    sheet = areas[0][0]
    if not set(sheet.casefold().split(":")) <= {"", *map(str.casefold, around.sheets)}:
        return f"names the sheet {sheet}, but the sheets are: {', '.join(around.sheets)}"
    return ""


def _check_reads_other_cells(formula: str, around: Surroundings) -> None:
    valued = re.sub(r"(?i)\b(ROWS?|COLUMNS?|CELL|OFFSET|INDEX)\([^()]*", "", formula)  # these take only an address
    for sheet, area in areas_in(valued):
        if sheet.casefold() in ("", around.sheet.casefold()) and area.holds(*around.position):
            raise ToolError(f"={formula} would be in {address(around.position)}, and so read its own cell")


def _needs_array(node: Node, around: Surroundings, takes_range: bool) -> bool:
    """Whether several cells stand where a plain formula takes one. To say so needlessly does no harm."""
    if text := node.get("reference"):
        return not takes_range and _is_several(text, around)
    if node["node_type"] == "Array":
        return not takes_range
    if name := node.get("name"):
        function = functions().get(name.upper(), Function(name))
        arguments = enumerate(node["args"])
        is_a_block = function.name in ("OFFSET", "INDIRECT") and not takes_range
        inner = (_needs_array(each, around, function.takes_range(index)) for index, each in arguments)
        return function.gives_array or is_a_block or any(inner)
    operator = node.get("operator")
    return operator in ("#", "@") or any(_needs_array(each, around, operator in (":", ",")) for each in _children(node))


def _is_several(reference: str, around: Surroundings) -> bool:
    if "[" in reference:
        return not re.search(r"(?i)@|#This Row", reference)
    cells = around.names.get(reference.casefold(), reference).rpartition("!")[2]
    area = area_of(cells)
    return area[:2] != area[2:] if area else ":" in cells or "(" in cells


def _spelled(tokens: list[Any], bound: set[str], around: Surroundings) -> str:
    words: list[str] = []
    for token in tokens:
        text, kind = token.value, (str(token.token_type), str(token.subtype))
        if kind == ("Func", "Open") and (function := functions().get(text[:-1].upper())):
            text = f"{function.prefix}{function.name}("
        elif kind in (("Func", "Open"), ("Operand", "Range")) and text.removesuffix("(").casefold() in bound:
            text = f"_xlpm.{text}"
        elif kind == ("Operand", "Range"):
            text = _spelled_reference(text, around)
        elif kind == ("Sep", "Row") and "{" not in words:
            raise ToolError("a formula's arguments are separated by commas")
        if text == "#" and words:
            text = f"_xlfn.ANCHORARRAY({words.pop()})"
        if words[-1:] == ["@"]:
            if kind != ("Operand", "Range"):
                raise ToolError("@ can only stand before a range")
            words[-1:], text = [], f"_xlfn.SINGLE({text})"
        words.append(text)
    return "".join(words)


def _spelled_reference(text: str, around: Surroundings) -> str:
    if "[" in text:
        text = around.table + text if text.startswith("[") else text
        return re.sub(r"\[@(?:(\[.*\])|(.+))\]$", lambda found: f"[[#This Row],{found[1] or f'[{found[2]}]'}]", text)
    sheet, mark, cells = text.rpartition("!")
    return sheet + mark + (cells.upper() if area_of(cells) else cells)
