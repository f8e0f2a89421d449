"""A process that advances runs, and carries out schedules."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from msgspec.structs import replace
from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from longrein.core.abort import Background, StillRunningError, Suspended
from longrein.core.errors import ConfigError, LongreinError, SessionBusyError, StoreError
from longrein.core.threads import spawn
from longrein.engine.runner import Runner
from longrein.machine import aio
from longrein.service.dispatch.broadcast import Broadcast
from longrein.service.dispatch.drain import Draining
from longrein.service.dispatch.queued import advance
from longrein.service.fleet.pieces import Workers
from longrein.service.fleet.temporal import Temporal
from longrein.service.fleet.workflows import HEARTBEAT_TIMEOUT, AdvanceRun, FireSchedule
from longrein.service.schedules.times import latest_time
from longrein.service.schedules.timetable import Timetable
from longrein.service.signals import StopSignal
from longrein.store.postgres import PostgresDatabase


class Activities:
    def __init__(self, runner: Runner) -> None:
        assert isinstance(runner.store.database, PostgresDatabase)
        self.draining, self._broadcast = Draining(runner.host.tools), Broadcast(runner.store.database)
        self._runner = replace(runner, middleware=[self.draining, *runner.middleware])
        self._store = runner.store

    @activity.defn(no_thread_cancel_exception=True)
    def advance(self, run_id: str, queued_at: int) -> None:
        attempt = activity.info().attempt

        def work() -> None:
            if self._store.queued_at(run_id) != queued_at:  # it has been deleted, or has waited and been queued anew
                return
            if attempt > 1:  # Temporal has given up on the earlier worker, so its lease need not run out first
                self._store.revoke(run_id, attempt)
            with self._broadcast.publishing(run_id) as listener:
                advance(self._runner, run_id, listener)

        _heartbeating(work)

    @activity.defn(no_thread_cancel_exception=True)
    def fire(self, name: str, firing: str) -> None:
        """Takes up a schedule's time. Temporal skips its later ones while this is being retried."""
        asked_at, folder = activity.info().scheduled_time.timestamp(), self._runner.folder

        def work() -> None:
            if not (schedule := self._store.schedules.all(folder).get(name)) or not (job := schedule.job) or job.paused:
                return
            due = asked_at
            with suppress(ConfigError):  # Temporal fires twice in the hour that the clocks repeat
                due = (len(job.cron.split()) == 5 and latest_time(job, asked_at - 7200, asked_at)) or asked_at
            if not self._store.schedules.take_up(folder, name, due, within=0.001):
                raise SessionBusyError("Its last run goes on.")

        _heartbeating(work)


def run_worker(runner: Runner, slots: int, ready: Callable[[], None]) -> None:
    """Advances the workspace's runs, at most `slots` at once, until SIGTERM or Ctrl-C."""
    logging.getLogger("temporalio").addHandler(logging.NullHandler())
    temporal = Temporal(runner.host.settings, runner.store, runner.folder)
    activities = Activities(replace(runner, fleet=Workers(temporal.submit)))

    async def poll() -> None:
        await Worker(
            temporal.client,
            task_queue=temporal.queue,
            workflows=[AdvanceRun, FireSchedule],
            activities=[activities.advance, activities.fire],
            activity_executor=ThreadPoolExecutor(slots),
            max_concurrent_activities=slots,
            max_heartbeat_throttle_interval=HEARTBEAT_TIMEOUT / 5,
            max_cached_workflows=0,  # or Temporal would wait for a dead worker that had one cached
            # Temporal hands a retry to any open poll, a paused worker's too, and each such costs a timeout.
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            workflow_runner=UnsandboxedWorkflowRunner(),
        ).run()

    stopped = StopSignal()
    polling = aio.submit(poll())
    polling.add_done_callback(lambda _: stopped.set())
    temporal.keep_sweeping()
    timetable = Timetable(runner, temporal.submit, has_temporal=True)
    for keep in (timetable.keep, timetable.courier.keep):
        spawn(partial(keep, threading.Event()))
    ready()
    stopped.wait()
    activities.draining.stop()
    if polling.done():
        raise LongreinError(f"The worker lost Temporal: {polling.exception()}.")


def _heartbeating(work: Callable[[], None]) -> None:
    """Does the work while telling Temporal that it is alive. Of a failure, Temporal gets only the kind."""
    running = Background(work)
    while True:
        try:
            return running.result(timeout=1)
        except StillRunningError:
            activity.heartbeat()
        except (Exception, Suspended) as error:
            is_passing = isinstance(error, SessionBusyError | StoreError | Suspended)
            if not is_passing:
                logging.getLogger("longrein").warning("%s failed: %s", activity.info().workflow_id, error)
            raise ApplicationError(type(error).__name__, non_retryable=not is_passing) from None
