"""`longrein worker` and `longrein copy-store`."""

import logging
import os
from functools import partial
from pathlib import Path

import click

from longrein.cli.flags import agent_options, command
from longrein.cli.output import note, one_line
from longrein.cli.wiring import build_agent, load_settings, open_store
from longrein.core.errors import ConfigError
from longrein.engine.spec import Spec
from longrein.host.settings import STORE_FILE
from longrein.store.database import open_database
from longrein.store.tracing import otel
from longrein.store.transfer import copy_store


@command()
@click.option("--slots", type=click.IntRange(1, 10_000), default=100, metavar="N", help="Runs at once.")
@agent_options
def worker(spec: Spec, slots: int) -> int:
    """Advance this workspace's runs, as Temporal hands them out."""
    from longrein.cli.digest_command import scheduled_digest
    from longrein.server.fleet.temporal import Temporal
    from longrein.server.fleet.worker import work

    logging.getLogger("temporalio").addHandler(logging.NullHandler())
    runner = build_agent(spec)
    temporal = Temporal(load_settings(), runner.store, runner.folder)

    def ready() -> None:
        print(f"Worker {os.getpid()} is ready for {one_line(runner.folder)}", flush=True)

    work(runner, temporal, slots, partial(scheduled_digest, spec), ready)
    otel.flush()
    os._exit(0)  # Python would wait for the threads of runs that are now another worker's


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
