"""Finds the file that a slightly wrong name means."""

import os
import re
from pathlib import Path, PurePosixPath

from longrein.core.errors import ToolError
from longrein.core.tokens import first_of
from longrein.machine.paths import plain_path
from longrein.machine.text import folded
from longrein.machine.workspace import Workspace

_MOST_COMPARED = 20_000
_MOST_LISTED = 15


def resolve_file(workspace: Workspace, path: str) -> tuple[Path, bool]:
    """The file, and whether it is a guess. Raises `ToolError` with candidates unless exactly one file fits."""
    path = plain_path(workspace, path)
    real = workspace.locate(path)
    if os.path.isfile(real):
        return real, False
    if os.path.exists(real):
        if real.is_dir():
            raise ToolError(f"{path or '.'} is a folder. Use files_list to see what is in it.")
        raise ToolError(f"{path} is not an ordinary file.")
    names = workspace.file_names()
    wanted = workspace.name_of(real)
    fits = _fitting(wanted, names)
    if len(fits) == 1:
        return workspace.locate(fits[0]), True
    if fits:
        raise ToolError(f"{path} was not found, and several files fit: {first_of(fits, _MOST_LISTED)}. Choose one.")
    from difflib import get_close_matches

    near = names if len(names) <= _MOST_LISTED else get_close_matches(wanted, names[:_MOST_COMPARED], 5, 0.4) or names
    raise ToolError(
        f"{path} was not found in the workspace. "
        + (f"It has: {first_of(near, _MOST_LISTED)}." if near else "It is empty.")
    )


def _fitting(wanted: str, names: list[str]) -> list[str]:
    """The files that fit at the strictest level at which any does."""
    target = PurePosixPath(folded(wanted))
    digits = re.findall(r"\d+", target.suffix)  # app.log.2 is not app.log.1 with another extension
    paths = {name: PurePosixPath(folded(name)) for name in names}
    paths = {name: path for name, path in paths.items() if not digits or re.findall(r"\d+", path.suffix) == digits}
    # reports/2025/q1.md is no near miss for reports/2026/q1.md, so a folder that was named must be the file's.
    nearby = {n: p for n, p in paths.items() if f"/{p.parent}".endswith(f"/{target.parent}") or _is_top(target, p)}
    return (
        [name for name, path in paths.items() if path == target]
        or [name for name, path in nearby.items() if path.name == target.name]
        or [name for name, path in nearby.items() if _squeezed(path.stem) == _squeezed(target.stem)]
        or [name for name, path in nearby.items() if _is_typo(target.stem, path.stem)]
    )


def _is_top(target: PurePosixPath, path: PurePosixPath) -> bool:
    return len(target.parts) == 1 or (len(path.parts) == 1 and not re.search(r"\d", str(target.parent)))


def _squeezed(stem: str) -> str:
    return re.sub(r"(?<!\d)[\s_.-]|[\s_.-](?!\d)", "", stem)


def _is_typo(typed: str, stem: str) -> bool:
    """One letter dropped, added or swapped within a word. A changed letter or digit usually names another file."""
    if min(len(typed), len(stem)) < 5 or re.sub(r"[a-z]{4,}", "", typed) != re.sub(r"[a-z]{4,}", "", stem):
        return False
    short, long = sorted((typed, stem), key=len)
    if len(short) < len(long):
        return any(long[:i] + long[i + 1 :] == short for i in range(len(long)) if i < len(short) or long[i] == "s")
    return any(long[:i] + long[i + 1] + long[i] + long[i + 2 :] == short for i in range(len(long) - 1))
