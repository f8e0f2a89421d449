"""What each schedule does, and each time that it did. Temporal knows only its name."""

import time
from typing import Any, Literal

import msgspec
from msgspec import Struct

from longrein.machine.homes import digest_of
from longrein.store.database import Database, Transaction, storable

_OF_SCHEDULE = "workspace = ? AND name = ?"
BY_HAND = 0  # as the attempt of a firing that someone asked for. It stands for no time, and is not tried again


class Job(Struct, frozen=True):
    cron: str
    zone: str
    prompt: str = ""
    sources: tuple[str, ...] = ()  # of a digest
    to: tuple[str, ...] = ()  # the places that get its result
    quiet: bool = False  # they get nothing when there is nothing to report
    paused: bool = False
    chat: str = ""  # the place in which it was made, and where its owner is told of trouble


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
    workspace: str


_FIRING = ", ".join(Firing.__struct_fields__)


class Schedules(Struct, frozen=True):
    database: Database

    def all(self, workspace: str) -> dict[str, Schedule]:
        return {each.name: each for each in self._schedules("s.workspace = ?", storable(workspace))}

    def of_user(self, workspace: str, user: str) -> dict[str, Schedule]:
        return {name: each for name, each in self.all(workspace).items() if each.owner == user}

    def of_service(self, workspace: str) -> list[Schedule]:
        """The workspace's, and those in the workspaces of the users who are served there."""
        of_users = "s.workspace LIKE ? AND owner IN (SELECT name FROM users)"
        return self._schedules(f"s.workspace = ? OR ({of_users})", workspace, f"%files-{digest_of(workspace)}")

    def _schedules(self, where: str, *values: object) -> list[Schedule]:
        latest = "SELECT max(key) FROM firings WHERE workspace = s.workspace AND name = s.name"
        rows = self.database.query(
            f"SELECT s.workspace, s.name, job, fired_at, owner, {_FIRING} FROM schedules s"
            f" LEFT JOIN firings ON key = ({latest}) WHERE {where} ORDER BY s.name",
            *values,
        )
        return [_schedule(*row) for row in rows]

    def firings(self, schedule: Schedule, limit: int) -> list[Firing]:
        """Its latest, newest first."""
        sql = f"SELECT {_FIRING} FROM firings WHERE {_OF_SCHEDULE} AND state <> 'passed' ORDER BY key DESC LIMIT ?"
        return [Firing(*row) for row in self.database.query(sql, schedule.workspace, schedule.name, limit)]

    def change(self, schedule: Schedule, job: Job) -> None:
        """Gives it another job, and keeps its firings. With new times, or resumed, it has missed no earlier time."""
        old = schedule.job
        goes_on = old and (old.cron, old.zone) == (job.cron, job.zone) and (job.paused or not old.paused)
        fired_at = None if goes_on or schedule.fired_at is None else time.time()
        with self.database.transaction() as db:
            db.execute(
                f"UPDATE schedules SET job = ?, fired_at = coalesce(?, fired_at) WHERE {_OF_SCHEDULE}",
                (msgspec.json.encode(job).decode(), fired_at, schedule.workspace, schedule.name),
            )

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
            if self._is_running(db, place):
                return False
            near = f"SELECT 1 FROM firings WHERE {_OF_SCHEDULE} AND due > ? AND due < ? AND attempt <> {BY_HAND}"
            db.execute(
                "INSERT INTO firings (workspace, name, due, state) SELECT workspace, name, ?, ? FROM schedules"
                f" WHERE {_OF_SCHEDULE} AND NOT EXISTS ({near})",
                (due, state, *place, *place, due - within, due + within),
            )
        return True

    def take_up_by_hand(self, schedule: Schedule, due: float, run_id: str) -> bool:
        """Records a firing beside its times. False if another is running."""
        place = (schedule.workspace, schedule.name)
        with self.database.transaction() as db:
            if self._is_running(db, place):
                return False
            db.execute(
                "INSERT INTO firings (workspace, name, due, state, attempt, run_id) VALUES (?, ?, ?, 'running', ?, ?)",
                (*place, due, BY_HAND, run_id),
            )
        return True

    def _is_running(self, db: Transaction, place: tuple[str, str]) -> bool:
        self.database.take_turns(db, "firings")
        last = db.execute(f"SELECT state FROM firings WHERE {_OF_SCHEDULE} ORDER BY key DESC LIMIT 1", place)
        return ("running",) in last.fetchall()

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


def _schedule(workspace: str, name: str, job: str, fired_at: object, owner: str, *firing: Any) -> Schedule:
    at, last = (
        fired_at if isinstance(fired_at, float) and fired_at >= 0 else None,
        Firing(*firing) if firing[0] else None,
    )
    try:
        return Schedule(name, msgspec.json.decode(job, type=Job), at, owner, last, workspace)
    except (msgspec.DecodeError, UnicodeError, TypeError):
        return Schedule(name, None, at, owner, last, workspace)
