"""Copies of files, for undo. Each content is kept once, for as long as some session holds it."""

import json
import zlib
from collections.abc import Collection, Iterable

from msgspec import Struct

from longrein.core.errors import StoreError
from longrein.store.database import Database, Transaction, elements

_BATCH_BYTES = 8_000_000  # other writers wait for each transaction


class Copies(Struct, frozen=True):
    database: Database

    def hold(self, session_id: str, digests: Collection[str]) -> set[str]:
        """Hold these until the session's run ends, and tell which have no copy yet.

        Holding comes first, so that no other process drops a copy between the look and the use.
        """
        listed, items = json.dumps(list(digests)), elements(self.database.dialect, "TEXT")
        with self.database.transaction() as db:
            self.database.take_turns(db, "copies")
            db.execute(
                f"INSERT INTO holds SELECT key, 0, item FROM sessions, {items} AS wanted WHERE id = ?"
                " ON CONFLICT DO NOTHING",
                (listed, session_id),
            )
            sql = f"SELECT item FROM {items} AS wanted WHERE NOT EXISTS (SELECT 1 FROM copies WHERE digest = item)"
            return {digest for (digest,) in db.execute(sql, (listed,))}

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
            db.executemany("INSERT INTO copies VALUES (?, ?) ON CONFLICT DO NOTHING", sorted(batch))


def hold_for_good(db: Transaction, session: int, digests: Iterable[str]) -> None:
    db.executemany("INSERT INTO holds VALUES (?, 1, ?) ON CONFLICT DO NOTHING", [(session, d) for d in digests])


def release(database: Database, db: Transaction, session: int, *, lasting_too: bool = False) -> None:
    released = db.execute(
        "DELETE FROM holds WHERE session = ? AND lasting <= ? RETURNING digest", (session, int(lasting_too))
    ).fetchall()
    if released:
        database.take_turns(db, "copies")
    db.executemany(
        "DELETE FROM copies WHERE digest = ? AND NOT EXISTS (SELECT 1 FROM holds WHERE digest = copies.digest)",
        released,
    )
