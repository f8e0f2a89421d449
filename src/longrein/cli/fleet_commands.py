"""`longrein worker`, `longrein schedule` and `longrein copy-store`."""

import logging
import os
import re
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import click

from longrein.cli.flags import agent_options, command, json_option
from longrein.cli.output import note, one_line, secrets, write_json
from longrein.cli.wiring import build_agent, load_settings, open_store, workspace_path
from longrein.core.errors import ConfigError
from longrein.engine.asking import checked_input
from longrein.engine.spec import Spec
from longrein.host.settings import STORE_FILE
from longrein.host.text import os_text
from longrein.server.dispatch.timetable import StoredSchedules, local_zone, next_time
from longrein.server.settings import TEMPORAL_ADDRESS
from longrein.store.database import open_database, storable
from longrein.store.log import SqlStore
from longrein.store.schedules import Job
from longrein.store.tracing import otel
from longrein.store.transfer import copy_store

if TYPE_CHECKING:
    from longrein.server.fleet.temporal import Temporal


@command()
@click.option("--slots", type=click.IntRange(1, 10_000), default=100, metavar="N", help="Runs at once.")
@agent_options
def worker(spec: Spec, slots: int) -> int:
    """Advance this workspace's runs, as Temporal hands them out."""
    from longrein.cli.digest_command import DigestFlags, run_digest
    from longrein.server.fleet.temporal import Temporal
    from longrein.server.fleet.worker import work

    logging.getLogger("temporalio").addHandler(logging.NullHandler())
    runner = build_agent(spec)
    temporal = Temporal(load_settings(), runner.store, runner.folder)

    def ready() -> None:
        print(f"Worker {os.getpid()} is ready for {one_line(runner.folder)}", flush=True)

    work(runner, temporal, slots, lambda sources: run_digest(sources, spec, DigestFlags()), ready)
    otel.flush()
    os._exit(0)  # Python would wait for the threads of runs that are now another worker's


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
    scheduler = _scheduler(store, folder)
    jobs = {name: each.job for name, each in store.schedules.all(folder).items() if not each.owner}
    match list(map(os_text, words)):
        case [] | ["list"] if as_json:
            write_json(jobs, sys.stdout)
        case [] | ["list"]:
            for name, job in jobs.items():
                print(one_line(f"{name}: {job.cron} ({job.zone}): {job.prompt or 'digest ' + ' '.join(job.sources)}"))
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
            if name not in jobs:
                raise ConfigError(f"There is no schedule {name}. See: longrein schedule list")
            scheduler.remove_schedule(name)
        case _:
            raise ConfigError("Use: longrein schedule [list | add NAME CRON PROMPT | remove NAME]")
    return 0


def _scheduler(store: SqlStore, folder: str) -> "Temporal | StoredSchedules":
    if not load_settings().text(TEMPORAL_ADDRESS):
        return StoredSchedules(store, folder)
    from longrein.server.fleet.temporal import Temporal

    return Temporal(load_settings(), store, folder)


@command("copy-store")
@click.argument("file", required=False)
def copy(file: str | None) -> int:
    """Copy the SQLite store FILE (by default, the usual one) into the empty database at LONGREIN_DATABASE_URL."""
    source, target = Path(file or load_settings().home / STORE_FILE).expanduser(), open_store().database
    if target.dialect != "postgres":
        raise ConfigError("Set LONGREIN_DATABASE_URL to the PostgreSQL database to copy into.")
    if not source.is_file():
        raise ConfigError(f"There is no store at {source}.")
    counts = copy_store(open_database(source), target)
    note(f"Copied to {target.path}: {', '.join(f'{count:,} {table}' for table, count in counts.items() if count)}.")
    return 0
