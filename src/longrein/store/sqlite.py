"""The log in one SQLite file."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.errors import SessionBusyError, StoreError
from longrein.core.protocols import Lease
from longrein.store import holder, migrations

IN_MEMORY = ":memory:"
LEASE_SECONDS = 30
_BUSY_SECONDS = 30
_ADVICE = {
    "SQLITE_FULL": "Free some disk space; what was committed is safe.",
    "SQLITE_NOTADB": "Move the file away, or set LONGREIN_HOME to another folder.",
    "SQLITE_CORRUPT": "Restore it from a backup, or move it away to start afresh.",
}

_decode = msgspec.json.Decoder(ev.AnyEvent).decode


class SqliteStore:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self._lock = threading.RLock()
        with self._guarded():
            if self.path != IN_MEMORY:
                Path(self.path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                if not os.path.exists(self.path):  # closing any descriptor would drop this process's locks on it
                    Path(self.path).touch(mode=0o600)
            self._db = sqlite3.connect(self.path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            self.close = weakref.finalize(self, _close, self._db, self._lock)
            outdated = migrations.pending(self._db, self.path)
            self._use_write_ahead_log()
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("PRAGMA foreign_keys = ON")
        if outdated:
            with self._transaction() as db:
                migrations.migrate(db, self.path)

    def acquire(self, session_id: str, workspace: str) -> Lease:
        now = time.time()
        with self._transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO sessions (id, workspace, used_at) VALUES (?, ?, ?)",
                (session_id, _storable(workspace), now),
            )
            epoch, held_by, until = db.execute(
                "SELECT epoch, holder, lease_until FROM sessions WHERE id = ?", (session_id,)
            ).fetchone()
            if held_by and until > now and not holder.is_dead(held_by):
                raise SessionBusyError(
                    f"Session {session_id} is in use by process {held_by.split()[-1]}. "
                    "Wait for its run to end, or start another session."
                )
            db.execute(
                "UPDATE sessions SET epoch = ?, holder = ?, lease_until = ?, used_at = ? WHERE id = ?",
                (epoch + 1, holder.this_process(), now + LEASE_SECONDS, now, session_id),
            )
        return Lease(session_id, epoch + 1)

    def renew(self, lease: Lease) -> None:
        with self._transaction() as db:
            db.execute(
                "UPDATE sessions SET lease_until = ? WHERE id = ? AND epoch = ?",
                (time.time() + LEASE_SECONDS, lease.session_id, lease.epoch),
            )

    def release(self, lease: Lease) -> None:
        with self._transaction() as db:
            db.execute("UPDATE sessions SET holder = NULL WHERE id = ? AND epoch = ?", (lease.session_id, lease.epoch))

    def append(self, lease: Lease, events: Sequence[ev.Event]) -> None:
        with self._transaction() as db:
            row = db.execute(
                "SELECT key FROM sessions WHERE id = ? AND epoch = ?", (lease.session_id, lease.epoch)
            ).fetchone()
            if row is None:
                raise SessionBusyError(f"Another process has taken over session {lease.session_id}.")
            for event in events:
                body = msgspec.json.encode(replace(event, seq=0, run_id="", at=0)).decode()
                db.execute(
                    "INSERT INTO events VALUES (?, ?, ?, ?, ?)", (row[0], event.seq, event.run_id, event.at, body)
                )
                if isinstance(event, ev.RunStarted):
                    db.execute("INSERT INTO runs VALUES (?, ?, ?, NULL, 'running')", (event.run_id, row[0], event.seq))
                elif isinstance(event, ev.RunEnded):
                    db.execute(
                        "UPDATE runs SET status = ?, last_seq = ? WHERE id = ?", (event.status, event.seq, event.run_id)
                    )

    def read(self, session_id: str, after: int = 0, limit: int = -1) -> list[ev.Event]:
        return self._events(
            self._query(
                "SELECT seq, run_id, at, body FROM events JOIN sessions ON session = key"
                " WHERE id = ? AND seq > ? ORDER BY seq LIMIT ?",
                (session_id, after, limit),
            )
        )

    def read_run(self, run_id: str) -> list[ev.Event]:
        return self._events(
            self._query(
                "SELECT seq, run_id, at, body FROM runs JOIN events USING (session) WHERE id = ? AND run_id = id"
                " AND seq BETWEEN first_seq AND coalesce(last_seq, 1 << 62) ORDER BY seq",
                (run_id,),
            )
        )

    def latest_session(self, workspace: str) -> str | None:
        rows = self._query(
            "SELECT id FROM sessions WHERE workspace = ? ORDER BY used_at DESC LIMIT 1", (_storable(workspace),)
        )
        return rows[0][0] if rows else None

    def latest_run(self, workspace: str) -> str | None:
        rows = self._query(
            "SELECT runs.id FROM sessions JOIN runs ON session = key WHERE workspace = ?"
            " ORDER BY used_at DESC, first_seq DESC LIMIT 1",
            (_storable(workspace),),
        )
        return rows[0][0] if rows else None

    def workspace_of(self, session_id: str) -> str:
        return str(self._query("SELECT workspace FROM sessions WHERE id = ?", (session_id,))[0][0])

    def session_of(self, run_id: str) -> str | None:
        rows = self._query("SELECT sessions.id FROM runs JOIN sessions ON session = key WHERE runs.id = ?", (run_id,))
        return rows[0][0] if rows else None

    def request_cancel(self, run_id: str) -> bool:
        """Post the command for whichever process holds the run. False if the run is not under way."""
        with self._transaction() as db:
            posted = db.execute(
                "INSERT INTO commands SELECT id, 'cancel', ? FROM runs WHERE id = ? AND status = 'running'",
                (time.time(), run_id),
            )
            return posted.rowcount > 0

    def cancel_requested(self, run_id: str) -> bool:
        return bool(self._query("SELECT 1 FROM commands WHERE run_id = ? AND kind = 'cancel'", (run_id,)))

    def _events(self, rows: Iterable[tuple[int, str, float, str]]) -> list[ev.Event]:
        events: list[ev.Event] = []
        for seq, run_id, at, body in rows:
            try:
                events.append(replace(_decode(body), seq=seq, run_id=run_id, at=at))
            except msgspec.DecodeError as error:
                raise StoreError(
                    f"Event {seq} of run {run_id} in {self.path} is damaged or from a newer Longrein: {error}."
                ) from error
        return events

    def _query(self, sql: str, values: tuple[object, ...]) -> list[Any]:
        with self._guarded():
            return self._db.execute(sql, values).fetchall()

    def _use_write_ahead_log(self) -> None:
        """SQLite does not wait for the lock that this switch needs, so processes that start together must."""
        give_up = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > give_up:
                    raise
                time.sleep(0.01)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._guarded(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            advice = _ADVICE.get(
                getattr(error, "sqlite_errorname", ""), "Check its folder and disk, or set LONGREIN_HOME to another."
            )
            raise StoreError(f"Cannot use the store {self.path}: {cause}. {advice}") from error


def _storable(path: str) -> str:
    """A folder's name need not be valid Unicode."""
    return path.encode(errors="backslashreplace").decode()


def _close(db: sqlite3.Connection, lock: "threading.RLock") -> None:
    with lock:
        db.close()
