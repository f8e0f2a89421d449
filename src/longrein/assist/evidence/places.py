"""Where the answer to a request is. The model chooses among what matches, and code derives the kind of work."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path

from msgspec import Struct

from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import named_files, short_names
from longrein.assist.evidence.passages import are_alike, excerpt, folder_of, is_table, look
from longrein.assist.evidence.tables import overview
from longrein.assist.prompts import FORMS
from longrein.core.messages import Source
from longrein.core.tokens import clip
from longrein.machine.terms import telling_terms
from longrein.machine.text import paragraphs

_DOCUMENTS = 3  # how many are listed
_SERIES, _LARGE = 3, 25  # documents in one folder


class Place(Struct, frozen=True):
    name: str
    about: str = ""
    path: str = ""
    tasks: tuple[str, ...] = ("look_up",)


def finders(desk: Desk, others: Mapping[str, str]) -> tuple[str, ...]:
    """The names of the tasks that may find the answer, the likeliest first.

    Args:
        others: The tasks that need no file, by what the model knows their sources as.
    """
    present, absent = named_files(desk, desk.question)
    if present or (absent and not desk.is_first_step):
        return ("count", "look_up") if any(map(is_table, present)) else ("look_up", "count")
    look(desk)
    seen = overview(desk)
    tables = [
        Place(view.name, clip(", ".join(view.columns), 40), view.name, ("count", "look_up")) for view in seen.tables
    ]
    documents = list(_documents(desk))
    text = paragraphs(_listed("Tables:", tables), _listed("Documents:", documents), desk.briefly())
    places = [*tables, *documents, *(Place(source, tasks=(task, "look_up")) for source, task in others.items())]
    by_name = {place.name: place for place in reversed(places)}
    place = by_name[desk.choose(FORMS["where"], text, list(by_name))]
    desk.place = place.path
    # A question on a stored value reads as general knowledge, to a model that has only seen the columns' names.
    return ("count", *place.tasks) if place.tasks[0] == "know" and seen.mentions else place.tasks


def _documents(desk: Desk) -> Iterator[Place]:
    """Those that match best or were just talked of, and then the series that they belong to."""
    passages = [*(each for turn in desk.turns[-1:] for each in turn.passages[:1]), *(m.passage for m in desk.matches)]
    lines: dict[str, str] = {}
    for passage in (each for each in passages if not is_table(each.path)):
        lines.setdefault(passage.path, excerpt(passage, f"{desk.question} {desk.gist}"))
    paths = list(lines)[:_DOCUMENTS]
    tasks = ("look_up", "count") if any(is_table(each.passage.path) for each in desk.matches[:2]) else ("look_up",)
    yield from (Place(name, lines[path], path, tasks) for name, path in short_names(paths).items())
    names = desk.workspace.file_names
    sizes = desk.look("folders", lambda: Counter(folder_of(name) for name in names() if not is_table(name)))
    for folder, path in {folder_of(path): path for path in reversed(paths)}.items():
        matched = {each.passage.path: each.passage for each in desk.matches if folder_of(each.passage.path) == folder}
        if _is_a_series(desk, list(matched.values()), sizes.get(folder, 0)):
            yield Place(f"all {sizes[folder]} in {folder or 'the workspace'}", "", path, ("every_file",))


def _is_a_series(desk: Desk, matched: list[Source], size: int) -> bool:
    """Whether the request may be about all of a folder. A large one takes long, so its documents must be alike."""
    asked = telling_terms(desk.question)
    if (
        size < _SERIES
        or len(matched) < 2
        or any(set() < telling_terms(Path(each.path).stem) <= asked for each in matched)
    ):
        return False
    pairs = combinations((telling_terms(each.text) for each in matched), 2)
    return size <= _LARGE or any(are_alike(one, other, 0.4) for one, other in pairs)


def _listed(heading: str, places: list[Place]) -> str:
    lines = [f"{place.name}: {place.about}".removesuffix(": ") for place in places]
    return "\n".join([heading, *lines]) if lines else ""
