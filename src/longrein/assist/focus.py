"""Picks out the lines of a file that a request is about, since a small model skips some and takes others for them."""

import re

from longrein.assist.words import terms
from longrein.core.tokens import text_tokens
from longrein.support.text import folded

_FEWEST_LINES = 5
_MOST_TOKENS = 200


def telling_lines(request: str, page: str) -> str:
    """In a table, its head and the rows with a cell that the request names. Elsewhere, the few lines with its words."""
    lines = [line for line in re.findall(r"(?m)^\d+\| (.*)$", page) if line.strip()]
    if len(lines) < _FEWEST_LINES:
        return ""
    rows = [(line, cells) for line in lines if len(cells := _cells(line)) > 1]
    if len(rows) >= len(lines) - 1 and len({len(cells) for _, cells in rows}) == 1:
        named = [{cell for cell in cells if _is_named(cell, request)} for _, cells in rows[1:]]
        most = max(map(len, named))
        picked = [line for (line, _), cells in zip(rows[1:], named, strict=True) if len(cells) == most]
        picked = [rows[0][0], *picked] if 1 < len(picked) < len(named) else []
    else:
        wanted = terms(re.sub(r"[\w./-]+\.\w+", " ", request, flags=re.ASCII))  # a file's name says nothing of a line
        picked = [line for line in lines if wanted & terms(line)]
        picked = picked if 5 * len(picked) <= len(lines) and len(lines) > 3 * _FEWEST_LINES else []
    text = "\n".join(picked)
    return text if text_tokens(text) <= _MOST_TOKENS else ""


def _cells(line: str) -> list[str]:
    return [cell.strip(' "') for cell in re.split(r"[,;|\t，]", line.strip(" |"))]


def _is_named(cell: str, request: str) -> bool:
    is_a_word = len(cell) > 1 and re.search(r"[^\W\d]", cell)
    return bool(is_a_word and re.search(rf"(?<![a-z0-9]){re.escape(folded(cell))}(?![a-z0-9])", folded(request)))
