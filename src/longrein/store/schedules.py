"""What each schedule does. Temporal knows only its name."""

import msgspec
from msgspec import Struct

from longrein.store.database import Database, storable


class Job(Struct, frozen=True):
    cron: str
    zone: str
    prompt: str = ""
    sources: tuple[str, ...] = ()  # of a digest


class Schedules(Struct, frozen=True):
    database: Database

    def all(self, workspace: str) -> dict[str, Job]:
        return {name: job for name, job, _ in self.with_times(workspace)}

    def with_times(self, workspace: str) -> list[tuple[str, Job, float | None]]:
        """Each with the time up to which it has been carried out, unless Temporal keeps that."""
        sql = "SELECT name, job, fired_at FROM schedules WHERE workspace = ? ORDER BY name"
        rows = self.database.query(sql, storable(workspace))
        return [(name, msgspec.json.decode(job, type=Job), fired_at) for name, job, fired_at in rows]

    def mark(self, workspace: str, name: str, fired_at: float) -> None:
        with self.database.transaction() as db:
            sql = "UPDATE schedules SET fired_at = ? WHERE workspace = ? AND name = ?"
            db.execute(sql, (fired_at, storable(workspace), name))

    def put(self, workspace: str, name: str, job: Job | None, fired_at: float | None = None) -> None:
        with self.database.transaction() as db:
            db.execute("DELETE FROM schedules WHERE workspace = ? AND name = ?", (storable(workspace), name))
            if job:
                row = (storable(workspace), name, msgspec.json.encode(job).decode(), fired_at)
                db.execute("INSERT INTO schedules VALUES (?, ?, ?, ?)", row)
