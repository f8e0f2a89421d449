"""Listing and reading the workspace."""

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from longrein.core.conversation import STAMPS
from longrein.core.errors import ToolError
from longrein.core.messages import Json, Lines, Part, Source, text_of
from longrein.core.run import Run
from longrein.core.words import say
from longrein.formats.documents import MAX_BYTES, is_converted, places_in, text_form
from longrein.formats.kinds import document_kind
from longrein.formats.lines import file_encoding, pieces
from longrein.kits.files.near_names import resolve_file
from longrein.machine.encoding import Encoding, assumption, checked_encoding
from longrein.machine.paths import is_office_lock, plain_path, stamp_of
from longrein.machine.pictures import scaled_down
from longrein.machine.workspace import Workspace
from longrein.tools.kit import Host
from longrein.tools.output import Output
from longrein.tools.paging import page_length
from longrein.tools.traits import Action

PAGE_CHARS, PAGE_LINES = 40_000, 1000
COMPACT_PAGE_CHARS, COMPACT_PAGE_LINES = 12_000, 200
MOST_LISTED = 200

Positive = Annotated[int, Meta(ge=1)]


class Files(Struct, frozen=True):
    host: Host

    @property
    def workspace(self) -> Workspace:
        return self.host.workspace

    def files_list(self, subdir: str = "") -> str:
        """List the user's files with their sizes, subfolders' too. Of over 200, only the top level."""
        folder = self.folder(subdir)
        files = list(islice(self.workspace.files(folder), MOST_LISTED + 1))
        if len(files) <= MOST_LISTED:
            holding = {parent for file in files for parent in file.parents}
            others = [entry for entry in self.workspace.entries(folder) if entry.is_dir() and entry not in holding]
            return "\n".join(map(self._entry, files + others)) or "The folder is empty."
        entries = sorted(self.workspace.entries(folder), key=Path.is_file)
        lines = [self._entry(entry) for entry in entries[:MOST_LISTED]]
        if left_out := entries[MOST_LISTED:]:
            endings = Counter(entry.suffix.lower() or "other" for entry in left_out).most_common(10)
            kinds = ", ".join(f"{count:,} {ending}" for ending, count in endings)
            lines.append(f"[And {len(left_out):,} more: {kinds}. Find one by its name with files_search.]")
        return "\n".join([*lines, "[Top level only. Pass subdir to look inside a folder.]"])

    def files_read(
        self,
        path: str,
        run: Run | None,
        start_line: int = 1,
        max_lines: Positive = PAGE_LINES,
        start_column: int = 1,
        encoding: Encoding = "",
    ) -> Output:
        """Read a file as numbered lines: text, PDF, Office, mail, zip or a scan. A long one comes in pages."""
        file, guessed = resolve_file(self.workspace, path)
        name = self.workspace.name_of(file)
        self.host.admit(file, run)
        if run and document_kind(file.name) == "picture" and start_line <= 1 and run.model.profile(run.abort).sees:
            return self._seen(file, name, run)
        return self._read(file, name, path if guessed else "", run, start_line, max_lines, start_column, encoding)

    def _seen(self, file: Path, name: str, run: Run) -> Output:
        """The picture, and any text in it, by which the answer's figures can be checked."""
        if file.stat().st_size > MAX_BYTES:
            raise ToolError(f"Cannot read {name}: it is over {MAX_BYTES // 10**6} MB.")
        try:
            picture, _ = scaled_down(file.read_bytes())
        except ToolError as error:
            raise ToolError(say("cannot-read", name, error)) from None
        try:
            return replace(self._read(file, name, "", run, 1, 200, 1), pictures=[picture])
        except ToolError:
            return Output(f"{name} is a picture.", sources=[name], pictures=[picture])

    def _read(
        self,
        file: Path,
        name: str,
        mistaken: str,
        run: Run | None,
        start_line: int,
        max_lines: int,
        start_column: int,
        encoding: str = "",
    ) -> Output:
        stamp = stamp_of(file.stat())  # before the read, so that a change during it is not missed
        first, skip = max(1, start_line), max(0, start_column - 1)
        max_lines = min(max_lines, COMPACT_PAGE_LINES) if _is_compact(run) else max_lines
        text, assumed = text_form(file, name, self.host.settings.home), ""
        if is_converted(file):
            encoding = "utf-8"
        elif not encoding:
            assumed = assumption(encoding := file_encoding(file, name))
        lines, more = _lines(text, name, checked_encoding(encoding), first, skip, max_lines)
        heading = [f"[There is no {mistaken}; this is {name}.]"] if mistaken else []
        heading += [f"[{assumed}]"] if assumed else []
        page = _page(heading, Lines(first, tuple(lines)), skip, more, run) if lines else [f"{name} is empty."]
        shown = [number for part in page if isinstance(part, Lines) for number in range(first, first + len(part.lines))]
        return Output(
            parts=[*heading, *page],
            data={STAMPS: {name: stamp}} | ({"more": True} if len(page) > 1 else {}),
            notes=[f"{name}: {assumed}"] if assumed else [],
            sources=self._places(file, name, shown) or [Source(name)],
        )

    def _places(self, file: Path, name: str, shown: list[int]) -> list[Source]:
        """The pages or clauses of a document that these lines of its text are on; or just the lines."""
        if not (shown and is_converted(file)):
            return [Source(name, f"lines {shown[0]}-{shown[-1]}", lines=(shown[0], shown[-1]))] if shown else []
        return places_in(file, name, shown[0], shown[-1], self.host.settings.home)

    def read_action(self, arguments: Json, run: Run) -> Action:
        return Action(self.workspace.name_of(resolve_file(self.workspace, arguments["path"])[0]))

    def folder(self, subdir: str) -> Path:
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
        if path.is_dir():
            return f"{name}/"
        return f"{name} ({'a lock file of Office' if is_office_lock(path) else _size(path.stat().st_size)})"


def _is_compact(run: Run | None) -> bool:
    return bool(run and run.conversation.prefix.compact)


def _page(heading: list[str], read: Lines, skip: int, more: bool, run: Run | None) -> list[Part]:
    """As many of the lines as the model has room for, and where to go on."""
    first, lines = read.first, read.lines
    text = text_of([*heading, read]) + "\n"
    room = page_length(text, run, COMPACT_PAGE_CHARS if _is_compact(run) else PAGE_CHARS)
    whole = text.count("\n", 0, room) - len(heading)
    if whole >= len(lines) and not more:
        return [read]
    if whole > 0:
        return [Lines(first, lines[:whole]), f"[More follows. Continue with start_line={first + whole}.]"]
    taken = lines[0][: max(1, room - len(text_of([*heading, Lines(first, ("",))])))]
    note = f"[The line goes on. Continue with start_line={first}, start_column={skip + len(taken) + 1}.]"
    return [Lines(first, (taken,)), note]


def _lines(file: Path, name: str, encoding: str, first: int, skip: int, most: int) -> tuple[list[str], bool]:
    """Up to `most` lines from line `first`, stopping once they exceed a page, and whether any follow."""
    lines: list[str] = []
    size = number = 0
    for number, column, piece in pieces(file, name, lambda number, _: number >= first, encoding):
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
