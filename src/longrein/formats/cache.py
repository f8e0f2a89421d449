"""What has been made from a file, kept until the file changes. All of it can be deleted at any time."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

_FORMAT = 2  # raise it when a file would be read differently
_SWEEP_SECONDS = 3600
_UNUSED_SECONDS = 30 * 24 * 3600


class Cache(Struct, frozen=True):
    root: Path

    def folder_for(self, file: Path, purpose: str, make: Callable[[Path, str], None]) -> Path:
        """The folder that `make` filled from this version of the file. It appears whole or not at all."""
        found = file.stat()
        home = self.root / _digest(os.path.realpath(file), purpose)
        journal = [each.stat().st_mtime_ns for each in [Path(f"{file}-wal")] if each.exists()]  # SQLite writes there
        folder = home / _digest(_FORMAT, found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino, journal)
        if not folder.is_dir():
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._sweep(home, folder)
            with tempfile.TemporaryDirectory(dir=self.root, ignore_cleanup_errors=True) as scratch:
                made, link = Path(scratch, "made"), Path(scratch, f"source{file.suffix}")
                made.mkdir()
                link.symlink_to(file)  # its own name need not be Unicode, and may look like a pattern
                make(made, str(link))
                home.mkdir(exist_ok=True)
                with suppress(OSError):  # another process was quicker
                    made.rename(folder)
        os.utime(home)
        return folder

    def _sweep(self, home: Path, current: Path) -> None:
        with suppress(OSError):
            unused, swept = list[Path](), self.root / "swept"
            if (
                not swept.exists() or time.time() - swept.stat().st_mtime > _SWEEP_SECONDS
            ):  # or each file would cost all
                swept.touch()
                unused = [each for each in self.root.iterdir() if time.time() - each.stat().st_mtime > _UNUSED_SECONDS]
            for stale in {*unused, *home.glob("*")} - {current}:
                shutil.rmtree(stale, ignore_errors=True)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]
