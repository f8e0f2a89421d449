"""What a user says to a run that is under way. It waits here until whoever holds the run takes it into the log."""

from msgspec import Struct

from longrein.store.database import Database, storable


class Steering(Struct, frozen=True):
    database: Database

    def post(self, run_id: str, text: str) -> bool:
        """Leaves the user's words for a run, which cannot end well without them. Gives False if it has ended."""
        with self.database.transaction() as db:
            sql = "UPDATE runs SET steers = steers + 1, unheard = unheard + 1 WHERE id = ? AND last_seq IS NULL"
            counted = db.execute(f"{sql} RETURNING steers", (run_id,)).fetchall()
            for (number,) in counted:
                db.execute("INSERT INTO steering VALUES (?, ?, ?)", (run_id, number, storable(text)))
            return bool(counted)

    def after(self, run_id: str, taken: int) -> list[str]:
        sql = "SELECT text FROM steering WHERE run_id = ? AND number > ? ORDER BY number"
        return [text for (text,) in self.database.query(sql, run_id, taken)]
