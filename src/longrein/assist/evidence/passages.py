"""Searches the user's files for a request, and for the conversation that it may lean on."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path, PurePosixPath

from longrein.assist.desk import Desk, Match
from longrein.assist.prompts import FORMS
from longrein.core.messages import Source
from longrein.core.tokens import clip
from longrein.formats.kinds import kind_of
from longrein.formats.passages import SENTENCE
from longrein.machine.terms import telling_terms

PASSAGES, PASSAGE_TOKENS = 4, 900
# Of a match: one that is worth a look, one that may be by chance, and one that is plainly about the request.
FAINT, WEAK, STRONG = 0.12, 0.25, 0.4
_WORDS = {"type": "array", "items": {"type": "string", "maxLength": 16}, "maxItems": 5}


def search(desk: Desk, query: str, limit: int = PASSAGES) -> list[Match]:
    if "docs_search" not in desk.offered:
        return []
    result = desk.call("docs_search", query=clip(query, 300), limit=limit)
    return list(map(Match, result.sources, result.data.get("strengths", ())))


def look(desk: Desk) -> None:
    """Finds what matches the request: in its own words and, if those are not enough, in the model's."""
    own, query = _best(search(desk, desk.question)), ""
    if desk.turns or (strength(own) < STRONG and not desk.question.isascii()):
        query = desk.gist_without_verb
    if "second_search" in desk.without:
        query = ""
    elif strength(own) < WEAK and "docs_search" in desk.offered:
        words = desk.fill(FORMS["other words"], f"Question: {clip(desk.question, 150)}", _WORDS) or []
        query = " ".join([*words, query]).strip()
    found = _best(search(desk, query)) if query else []
    other = [Match(each.passage, each.strength / 2) for each in found]  # the model's words are not the user's
    first: dict[Source, Match] = {}
    for match in (each for pair in zip_longest(own, other) for each in pair if each):
        first.setdefault(match.passage, match)
    desk.matches = list(first.values())


def _best(matches: list[Match]) -> list[Match]:
    """Without the faint ones, which lead a small model astray."""
    least = min(WEAK, 0.55 * strength(matches))
    return [each for at, each in enumerate(matches) if each.strength >= (min(least, FAINT) if at == 1 else least)]


def strength(matches: Sequence[Match]) -> float:
    return max((match.strength for match in matches), default=0)


def rivals_of(name: str, matches: Sequence[Match]) -> list[str]:
    """The other files that say much the same as this one, as two versions of a policy do."""
    own = [telling_terms(each.passage.text) for each in matches if each.passage.path == name]
    others = {each.passage.path: telling_terms(each.passage.text) for each in matches if each.passage.path != name}
    return [path for path, terms in others.items() if any(are_alike(terms, each, 0.6) for each in own)]


def are_alike(one: set[str], other: set[str], share: float) -> bool:
    """Whether two texts have more than this share of their terms in common."""
    return len(one & other) > share * len(one | other)


def material_of(passages: Sequence[Source], tokens: int = PASSAGE_TOKENS) -> str:
    return clip("\n".join(f"[{_name(each)}] {each.text}" for each in passages), tokens)


def is_table(name: str) -> bool:
    return bool(kind_of(Path(name), peek=False))


def is_part_of_table(desk: Desk, passage: Source) -> bool:
    if not is_table(passage.path):
        return False
    size = desk.look(f"size of {passage.path}", lambda: desk.workspace.locate(passage.path).stat().st_size)
    return bool(size > 2 * len(passage.text.encode()))


def excerpt(passage: Source, about: str, tokens: int = 30) -> str:
    """The passage from its sentence that is most like `about`."""
    asked, parts = telling_terms(about), [each for line in passage.text.splitlines() for each in SENTENCE.findall(line)]
    first = max(range(len(parts)), key=lambda at: len(asked & telling_terms(parts[at])), default=0)
    return clip(" ".join(" ".join(parts[first:]).split()), tokens)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def _name(passage: Source) -> str:
    return PurePosixPath(passage.path).name
