"""One connection to the store's SQLite file, with every failure as a `StoreError` that says what to do."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from longrein.core.errors import StoreError
from longrein.store import migrations

IN_MEMORY = ":memory:"
_BUSY_SECONDS = 30
_DISK_FULL = "The disk may be full. Free some space and resume; what was committed is safe."
_ADVICE = {
    "SQLITE_FULL": "Free some disk space and resume; what was committed is safe.",
    "SQLITE_IOERR_WRITE": _DISK_FULL,
    "SQLITE_IOERR_SHMSIZE": _DISK_FULL,
    "SQLITE_NOTADB": "Move the file away, or set LONGREIN_HOME to another folder.",
    "SQLITE_CORRUPT": "Restore it from a backup, or move it away to start afresh.",
}


class Database:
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
            for setting in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
                self._db.execute(f"PRAGMA {setting}")
        if outdated:
            with self.transaction() as db:
                migrations.migrate(db, self.path)

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._guarded():
            return self._db.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.query(sql, *values)), None)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._guarded(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    def scrub(self) -> None:
        """After a deletion, or its text would stay in the write-ahead log."""
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")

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


def storable(path: str) -> str:
    """A folder's name need not be valid Unicode."""
    return path.encode(errors="backslashreplace").decode()


def _close(db: sqlite3.Connection, lock: "threading.RLock") -> None:
    with lock:
        db.close()
