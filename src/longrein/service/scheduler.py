"""Adds, lists and removes schedules, in the store or in Temporal."""

import re
import time
from contextlib import suppress
from typing import Protocol

from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.machine.places import handle_of
from longrein.machine.settings import Settings
from longrein.service.schedules.times import coming_times, interval_of, latest_time, time_of_one_off
from longrein.service.schedules.timetable import SLACK_SECONDS, trouble_with
from longrein.service.settings import TEMPORAL_ADDRESS
from longrein.store.log import SqlStore
from longrein.store.schedules import Job, Schedule

_YEAR = 366 * 86400


class Scheduler(Protocol):
    def add_schedule(self, name: str, job: Job) -> None: ...
    def remove_schedule(self, name: str) -> None: ...


def scheduler_of(settings: Settings, store: SqlStore, folder: str, of: Job | Schedule) -> Scheduler:
    """Whichever keeps the times of that schedule, or is to keep those of that new job."""
    is_ours = of.fired_at is not None if isinstance(of, Schedule) else time_of_one_off(of)
    if is_ours or not settings.text(TEMPORAL_ADDRESS):
        return StoredSchedules(store, folder)
    from longrein.service.fleet.temporal import Temporal

    return Temporal(settings, store, folder)


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,60}", name):
        raise ConfigError(say("schedule-name"))
    return name


def listed(schedule: Schedule, store: SqlStore) -> Json:
    """The schedule as it may be shown, to a model too. What it does not have is left out."""
    shown: Json = {}
    if job := schedule.job:
        shown = {"cron": job.cron, "zone": job.zone, "prompt": job.prompt, "sources": job.sources}
        more: Json = {"to": list(map(handle_of, job.to)), "quiet": job.quiet, "paused": job.paused}
        with suppress(ConfigError):  # Temporal takes some lines that are not known here
            now, interval = time.time(), interval_of(job)
            after = now - (now - (schedule.fired_at or now)) % interval if interval else now
            more["next"] = [] if job.paused else coming_times(job, after)
        shown |= {name: value for name, value in more.items() if value}
    return shown | ({"problem": trouble} if (trouble := trouble_with(schedule, store)) else {})


class StoredSchedules(Struct, frozen=True):
    """Adds and removes schedules whose times the timetable keeps. A service that is running notices within a second."""

    store: SqlStore
    folder: str
    owner: str = ""

    def add_schedule(self, name: str, job: Job) -> None:
        now, schedules = time.time(), self.store.schedules
        earlier = now if interval_of(job) else latest_time(job, now - _YEAR, now)
        if not coming_times(job, now):
            raise ConfigError(say("time-has-passed"))
        if name in schedules.all(self.folder):
            raise ConfigError(say("schedule-exists", name))
        schedules.put(self.folder, name, job, now, self.owner)
        if earlier:  # or a clock that was behind would, once put right, make that time look missed
            schedules.take_up(self.folder, name, earlier, SLACK_SECONDS, "passed")

    def remove_schedule(self, name: str) -> None:
        self.store.schedules.put(self.folder, name, None)
