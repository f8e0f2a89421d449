"""The connection to Temporal, for one workspace: dispatching its runs, and keeping its schedules."""

import hashlib
import threading
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from temporalio import client as api
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError

from longrein.core.errors import ConfigError, LongreinError
from longrein.core.words import say
from longrein.machine import aio
from longrein.machine.settings import Settings
from longrein.service.fleet.workflows import TASK_TIMEOUT, AdvanceRun, FireSchedule
from longrein.service.settings import TEMPORAL_ADDRESS, TEMPORAL_KEY, TEMPORAL_NAMESPACE
from longrein.store.log import SqlStore
from longrein.store.schedules import Job

T = TypeVar("T")

_SWEEP_SECONDS = 5


class Temporal:
    def __init__(self, settings: Settings, store: SqlStore, folder: str) -> None:
        self._store, self._folder = store, folder
        self._address = address = settings.text(TEMPORAL_ADDRESS)
        if not address or store.database.dialect != "postgres":
            raise ConfigError("Workers need both LONGREIN_DATABASE_URL and LONGREIN_TEMPORAL_ADDRESS (HOST:PORT).")
        namespace = settings.text(TEMPORAL_NAMESPACE) or "default"
        key = settings.text(TEMPORAL_KEY) or None
        self.client = self.wait(api.Client.connect(address, namespace=namespace, api_key=key, tls=bool(key)))
        self.queue = f"longrein-{hashlib.sha256(folder.encode()).hexdigest()[:12]}"

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            result: T = aio.submit(work).result(30)
        except (RPCError, RuntimeError, TimeoutError, ValueError) as error:
            raise ConfigError(f"Temporal at {self._address}: {str(error)[:300] or 'no answer'}.") from error
        return result

    @property
    def backlog(self) -> int:
        return len(self._store.to_advance(self._folder, held_too=False)) - 1

    def submit(self, run_id: str) -> None:
        """Hands a run to Temporal, without waiting. If that is lost, a sweep sends it again."""
        queued_at = self._store.queued_at(run_id)
        starting = self.client.start_workflow(
            AdvanceRun.run,
            args=[run_id, queued_at],
            id=f"run-{run_id}-{queued_at}",
            task_queue=self.queue,
            task_timeout=TASK_TIMEOUT,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )
        aio.submit(starting)

    def keep_sweeping(self) -> None:
        def sweep() -> None:
            earlier = set[str]()
            while True:
                with suppress(LongreinError):
                    queued = self._store.to_advance(self._folder, held_too=False)
                    for run_id in [run for run in queued if run in earlier][:100]:
                        self.submit(run_id)
                    earlier = set(queued)
                time.sleep(_SWEEP_SECONDS)

        threading.Thread(target=sweep, daemon=True).start()

    def withdraw(self, run_id: str) -> None:
        """Does nothing: a worker will find that the run has ended."""

    def stop(self) -> None:
        """Does nothing: the runs are on the workers, and go on."""

    def add_schedule(self, name: str, job: Job) -> None:
        action = api.ScheduleActionStartWorkflow(
            FireSchedule.run, name, id=f"{self.queue}-{name}", task_queue=self.queue, task_timeout=TASK_TIMEOUT
        )
        schedule = api.Schedule(action, api.ScheduleSpec(cron_expressions=[job.cron], time_zone_name=job.zone))
        try:
            self.wait(self.client.create_schedule(f"{self.queue}-{name}", schedule))
        except api.ScheduleAlreadyRunningError:
            raise ConfigError(say("schedule-exists", name)) from None
        self._store.schedules.put(self._folder, name, job)

    def remove_schedule(self, name: str) -> None:
        self.wait(self.client.get_schedule_handle(f"{self.queue}-{name}").delete())
        self._store.schedules.put(self._folder, name, None)
