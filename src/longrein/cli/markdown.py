"""Markdown for a terminal, with nothing that the model wrote lost in the rendering."""

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.markdown import Markdown

from longrein.cli.output import printable

_parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])  # rich would drop <tags>


def rendered(text: str) -> Markdown:
    markdown = Markdown("", hyperlinks=False)  # a link shows where it goes
    markdown.parsed = _parser.parse(printable(text))
    for block in markdown.parsed:
        _keep_as_written(block.children or [])
    return markdown


def _keep_as_written(tokens: list[Token]) -> None:
    """Line breaks stay, and the stars in 2*3*4 are multiplication, not emphasis."""
    literal: list[bool] = []
    for index, token in enumerate(tokens):
        token.content = printable(token.content)  # an entity such as &#x202e; has been decoded by now
        if token.type == "softbreak":
            token.type = "hardbreak"
        elif token.type in ("em_open", "strong_open"):
            before, after = tokens[index - 1].content[-1:] if index else "", tokens[index + 1].content[:1]
            literal.append(bool(before and after) and before in "0123456789)" and after in "0123456789(")
            if literal[-1]:
                _make_text(token)
        elif token.type in ("em_close", "strong_close") and literal.pop():
            _make_text(token)


def _make_text(token: Token) -> None:
    token.type, token.tag, token.nesting, token.content = "text", "", 0, token.markup
