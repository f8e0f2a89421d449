"""Parses a model's Markdown for the terminal, the console and Office files alike.

It departs from CommonMark only where that would lose text or spoil Chinese.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

BARE_ADDRESS = "linkify"  # the `markup` of a link that was written as its address alone

# Chinese belongs to an address only where it starts a part of it, since no space need follow one.
_ADDRESS = re.compile(r"://(?:[!#-&*-;=?-Z_a-z~]|\([\w%,.-]*\)|(?<=[/=#])[\u3400-\u9fff]+)+", re.ASCII)
_BAR = re.compile(r"(?<!\\)\|")
_Rule = Callable[["StateInline", bool], bool]


def tokens_of(markdown: str, clean: Callable[[str], str] = str) -> list["Token"]:
    """Its tokens. `clean` takes out characters that cannot be shown, for which an entity may also have stood."""
    lines = re.split("\r\n|\r|\n", clean(markdown).removeprefix("\ufeff"))
    tokens, as_written = _parser().parse("\n".join(lines)), lines.copy()
    for start, end in (token.map for token in tokens if token.type == "table_open" and token.map):
        _keep_every_cell(lines, start, end)
    if lines != as_written:
        tokens = _parser().parse("\n".join(lines))
    for token in [child for block in tokens for child in block.children or ()]:
        token.content = clean(token.content)
    return tokens


def is_wide(letter: str) -> bool:
    return unicodedata.east_asian_width(letter) in "WF" or letter in "“”‘’…—"


def columns_of(text: str) -> int:
    """Its width, where a Latin letter is one and a Chinese character is two."""
    return len(text) + sum(map(is_wide, text))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import emphasis, strikethrough

    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 200}).enable(["table", "strikethrough"])
    parser.disable("reference")  # it swallows lines such as "[1]: 合同"
    parser.inline.ruler.at("emphasis", _lenient(emphasis.tokenize))
    parser.inline.ruler.at("strikethrough", _lenient(strikethrough.tokenize))
    parser.inline.ruler.before("escape", "address", _address)
    return parser


def _lenient(rule: _Rule) -> _Rule:
    """The rule, changed to let marks open and close beside Chinese, and to keep the stars of `3*4*5`."""

    def tokenize(state: "StateInline", silent: bool) -> bool:
        start, count = state.pos, len(state.delimiters)
        if not rule(state, silent):
            return False
        mark = state.src[start]
        before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
        for delimiter in state.delimiters[count:]:
            if mark == "*" and before in "0123456789)" and after in "0123456789(":
                delimiter.open = delimiter.close = False
            # CommonMark wants a space beside punctuation at the edge of bold text, and Chinese has no spaces.
            elif mark != "_" and state.pos - start > 1 and (is_wide(before) or is_wide(after)):
                delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
        return True

    return tokenize


def _address(state: "StateInline", silent: bool) -> bool:
    """Makes a link of a bare web address, so that its underscores and stars are kept."""
    scheme = state.src[state.pos] == ":" and re.search("(?i)https?$", state.pending[-5:])
    if silent or state.linkLevel or not scheme or not (found := _ADDRESS.match(state.src, state.pos, state.posMax)):
        return False
    rest = found[0].rstrip(".,;:!?*_~")
    state.pending = state.pending[: -len(scheme[0])]
    link = state.push("link_open", "a", 1)
    link.attrs, link.markup = {"href": scheme[0] + rest}, BARE_ADDRESS
    state.push("text", "", 0).content = scheme[0] + rest
    state.push("link_close", "a", -1).markup = BARE_ADDRESS
    state.pos += len(rest)
    return True


def _keep_every_cell(lines: list[str], start: int, end: int) -> None:
    """Makes a bar in code part of its cell, and widens the header to the longest row, whose rest would be dropped."""
    for number in range(start + 2, end):
        lines[number] = re.sub("`[^`]*`", lambda code: _BAR.sub(r"\\|", code[0]), lines[number])
    counts = [len(_BAR.findall(line.lstrip("> \t").rstrip()[1:-1])) for line in lines[start:end]]
    if missing := max(counts[1:]) - counts[1]:
        for number, cell in ((start, " |"), (start + 1, "-|")):
            lines[number] = lines[number].rstrip().removesuffix("|") + "|" + cell * missing
