"""Carries out schedules under plain `serve`. Times that were missed come to one run, and no time comes to two."""

import logging
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from msgspec import Struct

from longrein.core.errors import ConfigError, LongreinError
from longrein.core.threads import spawn
from longrein.engine.asking import Asked
from longrein.engine.runner import Runner
from longrein.host.homes import digest_of
from longrein.server.dispatch.queued import enqueue
from longrein.store.log import SqlStore
from longrein.store.schedules import Job, Schedule

RunDigest = Callable[[Sequence[str]], object]

_LOOK_SECONDS = 1
_NAMED = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_log = logging.getLogger("longrein")


def local_zone() -> str:
    import tzlocal

    offset = time.localtime().tm_gmtoff
    names: list[Callable[[], str | None]] = [
        tzlocal.get_localzone_name,
        lambda: getattr(tzlocal.get_localzone(), "key", ""),
    ]
    # With TZ=CST-8, which names no zone, the name that is found is the system's and the clock is not.
    names += [] if time.daylight else [lambda: f"Etc/GMT{-offset // 3600:+}"]
    for name in names:
        with suppress(LookupError, ValueError, OSError):
            if datetime.now(zone := ZoneInfo(name() or "")).utcoffset() == timedelta(seconds=offset):
                return zone.key
    raise ConfigError("This machine's time zone has no name. Give one with --zone, such as Asia/Shanghai.")


def next_time(job: Job, after: float) -> float:
    """Raises `ConfigError` for a line or a zone that is wrong."""
    from cronsim import CronSim, CronSimError

    try:
        zone = ZoneInfo(job.zone)
    except (LookupError, ValueError, OSError):
        raise ConfigError(f"There is no time zone {job.zone}. Name one such as Asia/Shanghai.") from None
    if every := re.fullmatch(r"@every ([1-9]\d{0,8})([smhd])", job.cron):
        return after + int(every[1]) * _SECONDS_IN[every[2]]
    try:
        return float(next(CronSim(_NAMED.get(job.cron, job.cron), datetime.fromtimestamp(after, zone))).timestamp())
    except (CronSimError, StopIteration) as error:
        raise ConfigError(f"{job.cron!r} is no cron line that ever comes due ({error}). Try '0 9 * * 1-5'.") from None


class StoredSchedules(Struct, frozen=True):
    """Adds and removes schedules where there is no Temporal. A service that is running notices within a second."""

    store: SqlStore
    folder: str

    def add_schedule(self, name: str, job: Job) -> None:
        next_time(job, now := time.time())
        if name in self.store.schedules.all(self.folder):
            raise ConfigError(f"There is a schedule {name} already. Remove it first.")
        self.store.schedules.put(self.folder, name, job, now)

    def remove_schedule(self, name: str) -> None:
        self.store.schedules.put(self.folder, name, None)


class Timetable:
    def __init__(self, runner: Runner, submit: Callable[[str], None], digest: RunDigest | None) -> None:
        self._runner, self._submit, self._digest = runner, submit, digest
        self._digesting: set[str] = set()
        self._told: set[str] = set()

    def keep(self, stopping: threading.Event) -> None:
        while not stopping.wait(_LOOK_SECONDS):
            self._telling("The schedules cannot be read", self.fire_due)

    def fire_due(self) -> None:
        schedules, folder = self._runner.store.schedules, self._runner.folder
        for name, schedule in schedules.all(folder).items():
            if schedule.fired_at is None:  # it was made for Temporal, which knows when it last ran
                schedules.mark(folder, name, time.time())
            else:
                self._telling(f"Schedule {name} did not run", self._fire_if_due, schedule, schedule.fired_at)

    def _fire_if_due(self, schedule: Schedule, fired_at: float) -> None:
        """The run is named after its time and committed before the mark, so a crash neither loses nor doubles it."""
        runner, name, job = self._runner.for_user(schedule.owner), schedule.name, schedule.job
        due, now = next_time(job, fired_at), time.time()
        if due > now or name in self._digesting:
            return
        if job.sources:
            self._digesting.add(name)
            spawn(lambda: self._telling(f"Schedule {name} failed", self._make_digest, name, job))
            return
        # Another workspace of this store may have a schedule of the same name and time.
        session, key = f"{name}-{int(due)}-{digest_of(runner.folder)[:6]}", f"schedule {due}"
        if not runner.store.run_keyed(session, key):
            self._submit(enqueue(runner, Asked(job.prompt, key=key, user=schedule.owner), session))
        runner.store.schedules.mark(runner.folder, name, now)

    def _make_digest(self, name: str, job: Job) -> None:
        """A digest repeats nothing by itself, so one that a crash cut off is simply made again."""
        try:
            if not self._digest:
                raise ConfigError("a digest needs `longrein serve` or a worker.")
            self._digest(job.sources)
        finally:
            self._runner.store.schedules.mark(self._runner.folder, name, time.time())
            self._digesting.discard(name)

    def _telling(self, what: str, work: Callable[..., None], *arguments: object) -> None:
        """A fault is logged once, and stops no other schedule."""
        try:
            work(*arguments)
        except LongreinError as error:
            if (message := f"{what}: {error}") not in self._told:
                self._told.add(message)
                _log.warning(message)
