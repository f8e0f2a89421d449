"""Literal search of the workspace's files and documents."""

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
from longrein.formats.kinds import document_kind
from longrein.formats.lines import pieces
from longrein.kits.files.reading import Files
from longrein.machine.paths import plain_path
from longrein.machine.simplified import simplified
from longrein.machine.terms import searchable
from longrein.tools.kit import Host

MOST_MATCHES = 50
SEARCH_SECONDS = 20
_MATCH_CHARS = 200
_MOST_NAMED = 10
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")


class Searching(Struct, frozen=True):
    host: Host

    def files_search(self, query: str, run: Run | None, subdir: str = "") -> str:
        """Find the lines and file names that hold a word or phrase in the user's files."""
        workspace, words = self.host.workspace, _comparable(query).split()
        if not words:
            raise ToolError("The query is empty. Give a word or phrase to look for.")
        place = workspace.locate(plain_path(workspace, subdir))
        files = [place] if place.is_file() else workspace.files(Files(self.host).folder(subdir))
        files = (file for file in files if self.host.has_local_model or not workspace.is_private(file))
        abort, found, unread = Abort().within(SEARCH_SECONDS), list[str](), list[str]()
        with Documents(self.host.settings.home) as documents:

            def search(file: Path) -> list[str] | None:
                in_file = self._matches(file, words, documents, abort, unread)
                return list(islice(in_file, MOST_MATCHES + 1 - len(found))) if abort.seconds_left > 0 else None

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
        return "\n".join(
            [*(found or [f"No file or line holds {query!r}. Try a shorter word, or files_list."]), *remarks]
        )

    def _matches(
        self, file: Path, words: list[str], documents: Documents, abort: Abort, unread: list[str]
    ) -> Iterator[str]:
        name = self.host.workspace.name_of(file)
        if all(word in _comparable(name) for word in words):
            yield f"{name} (the file's name matches)"
        if not is_converted(file):
            with suppress(ToolError):  # it is not text, and no document either
                yield from _in_lines(
                    pieces(file, name, lambda _, line: words[0] in _comparable(line)), name, words, abort
                )
            return
        try:
            lines = pieces(documents.text_form(file, abort), name)
            if document_kind(name) not in ("", "workbook") and not self.host.workspace.is_private(file):
                unread += [f"{name}: {gap}" for gap in documents.read(file, abort).gaps]
            yield from _in_lines(lines, name, words, abort, wraps=document_kind(name) in ("pdf", "picture"))
        except ToolError as error:
            unread.append(f"{name}: {error}.")


def _in_lines(
    lines: Iterable[tuple[int, int, str]], name: str, words: list[str], abort: Abort, wraps: bool = False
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
        haystack = _comparable(line)
        if wraps and not column and not all(word in haystack for word in words):
            line = carried.rstrip().removesuffix("-") + piece
            haystack = _comparable(line)
            is_split = any(word in haystack and word not in _comparable(f"{carried} {piece}") for word in words)
            haystack = haystack if is_split else ""
        carried = line[-_MATCH_CHARS:]
        if all(word in haystack for word in words):
            start = max(0, haystack.index(words[0]) - _MATCH_CHARS // 2) if len(line) > _MATCH_CHARS else 0
            before = "…" if start else ""
            after = "…" if len(line.rstrip()) > start + _MATCH_CHARS else ""
            yield f"{name}:{number}: {before}{line[start : start + _MATCH_CHARS].strip()}{after}"
            carried = ""


def _comparable(text: str) -> str:
    """The text without differences of script and width, and without the commas in its amounts."""
    plain = simplified(searchable(text))
    return _THOUSANDS.sub("", plain) if "," in plain else plain
