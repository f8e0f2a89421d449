"""One session's log, with its conversation kept up to date."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.conversation import Conversation
from longrein.core.errors import LongreinError, SessionBusyError
from longrein.core.events import Event
from longrein.core.protocols import Lease, Redactor, Store

_RENEWAL_SECONDS = 5


class Journal:
    def __init__(self, store: Store, session_id: str, redactor: Redactor) -> None:
        self.store = store
        self.session_id = session_id
        self.redactor = redactor
        self.conversation = Conversation()
        self.seq = 0
        self._last, self._revision = ("", 0.0), 0
        self._lease: Lease | None = None
        self._lock = threading.Lock()

    def catch_up(self) -> None:
        """Fold what other processes have written since."""
        with self._lock:
            events = self.store.read(self.session_id, after=max(0, self.seq - 1))
            if self.seq and [(each.run_id, each.at) for each in events[:1]] != [self._last]:
                self.conversation, self.seq = Conversation(), 0  # it was deleted, and its name may be in use again
                events = self.store.read(self.session_id)
            self._fold([event for event in events if event.seq > self.seq])

    @contextmanager
    def writing(self, workspace: str, abort: Abort, user: str | None, service: str = "") -> Iterator[None]:
        """Hold the session's lease, renewing it and taking cancel commands meanwhile."""
        lease = self._lease = self.store.acquire(self.session_id, workspace, user, service)
        released = threading.Event()
        try:
            self.catch_up()
            self._take_in(lease.revision)
            threading.Thread(target=self._keep, args=(lease, abort, released), daemon=True).start()
            yield
        finally:
            released.set()
            self._lease = None
            with suppress(LongreinError):  # it expires by itself, and must not hide why the run stopped
                self.store.release(lease)

    def append(self, run_id: str, events: Sequence[Event]) -> list[Event]:
        with self._lock:
            if self._lease is None:
                raise SessionBusyError(f"This run no longer holds session {self.session_id}.")
            now = round(time.time(), 3)
            stamped = [
                replace(self.redactor.event(event), seq=seq, run_id=run_id, at=now)
                for seq, event in enumerate(events, self.seq + 1)
            ]
            revision = self.store.append(self._lease, stamped)
            self._fold(stamped)
            self._take_in(revision)
            return stamped

    def event(self, seq: int) -> Event:
        return self.store.read(self.session_id, after=seq - 1, limit=1)[0]

    def _take_in(self, revision: int) -> None:
        """Folds the log afresh if something has been erased from it."""
        if revision != self._revision:
            conversation = Conversation()
            for event in self.store.read(self.session_id):
                conversation.apply(event)
            self.conversation, self._revision = conversation, revision

    def _fold(self, events: Sequence[Event]) -> None:
        for event in events:
            self.conversation.apply(event)
            self.seq, self._last = event.seq, (event.run_id, event.at)

    def _keep(self, lease: Lease, abort: Abort, released: threading.Event) -> None:
        polls = 0
        while not released.wait(self.store.poll_seconds):
            polls += 1
            with suppress(LongreinError):  # a store that stays broken stops the run at its next append
                if self.store.is_being_cancelled(self.conversation.open_run):
                    abort.cancel()
                if polls % (_RENEWAL_SECONDS // self.store.poll_seconds) == 0:
                    self.store.renew(lease)
