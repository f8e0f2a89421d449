"""The log, its leases, and lookups of runs, in SQLite or PostgreSQL."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import takewhile

import msgspec
from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.errors import ConfigError, DamagedError, NotFoundError, SessionBusyError
from longrein.core.protocols import Lease
from longrein.core.words import say
from longrein.machine import holder
from longrein.machine.extras import missing
from longrein.machine.homes import digest_of
from longrein.store import copies, spending
from longrein.store.cancels import Cancels
from longrein.store.changes import Changes
from longrein.store.completion import completed
from longrein.store.database import Database, LostConnectionError, is_postgres, storable
from longrein.store.decisions import Decisions
from longrein.store.derived import DerivedFiles
from longrein.store.digested import Digested
from longrein.store.grids import Grids
from longrein.store.inbox import Inbox
from longrein.store.kept import Kept
from longrein.store.notes import Notes
from longrein.store.outbox import Outbox
from longrein.store.places import Places
from longrein.store.private_answers import PrivateAnswers
from longrein.store.rows import insert_event
from longrein.store.schedules import Schedules
from longrein.store.sessions import Sessions, mark_used
from longrein.store.steering import Steering
from longrein.store.users import Users
from longrein.store.workspaces import Workspaces

LEASE_SECONDS = 30
_APPEND_RETRIES = 4
_ALL = 2**62
UNDER_WAY = ("queued", "running")
OPEN = (*UNDER_WAY, "waiting")

_decode = msgspec.json.Decoder(ev.AnyEvent).decode


class SqlStore:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.database = database = open_database(path)
        self.path, self.close = database.path, database.close
        self.sessions, self.copies = Sessions(database), copies.Copies(database)
        self.keep_picture, self.picture = self.copies.keep_picture, self.copies.get
        self.notes, self.digested = Notes(database), Digested(database)
        self.schedules, self.decisions = Schedules(database), Decisions(database)
        self.users, self.spending, self.steering = Users(database), spending.Spending(database), Steering(database)
        self.derived, self.private_answers = DerivedFiles(database), PrivateAnswers(database)
        self.changes, self.workspaces = Changes(database), Workspaces(database)
        self.outbox, self.inbox, self.places = Outbox(database), Inbox(database), Places(database)
        self.grids = Grids(database)
        self.keep, self.kept = Kept(database).put, Kept(database).get
        self.steering_for = self.steering.after
        self.poll_seconds = 0.25 if database.dialect == "sqlite" else 1.0
        self.cancels = Cancels(database, self.poll_seconds / 2)
        self.is_being_cancelled = self.cancels.had_lately

    def acquire(self, session_id: str, workspace: str, user: str | None = None, service: str = "") -> Lease:
        now = time.time()
        with self.database.transaction() as db:
            [(epoch, held_by, until, owner, revision)] = db.execute(
                "INSERT INTO sessions (id, workspace, used_at, owner, service) VALUES (?, ?, ?, ?, ?) ON CONFLICT (id)"
                # A guest's session never moves out of their workspace.
                " DO UPDATE SET workspace = CASE WHEN sessions.service <> '' THEN sessions.workspace"
                " ELSE excluded.workspace END RETURNING epoch, holder, lease_until, owner, revision",
                (session_id, storable(workspace), now, user or "", service),
            ).fetchall()
            if user not in (None, owner):
                raise NotFoundError(f"Session {session_id} is not this user's. Give its own user, or another session.")
            if held_by and until > now and not holder.is_dead(held_by):
                raise SessionBusyError(say("session-in-use", session_id, held_by.split()[-1]))
            db.execute(
                "UPDATE sessions SET epoch = ?, holder = ?, lease_until = ? WHERE id = ?",
                (epoch + 1, holder.this_process(), now + LEASE_SECONDS, session_id),
            )
            mark_used(db, session_id, now)
        return Lease(session_id, epoch + 1, revision)

    def renew(self, lease: Lease) -> None:
        with self.database.transaction() as db:
            db.execute(
                "UPDATE sessions SET lease_until = ? WHERE id = ? AND epoch = ?",
                (time.time() + LEASE_SECONDS, lease.session_id, lease.epoch),
            )

    def release(self, lease: Lease) -> None:
        with self.database.transaction() as db:
            db.execute("UPDATE sessions SET holder = NULL WHERE id = ? AND epoch = ?", (lease.session_id, lease.epoch))

    def append(self, lease: Lease, events: Sequence[ev.Event]) -> int:
        """Commits the events, again if the connection is lost, since they may be an effect's only record."""
        for attempt in range(_APPEND_RETRIES):
            with suppress(LostConnectionError):
                return self._append(lease, events, may_be_there=attempt > 0)
        return self._append(lease, events, may_be_there=True)

    def revoke(self, run_id: str, attempt: int) -> None:
        """End the leases on an unfinished run's session and its children's, unless a later attempt has done so."""
        with self.database.transaction() as db:
            claim = "UPDATE runs SET attempt = ? WHERE id = ? AND attempt < ? AND status IN ('queued', 'running')"
            for (session,) in db.execute(f"{claim} RETURNING session", (attempt, run_id, attempt)).fetchall():
                db.execute(
                    "UPDATE sessions SET epoch = epoch + 1, holder = NULL WHERE key = ? OR root = ?", (session,) * 2
                )

    def _append(self, lease: Lease, events: Sequence[ev.Event], may_be_there: bool) -> int:
        lock = " FOR NO KEY UPDATE" if self.database.dialect == "postgres" else ""
        with self.database.transaction(all(map(_has_no_effect, events))) as db:
            sql = f"SELECT key, service, revision FROM sessions WHERE id = ? AND epoch = ?{lock}"
            if (row := db.execute(sql, (lease.session_id, lease.epoch)).fetchone()) is None:
                raise SessionBusyError(f"Another process has taken over session {lease.session_id}.")
            key, service, revision = row
            first = "SELECT 1 FROM events WHERE session = ? AND seq = ?"
            if not (may_be_there and db.execute(first, (key, events[0].seq)).fetchall()):
                size = sum(insert_event(self.database, db, key, event) for event in events)
                if service:  # only a guest has a share of the disk
                    db.execute("UPDATE sessions SET size = size + ? WHERE key = ?", (size, key))
        return int(revision)

    def read(self, session_id: str, after: int = 0, limit: int = _ALL) -> list[ev.Event]:
        sql = "SELECT seq, run_id, at, body FROM events JOIN sessions ON session = key WHERE id = ? AND seq > ?"
        return self._events(self.database.query(f"{sql} ORDER BY seq LIMIT ?", session_id, after, limit))

    def read_between_runs(self, session_id: str) -> list[ev.Event]:
        sql = "SELECT seq, run_id, at, body FROM events JOIN sessions ON session = key WHERE id = ? AND run_id = ''"
        return self._events(self.database.query(f"{sql} ORDER BY seq", session_id))

    def read_run(self, run_id: str, after: int = 0, limit: int = _ALL) -> list[ev.Event]:
        return self._events(
            self.database.query(
                "SELECT seq, run_id, at, body FROM runs JOIN events USING (session) WHERE id = ? AND run_id = id"
                f" AND seq BETWEEN first_seq AND coalesce(last_seq, {_ALL}) AND seq > ? ORDER BY seq LIMIT ?",
                run_id,
                after,
                limit,
            )
        )

    def latest_run(self, workspace: str | None, *, session_id: str | None = None) -> str | None:
        found: str | None = self.database.value(
            "SELECT runs.id FROM runs JOIN sessions ON session = key"
            f" WHERE {'sessions.id = ?' if session_id else 'runs.root = runs.id'}"
            f" {'AND runs.workspace = ?' if workspace else ''} ORDER BY number DESC LIMIT 1",
            *filter(None, [session_id, workspace and storable(workspace)]),
        )
        return found

    def runs(self, workspace: str, user: str, session_id: str = "", *, limit: int = _ALL) -> list[str]:
        """The runs, newest first, without children."""
        rows = self.database.query(
            "SELECT runs.id FROM runs JOIN sessions ON session = key WHERE runs.workspace = ? AND runs.root = runs.id"
            f" AND owner = ? {'AND sessions.id = ?' if session_id else ''} ORDER BY number DESC LIMIT ?",
            storable(workspace),
            user,
            *filter(None, [session_id]),
            limit,
        )
        return [run for (run,) in rows]

    def runs_of_session(self, session_id: str) -> list[str]:
        """Oldest first."""
        sql = "SELECT runs.id FROM runs JOIN sessions ON session = key WHERE sessions.id = ? ORDER BY first_seq"
        return [run for (run,) in self.database.query(sql, storable(session_id))]

    def runs_asking(self, workspace: str, user: str) -> list[str]:
        """Open runs that have asked for an approval at some time. Newest first."""
        rows = self.database.query(
            "SELECT runs.id FROM runs JOIN sessions ON session = key WHERE runs.workspace = ? AND last_seq IS NULL"
            " AND owner = ? AND EXISTS (SELECT 1 FROM approvals WHERE run_id = runs.id)"
            " ORDER BY number DESC LIMIT 1000",
            storable(workspace),
            user,
        )
        return [run for (run,) in rows]

    def count_under_way(self, workspace: str) -> int:
        """How many runs that were queued for a worker are under way, their pieces aside."""
        sql = "SELECT count(*) FROM runs WHERE workspace = ? AND last_seq IS NULL AND status IN ('queued', 'running')"
        return int(self.database.value(f"{sql} AND queued_at > 0 AND root = id", storable(workspace)))

    def to_advance(self, workspace: str, held_too: bool) -> list[str]:
        """Runs that were queued for a worker, and neither wait nor have ended. Oldest first, and its guests' too."""
        rows = self.database.query(
            "SELECT runs.id FROM runs JOIN sessions ON session = key"
            " WHERE (runs.workspace = ? OR service = ?) AND last_seq IS NULL"
            " AND status <> 'waiting' AND queued_at > 0 AND (holder IS NULL OR lease_until < ?) ORDER BY number",
            storable(workspace),
            digest_of(storable(workspace)),
            time.time() + (2 * LEASE_SECONDS if held_too else 0),
        )
        return [run for (run,) in rows]

    def queued_at(self, run_id: str) -> int | None:
        """The number of its latest `run_queued`."""
        found: int | None = self.database.value("SELECT queued_at FROM runs WHERE id = ?", run_id)
        return found

    def run_keyed(self, session_id: str, key: str) -> str | None:
        sql = "SELECT runs.id FROM runs JOIN sessions ON session = key WHERE sessions.id = ? AND caller_key = ?"
        found: str | None = self.database.value(sql, session_id, storable(key))
        return found

    def unfinished_run(self, session_id: str) -> str | None:
        sql = "SELECT runs.id FROM runs JOIN sessions ON session = key WHERE sessions.id = ? AND last_seq IS NULL"
        found: str | None = self.database.value(sql, storable(session_id))
        return found

    def session_of(self, run_id: str) -> str:
        sql = "SELECT sessions.id FROM runs JOIN sessions ON session = key WHERE runs.id = ?"
        if (session := self.database.value(sql, storable(run_id))) is None:
            raise NotFoundError(say("no-such-run", run_id))
        return str(session)

    def run_asking(self, approval_id: str) -> str:
        if (run := self.database.value("SELECT run_id FROM approvals WHERE id = ?", storable(approval_id))) is None:
            raise NotFoundError(say("no-such-approval", approval_id))
        return str(run)

    def start_of(self, run_id: str) -> ev.RunStarted:
        sql = "SELECT seq, run_id, at, body FROM runs JOIN events USING (session) WHERE id = ? AND seq = first_seq"
        match self._events(self.database.query(sql, storable(run_id))):
            case [ev.RunStarted() as started]:
                return started
        self.session_of(run_id)
        raise DamagedError(f"The start of run {run_id} is missing from {self.path}. Other sessions are not affected.")

    def workspace_of_run(self, run_id: str) -> str | None:
        found: str | None = self.database.value("SELECT workspace FROM runs WHERE id = ?", storable(run_id))
        return found

    def family_of(self, run_id: str) -> list[str]:
        """A topmost run, and its children at any depth."""
        return [run for (run,) in self.database.query("SELECT id FROM runs WHERE root = ? ORDER BY number", run_id)]

    def status_of(self, run_id: str) -> str | None:
        status: str | None = self.database.value("SELECT status FROM runs WHERE id = ?", storable(run_id))
        return status

    def count_older_spending(self) -> None:
        """Adds what sessions spent before format 3 to `spending`. A migration could not, since one may be damaged."""
        for key, session, through in self.database.query("SELECT key, id, uncounted FROM sessions WHERE uncounted > 0"):
            events: list[ev.Event] = []
            with suppress(DamagedError):
                events = self.read(session, limit=through)
            own = takewhile(lambda event: not isinstance(event, ev.Forked), reversed(events))
            with self.database.transaction() as db:
                if db.execute("UPDATE sessions SET uncounted = 0 WHERE key = ? AND uncounted > 0", (key,)).rowcount:
                    for each in own:
                        if isinstance(each, ev.ModelReplied | ev.Compacted):
                            spending.count(db, key, each.run_id or f"upkeep {key}", each.at, each.usage, each.cost)

    def forget_user(self, user: str) -> None:
        """Deletes the rows that outlast a user's sessions."""
        with self.database.transaction() as db:
            for table in ("spending", "private_answers", "schedules", "outbox", "inbox"):
                db.execute(f"DELETE FROM {table} WHERE owner = ?", (user,))
        self.database.scrub()

    def _events(self, rows: Iterable[tuple[int, str, float, str]]) -> list[ev.Event]:
        events: list[ev.Event] = []
        for seq, run_id, at, body in rows:
            try:
                events.append(replace(completed(_decode(body)), seq=seq, run_id=run_id, at=at))
            except (msgspec.DecodeError, UnicodeError) as error:
                raise DamagedError(
                    f"Event {seq} of run {run_id} in {self.path} is damaged or from a newer Longrein: {error}. "
                    "Other sessions are not affected."
                ) from error
        return events


def open_database(location: str | os.PathLike[str]) -> Database:
    if not is_postgres(location := os.fspath(location)):
        from longrein.store.sqlite import SqliteDatabase

        return SqliteDatabase(location)
    try:
        from longrein.store.postgres import PostgresDatabase
    except ImportError as error:
        raise ConfigError(missing("fleet", "PostgreSQL")) from error
    return PostgresDatabase(location)


def _has_no_effect(event: ev.Event) -> bool:
    """Whether a run that lost the event to a power cut would just do the same again, and at no cost."""
    return isinstance(event, ev.ModelRequested) or (
        isinstance(event, ev.ToolStarted | ev.ToolFinished) and event.only_reads
    )
