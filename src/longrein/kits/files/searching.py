"""Search of the workspace's files and documents."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.run import Run
from longrein.core.tokens import first_of
from longrein.formats.documents import Documents, is_converted
from longrein.formats.kinds import IN_THE_CLOUD, document_kind
from longrein.formats.lines import pieces
from longrein.kits.files.reading import Files
from longrein.machine.paths import is_office_lock, plain_path
from longrein.machine.simplified import simplified
from longrein.machine.system import system
from longrein.machine.terms import searchable
from longrein.machine.workspace import NOISE
from longrein.tools.kit import Host

MOST_MATCHES = 100
SEARCH_SECONDS = 20
_MATCH_CHARS = 200
_MOST_NAMED = 10
_MATCH_SECONDS = 1
_SIGNS_OF_A_TOOLS_FOLDER = ("CACHEDIR.TAG", "pyvenv.cfg")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")


class _Words:
    def __init__(self, query: str) -> None:
        self._words = _comparable(query).split() or [query]

    def may_be_in(self, line: str) -> bool:
        return self._words[0] in _comparable(line)

    def place_in(self, line: str) -> int | None:
        haystack = _comparable(line)
        return haystack.index(self._words[0]) if all(word in haystack for word in self._words) else None

    def is_split(self, joined: str, apart: str) -> bool:
        """Whether a word shows only once two lines are joined."""
        return any(word in _comparable(joined) and word not in _comparable(apart) for word in self._words)


class _Pattern:
    def __init__(self, query: str) -> None:
        import regex  # unlike re, it can be stopped

        try:
            self._pattern = regex.compile(query, regex.MULTILINE)
        except (regex.error, RecursionError, OverflowError) as error:
            raise ToolError(f"That is no valid regex: {error}.") from None

    def may_be_in(self, line: str) -> bool:
        return True

    def place_in(self, line: str) -> int | None:
        try:
            found = self._pattern.search(line.removesuffix("\n"), timeout=_MATCH_SECONDS, concurrent=True)
        except TimeoutError:
            raise _TooSlowError from None
        return found.start() if found else None

    def is_split(self, joined: str, apart: str) -> bool:
        return False


class _TooSlowError(Exception):
    pass


class Searching(Struct, frozen=True):
    host: Host

    def files_search(self, query: str, run: Run | None, subdir: str = "", regex: bool = False) -> str:
        """Find the lines and file names that hold all of some words, or match a regex. It reads documents too."""
        if not query.strip():
            raise ToolError("The query is empty. Give a word or phrase to look for.")
        workspace, wanted, closed = self.host.workspace, _Pattern(query) if regex else _Words(query), list[str]()

        def enters(folder: Path) -> bool:
            is_made = folder.name in NOISE or any((folder / sign).exists() for sign in _SIGNS_OF_A_TOOLS_FOLDER)
            if is_closed := is_made or system.real_path(folder) != str(folder):
                closed.append(f"{workspace.name_of(folder)}/")
            return not is_closed

        place = workspace.locate(plain_path(workspace, subdir))
        files = [place] if place.is_file() else workspace.files(Files(self.host).folder(subdir), enters)
        files = (file for file in files if self.host.has_local_model or not workspace.is_private(file))
        abort, found, unread = Abort().within(SEARCH_SECONDS), list[str](), list[str]()
        with Documents(self.host.settings.home) as documents:

            def search(file: Path) -> list[str] | None:
                if file != place and system.is_in_the_cloud(file):
                    unread.append(f"{workspace.name_of(file)}: {IN_THE_CLOUD}")
                    return []
                in_file = self._matches(file, wanted, documents, abort, unread)
                try:
                    return list(islice(in_file, MOST_MATCHES + 1 - len(found))) if abort.seconds_left > 0 else None
                except _TooSlowError:
                    raise ToolError("That regex takes too long. Write it without nested repeats.") from None

            searched = documents.scans_last(files, search)
            for file, matches in searched:
                if matches is None:
                    left = first_of(
                        [workspace.name_of(each) for each, _ in chain([(file, None)], searched)], _MOST_NAMED
                    )
                    found.append(f"[Stopped after {SEARCH_SECONDS} seconds. Not searched: {left}. Pass subdir.]")
                elif matches:
                    self.host.admit(file, run)
                    found += matches
                if len(found) > MOST_MATCHES and matches:
                    found[-1] = f"[Only the first {MOST_MATCHES} matches. Narrow the query, or pass subdir.]"
                    break
        remarks = [f"[Not searched: {each}]" for each in unread[:_MOST_NAMED]]
        if len(unread) > _MOST_NAMED:
            remarks.append(f"[{len(unread) - _MOST_NAMED:,} more could not be read in full.]")
        if closed:
            remarks.append(f"[Left out, unless it is the subdir: {first_of(closed, _MOST_NAMED)}]")
        return "\n".join(
            [*(found or [f"No file or line holds {query!r}. Try a shorter word, or files_list."]), *remarks]
        )

    def _matches(
        self, file: Path, wanted: "_Words | _Pattern", documents: Documents, abort: Abort, unread: list[str]
    ) -> Iterator[str]:
        name = self.host.workspace.name_of(file)
        if wanted.place_in(name) is not None:
            yield f"{name} (the file's name matches)"
        if is_office_lock(file) or not is_converted(file):
            with suppress(ToolError):  # it is not text, and no document either
                lines = pieces(file, name, lambda _, line: wanted.may_be_in(line))
                yield from _in_lines(lines, name, wanted, abort)
            return
        try:
            lines = pieces(documents.text_form(file, abort), name)
            if document_kind(name) not in ("", "workbook") and not self.host.workspace.is_private(file):
                unread += [f"{name}: {gap}" for gap in documents.read(file, abort).gaps]
            yield from _in_lines(lines, name, wanted, abort, wraps=document_kind(name) in ("pdf", "picture"))
        except ToolError as error:
            unread.append(f"{name}: {error}.")


def _in_lines(
    lines: Iterable[tuple[int, int, str]], name: str, wanted: "_Words | _Pattern", abort: Abort, wraps: bool = False
) -> Iterator[str]:
    """Yields the matches. With `wraps`, a line's end may be only the page's edge, so a word can go on after it."""
    carried = ""
    for number, column, piece in lines:
        if abort.seconds_left <= 0:
            return
        if piece == "\n" and not (wraps or column):
            continue
        if wraps and piece.startswith("[Page "):  # the mark of a new page, across which a sentence goes on
            continue
        line = carried + piece if column else piece
        place = wanted.place_in(line)
        if place is None and wraps and not column:
            line = carried.rstrip().removesuffix("-") + piece
            place = wanted.place_in(line) if wanted.is_split(line, f"{carried} {piece}") else None
        carried = line[-_MATCH_CHARS:]
        if place is not None:
            start = max(0, place - _MATCH_CHARS // 2) if len(line) > _MATCH_CHARS else 0
            before = "…" if start else ""
            after = "…" if len(line.rstrip()) > start + _MATCH_CHARS else ""
            yield f"{name}:{number}: {before}{line[start : start + _MATCH_CHARS].strip()}{after}"
            carried = ""


def _comparable(text: str) -> str:
    """The text without differences of script and width, and without the commas in its amounts."""
    plain = simplified(searchable(text))
    return _THOUSANDS.sub("", plain) if "," in plain else plain
