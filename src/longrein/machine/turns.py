"""A lock on a folder that holds across threads and processes, and that a dead process gives up."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from longrein.core.abort import Abort

_POLL_SECONDS, _SLOW_POLL_SECONDS = 0.01, 0.1
_QUICK_POLLS = 50


def _wait_for(take: Callable[[], object], busy: type[Exception], abort: Abort, waiting: Callable[[], object]) -> None:
    """Waits for the lock, and calls `waiting` once if that takes long enough to be noticed."""
    for polls in count():
        with suppress(busy):
            take()
            return
        if polls == _QUICK_POLLS:
            waiting()
        abort.sleep(_POLL_SECONDS if polls < _QUICK_POLLS else _SLOW_POLL_SECONDS)


if sys.platform == "win32":

    @contextmanager
    def turn_at(folder: Path, abort: Abort, waiting: Callable[[], object] = bool) -> Iterator[None]:
        import hashlib
        import tempfile

        from filelock import FileLock, Timeout

        name = hashlib.sha256(os.fsencode(os.path.normcase(folder))).hexdigest()[:16]
        lock = FileLock(Path(tempfile.gettempdir(), f"longrein-{name}.lock"))
        _wait_for(lambda: lock.acquire(blocking=False), Timeout, abort, waiting)
        try:
            yield
        finally:
            lock.release()

else:
    import fcntl

    @contextmanager
    def turn_at(folder: Path, abort: Abort, waiting: Callable[[], object] = bool) -> Iterator[None]:
        """Holds a lock on the folder itself, which needs no file and works whichever store each process uses."""
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _wait_for(lambda: fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB), BlockingIOError, abort, waiting)
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough, if the process has forked meanwhile
            os.close(descriptor)
