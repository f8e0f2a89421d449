"""Carries out schedules. Each time that one is due is recorded first, so that no crash or clock makes it run twice."""

import logging
import threading
import time
from collections.abc import Callable

from longrein.core.errors import ConfigError, ConflictError, LongreinError, SessionBusyError
from longrein.core.threads import spawn
from longrein.core.words import say
from longrein.engine.asking import Asked
from longrein.engine.runner import Runner
from longrein.machine.homes import digest_of
from longrein.service.delivery.courier import Courier, cause_of
from longrein.service.delivery.letters import OpenRequests, Writer
from longrein.service.dispatch.queued import enqueue
from longrein.service.schedules.reports import Report, about, delivery_faults, instructions_for
from longrein.service.schedules.times import interval_of, latest_time, next_time
from longrein.store.log import OPEN, SqlStore
from longrein.store.schedules import BY_HAND, Firing, Job, Schedule
from longrein.tools.routines import IN_A_ROUTINE

RETRY_SECONDS = (5, 60, 600, 3600)
_LOOK_SECONDS = 1
_BUSY_SECONDS = 3
_MISSED_SECONDS = 600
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
    if last.error:
        return say("last-run-failed", last.error)
    parcels = store.outbox.about(about(schedule, last.due)) if schedule.job.to else []
    return " ".join(delivery_faults([each for each in parcels if each.error or each.state != "waiting"]))


