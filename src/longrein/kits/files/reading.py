"""Listing, reading and searching the workspace."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from longrein.core.errors import ToolError
from longrein.core.messages import Json, Lines, Part, Source, text_of
from longrein.core.run import Run
from longrein.formats.documents import text_form
from longrein.formats.lines import pieces
from longrein.host.paths import plain_path
from longrein.host.text import folded
from longrein.host.workspace import Workspace
from longrein.kits.files.near_names import resolve_file
from longrein.tools.kit import Host
from longrein.tools.output import Output
from longrein.tools.paging import page_length
from longrein.tools.traits import Action

PAGE_CHARS = 12_000
MOST_LISTED = 200
MOST_MATCHES = 50
SEARCH_SECONDS = 20
_MATCH_CHARS = 200

Positive = Annotated[int, Meta(ge=1)]


class Files(Struct, frozen=True):
    host: Host

    @property
    def workspace(self) -> Workspace:
        return self.host.workspace

    def files_list(self, subdir: str = "") -> str:
        """List the user's files."""
        folder = self._folder(subdir)
        files = list(islice(self.workspace.files(folder), MOST_LISTED + 1))
        if len(files) <= MOST_LISTED:
            holding = {parent for file in files for parent in file.parents}
            others = [entry for entry in self.workspace.entries(folder) if entry.is_dir() and entry not in holding]
            return "\n".join(map(self._entry, files + others)) or "The folder is empty."
        entries = sorted(self.workspace.entries(folder), key=Path.is_file)
        return "\n".join([*map(self._entry, entries), "[Top level only. Pass subdir to look inside a folder.]"])

    def files_read(
        self, path: str, run: Run | None, start_line: int = 1, max_lines: Positive = 200, start_column: int = 1
    ) -> Output:
        """Read one of the user's files."""
        file, guessed = resolve_file(self.workspace, path)
        name = self.workspace.name_of(file)
        self.host.admit(file, run)
        first, skip = max(1, start_line), max(0, start_column - 1)
        lines, more = _lines(text_form(file, name, self.host.settings.home), name, first, skip, max_lines)
        heading = [f"[There is no {path}; this is {name}.]"] if guessed else []
        page = _page(heading, Lines(first, tuple(lines)), skip, more, run) if lines else [f"{name} is empty."]
        return Output(parts=[*heading, *page], sources=[Source(name)])

    def files_search(self, query: str, run: Run | None, subdir: str = "") -> str:
        """Find the lines and file names that hold a word or phrase in the user's files."""
        words = folded(query).split()
        if not words:
            raise ToolError("The query is empty. Give a word or phrase to look for.")
        place = self.workspace.locate(plain_path(self.workspace, subdir))
        files = [place] if place.is_file() else self.workspace.files(self._folder(subdir))
        deadline, found = time.monotonic() + SEARCH_SECONDS, list[str]()
        try:
            for file in files:
                if self.host.has_local_model or not self.workspace.is_private(file):
                    matches = list(islice(self._matches(file, words, deadline), MOST_MATCHES + 1 - len(found)))
                    if matches:
                        self.host.admit(file, run)
                    found += matches
                if len(found) > MOST_MATCHES:
                    found[-1] = f"[Only the first {MOST_MATCHES} matches. Narrow the query, or pass subdir.]"
                    break
        except TimeoutError:
            found.append(f"[Stopped after {SEARCH_SECONDS} seconds, with files left unsearched. Pass subdir.]")
        return "\n".join(found) or f"No file or line holds {query!r}. Try a shorter word, or files_list."

    def read_action(self, arguments: Json, run: Run) -> Action:
        return Action(self.workspace.name_of(resolve_file(self.workspace, arguments["path"])[0]))

    def _matches(self, file: Path, words: list[str], deadline: float) -> Iterator[str]:
        name, overlap = self.workspace.name_of(file), ""
        if all(word in folded(name) for word in words):
            yield f"{name} (the file's name matches)"
        with suppress(ToolError):  # not text, or not readable
            for number, column, piece in pieces(text_form(file, name, self.host.settings.home), name):
                if time.monotonic() > deadline:
                    raise TimeoutError
                line = overlap + piece if column else piece
                haystack, overlap = folded(line), line[-_MATCH_CHARS:]
                if all(word in haystack for word in words):
                    start = max(0, haystack.index(words[0]) - _MATCH_CHARS // 2) if len(line) > _MATCH_CHARS else 0
                    before = "…" if start else ""
                    after = "…" if len(line.rstrip()) > start + _MATCH_CHARS else ""
                    yield f"{name}:{number}: {before}{line[start : start + _MATCH_CHARS].strip()}{after}"
                    overlap = ""

    def _folder(self, subdir: str) -> Path:
        path = plain_path(self.workspace, subdir)
        folder = self.workspace.locate("" if path == "/" else path)
        if folder.is_dir():
            return folder
        if folder.is_file():
            raise ToolError(f"{subdir} is a file. Use files_read to read it.")
        folders = [f"{entry.name}/" for entry in self.workspace.entries(self.workspace.root) if entry.is_dir()]
        listed = f" Its folders are: {', '.join(folders[:20])}." if folders else ""
        raise ToolError(f"The workspace has no folder {subdir}.{listed} Leave subdir out to cover all of it.")

    def _entry(self, path: Path) -> str:
        name = self.workspace.name_of(path)
        return f"{name}/" if path.is_dir() else f"{name} ({_size(path.stat().st_size)})"


def _page(heading: list[str], read: Lines, skip: int, more: bool, run: Run | None) -> list[Part]:
    """As many of the lines as the model has room for, and where to go on."""
    first, lines = read.first, read.lines
    text = text_of([*heading, read]) + "\n"
    room = page_length(text, run, PAGE_CHARS)
    whole = text.count("\n", 0, room) - len(heading)
    if whole >= len(lines) and not more:
        return [read]
    if whole > 0:
        return [Lines(first, lines[:whole]), f"[More follows. Continue with start_line={first + whole}.]"]
    taken = lines[0][: max(1, room - len(text_of([*heading, Lines(first, ("",))])))]
    note = f"[The line goes on. Continue with start_line={first}, start_column={skip + len(taken) + 1}.]"
    return [Lines(first, (taken,)), note]


def _lines(file: Path, name: str, first: int, skip: int, most: int) -> tuple[list[str], bool]:
    """Up to `most` lines from line `first`, stopping once they exceed a page, and whether any follow."""
    lines: list[str] = []
    size = number = 0
    for number, column, piece in pieces(file, name):
        if number >= first + most or size > PAGE_CHARS:
            return lines, True
        if number >= first:
            text = piece.removesuffix("\n")[max(0, skip - column) if number == first else 0 :]
            lines.append(lines.pop() + text if column else text)
            size += len(text) + 1
    if not lines and number:
        raise ToolError(f"{name} has only {number} lines, so start_line cannot be {first}.")
    return lines, False


def _size(size: float) -> str:
    for unit in ("B", "KB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"
