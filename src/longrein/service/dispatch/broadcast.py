"""Carries live text between processes by PostgreSQL's LISTEN and NOTIFY. If some is lost, the log still has it all."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import msgspec
import psycopg

from longrein.core.errors import StoreError
from longrein.core.events import Event
from longrein.core.messages import Delta
from longrein.core.run import Listener
from longrein.service.dispatch.live import Hub
from longrein.store.postgres import PostgresDatabase

_CHANNEL = "longrein_live"
_NOTIFY_EACH = "SELECT pg_notify(?, each) FROM unnest(CAST(? AS text[])) each"
_PIECE_CHARS = 1000  # a payload may have 8,000 bytes, and JSON may need six for a character
_MOST_KEPT = 5000  # runs; one whose worker died never says that it is over

Notice = tuple[int, str, Delta | int | None]  # numbered, since equal payloads of one transaction are sent only once


class Broadcast:
    def __init__(self, database: PostgresDatabase) -> None:
        self._database, self._outgoing = database, queue.SimpleQueue[tuple[str, Delta | int | None]]()
        threading.Thread(target=self._send, daemon=True).start()

    @contextmanager
    def publishing(self, run_id: str) -> Iterator[Listener]:
        def listener(item: Event | Delta) -> None:
            if isinstance(item, Event):
                self._outgoing.put((run_id, item.seq))
                return
            for start in range(0, len(item.text) or 1, _PIECE_CHARS):
                self._outgoing.put((run_id, Delta(item.kind, item.text[start : start + _PIECE_CHARS], item.attempt)))

        try:
            yield listener
        finally:
            self._outgoing.put((run_id, None))

    def feed(self, hub: Hub) -> None:
        """Keeps every run's live text in the hub, so that a reader who comes late gets it from its start."""
        listening = threading.Event()
        threading.Thread(target=self._listen, args=(hub, listening), daemon=True).start()
        listening.wait(10)

    def _send(self) -> None:
        while True:
            batch = [self._outgoing.get()]
            batch += [self._outgoing.get() for _ in range(self._outgoing.qsize())]
            payloads = [msgspec.json.encode((number, *each)).decode() for number, each in enumerate(batch)]
            with suppress(StoreError):
                self._database.query(_NOTIFY_EACH, _CHANNEL, payloads)
            time.sleep(0.02)  # each NOTIFY takes a lock on the whole server, so they go in batches

    def _listen(self, hub: Hub, listening: threading.Event) -> None:
        kept: dict[str, AbstractContextManager[object]] = {}
        while True:
            with suppress(psycopg.Error, msgspec.DecodeError), self._database.connect() as connection:
                connection.execute(f"LISTEN {_CHANNEL}")
                listening.set()
                for notice in connection.notifies():
                    _, run_id, item = msgspec.json.decode(notice.payload, type=Notice)
                    if run_id not in kept:
                        kept[run_id] = hub.watching(run_id)
                        kept[run_id].__enter__()
                    hub.publish(run_id, item or 0)
                    if item is None or len(kept) > _MOST_KEPT:
                        kept.pop(run_id if item is None else next(iter(kept))).__exit__(None, None, None)
            time.sleep(0.2)
