"""One connection to the store's SQLite file, with every failure as a `StoreError` that says what to do."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from longrein.core.errors import StoreError
from longrein.core.words import say
from longrein.machine.system import system
from longrein.store import migrations
from longrein.store.database import IN_MEMORY, Database, Transaction

APPLICATION_ID = 0x4C52_4E31  # "LRN1"
_BUSY_SECONDS = 30
_PAGE_BYTES = 1024  # each table and index takes a page, and larger ones are left half empty by results
_DISK_FULL = "The disk may be full. Free some space and resume; what was committed is safe."
_USUAL_ADVICE = "Check its folder and disk, or set LONGREIN_HOME to another."
_ADVICE = {
    "SQLITE_FULL": "Free some disk space and resume; what was committed is safe.",
    "SQLITE_IOERR_WRITE": _DISK_FULL,
    "SQLITE_IOERR_SHMSIZE": _DISK_FULL,
    "SQLITE_NOTADB": "Move the file away, or set LONGREIN_HOME to another folder.",
    "SQLITE_CORRUPT": "Restore it from a backup, or move it away to start afresh.",
}


class SqliteDatabase(Database):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.dialect, self.path = "sqlite", os.fspath(path)
        self._lock, self._may_lag = threading.RLock(), False
        with self._guarded():
            if self.path != IN_MEMORY:
                Path(self.path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                if not os.path.exists(self.path):  # closing any descriptor would drop this process's locks on it
                    Path(self.path).touch(mode=0o600)
                    system.keep_to_user(self.path)
            self._db = sqlite3.connect(self.path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            self._db.text_factory = partial(str, encoding="utf-8", errors="surrogateescape")  # damage stays in its row
            self._closed = weakref.finalize(self, _close, self._db, self._lock)
            outdated = self._pending()
            self._db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")  # of a new file
            use_write_ahead_log(self._db)
            for setting in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
                self._db.execute(f"PRAGMA {setting}")
            for ending in ("-wal", "-shm"):
                system.copy_access(self.path, self.path + ending)
        if outdated:
            self._migrate()

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._guarded():
            if not sql.startswith("SELECT"):
                self._let_lag(False)
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self, may_lag: bool = False) -> Iterator[sqlite3.Connection]:
        with self._guarded(), self._db:
            self._let_lag(may_lag)
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    def scrub(self) -> None:
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def take_turns(self, db: Transaction, at: str) -> None:
        """Do nothing: every transaction here has the whole file to itself."""

    def close(self) -> None:
        self._closed()

    def _let_lag(self, may_lag: bool) -> None:
        if may_lag != self._may_lag and not self._db.in_transaction:
            self._db.execute(f"PRAGMA synchronous = {'NORMAL' if may_lag else 'FULL'}")
            self._may_lag = may_lag

    def _pending(self) -> range:
        """The migrations that the store lacks. Refuses a file that is not ours to change."""
        version, application, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise StoreError(f"{self.path} is another program's database. Choose another path for Longrein's store.")
        return migrations.after(version, self.path)

    def _migrate(self) -> None:
        with self.transaction() as db:  # so that processes which start together take turns
            for index in self._pending():
                migrations.apply(db, index, "sqlite")
                db.execute(f"PRAGMA user_version = {index + 1}")
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            advice = _ADVICE.get(getattr(error, "sqlite_errorname", ""), _USUAL_ADVICE)
            raise StoreError(f"{say('cannot-use-store', self.path, cause)} {advice}") from error


def _close(db: sqlite3.Connection, lock: "threading.RLock") -> None:
    with lock:
        db.close()


def use_write_ahead_log(db: sqlite3.Connection) -> None:
    """Switch to the write-ahead log, trying again while it is locked, since SQLite does not wait for that lock."""
    give_up = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > give_up:
                raise
            time.sleep(0.01)