class Timetable:
    """Runs the schedules that are due, its users' too; several processes may. Temporal may keep some of the times."""

    def __init__(
        self, runner: Runner, submit: Callable[[str], None], courier: Courier | None = None, has_temporal: bool = False
    ) -> None:
        self._runner, self._submit, self._has_temporal = runner, submit, has_temporal
        self._store, self._schedules, self._folder = runner.store, runner.store.schedules, runner.folder
        self.courier, self._requests = courier or Courier(runner), OpenRequests()
        self._digesting = threading.Lock()  # a workspace makes one digest at a time
        self._told: set[str] = set()

    def keep(self, stopping: threading.Event) -> None:
        while not stopping.wait(_LOOK_SECONDS):
            self._telling("The schedules cannot be read", self.fire_due)

    def fire_due(self) -> None:
        for step in (self.settle, self._take_up_if_due, self._start):
            if not (schedules := self._schedules.of_service(self._folder)):  # each step sees what the last has recorded
                return
            # Those that have waited longest go first, so that a digest which is always due starves no other.
            for schedule in sorted(schedules, key=lambda each: each.last.key if each.last else 0):
                self._telling(f"Schedule {schedule.name} did not run", step, schedule)

    def fire_by_hand(self, schedule: Schedule) -> Schedule:
        """Takes it up now, beside its times, and gives it as it then stands. A prompt's run is queued, and no more."""
        self.settle(schedule)
        schedule = self.current(schedule)
        if not schedule.job:
            raise ConfigError(say("schedule-damaged"))
        due, run_id = time.time(), ""
        is_free = not (schedule.last and schedule.last.state == "running")
        if is_free and not schedule.job.sources:  # first, or a service that sees the firing would start one too
            run_id = self._enqueue(schedule, schedule.job, due, BY_HAND)
        if not (is_free and self._schedules.take_up_by_hand(schedule, due, run_id)):
            self._runner.cancel(run_id)
            raise ConflictError(say("routine-is-running", schedule.name))
        return self.current(schedule)

    def current(self, schedule: Schedule) -> Schedule:
        return self._schedules.all(schedule.workspace).get(schedule.name, schedule)

    def settle(self, schedule: Schedule) -> None:
        """Reports and records how its last run ended. One that failed is tried again only if it had changed nothing."""
        if not (last := schedule.last) or last.state != "running" or not last.run_id or not (job := schedule.job):
            return
        status = self._store.status_of(last.run_id)
        if status == "waiting" and (request := self._requests.new_in(self._runner, last.run_id)):
            self._report(schedule, job, last.due).waits(last.run_id, request)
        if status in OPEN:
            return
        self._requests.forget(last.run_id)
        if status in (None, "cancelled"):
            self._schedules.end(last)
            return
        report = self._report(schedule, job, last.due)
        is_private = report.writer.is_private(last.run_id)
        if status == "ok" and is_private and job.to:
            self._fail(schedule, last, say("answer-is-private", last.run_id), may_retry=False)
        elif status == "ok":
            report.answered(last.run_id)
            self._schedules.end(last)
        else:
            ended, may_retry = self._runner.state_of(last.run_id).ended, not self._runner.has_acted(last.run_id)
            cause = (ended and ended.error) or str(status)
            self._fail(schedule, last, cause, may_retry and status == "failed", is_private)

    def make_digest(self, schedule: Schedule) -> bool:
        """Makes the digest, or gives False if another is being made. One that a crash cut off is simply made again."""
        from longrein.service.digest.run import DigestRun, Options

        def make(job: Job, firing: Firing) -> None:
            if (now := self._schedules.all(schedule.workspace).get(schedule.name)) and now.last == firing:
                outcome = DigestRun(self._runner.on_model(), job.sources, Options()).finish()
                if outcome.report:
                    self._report(schedule, job, firing.due).digested(outcome.report, firing.attempt)
                if outcome.first_failure:
                    raise LongreinError(outcome.first_failure)
                self._schedules.end(firing)

        return self._attempt(schedule, make)

    def _take_up_if_due(self, schedule: Schedule) -> None:
        if not (job := schedule.job):
            raise ConfigError("it is damaged.")
        last, now = schedule.last, time.time()
        if job.paused:
            return
        if not (self._has_temporal and schedule.fired_at is None) and (reached := self._advanced(schedule, job, now)):
            self._schedules.mark(schedule.workspace, schedule.name, reached)
        # A retry that is further off than any wait was set by a clock that was ahead.
        if last and last.retry_at and not 0 < last.retry_at - now <= RETRY_SECONDS[last.attempt - 1]:
            self._schedules.retry(last)

    def _advanced(self, schedule: Schedule, job: Job, now: float) -> float | None:
        """The time up to which it has now been taken up, if that has changed."""
        if (fired_at := schedule.fired_at) is None:  # Temporal has kept its times so far
            return now
        if fired_at > now:  # the clock has gone back. An interval keeps its beat
            return now - (now - fired_at) % (interval_of(job) or 1)
        due = latest_time(job, fired_at, now)
        within = max(interval_of(job) - SLACK_SECONDS, SLACK_SECONDS)
        if not (due and self._schedules.take_up(schedule.workspace, schedule.name, due, within)):
            return None
        taken = self.current(schedule).last
        if taken and taken.due == due and now - (first := next_time(job, fired_at)) > _MISSED_SECONDS:
            self._report(schedule, job, due).missed(first)
        return due

    def _start(self, schedule: Schedule) -> None:
        def start(job: Job, firing: Firing) -> None:
            run_id = self._enqueue(schedule, job, firing.due, firing.attempt)
            self._schedules.note_run(firing, run_id)
            self._submit(run_id)

        job, last = schedule.job, schedule.last
        if not (job and last) or last.state != "running" or last.run_id:
            return
        if not job.sources:
            self._attempt(schedule, start)
        elif self._digesting.acquire(blocking=False):
            spawn(lambda: self._telling(f"Schedule {schedule.name} did not run", self._digest_in_turn, schedule))

    def _enqueue(self, schedule: Schedule, job: Job, due: float, attempt: int) -> str:
        """Queues the run, in a session named after the firing so that after a crash it is found and not made again."""
        key = f"schedule {due}"
        session = f"{schedule.name}-{int(due)}-{digest_of(f'{schedule.workspace} {attempt}')[:6]}"
        context, instructions = {IN_A_ROUTINE: schedule.name}, instructions_for(job)
        asked = Asked(job.prompt, key=key, user=schedule.owner, context=context, instructions=instructions)
        return self._store.run_keyed(session, key) or enqueue(self._runner_of(schedule), asked, session)

    def _digest_in_turn(self, schedule: Schedule) -> None:
        try:
            if not self.make_digest(schedule):
                time.sleep(_BUSY_SECONDS)
        finally:
            self._digesting.release()

    def _attempt(self, schedule: Schedule, work: Callable[[Job, Firing], None]) -> bool:
        """Does the work, and records a failure. Gives False if it has to wait for another process."""
        assert schedule.job
        assert schedule.last
        try:
            work(schedule.job, schedule.last)
        except SessionBusyError:
            return False
        except Exception as error:
            self._fail(schedule, schedule.last, cause_of(error), may_retry=True)
        return True

    def _fail(self, schedule: Schedule, firing: Firing, cause: str, may_retry: bool, is_private: bool = False) -> None:
        cause = self._runner.secrets.redact(" ".join(cause.split()))[:500]
        has_another = may_retry and BY_HAND < firing.attempt <= len(RETRY_SECONDS)
        if schedule.job and (firing.attempt > 1 or not has_another):  # a first failure is often put right in seconds
            report = self._report(schedule, schedule.job, firing.due)
            report.failed(say("see-routines") if is_private else cause, is_final=not has_another)
        self._schedules.end(firing, cause, time.time() + RETRY_SECONDS[firing.attempt - 1] if has_another else None)
        _log.warning("Schedule %s failed: %s", schedule.name, cause)

    def _runner_of(self, schedule: Schedule) -> Runner:
        is_a_guests = schedule.workspace != self._folder
        return self._runner.for_guest(schedule.owner) if is_a_guests else self._runner.for_user(schedule.owner)

    def _report(self, schedule: Schedule, job: Job, due: float) -> Report:
        return Report(self.courier, Writer.answering(self._runner_of(schedule), job.prompt), schedule, job, due)

    def _telling(self, what: str, work: Callable[..., None], *arguments: object) -> None:
        """Does the work. A fault is logged once, and stops no other schedule."""
        try:
            work(*arguments)
        except Exception as error:
            if (message := f"{what}: {cause_of(error)}") not in self._told:
                self._told.add(message)
                _log.warning(message)
