"""A lock on a workspace that holds across threads and processes, and that a dead process gives up."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from longrein.core.abort import Abort

_POLL_SECONDS = 0.01

if sys.platform == "win32":

    @contextmanager
    def turn_at(folder: Path, abort: Abort) -> Iterator[None]:
        import hashlib
        import tempfile

        from filelock import FileLock

        name = hashlib.sha256(os.fsencode(os.path.normcase(folder))).hexdigest()[:16]
        with FileLock(Path(tempfile.gettempdir(), f"longrein-{name}.lock")):
            abort.check()
            yield

else:
    import fcntl

    @contextmanager
    def turn_at(folder: Path, abort: Abort) -> Iterator[None]:
        """It is on the folder itself, so it needs no file, and holds whichever store each process uses."""
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            while True:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    abort.sleep(_POLL_SECONDS)
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough, if the process has forked meanwhile
            os.close(descriptor)
