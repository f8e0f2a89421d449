"""A lock on a folder that holds across threads and processes, and that a dead process gives up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from longrein.core.abort import Abort
from longrein.machine.system import system

_POLL_SECONDS, _SLOW_POLL_SECONDS = 0.01, 0.1
_QUICK_POLLS = 50


@contextmanager
def turn_at(folder: Path, abort: Abort, waiting: Callable[[], object] = bool) -> Iterator[None]:
    """Waits for the lock, and calls `waiting` once if that takes long enough to be noticed."""
    with system.lock_on(folder) as take:
        for polls in count():
            if take():
                break
            if polls == _QUICK_POLLS:
                waiting()
            abort.sleep(_POLL_SECONDS if polls < _QUICK_POLLS else _SLOW_POLL_SECONDS)
        yield


def is_taken(folder: Path) -> bool:
    with system.lock_on(folder) as take:
        return not take()
