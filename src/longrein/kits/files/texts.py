"""The workspace's files as text, for `python_run`. It runs inside the sandbox, and so sees only what code may."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from longrein.core.errors import ToolError
from longrein.formats.documents import Documents
from longrein.machine.paths import is_office_lock
from longrein.machine.workspace import Workspace


class Texts(Mapping[str, str]):
    """Each file's text, by its path. A file is read only when it is asked for."""

    def __init__(self) -> None:
        self._workspace, self._documents = Workspace(Path.cwd()), Documents(Path(tempfile.mkdtemp()))

    def __getitem__(self, path: str | os.PathLike[str]) -> str:
        if not (file := self._workspace.root / path).is_file():
            raise KeyError(f"There is no file {path}")
        try:
            return self._documents.text(file)
        except ToolError as error:
            raise ValueError(f"Cannot read {path}: {error}") from None

    def __contains__(self, path: object) -> bool:
        return isinstance(path, str | os.PathLike) and (self._workspace.root / path).is_file()

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._workspace.file_names() if not is_office_lock(Path(name)))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"documents: {', '.join(self)}"
