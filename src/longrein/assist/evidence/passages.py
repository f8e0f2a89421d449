"""Searches the user's files for a request, and has the model say whether a weak hit is about it."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct

from longrein.assist.desk import Desk
from longrein.assist.prompts import FORMS
from longrein.core.messages import Source
from longrein.core.tokens import clip
from longrein.formats.kinds import kind_of
from longrein.machine.terms import telling_terms

PASSAGES, PASSAGE_TOKENS = 4, 900
_FAINT = 0.1  # of a passage's strength, below which a request that is not about the files is not held up
_EXCERPT_TOKENS = 60
_NONE = "none"


class Found(Struct, frozen=True):
    passages: list[Source] = []
    strength: float = 0  # of the best, from 0 to 1: how much of the query it holds


def search(desk: Desk, query: str, limit: int = PASSAGES) -> Found:
    if "docs_search" not in desk.offered:
        return Found()
    result = desk.call("docs_search", query=clip(query, 300), limit=limit)
    return Found(list(result.sources), max(result.data.get("strengths", []), default=0))


def material_of(passages: Sequence[Source]) -> str:
    return "\n".join(f"[{_name(each)}] {each.text}" for each in passages)


def is_table(passage: Source) -> bool:
    return bool(kind_of(Path(passage.path), peek=False))


def needed_after_all(desk: Desk, found: Found) -> list[Source]:
    """For a request that seemed to need no file: the passages of the one that it does need, if any."""
    if found.strength < _FAINT or "relevance" in desk.without:
        return []
    return needed(desk, found.passages[:3], desk.question)


def needed(desk: Desk, passages: Sequence[Source], about: str) -> list[Source]:
    """The passages of the file that the model picks, from the part of each that is most like `about`."""
    excerpts: dict[str, str] = {}
    for passage in passages:
        excerpts.setdefault(_name(passage), _excerpt(passage, about))
    listed = "\n".join(f"[{name}] {text}" for name, text in excerpts.items())
    chosen = desk.choose(FORMS["needed"], f"{listed}\n\nQuestion: {clip(desk.question, 150)}", [*excerpts, _NONE])
    return [passage for passage in passages if _name(passage) == chosen]


def _excerpt(passage: Source, about: str) -> str:
    """The best sentence with its neighbours; or a table's header and best row."""
    asked = telling_terms(about)
    parts = [part for part in re.split(r"\n|(?<=[。！？])|(?<=[.!?]) ", passage.text) if part.strip()] or [""]
    best = max(range(len(parts)), key=lambda number: len(asked & telling_terms(parts[number])))
    if is_table(passage):
        shown = [parts[0], *parts[max(1, best) :][:2]]
    else:
        shown = [*(clip(part, _EXCERPT_TOKENS // 4) for part in parts[:best][-1:]), *parts[best : best + 2]]
    return clip(" ".join(shown), _EXCERPT_TOKENS)


def _name(passage: Source) -> str:
    return PurePosixPath(passage.path).name
