"""Commands to stop a run, which whoever holds the run looks for."""

import time

from longrein.store.database import Database, Transaction


class Cancels:
    def __init__(self, database: Database, fresh_seconds: float) -> None:
        self._database, self._fresh_seconds = database, fresh_seconds
        self._seen: frozenset[str] = frozenset()
        self._stale_at = 0.0

    def post(self, run_id: str) -> bool:
        """Asks for a run to be cancelled. Gives False if it is not under way."""
        with self._database.transaction() as db:
            sql = "INSERT INTO commands SELECT id, 'cancel', ? FROM runs WHERE id = ? AND last_seq IS NULL"
            return bool(db.execute(sql, (time.time(), run_id)).rowcount)

    def post_for_user(self, user: str) -> None:
        with self._database.transaction() as db:
            cancel_runs_of(db, user)

    def has(self, run_id: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM commands WHERE run_id = ? AND kind = 'cancel'", run_id))

    def had_lately(self, run_id: str) -> bool:
        """Whether a cancel had been posted at the last poll. One query serves all of this process's runs."""
        if (now := time.monotonic()) >= self._stale_at:
            self._stale_at = now + self._fresh_seconds
            cancelled = "SELECT 1 FROM commands WHERE run_id = runs.id AND kind = 'cancel'"
            rows = self._database.query(f"SELECT id FROM runs WHERE last_seq IS NULL AND EXISTS ({cancelled})")
            self._seen = frozenset(run for (run,) in rows)
        return run_id in self._seen


def cancel_runs_of(db: Transaction, user: str) -> None:
    theirs = "FROM runs JOIN sessions ON session = key WHERE owner = ? AND last_seq IS NULL"
    db.execute(f"INSERT INTO commands SELECT runs.id, 'cancel', ? {theirs}", (time.time(), user))
