"""Replaces a file so that a crash leaves the old content or the new, never a part."""

import os
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from longrein.core.ids import new_id
from longrein.core.words import say
from longrein.machine.holder import is_dead, process_named
from longrein.machine.system import system

_RETRY_SECONDS = 0.1


def write_atomically(
    path: Path,
    data: bytes | Path | Iterable[bytes],
    mode: int | None = None,
    last_look: Callable[[], None] = lambda: None,
) -> None:
    """Write the file, which keeps its owner and, unless `mode` is given, its permissions. Raises `OSError`.

    `last_look` is called when nothing is left but to swap the files, and may raise to prevent that.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    old = path.stat() if path.is_file() and not path.is_symlink() else None
    mode = old.st_mode & 0o7777 if mode is None and old else mode
    temporary = path.with_name(f".longrein-{os.getpid()}-{new_id(8)}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if mode else 0o666)) as file:
            if old:
                system.copy_access(path, temporary)
            if mode == 0o600:
                system.keep_to_user(temporary)
            if isinstance(data, Path):
                with data.open("rb") as source:
                    shutil.copyfileobj(source, file)
            else:
                file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            os.chmod(temporary, mode)
        _swap(temporary, path, last_look)
    except BaseException:
        with suppress(FileNotFoundError):
            temporary.chmod(0o600)  # Windows deletes no read-only file
            temporary.unlink()
        raise
    with suppress(OSError):  # Windows cannot open a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _swap(new: Path, path: Path, last_look: Callable[[], None]) -> None:
    for tries_left in reversed(range(system.REPLACE_TRIES)):
        last_look()
        try:
            os.replace(new, path)
            return
        except OSError as error:
            if not system.is_held_open(error):
                raise
            if not tries_left:
                raise PermissionError(error.errno, say("held-open"), str(path)) from error
        time.sleep(_RETRY_SECONDS)


def remove_abandoned(folder: Path) -> None:
    """Removes the temporary files of writes whose process was killed."""
    for path in folder.glob(".longrein-*-*.tmp"):
        if (pid := path.name.split("-")[1]).isdecimal() and len(pid) < 10 and is_dead(process_named(int(pid))):
            with suppress(OSError):
                path.unlink()
