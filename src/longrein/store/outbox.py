"""What is to be delivered, and what became of it. A letter's content is kept only until it has gone or failed."""

import time
from typing import Literal

import msgspec
from msgspec import Struct

from longrein.core.messages import Json
from longrein.machine import holder
from longrein.store.database import Database

HOLD_SECONDS = 600  # for one step, such as an upload
_KEPT_SECONDS = 30 * 86400


class File(Struct, frozen=True):
    name: str
    data: bytes


class Letter(Struct, frozen=True, omit_defaults=True):
    text: str  # Markdown
    subject: str = ""
    files: tuple[File, ...] = ()
    is_in_chinese: bool = False
    facts: Json = {}  # for a program that receives it
    approval: str = ""  # the id of one that it offers a yes and a no to
    if_lost: str = ""  # the place that is told if it cannot be delivered


class Parcel(Struct, frozen=True):
    """A letter on its way to one place."""

    key: int
    name: str
    owner: str
    about: str  # the firing, or the request in a chat, that it belongs to
    place: str
    posted_at: float
    state: Literal["waiting", "sent", "failed"]
    steps: int  # its messages and files that have gone
    attempts: int
    due: float
    holder: str
    error: str


_PARCELS = f"SELECT {', '.join(Parcel.__struct_fields__)} FROM outbox"


class Outbox(Struct, frozen=True):
    database: Database

    def post(self, workspace: str, owner: str, about: str, name: str, place: str, letter: Letter) -> None:
        """Adds a parcel, unless that place has had one of that name about the same thing."""
        now = time.time()
        with self.database.transaction() as db:
            db.execute("DELETE FROM outbox WHERE state <> 'waiting' AND posted_at < ?", (now - _KEPT_SECONDS,))
            db.execute(
                "INSERT INTO outbox (workspace, owner, about, name, place, posted_at, letter)"
                " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                (workspace, owner, about, name, place, now, msgspec.msgpack.encode(letter)),
            )

    def first_in_line(self, workspace: str) -> list[Parcel]:
        """Each place's oldest parcel that waits, so that messages arrive in their order."""
        firsts = "SELECT min(key) FROM outbox WHERE workspace = ? AND state = 'waiting' GROUP BY place"
        return self._parcels(f"key IN ({firsts})", workspace)

    def about(self, about: str) -> list[Parcel]:
        return self._parcels("about = ? ORDER BY key", about)

    def latest(self, place: str, owner: str, before: float) -> list[Parcel]:
        """The last few that a user had in a place by then, newest first."""
        return self._parcels(
            "place = ? AND owner = ? AND posted_at <= ? ORDER BY key DESC LIMIT 20", place, owner, before
        )

    def claim(self, parcel: Parcel) -> Letter | None:
        """Gives its letter to the one process that is to send it now, if it is due."""
        now = time.time()
        is_due = not 0 < parcel.due - now <= 86400  # one that is further off was set by a clock that was ahead
        if not (is_due or (parcel.holder and holder.is_dead(parcel.holder))):
            return None
        with self.database.transaction() as db:
            rows = db.execute(
                "UPDATE outbox SET holder = ?, due = ? WHERE key = ? AND state = 'waiting' AND due = ?"
                " RETURNING letter",
                (holder.this_process(), now + HOLD_SECONDS, parcel.key, parcel.due),
            ).fetchall()
        return msgspec.msgpack.decode(rows[0][0], type=Letter) if rows else None

    def note_step(self, parcel: Parcel, steps: int) -> None:
        self._change(parcel, "steps = ?, due = ?", steps, time.time() + HOLD_SECONDS)

    def put_off(self, parcel: Parcel, error: str, seconds: float) -> None:
        self._change(parcel, "attempts = attempts + 1, holder = '', error = ?, due = ?", error, time.time() + seconds)

    def end(self, parcel: Parcel, error: str) -> None:
        self._change(parcel, "state = ?, holder = '', error = ?, letter = NULL", "failed" if error else "sent", error)

    def _change(self, parcel: Parcel, how: str, *values: object) -> None:
        with self.database.transaction() as db:
            db.execute(f"UPDATE outbox SET {how} WHERE key = ? AND about = ?", (*values, parcel.key, parcel.about))

    def _parcels(self, where: str, *values: object) -> list[Parcel]:
        return [Parcel(*row) for row in self.database.query(f"{_PARCELS} WHERE {where}", *values)]
