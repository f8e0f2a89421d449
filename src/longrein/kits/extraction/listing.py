"""The files that an extraction covers. One that is there but out of reach is listed with the reason."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.machine.encoding import os_text
from longrein.machine.paths import plain_path
from longrein.machine.text import folded
from longrein.machine.workspace import NOISE, Workspace

MOST_FILES = 100_000
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")


def files_in(workspace: Workspace, paths: Sequence[str], out: Path | None) -> list[str]:
    """The names of these files, and of those in these folders or that these patterns match. Raises `ToolError`."""
    names: dict[str, None] = {}
    for path in paths:
        found = list(islice(_matching(workspace, plain_path(workspace, path), out), MOST_FILES + 1))
        if not found:
            raise ToolError(say("no-files-in", path))
        names |= dict.fromkeys(sorted(found, key=in_counting_order))
        if len(names) > MOST_FILES:
            raise ToolError(say("too-many-files", f"{MOST_FILES:,}"))
    if not names:
        raise ToolError(say("name-files"))
    return list(names)


def located(workspace: Workspace, name: str) -> Path:
    """The listed file. Raises `ToolError`, with why it cannot be read."""
    file = workspace.locate(name)
    if file.is_dir():
        raise ToolError(say("folder-not-entered"))
    if not file.is_file():  # to open a pipe would never end
        raise ToolError(say("no-ordinary-file"))
    return file


def _matching(workspace: Workspace, path: str, out: Path | None) -> Iterator[str]:
    place = workspace.locate(path)
    if place == out:
        raise ToolError(say("out-is-read", path))
    if place.is_dir():
        yield from _within(workspace, place, out)
    elif os.path.lexists(place):
        yield workspace.name_of(place)
    elif wild := re.search(r"[^/]*[*?]", path):
        import pathspec

        folder = workspace.locate(path[: wild.start()])
        pattern = pathspec.PathSpec.from_lines("gitignore", [f"/{folded(path[wild.start() :])}"])
        start = 0 if folder == workspace.root else len(workspace.name_of(folder)) + 1
        yield from (name for name in _within(workspace, folder, out) if pattern.match_file(folded(name[start:])))
    else:
        raise ToolError(say("no-such-path", path))


def _within(workspace: Workspace, folder: Path, out: Path | None) -> Iterator[str]:
    start, written = len(os.path.join(workspace.root, "")), str(out)
    for entry in workspace.walk(_is_litter, within=folder):
        is_entered = entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK) and not workspace.hides(entry)
        if not (is_entered or entry.path == written or workspace.boundary.keeps_out(entry.path)):
            yield os_text(entry.path[start:]).replace(os.sep, "/")


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in NOISE or name.lower() in _LITTER


def in_counting_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())
