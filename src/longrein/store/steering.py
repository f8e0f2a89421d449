"""What a user says to a run that is under way. It waits here until whoever holds the run takes it into the log."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from longrein.core.events import AnyEvent, Event, Steered
from longrein.store.database import Database, storable


class Steering(Struct, frozen=True):
    database: Database

    def post(self, run_id: str, said: Steered, brought: Sequence[Event] = ()) -> bool:
        """Leaves the user's words for a run, which cannot end well without them. Gives False if it has ended.

        Args:
            brought: The events that go into the log before them, on account of their files.
        """
        events = msgspec.json.encode([*brought, msgspec.structs.replace(said, text=storable(said.text))]).decode()
        with self.database.transaction() as db:
            sql = "UPDATE runs SET steers = steers + 1, unheard = unheard + 1 WHERE id = ? AND last_seq IS NULL"
            counted = db.execute(f"{sql} RETURNING steers", (run_id,)).fetchall()
            for (number,) in counted:
                db.execute("INSERT INTO steering VALUES (?, ?, '', ?)", (run_id, number, events))
            return bool(counted)

    def after(self, run_id: str, taken: int) -> list[Event]:
        sql = "SELECT text, events FROM steering WHERE run_id = ? AND number > ? ORDER BY number"
        return [
            event
            for text, events in self.database.query(sql, run_id, taken)
            for event in (msgspec.json.decode(events, type=list[AnyEvent]) if events else [Steered(text)])
        ]

    def has_key(self, run_id: str, key: str) -> bool:
        return any(isinstance(event, Steered) and event.key == key for event in self.after(run_id, 0))
