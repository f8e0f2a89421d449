"""A folder that takes all that a command writes, so that the workspace beneath it stays as it is."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from longrein.machine.settings import CACHE_FOLDER

MOST_BYTES = 2 * 1024**3
# What tools leave behind in passing. It is dropped, or no test could be run unasked.
_LITTER = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage", ".cache", ".vite"}


class Overlay(Struct, frozen=True):
    folder: Path

    @classmethod
    def of_run(cls, home: Path, run_id: str) -> "Overlay":
        """A run has one at a time."""
        return cls(home.absolute() / CACHE_FOLDER / "overlays" / run_id)

    @property
    def upper(self) -> Path:
        return self.folder / "upper"

    @property
    def was_mounted(self) -> bool:
        return (self.folder / "mounted").exists()

    def make_afresh(self, root: Path) -> None:
        self.drop()
        self.folder.parents[1].mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / "work").mkdir(parents=True)
        self.upper.mkdir()
        shutil.copymode(root, self.upper)

    def drop(self) -> None:
        if self.folder.exists():
            self.open_up()
            shutil.rmtree(self.folder, ignore_errors=True)

    def open_up(self) -> None:
        """Lets its owner into every file and folder, which a command may have closed."""
        for parent, folders, files in os.walk(self.folder):
            for path in (os.path.join(parent, name) for name in (*folders, *files)):
                with suppress(OSError):
                    mode = os.lstat(path).st_mode
                    needed = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR if stat.S_ISREG(mode) else 0
                    if needed & ~mode:
                        os.chmod(path, mode | needed)

    def touched(self, root: Path, folder: str = "", is_opaque: bool = False) -> Iterator[tuple[str, bool]]:
        """Each path that may differ from the workspace's, parents first, and whether the overlay has anything there."""
        entries = {entry.name: entry for entry in os.scandir(self.upper / folder)}
        if is_opaque and _is_a_folder(root / folder):  # it was removed and made again, so nothing beneath shows
            for name in sorted(set(os.listdir(root / folder)) - entries.keys()):
                yield from _all_of(root, folder + name)
        for name, entry in sorted(entries.items()):
            path = folder + name
            if stat.S_ISCHR(entry.stat(follow_symlinks=False).st_mode):  # how an overlay marks a removal
                yield from _all_of(root, path)
            elif name in _LITTER:
                continue
            elif entry.is_dir(follow_symlinks=False):
                yield path, True
                yield from self.touched(root, f"{path}/", is_opaque or "user.overlay.opaque" in os.listxattr(entry))
            elif entry.is_symlink() or entry.is_file():
                yield path, True
                yield from list(_all_of(root, path))[1:]


def _all_of(root: Path, path: str) -> Iterator[tuple[str, bool]]:
    yield path, False
    for name in sorted(os.listdir(root / path)) if _is_a_folder(root / path) else ():
        yield from _all_of(root, f"{path}/{name}")


def _is_a_folder(path: Path) -> bool:
    return os.path.realpath(path) == str(path) and path.is_dir()
