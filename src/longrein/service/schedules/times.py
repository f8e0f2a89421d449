"""When a schedule is due."""

import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.store.schedules import Job

_NAMED = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}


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
    raise ConfigError(say("zone-has-no-name"))


def interval_of(job: Job) -> int:
    """The job's interval in seconds, or 0 for a cron line."""
    every = re.fullmatch(r"@every ([1-9]\d{0,8})([smhd])", job.cron)
    return int(every[1]) * _SECONDS_IN[every[2]] if every else 0


def time_of_one_off(job: Job) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(job.cron.removeprefix("@at ")) if job.cron.startswith("@at ") else None
    return None


def coming_times(job: Job, after: float) -> list[str]:
    """Its next three times, in its own zone."""
    times: list[str] = []
    while len(times) < 3 and (after := next_time(job, after)) < math.inf:
        times.append(f"{datetime.fromtimestamp(after, ZoneInfo(job.zone)):%Y-%m-%d %H:%M %A}")
    return times


def next_time(job: Job, after: float) -> float:
    """When the job is next due, or infinity. Raises `ConfigError` for a line or a zone that is wrong."""
    from cronsim import CronSim, CronSimError

    try:
        zone = ZoneInfo(job.zone)
    except (LookupError, ValueError, OSError):
        raise ConfigError(say("no-such-zone", job.zone)) from None
    if interval := interval_of(job):
        return after + interval
    if once := time_of_one_off(job):
        due = once.replace(tzinfo=once.tzinfo or zone).timestamp()
        return due if due > after else math.inf
    try:
        times = CronSim(_NAMED.get(job.cron, job.cron), datetime.fromtimestamp(after, zone))
        # Within the hour that the clocks repeat, cronsim gives a time of its first pass, which is over.
        return next(due for each in times if (due := float(each.timestamp())) > after)
    except (CronSimError, StopIteration, ValueError, OverflowError) as error:
        raise ConfigError(say("cron-never-due", repr(job.cron), error)) from None


def latest_time(job: Job, after: float, now: float) -> float | None:
    """The last time that it came due after `after`, up to `now`."""
    if (due := next_time(job, after)) > now:
        return None
    if interval := interval_of(job):
        return now - (now - after) % interval
    span = 1
    while now - span > due and next_time(job, now - span) > now:  # so as not to step through a year of minutes
        span *= 2
    due = max(due, next_time(job, max(after, now - span)))
    while (later := next_time(job, due)) <= now:
        due = later
    return due
