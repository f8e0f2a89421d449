"""`longrein schedule`: list, add and remove."""

import re
import sys
import time
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import click
from msgspec.structs import asdict

from longrein.cli.commands import Group
from longrein.cli.flags import store_options
from longrein.cli.output import note, one_line, secrets, write_json
from longrein.cli.wiring import load_settings, open_store, tell_of_renamed, workspace_path
from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.engine.asking import checked_input
from longrein.engine.spec import Spec
from longrein.machine.encoding import os_text
from longrein.machine.language import spoken
from longrein.service.scheduler import scheduler_of
from longrein.service.schedules.times import local_zone, next_time
from longrein.service.schedules.timetable import trouble_with
from longrein.store.database import storable
from longrein.store.log import SqlStore
from longrein.store.schedules import Job, Schedule

schedule = Group("schedule", help="Have the service, or the workers, run a prompt or a digest on a cron line.")


@schedule.command()
@click.argument("name", type=os_text)
@click.argument("cron", type=os_text)
@click.argument("words", nargs=-1, required=True, metavar="PROMPT", type=os_text)
@click.option("--digest", "is_digest", is_flag=True, help="In place of PROMPT come a digest's sources.")
@click.option("--zone", metavar="NAME", help="The time zone of CRON, such as Asia/Shanghai. Default: this machine's.")
@store_options
def add(
    name: str, cron: str, words: tuple[str, ...], is_digest: bool, zone: str | None, spec: Spec, as_json: bool
) -> None:
    """Add a schedule."""
    store, folder = open_store(spec), storable(workspace_path(spec))
    if not re.fullmatch(r"[\w-]{1,60}", name):
        raise ConfigError("A schedule's name may have up to 60 letters, digits, - and _.")
    prompt = "" if is_digest else secrets.redact(checked_input(" ".join(words)))
    job = Job(cron, zone or local_zone(), prompt, words if is_digest else ())
    scheduler_of(load_settings(), store, folder).add_schedule(name, job)
    note(say("schedule-added", name, job.zone))
    with suppress(ConfigError):  # Temporal takes some lines that are not known here
        due = datetime.fromtimestamp(next_time(job, time.time()), ZoneInfo(job.zone))
        note(say("next-due", f"{due:%Y-%m-%d %H:%M}"))


@schedule.command()
@click.argument("name", type=os_text)
@store_options
def remove(name: str, spec: Spec, as_json: bool) -> None:
    """Remove a schedule."""
    store, folder = open_store(spec), storable(workspace_path(spec))
    if name not in _owners(store, folder):
        raise ConfigError(f"There is no schedule {name}. See: longrein schedule list")
    scheduler_of(load_settings(), store, folder).remove_schedule(name)


@schedule.command("list")
@store_options
def list_schedules(spec: Spec, as_json: bool) -> None:
    """List the schedules, with anything that needs seeing to."""
    store, folder, listed = open_store(spec), storable(workspace_path(spec)), {}
    for name, each in _owners(store, folder).items():
        job, trouble = each.job, trouble_with(each, store)
        listed[name] = (asdict(job) if job else {}) | ({"problem": trouble} if trouble else {})
        if not as_json:
            what = f"{job.cron} ({job.zone}): {job.prompt or 'digest ' + ' '.join(job.sources)}" if job else "?"
            print(one_line(f"{name}: {what}") + (trouble and f"\n  {spoken(one_line(trouble))}"))
    if as_json:
        write_json(listed, sys.stdout)
    tell_of_renamed(store, folder, "schedule")


def _owners(store: SqlStore, folder: str) -> dict[str, Schedule]:
    """The schedules that belong to no user of the service."""
    return {name: each for name, each in store.schedules.all(folder).items() if not each.owner}
