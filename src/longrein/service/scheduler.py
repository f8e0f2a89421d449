"""Adds and removes schedules, in the store or in Temporal."""

import time
from typing import Protocol

from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.machine.settings import Settings
from longrein.service.schedules.times import interval_of, latest_time, next_time
from longrein.service.schedules.timetable import SLACK_SECONDS
from longrein.service.settings import TEMPORAL_ADDRESS
from longrein.store.log import SqlStore
from longrein.store.schedules import Job

_YEAR = 366 * 86400


class Scheduler(Protocol):
    def add_schedule(self, name: str, job: Job) -> None: ...
    def remove_schedule(self, name: str) -> None: ...


def scheduler_of(settings: Settings, store: SqlStore, folder: str) -> Scheduler:
    if not settings.text(TEMPORAL_ADDRESS):
        return StoredSchedules(store, folder)
    from longrein.service.fleet.temporal import Temporal

    return Temporal(settings, store, folder)


class StoredSchedules(Struct, frozen=True):
    """Adds and removes schedules where there is no Temporal. A service that is running notices within a second."""

    store: SqlStore
    folder: str

    def add_schedule(self, name: str, job: Job) -> None:
        now, schedules = time.time(), self.store.schedules
        earlier = now if interval_of(job) else latest_time(job, now - _YEAR, now)
        next_time(job, now)
        if name in schedules.all(self.folder):
            raise ConfigError(say("schedule-exists", name))
        schedules.put(self.folder, name, job, now)
        if earlier:  # or a clock that was behind would, once put right, make that time look missed
            schedules.take_up(self.folder, name, earlier, SLACK_SECONDS, "passed")

    def remove_schedule(self, name: str) -> None:
        self.store.schedules.put(self.folder, name, None)
