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
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

BARE_ADDRESS = "linkify"  # the `markup` of a link that was written as its address alone
FORMULA = "formula"  # the `markup` of a text that is LaTeX, and is kept as it was written, with its delimiters

# A dollar sign is more often money, a cell's address or a shell's variable, so a pair must look like none of them.
_FORMULA = re.compile(
    r"\$\$[^$]{1,5000}\$\$|(?<![A-Za-z0-9$])\$(?![\s$])(?!\d[\d,.]*[^\x00-\x7f])[^$\n]{1,1000}(?<![\s\\(*])\$(?![A-Za-z0-9$])"
    r"|\\\((?:(?!\\[()]).){1,1000}\\\)|\\\[(?=[^\]]{0,200}(?:[=^]|\\[a-z]|_[{\d]))(?:(?!(?<!\\)\\[\[\]]).){1,5000}\\\]",
    re.DOTALL,
)
_LONGEST_FORMULA_LINES = 60
# Chinese belongs to an address only where it starts a part of it, since no space need follow one.
_ADDRESS = re.compile(r"://(?:[!#-&*-;=?-Z_a-z~]|\([\w%,.-]*\)|(?<=[/=#])[\u3400-\u9fff]+)+", re.ASCII)
_BAR = re.compile(r"(?<!\\)\|")
_DESTINATION = re.compile(r"[:/#]|\.[A-Za-z]")
_CLOSING_MARKS = tuple(",;:)]、，。；：）】")
_SURNAMES = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡杜叶苏魏"
_MASKED_NAME = re.compile(rf"[{_SURNAMES}]\*\*(?!\*)")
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
        token.type = (
            "text" if token.type == FORMULA else token.type
        )  # only now, or it would be joined to its neighbours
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
    is_safe = parser.validateLink
    # What follows [注1] in round brackets is mostly words, which a link would hide.
    parser.validateLink = lambda url: is_safe(url) and bool(_DESTINATION.search(url))  # type: ignore[method-assign]
    parser.inline.ruler.at("emphasis", _lenient(emphasis.tokenize))
    parser.inline.ruler.at("strikethrough", _lenient(strikethrough.tokenize))
    parser.inline.ruler.before("escape", "address", _address)
    parser.inline.ruler.before("escape", FORMULA, _formula)
    parser.block.ruler.before("table", FORMULA, _formula_lines, {"alt": ["paragraph"]})
    return parser


def _formula(state: "StateInline", silent: bool) -> bool:
    if state.src[state.pos] not in "$\\" or not (found := _FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push(FORMULA, "", 0)
        token.content, token.markup = found[0], FORMULA
    state.pos = found.end()
    return True


def _formula_lines(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """Keeps a formula's lines in one paragraph, though some may look like a list's items or a heading's rule."""
    if not state.src.startswith(("$$", "\\["), state.bMarks[start] + state.tShift[start]) or state.is_code_block(start):
        return False
    text = state.getLines(start, min(end, start + _LONGEST_FORMULA_LINES), state.blkIndent, False).lstrip()
    if not (found := _FORMULA.match(text)) or text[found.end() :].partition("\n")[0].strip() or "\n\n" in found[0]:
        return False
    if not silent:
        state.line = start + found[0].count("\n") + 1
        state.push("paragraph_open", "p", 1).map = [start, state.line]
        inline = state.push("inline", "", 0)
        inline.content, inline.children = found[0], []
        state.push("paragraph_close", "p", -1)
    return True


def _lenient(rule: _Rule) -> _Rule:
    """The rule, changed to let marks open and close beside Chinese, and to keep those that are part of the text."""

    def tokenize(state: "StateInline", silent: bool) -> bool:
        start, count = state.pos, len(state.delimiters)
        if not rule(state, silent):
            return False
        marks = state.src[start : state.pos]
        before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
        is_text = _is_text(marks, before, after) or _masks_a_name(state, start)
        for delimiter in state.delimiters[count:]:
            if is_text:
                delimiter.open = delimiter.close = False
            # CommonMark wants a space beside punctuation at the edge of bold text, and Chinese has no spaces.
            elif marks[0] != "_" and len(marks) > 1 and (is_wide(before) or is_wide(after)):
                delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
            if after in _CLOSING_MARKS or (marks == "*" and before.isalnum()):
                delimiter.open = False
        return True

    return tokenize


def _is_text(marks: str, before: str, after: str) -> bool:
    """Whether stars or underscores are those of 3*4*5, 30cm*40cm, 138****5678, a blank to fill in or `__init__`."""
    if marks[0] != "*":
        return marks.startswith("__")
    is_a_product = before in "0123456789)" and after in "0123456789("
    return (
        is_a_product or len(marks) > 3 or (marks == "*" and (before + after).isascii() and (before + after).isalnum())
    )


def _masks_a_name(state: "StateInline", start: int) -> bool:
    """Whether two stars follow a surname and close nothing, as do the stars next before or after them: 王**和李**."""
    if not (start and _MASKED_NAME.match(state.src, start - 1)):
        return False
    earlier = [each for each in state.delimiters[:-2] if each.length == 2]
    if sum(each.open or each.close for each in earlier) // 2 % 2:
        return False
    is_second = bool(earlier) and not (earlier[-1].open or earlier[-1].close)
    return is_second or bool(_MASKED_NAME.match(state.src, max(state.src.find("*", state.pos) - 1, state.pos)))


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
