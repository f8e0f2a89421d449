"""What each schedule does, and each time that it did. Temporal knows only its name."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from longrein.store.database import Database, storable

_OF_SCHEDULE = "workspace = ? AND name = ?"


class Job(Struct, frozen=True):
    cron: str
    zone: str
    prompt: str = ""
    sources: tuple[str, ...] = ()  # of a digest


class Firing(Struct, frozen=True):
    """One time at which a schedule was due. One that is `passed` came before the schedule was made."""

    key: int
    due: float
    state: Literal["running", "ok", "failed", "passed"]
    attempt: int
    run_id: str
    error: str
    retry_at: float | None


class Schedule(Struct, frozen=True):
    name: str
    job: Job | None  # None if it is damaged
    fired_at: float | None  # the time up to which it has been taken up, unless Temporal keeps that
    owner: str  # the user whom it runs as
    last: Firing | None


class Schedules(Struct, frozen=True):
    database: Database

    def all(self, workspace: str) -> dict[str, Schedule]:
        latest = "SELECT max(key) FROM firings WHERE workspace = s.workspace AND name = s.name"
        rows = self.database.query(
            f"SELECT s.name, job, fired_at, owner, {', '.join(Firing.__struct_fields__)} FROM schedules s"
            f" LEFT JOIN firings ON key = ({latest}) WHERE s.workspace = ? ORDER BY s.name",
            storable(workspace),
        )
        return {name: _schedule(name, job, at, owner, last) for name, job, at, owner, *last in rows}

    def put(self, workspace: str, name: str, job: Job | None, fired_at: float | None = None, owner: str = "") -> None:
        with self.database.transaction() as db:
            db.execute(f"DELETE FROM schedules WHERE {_OF_SCHEDULE}", (storable(workspace), name))
            if job:
                row = (storable(workspace), name, msgspec.json.encode(job).decode(), fired_at, owner)
                db.execute("INSERT INTO schedules VALUES (?, ?, ?, ?, ?)", row)

    def mark(self, workspace: str, name: str, fired_at: float) -> None:
        with self.database.transaction() as db:
            db.execute(f"UPDATE schedules SET fired_at = ? WHERE {_OF_SCHEDULE}", (fired_at, storable(workspace), name))

    def take_up(self, workspace: str, name: str, due: float, within: float, state: str = "running") -> bool:
        """Records a firing, unless there is one less than `within` seconds from it. False if another is running."""
        place = (storable(workspace), name)
        with self.database.transaction() as db:
            self.database.take_turns(db, "firings")
            last = db.execute(f"SELECT state FROM firings WHERE {_OF_SCHEDULE} ORDER BY key DESC LIMIT 1", place)
            if ("running",) in last.fetchall():
                return False
            near = f"SELECT 1 FROM firings WHERE {_OF_SCHEDULE} AND due > ? AND due < ?"
            db.execute(
                "INSERT INTO firings (workspace, name, due, state) SELECT workspace, name, ?, ? FROM schedules"
                f" WHERE {_OF_SCHEDULE} AND NOT EXISTS ({near})",
                (due, state, *place, *place, due - within, due + within),
            )
        return True

    def note_run(self, firing: Firing, run_id: str) -> None:
        self._change(firing, "run_id = ?", run_id)

    def end(self, firing: Firing, error: str = "", retry_at: float | None = None) -> None:
        self._change(firing, "state = ?, error = ?, retry_at = ?", "failed" if error else "ok", error, retry_at)

    def retry(self, firing: Firing) -> None:
        self._change(firing, "state = 'running', attempt = attempt + 1, run_id = '', retry_at = NULL")

    def _change(self, firing: Firing, how: str, *values: object) -> None:
        """Changes a firing, unless another process has moved it on meanwhile."""
        is_last = "NOT EXISTS (SELECT 1 FROM firings f WHERE f.workspace = firings.workspace AND f.name = firings.name"
        with self.database.transaction() as db:
            self.database.take_turns(db, "firings")
            db.execute(
                f"UPDATE firings SET {how} WHERE key = ? AND attempt = ? AND state = ? AND {is_last} AND f.key > ?)",
                (*values, firing.key, firing.attempt, firing.state, firing.key),
            )


def _schedule(name: str, job: str, fired_at: object, owner: str, firing: list[Any]) -> Schedule:
    time, last = (
        fired_at if isinstance(fired_at, float) and fired_at >= 0 else None,
        Firing(*firing) if firing[0] else None,
    )
    try:
        return Schedule(name, msgspec.json.decode(job, type=Job), time, owner, last)
    except (msgspec.DecodeError, UnicodeError, TypeError):
        return Schedule(name, None, time, owner, last)
