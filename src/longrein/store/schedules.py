"""What each schedule does. The scheduler itself knows only its name."""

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
        sql = "SELECT name, job FROM schedules WHERE workspace = ? ORDER BY name"
        rows = self.database.query(sql, storable(workspace))
        return {name: msgspec.json.decode(job, type=Job) for name, job in rows}

    def put(self, workspace: str, name: str, job: Job | None) -> None:
        with self.database.transaction() as db:
            db.execute("DELETE FROM schedules WHERE workspace = ? AND name = ?", (storable(workspace), name))
            if job:
                row = (storable(workspace), name, msgspec.json.encode(job).decode())
                db.execute("INSERT INTO schedules VALUES (?, ?, ?)", row)
