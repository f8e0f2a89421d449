"""Parses Markdown, departing from CommonMark only where it would lose text or spoil Chinese."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from longrein.machine.text import well_formed

_FORBIDDEN = re.compile("[\x00-\x08\x0e-\x1f\ufffe\uffff]")  # by XML
_Rule = Callable[[Any, bool], bool]


def parse(markdown: str) -> Any:
    """The syntax tree, whose text XML can hold."""
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import emphasis, strikethrough
    from markdown_it.tree import SyntaxTreeNode

    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 200}).enable(["table", "strikethrough"])
    parser.disable("reference")  # it swallows lines such as "[1]: 合同"
    parser.inline.ruler.at("emphasis", _lenient(emphasis.tokenize))
    parser.inline.ruler.at("strikethrough", _lenient(strikethrough.tokenize))
    lines = re.split("\r\n|\r|\n", _cleaned(markdown).removeprefix("\ufeff"))
    for token in parser.parse("\n".join(lines)):
        if token.type == "table_open" and token.map:
            _widen_header(lines, *token.map)
    tree = SyntaxTreeNode(parser.parse("\n".join(lines)))
    for node in tree.walk(include_self=False):
        if node.token:
            node.token.content = _cleaned(node.token.content)  # an entity may have stood for such a character
    return tree


def is_wide(letter: str) -> bool:
    return unicodedata.east_asian_width(letter) in "WF" or letter in "“”‘’…—"


def columns_of(text: str) -> int:
    """Its width, where a Latin letter is one and a Chinese character is two."""
    return len(text) + sum(map(is_wide, text))


def _cleaned(text: str) -> str:
    return _FORBIDDEN.sub("", re.sub("[\x0b\x0c]", " ", well_formed(text)))


def _lenient(rule: _Rule) -> _Rule:
    """Lets marks open and close beside Chinese, which has no spaces, and keeps the stars of `3*4*5`."""

    def tokenize(state: Any, silent: bool) -> bool:
        start, count = state.pos, len(state.delimiters)
        if not rule(state, silent):
            return False
        mark = state.src[start : state.pos]
        before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
        for delimiter in state.delimiters[count:]:
            if mark == "*" and before.isdigit() and after.isdigit():
                delimiter.open = delimiter.close = False
            elif mark[0] != "_" and len(mark) > 1 and (is_wide(before) or is_wide(after)):
                delimiter.open = not after.isspace()
                delimiter.close = not before.isspace()
        return True

    return tokenize


def _widen_header(lines: list[str], start: int, end: int) -> None:
    """Gives a table as many columns as its longest row, since cells beyond the header's are dropped."""
    counts = [len(re.findall(r"(?<!\\)\|", line.lstrip("> \t").rstrip()[1:-1])) for line in lines[start:end]]
    if missing := max(counts[1:]) - counts[1]:
        for number, cell in ((start, " |"), (start + 1, "-|")):
            lines[number] = lines[number].rstrip().removesuffix("|") + "|" + cell * missing
