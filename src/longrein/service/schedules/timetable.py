"""Carries out schedules. Each time that one is due is recorded first, so that no crash or clock makes it run twice."""

import logging
import threading
import time
from collections.abc import Callable

from longrein.core.errors import ConfigError, LongreinError, SessionBusyError
from longrein.core.threads import spawn
from longrein.core.words import say
from longrein.engine.asking import Asked
from longrein.engine.runner import Runner
from longrein.machine.homes import digest_of
from longrein.service.dispatch.queued import enqueue
from longrein.service.schedules.times import interval_of, latest_time, next_time
from longrein.store.log import OPEN, SqlStore
from longrein.store.schedules import Firing, Job, Schedule

RETRY_SECONDS = (5, 60, 600, 3600)
_LOOK_SECONDS = 1
_BUSY_SECONDS = 3
SLACK_SECONDS = 0.5
_log = logging.getLogger("longrein")


def trouble_with(schedule: Schedule, store: SqlStore) -> str:
    """What its owner has to see to, if anything."""
    if not schedule.job:
        return f"{say('schedule-damaged')} {say('add-it-again')}"
    try:
        if schedule.fired_at is not None:  # Temporal takes some lines that are not known here
            next_time(schedule.job, time.time())
    except ConfigError as error:
        return f"{say('schedule-damaged')} {error}"
    if not (last := schedule.last):
        return ""
    if last.state == "running" and store.status_of(last.run_id) == "waiting":
        return say("schedule-waits", last.run_id)
    return say("last-run-failed", last.error) if last.error else ""


class Timetable:
    """Runs the schedules that are due; several processes may. Where Temporal keeps the times, it only runs them."""

    def __init__(self, runner: Runner, submit: Callable[[str], None], keeps_time: bool = True) -> None:
        self._runner, self._submit, self._keeps_time = runner, submit, keeps_time
        self._store, self._schedules, self._folder = runner.store, runner.store.schedules, runner.folder
        self._digesting = threading.Lock()  # a workspace makes one digest at a time
        self._told: set[str] = set()

    def keep(self, stopping: threading.Event) -> None:
        while not stopping.wait(_LOOK_SECONDS):
            self._telling("The schedules cannot be read", self.fire_due)

    def fire_due(self) -> None:
        for step in (self._settle, self._take_up_if_due, self._start):
            if not (schedules := self._schedules.all(self._folder)):  # each step sees what the last has recorded
                return
            # Those that have waited longest go first, so that a digest which is always due starves no other.
            for schedule in sorted(schedules.values(), key=lambda each: each.last.key if each.last else 0):
                self._telling(f"Schedule {schedule.name} did not run", step, schedule)

    def _settle(self, schedule: Schedule) -> None:
        """Records how its last run ended. One that failed is tried again only if it had changed nothing."""
        if not (last := schedule.last) or last.state != "running" or not last.run_id:
            return
        if (status := self._store.status_of(last.run_id)) in (None, "ok", "cancelled"):
            self._schedules.end(last)
        elif status not in OPEN:
            ended, may_retry = self._runner.state_of(last.run_id).ended, not self._runner.has_acted(last.run_id)
            self._fail(schedule.name, last, (ended and ended.error) or str(status), may_retry and status == "failed")

    def _take_up_if_due(self, schedule: Schedule) -> None:
        if not schedule.job:
            raise ConfigError("it is damaged.")
        last, now = schedule.last, time.time()
        if self._keeps_time and (reached := self._advanced(schedule.name, schedule.job, schedule.fired_at, now)):
            self._schedules.mark(self._folder, schedule.name, reached)
        # A retry that is further off than any wait was set by a clock that was ahead.
        if last and last.retry_at and not 0 < last.retry_at - now <= RETRY_SECONDS[last.attempt - 1]:
            self._schedules.retry(last)

    def _advanced(self, name: str, job: Job, fired_at: float | None, now: float) -> float | None:
        """The time up to which it has now been taken up, if that has changed."""
        if fired_at is None:  # Temporal has kept its times so far
            return now
        if fired_at > now:  # the clock has gone back. An interval keeps its beat
            return now - (now - fired_at) % (interval_of(job) or 1)
        due = latest_time(job, fired_at, now)
        within = max(interval_of(job) - SLACK_SECONDS, SLACK_SECONDS)
        return due if due and self._schedules.take_up(self._folder, name, due, within) else None

    def _start(self, schedule: Schedule) -> None:
        name, job, last = schedule.name, schedule.job, schedule.last
        if not (job and last) or last.state != "running" or last.run_id:
            return
        if not job.sources:
            self._attempt(name, last, lambda: self._enqueue(schedule, job, last))
        elif self._digesting.acquire(blocking=False):
            spawn(lambda: self._telling(f"Schedule {name} did not run", self._make_digest, name, job, last))

    def _enqueue(self, schedule: Schedule, job: Job, firing: Firing) -> None:
        """Queues the run, in a session named after the firing so that after a crash it is found and not made again."""
        runner, key = self._runner.for_user(schedule.owner), f"schedule {firing.due}"
        session = f"{schedule.name}-{int(firing.due)}-{digest_of(f'{self._folder} {firing.attempt}')[:6]}"
        asked = Asked(job.prompt, key=key, user=schedule.owner)
        run_id = self._store.run_keyed(session, key) or enqueue(runner, asked, session)
        self._schedules.note_run(firing, run_id)
        self._submit(run_id)

    def _make_digest(self, name: str, job: Job, firing: Firing) -> None:
        """Makes the digest. One that a crash cut off is simply made again, since a digest repeats nothing."""

        def make() -> None:
            from longrein.service.digest.run import DigestRun, Options

            if (schedule := self._schedules.all(self._folder).get(name)) and schedule.last == firing:
                if failure := DigestRun(self._runner, job.sources, Options()).finish().first_failure:
                    raise LongreinError(failure)
                self._schedules.end(firing)

        try:
            if not self._attempt(name, firing, make):
                time.sleep(_BUSY_SECONDS)
        finally:
            self._digesting.release()

    def _attempt(self, name: str, firing: Firing, work: Callable[[], None]) -> bool:
        """Does the work, and records a failure. Gives False if it has to wait for another process."""
        try:
            work()
        except SessionBusyError:
            return False
        except Exception as error:
            self._fail(name, firing, _cause(error), may_retry=True)
        return True

    def _fail(self, name: str, firing: Firing, cause: str, may_retry: bool) -> None:
        cause = self._runner.secrets.redact(" ".join(cause.split()))[:500]
        has_another = may_retry and firing.attempt <= len(RETRY_SECONDS)
        self._schedules.end(firing, cause, time.time() + RETRY_SECONDS[firing.attempt - 1] if has_another else None)
        _log.warning("Schedule %s failed: %s", name, cause)

    def _telling(self, what: str, work: Callable[..., None], *arguments: object) -> None:
        """Does the work. A fault is logged once, and stops no other schedule."""
        try:
            work(*arguments)
        except Exception as error:
            if (message := f"{what}: {_cause(error)}") not in self._told:
                self._told.add(message)
                _log.warning(message)


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, LongreinError) else f"{type(error).__name__}: {error}"
