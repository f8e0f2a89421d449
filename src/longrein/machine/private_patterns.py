"""The patterns that name private files."""

import os
from contextlib import suppress
from pathlib import Path

from longrein.core.errors import ConfigError
from longrein.machine.encoding import os_text
from longrein.machine.settings import Setting, read_dotenv, split_list
from longrein.machine.system import system
from longrein.machine.text import folded

PRIVATE = Setting("LONGREIN_PRIVATE", "Patterns for [private files](models.md#private-files)")


class PrivatePattern:
    """A pattern as in .gitignore; or a literal name; or a path from the current folder, as the shell completes it.

    Where it can be read in several ways, a file is private under any of them, and at any depth.
    """

    def __init__(self, written: str, root: Path) -> None:
        import pathspec

        self.written, self._inside = written, os.path.join(root, "")
        written = os.path.expanduser(written.replace("\\", "/"))
        paths = [Path(system.real_path(base / written)) for base in (root, Path.cwd())]
        self._covered = tuple(os.path.join(path, "") for path in paths if root.is_relative_to(path))
        readings = [written, *(self._name_of(str(path)) for path in paths if path.is_relative_to(root))]
        if os.path.isabs(written) or written.startswith("../"):
            readings += [self._name_of(str(path)) for path in paths]
        self._literals = {folded(reading).strip("/") for reading in readings} - {""}
        self._spec = pathspec.PathSpec.from_lines("gitignore", [f"**/{line}" for line in self._literals])

    def matches(self, path: str) -> bool:
        name = folded(self._name_of(path))
        is_literal = any(f"/{literal}/" in f"/{name}/" for literal in self._literals)
        return path.startswith(self._covered) or is_literal or self._spec.match_file(name)

    def _name_of(self, path: str) -> str:
        """The path's name from the root or, if it lies outside, from the folder that holds both."""
        inside = self._inside
        while not os.path.join(path, "").startswith(inside) and (above := os.path.dirname(inside[:-1])) != inside[:-1]:
            inside = os.path.join(above, "")
        return os_text(path.removeprefix(inside) if path != inside[:-1] else "").replace(os.sep, "/")


def patterns_in(folder: str) -> list[PrivatePattern]:
    """The patterns in the folder's own `.env`, which hold for its files from wherever it is opened."""
    if os.path.isfile(file := os.path.join(folder, ".env")):
        with suppress(ConfigError):
            written = read_dotenv(Path(file), []).get(PRIVATE.name, "")
            return [PrivatePattern(each, Path(folder)) for each in split_list(written)]
    return []
