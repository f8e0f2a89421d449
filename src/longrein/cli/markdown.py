"""Markdown for a terminal, with nothing that the model wrote lost in the rendering."""

import re

from markdown_it.token import Token
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, Paragraph, TableElement
from rich.table import Table

from longrein.cli.output import printable
from longrein.formats.markdown import BARE_ADDRESS, tokens_of
from longrein.machine.text import HAN

_OPENS, _CLOSES = "（「《", "，。；：！？、）」》"
_WORD = re.compile(rf"\s*[{_OPENS}]?(?:[^\s{HAN}{_OPENS}{_CLOSES}]+|\S)[{_CLOSES}]*\s*")


class _ChineseParagraph(Paragraph):
    """Breaks lines between Chinese characters too. Rich breaks only at a space, and so would move a whole sentence."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self.text.split("\n", allow_blank=True):
            breaks, used = [], 0
            for word in _WORD.finditer(line.plain):
                if used and used + cell_len(word[0].rstrip()) > options.max_width:
                    breaks.append(word.start())
                    used = 0
                used += cell_len(word[0])
            for part in line.divide(breaks):
                part.rstrip()
                part.end = "\n"
                yield part


class _WholeTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False  # its edges are blank lines, beside those between blocks
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements = Markdown.elements | {"table_open": _WholeTable, "paragraph_open": _ChineseParagraph}


def rendered(text: str) -> Markdown:
    markdown = _Markdown("", hyperlinks=False)  # a link shows where it goes
    markdown.parsed = tokens_of(text, printable)
    for block in markdown.parsed:
        block.children = block.children and [_shown(token) for token in block.children if token.markup != BARE_ADDRESS]
    return markdown


def _shown(token: Token) -> Token:
    """The token, changed so that a line break stays, and a picture or a link shows its address and title."""
    if token.type == "softbreak":
        token.type = "hardbreak"
    elif token.type == "image":
        return Token("text", "", 0, content=f"{token.content} ({token.attrs['src']})".lstrip())
    elif token.type == "link_open" and token.attrs.get("title"):
        token.attrs["href"] = f"{token.attrs['href']} {printable(str(token.attrs['title']))}"
    return token
