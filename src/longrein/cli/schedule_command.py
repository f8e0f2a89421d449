"""`longrein schedule`: list, add and remove."""

import re
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import click
from msgspec.structs import asdict

from longrein.cli.flags import command, json_option
from longrein.cli.output import note, one_line, secrets, write_json
from longrein.cli.wiring import load_settings, open_store, tell_of_renamed, workspace_path
from longrein.core.errors import ConfigError
from longrein.engine.asking import checked_input
from longrein.engine.spec import Spec
from longrein.host.language import spoken
from longrein.host.text import os_text
from longrein.server.dispatch.times import local_zone, next_time
from longrein.server.dispatch.timetable import StoredSchedules, trouble_with
from longrein.server.settings import TEMPORAL_ADDRESS
from longrein.store.database import storable
from longrein.store.log import SqlStore
from longrein.store.schedules import Job, Schedule

if TYPE_CHECKING:
    from longrein.server.fleet.temporal import Temporal


@command()
@click.argument("words", nargs=-1, metavar="[list | add NAME CRON PROMPT | remove NAME]")
@click.option("--digest", "is_digest", is_flag=True, help="In place of PROMPT come a digest's sources.")
@click.option("--zone", metavar="NAME", help="The time zone of CRON, such as Asia/Shanghai. Default: this machine's.")
@click.option("-w", "--workspace", metavar="DIR", help="The workspace whose service or workers carry it out.")
@click.option("--agent", metavar="MODULE:NAME", help="The agent that they run, if it has its own store or workspace.")
@json_option
def schedule(words: Sequence[str], is_digest: bool, zone: str | None, as_json: bool, **where: Any) -> int:
    """Have the service, or the workers, run a prompt or a digest on a cron line."""
    store, folder = open_store(Spec(**where)), storable(workspace_path(Spec(**where)))
    scheduler = scheduler_of(store, folder)
    schedules = {name: each for name, each in store.schedules.all(folder).items() if not each.owner}
    match list(map(os_text, words)):
        case [] | ["list"]:
            _list(list(schedules.values()), store, as_json)
            tell_of_renamed(store, folder, "schedule")
        case ["add", name, cron, *rest] if rest:
            if not re.fullmatch(r"[\w-]{1,60}", name):
                raise ConfigError("A schedule's name may have up to 60 letters, digits, - and _.")
            prompt = "" if is_digest else secrets.redact(checked_input(" ".join(rest)))
            job = Job(cron, zone or local_zone(), prompt, tuple(rest) if is_digest else ())
            scheduler.add_schedule(name, job)
            note(f"Added {name}, in the time zone {job.zone}.")
            with suppress(ConfigError):  # Temporal takes some lines that are not known here
                due = datetime.fromtimestamp(next_time(job, time.time()), ZoneInfo(job.zone))
                note(f"It is next due at {due:%Y-%m-%d %H:%M}.")
        case ["remove", name]:
            if name not in schedules:
                raise ConfigError(f"There is no schedule {name}. See: longrein schedule list")
            scheduler.remove_schedule(name)
        case _:
            raise ConfigError("Use: longrein schedule [list | add NAME CRON PROMPT | remove NAME]")
    return 0


def _list(schedules: list[Schedule], store: SqlStore, as_json: bool) -> None:
    listed = {}
    for each in schedules:
        job, trouble = each.job, trouble_with(each, store)
        listed[each.name] = (asdict(job) if job else {}) | ({"problem": trouble} if trouble else {})
        if not as_json:
            what = f"{job.cron} ({job.zone}): {job.prompt or 'digest ' + ' '.join(job.sources)}" if job else "?"
            print(one_line(f"{each.name}: {what}") + (trouble and f"\n  {spoken(one_line(trouble))}"))
    if as_json:
        write_json(listed, sys.stdout)


def scheduler_of(store: SqlStore, folder: str) -> "Temporal | StoredSchedules":
    if not load_settings().text(TEMPORAL_ADDRESS):
        return StoredSchedules(store, folder)
    from longrein.server.fleet.temporal import Temporal

    return Temporal(load_settings(), store, folder)
