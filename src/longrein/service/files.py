"""Files that people send, by a chat or a browser."""

import filecmp
import os
from pathlib import Path

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.machine.atomic import write_atomically
from longrein.machine.disk import check_room
from longrein.machine.paths import exact_writable_path, numbered_names
from longrein.machine.turns import turn_at
from longrein.machine.workspace import Workspace


def keep_upload(workspace: Workspace, path: str, data: bytes | Path) -> Path:
    """Saves it by that name or, if another file has the name, by the next free one. The same content is kept once."""
    wanted = exact_writable_path(workspace, path)
    size = len(data) if isinstance(data, bytes) else data.stat().st_size
    with turn_at(workspace.root, Abort()):
        for file in map(wanted.with_name, numbered_names(wanted.stem, wanted.suffix)):
            if not os.path.lexists(file):
                break
            is_alike = file.is_file() and not file.is_symlink() and file.stat().st_size == size
            if is_alike and (file.read_bytes() == data if isinstance(data, bytes) else filecmp.cmp(file, data, False)):
                return file
        check_room(workspace, file, size)
        try:
            write_atomically(file, data)
        except OSError as error:
            raise ToolError(say("cannot-save", path, error.strerror)) from error
    return file
