"""Copies of files, for undo. Each content is kept once, for as long as some session holds it."""

import json
import sqlite3
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from longrein.core.errors import StoreError
from longrein.store.database import Database

_BATCH_BYTES = 8_000_000  # other writers wait for each transaction


@dataclass(frozen=True)
class Copies:
    database: Database

    def hold(self, session_id: str, digests: Collection[str]) -> set[str]:
        """Hold these until the session's run ends, and tell which have no copy yet.

        Holding comes first, so that no other process drops a copy between the look and the use.
        """
        listed = json.dumps(list(digests))
        with self.database.transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO holds SELECT sessions.key, 0, value FROM sessions, json_each(?)"
                " WHERE sessions.id = ?",
                (listed, session_id),
            )
            rows = db.execute(
                "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT digest FROM copies)", (listed,)
            )
            return {digest for (digest,) in rows}

    def add(self, contents: Iterable[tuple[str, bytes]]) -> None:
        batch: list[tuple[str, bytes]] = []
        size = 0
        for digest, data in contents:
            batch.append((digest, zlib.compress(data, 1)))
            if (size := size + len(batch[-1][1])) > _BATCH_BYTES:
                self._insert(batch)
                batch, size = [], 0
        self._insert(batch)

    def get(self, digest: str) -> bytes:
        try:
            return zlib.decompress(self.database.value("SELECT data FROM copies WHERE digest = ?", digest) or b"")
        except zlib.error:
            raise StoreError(f"The copy {digest} in {self.database.path} is missing or damaged.") from None

    def _insert(self, batch: list[tuple[str, bytes]]) -> None:
        with self.database.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO copies VALUES (?, ?)", batch)


def hold_for_good(db: sqlite3.Connection, session: int, digests: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO holds VALUES (?, 1, ?)", [(session, digest) for digest in digests])


def release(db: sqlite3.Connection, session: int, *, lasting_too: bool = False) -> None:
    released = db.execute(
        "DELETE FROM holds WHERE session = ? AND lasting <= ? RETURNING digest", (session, lasting_too)
    ).fetchall()
    db.executemany(
        "DELETE FROM copies WHERE digest = ? AND NOT EXISTS (SELECT 1 FROM holds WHERE digest = copies.digest)",
        released,
    )
