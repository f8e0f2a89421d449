"""Pictures, and copies of files for undo. Each content is kept once, while a session or a snapshot holds it."""

import hashlib
import json
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import count

from msgspec import Struct

from longrein.core.errors import StoreError
from longrein.core.messages import Picture
from longrein.store.database import Database, Transaction, elements, storable

PICTURE = "picture-"  # starts a picture's digest
_BATCH_BYTES = 8_000_000  # other writers wait for each transaction
_SAMPLE_BYTES = 16_384


class Copies(Struct, frozen=True):
    database: Database

    def hold(self, session_id: str, digests: Collection[str]) -> set[str]:
        """Hold these until the session's run ends, and tell which have no copy yet.

        Holding comes first, so that no other process drops a copy between the look and the use.
        """
        with self.database.transaction() as db:
            self.database.take_turns(db, "copies")
            db.execute(
                f"INSERT INTO holds SELECT key, 0, item FROM sessions, {self._items} AS wanted WHERE id = ?"
                " ON CONFLICT DO NOTHING",
                (json.dumps(list(digests)), session_id),
            )
            return self._missing(db, digests)

    def hold_as_latest(self, workspace: str, manifest: str, digests: Collection[str]) -> set[str]:
        """`hold`, for a snapshot of a whole workspace. Its copies outlast the run, for the next to add to."""
        workspace, wanted = storable(workspace), {manifest, *digests}
        with self.database.transaction() as db:
            self.database.take_turns(db, "copies")
            _keep_only(db, workspace, wanted)
            db.execute(
                "INSERT INTO snapshots VALUES (?, ?)"
                " ON CONFLICT (workspace) DO UPDATE SET manifest = excluded.manifest",
                (workspace, manifest),
            )
            return self._missing(db, wanted)

    def latest_manifest(self, workspace: str) -> bytes | None:
        sql = "SELECT data FROM snapshots JOIN copies ON digest = manifest WHERE workspace = ?"
        with suppress(zlib.error):  # without it, the files are only read again
            return zlib.decompress(self.database.value(sql, storable(workspace)) or b"")
        return None

    def add(self, contents: Iterable[tuple[str, bytes]]) -> None:
        batch: list[tuple[str, bytes]] = []
        size = 0
        for digest, data in contents:
            batch.append((digest, _packed(data)))
            if (size := size + len(batch[-1][1])) > _BATCH_BYTES:
                self._insert(batch)
                batch, size = [], 0
        if batch:
            self._insert(batch)

    def add_in_parts(self, digest: str, parts: Iterable[bytes]) -> None:
        """Adds a large file's copy, which counts only once every part is there."""
        for number, part in enumerate(parts):
            row = (digest, number, _packed(part))
            with self.database.transaction() as db:
                again = "ON CONFLICT (digest, number) DO UPDATE SET data = excluded.data"
                db.execute(f"INSERT INTO copy_parts VALUES (?, ?, ?) {again}", row)
        self.add([(digest, b"")])

    def parts(self, digest: str) -> Iterator[bytes]:
        """A copy of any size."""
        yield self.get(digest)
        for number in count():
            part = self.database.value("SELECT data FROM copy_parts WHERE digest = ? AND number = ?", digest, number)
            if part is None:
                return
            yield self._unpacked(digest, part)

    def keep_picture(self, session_id: str, name: str, data: bytes, media_type: str) -> Picture:
        digest = PICTURE + hashlib.sha256(data).hexdigest()
        with self.database.transaction() as db:
            self.database.take_turns(db, "copies")
            hold = "INSERT INTO holds SELECT key, 1, ? FROM sessions WHERE id = ? ON CONFLICT DO NOTHING"
            db.execute(hold, (digest, session_id))
            db.execute("INSERT INTO copies VALUES (?, ?) ON CONFLICT DO NOTHING", (digest, _packed(data)))
        return Picture(digest, media_type, name)

    def is_held(self, session_id: str, digest: str) -> bool:
        """Whether the session, or one of its sub-agents, holds the copy."""
        sql = (
            "SELECT 1 FROM holds JOIN sessions ON session = key WHERE digest = ?"
            " AND coalesce(root, key) = (SELECT key FROM sessions WHERE id = ?)"
        )
        return bool(self.database.value(sql, digest, session_id))

    def get(self, digest: str) -> bytes:
        return self._unpacked(digest, self.database.value("SELECT data FROM copies WHERE digest = ?", digest) or b"")

    def _unpacked(self, digest: str, data: bytes) -> bytes:
        try:
            return zlib.decompress(data)
        except zlib.error:
            raise StoreError(f"The copy {digest} in {self.database.path} is missing or damaged.") from None

    @property
    def _items(self) -> str:
        return elements(self.database.dialect, "TEXT")

    def _missing(self, db: Transaction, digests: Collection[str]) -> set[str]:
        sql = f"SELECT item FROM {self._items} AS wanted WHERE NOT EXISTS (SELECT 1 FROM copies WHERE digest = item)"
        return {digest for (digest,) in db.execute(sql, (json.dumps(list(digests)),))}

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
    _drop_unheld(db, released)


def forget_snapshot(database: Database, db: Transaction, workspace: str) -> None:
    database.take_turns(db, "copies")
    db.execute("DELETE FROM snapshots WHERE workspace = ?", (workspace,))
    _keep_only(db, workspace, set())


def _keep_only(db: Transaction, workspace: str, wanted: set[str]) -> None:
    """Has the snapshot hold only these. The rest pass to the open runs, whose own snapshots may still need them."""
    held = {digest for (digest,) in db.execute("SELECT digest FROM snapshot_holds WHERE workspace = ?", (workspace,))}
    db.executemany("INSERT INTO snapshot_holds VALUES (?, ?)", [(workspace, each) for each in sorted(wanted - held)])
    dropped = sorted(held - wanted)
    sql = "SELECT session FROM runs WHERE workspace = ? AND last_seq IS NULL"
    for (session,) in db.execute(sql, (workspace,)).fetchall() if dropped else ():
        db.executemany("INSERT INTO holds VALUES (?, 0, ?) ON CONFLICT DO NOTHING", [(session, d) for d in dropped])
    db.executemany("DELETE FROM snapshot_holds WHERE workspace = ? AND digest = ?", [(workspace, d) for d in dropped])
    _drop_unheld(db, [(digest,) for digest in dropped])


def _drop_unheld(db: Transaction, digests: list[tuple[str]]) -> None:
    for table in ("copies", "copy_parts"):
        db.executemany(
            f"DELETE FROM {table} WHERE digest = ? AND NOT EXISTS (SELECT 1 FROM holds WHERE digest = {table}.digest)"
            f" AND NOT EXISTS (SELECT 1 FROM snapshot_holds WHERE digest = {table}.digest)",
            digests,
        )


def _packed(data: bytes) -> bytes:
    """The data, compressed unless it is so already, as most large files are. That would be most of a copy's cost."""
    middle = len(data) // 2
    sample = data[middle : middle + _SAMPLE_BYTES] if len(data) > 8 * _SAMPLE_BYTES else b""
    is_dense = sample and len(zlib.compress(sample, 1)) > 0.95 * len(sample)
    return zlib.compress(data, 0 if is_dense else 1)
