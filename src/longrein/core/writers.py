"""This process's runs by session, so that the next one can wait for one that was cancelled and is winding down."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from longrein.core.abort import Abort

WIND_DOWN_SECONDS = 5

_writers: dict[str, list[Abort]] = {}
_changed = threading.Condition()


def await_cancelled(session: str) -> None:
    with _changed:
        _changed.wait_for(lambda: not any(each.is_cancelled for each in _writers.get(session, ())), WIND_DOWN_SECONDS)


@contextmanager
def as_writer(session: str, abort: Abort) -> Iterator[None]:
    await_cancelled(session)
    with _changed:
        _writers.setdefault(session, []).append(abort)
    try:
        yield
    finally:
        with _changed:
            _writers[session].remove(abort)
            if not _writers[session]:
                del _writers[session]
            _changed.notify_all()
