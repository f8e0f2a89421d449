"""Where the answer to a request is. The model chooses among what matches, and code derives the kind of work."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations

from msgspec import Struct

from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import is_spoken_of, named_files, short_names
from longrein.assist.evidence.passages import WEAK, are_alike, excerpt, folder_of, is_table, look
from longrein.assist.evidence.tables import Overview, View, overview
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
    queried = [view for view in seen.tables if desk.goes_on and desk.has_just_queried(view.name)]
    if queried:
        desk.place = max(queried, key=lambda view: len(view.links)).name
        return ("count",)
    tables = [Place(view.name, _about(view), view.name, ("count", "look_up")) for view in seen.tables]
    documents, pointers = list(_documents(desk, seen.tables)), seen.pointers(desk)
    text = paragraphs(_listed("Tables:", tables), _listed("Documents:", documents), desk.briefly(), pointers)
    places = [*tables, *documents, *(Place(source, tasks=(task, "look_up")) for source, task in others.items())]
    by_name = {place.name: place for place in reversed(places)}
    place = by_name[desk.choose(FORMS["where"], text, list(by_name), _expected(desk, seen, documents))]
    if place in tables and (kept := _table_of_the_thread(desk, seen, place.name)):
        place = by_name[kept]
    desk.place = place.path
    series = {folder_of(each.path) for each in documents if "every_file" in each.tasks}
    if place.tasks == ("look_up",) and folder_of(place.path) in series and _is_for_a_list(desk):
        return ("every_file", *place.tasks)  # a list from one of them would pass for the whole
    if place in documents and (pointers or any(is_table(each.passage.path) for each in desk.matches[:2])):
        return (*place.tasks, "count")  # only then, since a query on a stray table always gives some figure
    # A question on a stored value reads as general knowledge, to a model that has only seen the columns' names.
    return ("count", *place.tasks) if place.tasks[0] == "know" and seen.mentions else place.tasks


def _expected(desk: Desk, seen: Overview, documents: list[Place]) -> str:
    """The place in the one file that matches by more than chance, if there is such a file and it has one place."""
    files = {each.passage.path for each in desk.matches if each.strength >= WEAK}
    names = [view.name for view in seen.tables if view.source in files]
    names += [each.name for each in documents if each.path in files and "every_file" not in each.tasks]
    return names[0] if len(files) == len(names) == 1 and not desk.turns else ""


def _table_of_the_thread(desk: Desk, seen: Overview, chosen: str) -> str:
    """The table of the last answer, if more of the user's words are its names and values than the chosen one's."""
    asked = telling_terms(desk.question)
    fits = {
        view.name: len(asked & view.terms) + sum(each.table == view.name for each in seen.mentions)
        for view in seen.tables
    }
    return next((name for name in fits if desk.has_just_queried(name) and fits[name] > fits[chosen]), "")


def _is_for_a_list(desk: Desk) -> bool:
    wordings = filter(None, (clip(desk.question, 150), desk.gist))
    return all(desk.classify(FORMS["shape"], each) == "several" for each in wordings)


def _about(view: View) -> str:
    folder = folder_of(view.source)
    return clip(", ".join(view.columns), 40) + (f" (in {folder})" if folder else "")


def _documents(desk: Desk, tables: list[View]) -> Iterator[Place]:
    """Those that match best or were just talked of, and then the series that they belong to."""
    passages = [*(each for turn in desk.turns[-1:] for each in turn.passages[:1]), *(m.passage for m in desk.matches)]
    lines: dict[str, str] = {}
    for passage in (each for each in passages if not is_table(each.path)):
        lines.setdefault(passage.path, excerpt(passage, f"{desk.question} {desk.gist}"))
    # Shown a document that matches by chance, the model prefers its prose to the bare columns of the right table.
    asked, faint = telling_terms(f"{desk.question} {desk.gist}"), {each.passage.path for each in desk.matches}
    faint -= {each.passage.path for each in desk.matches if each.strength >= WEAK}
    most = max((len(asked & view.terms) for view in tables), default=0)
    outdone = {path for path in faint & set(lines) if len(asked & telling_terms(f"{path} {lines[path]}")) + 1 < most}
    paths = [path for path in lines if path not in outdone][:_DOCUMENTS]
    yield from (Place(name, lines[path], path) for name, path in short_names(paths).items())
    names = desk.workspace.file_names
    sizes = desk.look("folders", lambda: Counter(folder_of(name) for name in names() if not is_table(name)))
    for folder, path in {folder_of(path): path for path in reversed(paths)}.items():
        matched = {each.passage.path: each.passage for each in desk.matches if folder_of(each.passage.path) == folder}
        if _is_a_series(desk, list(matched.values()), sizes.get(folder, 0)):
            yield Place(f"all {sizes[folder]} in {folder or 'the workspace'}", "", path, ("every_file",))


def _is_a_series(desk: Desk, matched: list[Source], size: int) -> bool:
    """Whether the request may be about all of a folder. A large one takes long, so its documents must be alike."""
    if size < _SERIES or len(matched) < 2 or any(is_spoken_of(each.path, desk.question) for each in matched):
        return False
    pairs = combinations((telling_terms(each.text) for each in matched), 2)
    return size <= _LARGE or any(are_alike(one, other, 0.4) for one, other in pairs)


def _listed(heading: str, places: list[Place]) -> str:
    lines = [f"{place.name}: {place.about}".removesuffix(": ") for place in places]
    return "\n".join([heading, *lines]) if lines else ""
