"""Paths as models write them."""

import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.machine.system import system
from longrein.machine.workspace import Workspace

_QUOTES = ('""', "''", "``", "“”", "《》")


def plain_path(workspace: Workspace, path: str) -> str:
    """The path without the quotes, backslashes and "workspace/" that models add, unless the file really has them."""
    if "\0" in path or len(path) > 1000 or _exists(workspace, path):
        return path
    path = path.strip().replace("\\", "/")
    while len(path) > 1 and path[0] + path[-1] in _QUOTES:
        path = path[1:-1]
    if _exists(workspace, path) or Path(path).is_relative_to(workspace.root):
        return path
    return re.sub(rf"^(\./|/)?(workspace|{re.escape(workspace.root.name)})(/+|$)", "", path)


def _exists(workspace: Workspace, path: str) -> bool:
    return not system.is_unsafe_name(path, workspace.root) and os.path.exists(os.path.join(workspace.root, path))


def writable_path(workspace: Workspace, path: str) -> Path:
    return exact_writable_path(workspace, plain_path(workspace, path))


def exact_writable_path(workspace: Workspace, path: str) -> Path:
    """The file of just that name, as a person gave it."""
    file = workspace.locate(path)
    workspace.check_changeable(file)
    if os.path.isdir(file) or path.endswith(("/", "\\")):
        raise ToolError(say("path-is-folder", path or "."))
    if not workspace.name_of(file).isprintable() and not os.path.lexists(file):
        raise ToolError(say("name-has-control"))
    return file


def numbered_names(stem: str, ending: str) -> Iterator[str]:
    """The names to try in turn for a new file: a.png, a-2.png, a-3.png and so on."""
    yield f"{stem}{ending}"
    yield from (f"{stem}-{number}{ending}" for number in count(2))


def is_office_lock(file: Path) -> bool:
    return file.name.startswith(("~$", ".~lock."))


def office_lock_of(file: Path) -> str:
    """The name of the file that Office, WPS or LibreOffice keeps beside one that it has open. Empty if none."""
    names = [f"~${file.name}", f".~lock.{file.name}#"]
    if file.suffix.lower().startswith((".doc", ".dot", ".rtf", ".wps")):  # Word drops up to two letters of a long name
        names.append(f"~${file.name[min(max(len(file.stem) - 6, 0), 2) :]}")
    return next((name for name in names if os.path.isfile(file) and os.path.lexists(file.with_name(name))), "")


def stamp_of(found: os.stat_result) -> str:
    return f"{found.st_size} {found.st_mtime_ns}"
