"""Which files are private: those that a pattern names, and those that were made from one."""

import os
from collections.abc import Collection, Iterable
from itertools import accumulate
from pathlib import Path
from typing import Protocol

from longrein.host.text import folded


class Derivations(Protocol):
    """A record of the files that were written with private data in view."""

    def mark(self, paths: Iterable[str], origins: Collection[str], run_id: str) -> None: ...

    def unmark(self, paths: Iterable[str], run_ids: Collection[str]) -> None: ...

    def origins(self, paths: Collection[str] | None = None) -> list[tuple[str, str]]:
        """Each of these paths, or of all, with each private file that it may hold data of."""


class PrivatePattern:
    """As in .gitignore; or a literal name; or a path from the current folder, as the shell completes it.

    Where it can be read in several ways, a file is private under any of them.
    """

    def __init__(self, written: str, root: Path) -> None:
        import pathspec

        written = os.path.expanduser(written.replace("\\", "/"))
        paths = [Path(os.path.realpath(base / written)) for base in (root, Path.cwd())]
        self._covers_all = any(root.is_relative_to(path) for path in paths)
        readings = [written, *(path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root))]
        self._literals = {folded(reading).strip("/") for reading in readings}
        # Each is a pattern in its own right: none can be a comment, or take another away with "!".
        lines = [f"\\{line}" if line.startswith(("!", "#")) else line for line in self._literals]
        self._spec = pathspec.PathSpec.from_lines("gitignore", lines)

    def matches(self, name: str) -> bool:
        name = folded(name)
        is_literal = any(f"/{literal}/" in f"/{name}/" for literal in self._literals)
        return self._covers_all or is_literal or self._spec.match_file(name)


def with_folders(name: str) -> list[str]:
    """A path, and each folder above it."""
    return list(accumulate(name.split("/"), lambda folder, part: f"{folder}/{part}"))
