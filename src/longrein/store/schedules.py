"""What each schedule does. Temporal knows only its name."""

import msgspec
from msgspec import Struct

from longrein.store.database import Database, storable


class Job(Struct, frozen=True):
    cron: str
    zone: str
    prompt: str = ""
    sources: tuple[str, ...] = ()  # of a digest


class Schedule(Struct, frozen=True):
    name: str
    job: Job
    fired_at: float | None  # the time up to which it has been carried out, unless Temporal keeps that
    owner: str  # the user whom it runs as


class Schedules(Struct, frozen=True):
    database: Database

    def all(self, workspace: str) -> dict[str, Schedule]:
        sql = "SELECT name, job, fired_at, owner FROM schedules WHERE workspace = ? ORDER BY name"
        rows = self.database.query(sql, storable(workspace))
        return {name: Schedule(name, msgspec.json.decode(job, type=Job), *rest) for name, job, *rest in rows}

    def mark(self, workspace: str, name: str, fired_at: float) -> None:
        with self.database.transaction() as db:
            sql = "UPDATE schedules SET fired_at = ? WHERE workspace = ? AND name = ?"
            db.execute(sql, (fired_at, storable(workspace), name))

    def put(self, workspace: str, name: str, job: Job | None, fired_at: float | None = None, owner: str = "") -> None:
        with self.database.transaction() as db:
            db.execute("DELETE FROM schedules WHERE workspace = ? AND name = ?", (storable(workspace), name))
            if job:
                row = (storable(workspace), name, msgspec.json.encode(job).decode(), fired_at, owner)
                db.execute("INSERT INTO schedules VALUES (?, ?, ?, ?, ?)", row)
