"""Messages that bots have received. Each is stored before it is acknowledged, and its id outlasts its words."""

import time

import msgspec
from msgspec import Struct

from longrein.core.messages import Json
from longrein.store.database import Database, storable

_KEPT_SECONDS = 7 * 86400


class Incoming(Struct, frozen=True, omit_defaults=True):
    id: str  # the same when it is delivered again
    chat: str
    sender: str
    text: str = ""
    files: tuple[Json, ...] = ()  # what its channel needs to fetch each
    is_in_group: bool = False
    saved: tuple[str, ...] = ()  # the files, once they are in the workspace


class Received(Struct, frozen=True):
    key: int
    bot: str
    owner: str
    at: float
    run_id: str  # that it has started
    message: Incoming


class Inbox(Struct, frozen=True):
    database: Database

    def put(self, workspace: str, bot: str, owner: str, message: Incoming) -> None:
        now = time.time()
        with self.database.transaction() as db:
            db.execute("DELETE FROM inbox WHERE message IS NULL AND at < ?", (now - _KEPT_SECONDS,))
            db.execute(
                "INSERT INTO inbox (workspace, bot, id, owner, at, message) VALUES (?, ?, ?, ?, ?, ?)"
                " ON CONFLICT DO NOTHING",
                (workspace, bot, storable(message.id), owner, now, _encoded(message)),
            )

    def open(self, workspace: str) -> list[Received]:
        """Those that have not been dealt with, oldest first."""
        sql = "SELECT key, bot, owner, at, run_id, message FROM inbox WHERE workspace = ? AND message IS NOT NULL"
        return [
            Received(key, bot, owner, at, run_id, msgspec.json.decode(message, type=Incoming))
            for key, bot, owner, at, run_id, message in self.database.query(f"{sql} ORDER BY key", workspace)
        ]

    def update(self, received: Received) -> None:
        with self.database.transaction() as db:
            sql = "UPDATE inbox SET run_id = ?, message = ? WHERE key = ? AND message IS NOT NULL"
            db.execute(sql, (received.run_id, _encoded(received.message), received.key))

    def close(self, *received: Received) -> None:
        with self.database.transaction() as db:
            db.executemany("UPDATE inbox SET message = NULL WHERE key = ?", [(each.key,) for each in received])


def _encoded(message: Incoming) -> str:
    return msgspec.json.encode(message).decode()
