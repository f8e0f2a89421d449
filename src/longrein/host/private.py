"""One pattern for private files. Where it can be read in several ways, a file is private under any of them."""

import os
from pathlib import Path

from longrein.host.text import folded


class PrivatePattern:
    """As in .gitignore; or a literal name; or a path from the current folder, as the shell completes it."""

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
