"""Markdown for a terminal, with nothing that the model wrote lost in the rendering."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline.state_inline import Scanned, StateInline
from markdown_it.token import Token
from rich import _wrap
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.table import Table

from longrein.cli.output import printable
from longrein.machine.text import HAN

_CJK = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")
_RULER = re.compile(r"(?=.*\|)[\s|:]*-[-\s|:]*")
_BAR_OR_CODE = re.compile(r"\\\||\||`[^`]*`")

# Rich breaks a line only at a space, and so would move a whole Chinese sentence down. It has no setting for this.
_OPENS, _CLOSES = "（「《", "，。；：！？、）」》"
_wrap.re_word = re.compile(rf"\s*[{_OPENS}]?(?:[^\s{HAN}{_OPENS}{_CLOSES}]+|\S)[{_CLOSES}]*\s*")


class _BesideChinese(StateInline):
    """CommonMark wants a space beside punctuation at the edge of bold text, and Chinese has no spaces."""

    def scanDelims(self, start: int, canSplitWord: bool) -> Scanned:  # noqa: N802, N803
        scanned = super().scanDelims(start, canSplitWord)
        before, after = self.src[start - 1 : start], self.src[start + scanned.length :][:1]
        if self.src[start] == "_" or not _CJK.search(before + after):
            return scanned
        return Scanned(bool(after.strip()), bool(before.strip()), scanned.length)


def _parse_inline(src: str, md: MarkdownIt, env: object, tokens: list[Token]) -> list[Token]:
    state = _BesideChinese(src, md, {}, tokens)
    md.inline.tokenize(state)
    for rule in md.inline.ruler2.getRules(""):
        rule(state)
    return state.tokens


# Rich would drop <tags>, and a line that defines a link would vanish.
_parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("reference")
_parser.inline.parse = _parse_inline  # type: ignore[method-assign]


class _WholeTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False  # its edges are blank lines, beside those between blocks
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements = Markdown.elements | {"table_open": _WholeTable}


def rendered(text: str) -> Markdown:
    markdown = _Markdown("", hyperlinks=False)  # a link shows where it goes
    markdown.parsed = _parser.parse(_with_whole_rows(printable(text)))
    for block in markdown.parsed:
        _keep_as_written(block.children or [])
    return markdown


def _with_whole_rows(text: str) -> str:
    """A table drops the cells beyond its header's. So a bar in code, or one too many, is made part of its cell."""
    lines, width, is_code = text.split("\n"), 0, False
    for index, line in enumerate(lines):
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        if is_code or not line.strip():
            width = 0
        elif _RULER.fullmatch(line):
            width = len(re.findall("-+", line))
        elif width:
            lines[index] = _fitted(line, width)
    return "\n".join(lines)


def _fitted(row: str, width: int) -> str:
    bars = 0 if row.lstrip().startswith("|") else 1

    def kept(found: re.Match[str]) -> str:
        nonlocal bars
        if found[0] != "|":
            return re.sub(r"(?<!\\)\|", r"\\|", found[0])
        bars += 1
        return "|" if bars <= width or not row[found.end() :].strip() else r"\|"

    return _BAR_OR_CODE.sub(kept, row)


def _keep_as_written(tokens: list[Token]) -> None:
    """Line breaks stay, a picture shows its address, and the stars in 2*3*4 are multiplication, not emphasis."""
    literal: list[bool] = []
    for index, token in enumerate(tokens):
        if token.type == "softbreak":
            token.type = "hardbreak"
        elif token.type == "image":
            _make_text(token, f"{token.content} ({token.attrs['src']})".lstrip())
        elif token.type == "link_open" and token.attrs.get("title"):
            token.attrs["href"] = f"{token.attrs['href']} {printable(str(token.attrs['title']))}"
        elif token.type in ("em_open", "strong_open"):
            before, after = tokens[index - 1].content[-1:] if index else "", tokens[index + 1].content[:1]
            literal.append(bool(before and after) and before in "0123456789)" and after in "0123456789(")
            if literal[-1]:
                _make_text(token, token.markup)
        elif token.type in ("em_close", "strong_close") and literal.pop():
            _make_text(token, token.markup)
        token.content = printable(token.content)  # an entity such as &#x202e; has been decoded by now


def _make_text(token: Token, text: str) -> None:
    token.type, token.tag, token.nesting, token.content, token.children = "text", "", 0, text, None
