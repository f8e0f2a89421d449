"""Follows a run: its stored events from the log, and its live text from memory. A run never waits for a follower."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from msgspec import Struct, field

from longrein.core import events as ev
from longrein.core.messages import Delta
from longrein.core.run import Listener
from longrein.store.log import UNDER_WAY, SqlStore

_POLL_SECONDS = 1  # for a run in a process that tells us nothing
_PAGE = 200


class _Live(Struct):
    changed: threading.Condition = field(default_factory=threading.Condition)
    version: int = 0
    seq: int = 0
    deltas: dict[int, list[Delta]] = {}  # by attempt
    users: int = 0


class Publisher(Protocol):
    def publishing(self, run_id: str) -> AbstractContextManager[Listener]:
        """Gives the listener for a run, for as long as this process advances it."""


class Hub:
    def __init__(self) -> None:
        self._runs: dict[str, _Live] = {}
        self._lock = threading.Lock()

    @contextmanager
    def watching(self, run_id: str) -> Iterator[_Live]:
        """Keep the run's live text while the block lasts. It is dropped when nobody watches, not even the run."""
        with self._lock:
            live = self._runs.setdefault(run_id, _Live())
            live.users += 1
        try:
            yield live
        finally:
            with self._lock:
                live.users -= 1
                if not live.users:
                    del self._runs[run_id]

    @contextmanager
    def publishing(self, run_id: str) -> Iterator[Listener]:
        with self.watching(run_id):
            yield lambda item: self.publish(run_id, item if isinstance(item, Delta) else item.seq)

    def publish(self, run_id: str, item: Delta | int) -> None:
        """Tell the run's followers of live text, or of the number of an event that is now in the log."""
        if live := self._runs.get(run_id):
            with live.changed:
                if isinstance(item, Delta):
                    live.deltas.setdefault(item.attempt, []).append(item)
                    for attempt in sorted(live.deltas)[:-2]:
                        del live.deltas[attempt]
                else:
                    live.seq = max(live.seq, item)
                live.version += 1
                live.changed.notify_all()

    def follow(self, store: SqlStore, run_id: str, after: int) -> Iterator[list[ev.Event | Delta]]:
        """Yield the run's events and live text in batches, empty while nothing happens, until it ends or waits."""
        shown, is_idle, was_live = 0, True, store.status_of(run_id) in UNDER_WAY
        with self.watching(run_id) as live:
            while True:
                version, batch = live.version, list[ev.Event | Delta]()
                must_look = is_idle or live.seq > after
                is_over = must_look and store.status_of(run_id) not in UNDER_WAY
                events = store.read_run(run_id, after, _PAGE) if must_look else []
                for event in [*events, None]:
                    # An attempt is numbered by its request's event, so its text belongs straight after that.
                    batch += (fresh := live.deltas.get(after, [])[shown:] if was_live else [])
                    shown += len(fresh)
                    if event:
                        batch.append(event)
                        after, shown = event.seq, 0
                yield batch
                is_idle = len(events) == _PAGE
                if not is_idle and (is_over or (events and isinstance(events[-1], ev.RunEnded))):
                    return
                with live.changed:
                    if not is_idle and live.version == version:
                        is_idle = not live.changed.wait(_POLL_SECONDS)
                is_idle |= bool(events) and isinstance(events[-1], ev.RunWaiting)
