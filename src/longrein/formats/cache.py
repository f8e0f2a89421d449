"""What has been made from a file, kept until the file changes. All of it can be deleted at any time."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.machine import disk
from longrein.machine.system import system

_FORMAT = 3  # raise it when a file would be read differently
_SOURCE = "source"  # holds the path of the file that its folder was made from
_ENTRIES = "[0-9a-f]" * 20
_SWEEP_SECONDS = 3600
_UNUSED_SECONDS = 30 * 24 * 3600


class Cache(Struct, frozen=True):
    root: Path

    def folder_for(self, file: Path, purpose: str, make: Callable[[Path, str], None]) -> Path:
        """The folder that `make` filled from this version of the file. It appears whole or not at all."""
        real = os.path.realpath(file)
        home = self.root / _digest(real, purpose)
        folder = home / _version_of(file)
        if not folder.is_dir():
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._sweep(home, folder)
            with tempfile.TemporaryDirectory(dir=self.root, ignore_cleanup_errors=True) as scratch:
                made, link = Path(scratch, "made"), Path(scratch, f"source{file.suffix}")
                made.mkdir()
                make(made, str(system.stand_in_for(file, link)))  # its own name may be no Unicode, or a pattern
                self._check_share(made, file)
                home.mkdir(exist_ok=True)
                (home / _SOURCE).write_bytes(os.fsencode(real))
                with suppress(OSError):  # another process was quicker
                    made.rename(folder)
        elif not (home / _SOURCE).exists():
            (home / _SOURCE).write_bytes(os.fsencode(real))
        os.utime(home)
        return folder

    def purge(self, files: Collection[Path] = ()) -> None:
        """Drops what was made from these files, and from any version of a file that is no longer there."""
        unwanted = set(map(os.path.realpath, files))
        for home in self.root.glob(_ENTRIES):
            current = None
            with suppress(OSError):
                if (source := os.fsdecode((home / _SOURCE).read_bytes())) not in unwanted:
                    current = home / _version_of(Path(source))
            for stale in {*home.glob(_ENTRIES)} - {current} if current else [home]:
                shutil.rmtree(stale, ignore_errors=True)

    def _check_share(self, made: Path, file: Path) -> None:
        """Holds what a guest's file has grown into to their share, if that is far larger than the file."""
        share = disk.cache_shares.get(self.root)
        if share and disk.bytes_in(made) > 10 * max(file.stat().st_size, disk.BLOCK_BYTES):
            if disk.bytes_in(self.root) > share:
                self.purge()
            if disk.bytes_in(self.root) > share:
                raise ToolError(say("unpacked-past-share", f"{share // 10**6:,}"))

    def _sweep(self, home: Path, current: Path) -> None:
        with suppress(OSError):
            unused, swept = list[Path](), self.root / "swept"
            is_due = not swept.exists() or time.time() - swept.stat().st_mtime > _SWEEP_SECONDS
            if is_due:  # not every time, or each file would cost as much as all
                swept.touch()
                unused = [each for each in self.root.iterdir() if _is_unused(each)]
            for stale in {*unused, *home.glob(_ENTRIES)} - {current}:
                shutil.rmtree(stale, ignore_errors=True)


def _is_unused(entry: Path) -> bool:
    with suppress(OSError):
        if not os.path.exists((entry / _SOURCE).read_bytes()):
            return True
    return time.time() - entry.stat().st_mtime > _UNUSED_SECONDS


def _version_of(file: Path) -> str:
    found = file.stat()
    journal = [each.stat().st_mtime_ns for each in [Path(f"{file}-wal")] if each.exists()]  # SQLite writes there
    return _digest(_FORMAT, found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino, journal)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]
