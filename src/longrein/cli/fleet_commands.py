"""`longrein worker` and `longrein copy-store`."""

import os
from pathlib import Path

import click

from longrein.cli.flags import agent_options, command
from longrein.cli.output import note, one_line, warnings
from longrein.cli.wiring import build_agent, load_settings, open_store
from longrein.engine.spec import Spec
from longrein.machine.settings import STORE_FILE
from longrein.store.tracing import otel
from longrein.store.transfer import copy_store


@command()
@click.option("--slots", type=click.IntRange(1, 10_000), default=100, metavar="N", help="Runs at once.")
@agent_options
def worker(spec: Spec, slots: int) -> int:
    """Advance this workspace's runs, as Temporal hands them out."""
    from longrein.service.fleet.worker import run_worker

    warnings.shows_bugs = True
    agent = build_agent(spec)
    run_worker(agent, slots, lambda: print(f"Worker {os.getpid()} is ready for {one_line(agent.folder)}", flush=True))
    otel.flush()
    os._exit(0)  # Python would wait for the threads of runs that are now another worker's


@command("copy-store")
@click.argument("file", required=False)
def copy(file: str | None) -> int:
    """Copy the SQLite store FILE (by default, the usual one) into the empty database at LONGREIN_DATABASE_URL."""
    source, target = Path(file or load_settings().home / STORE_FILE).expanduser(), open_store().database
    counts = copy_store(source, target)
    note(f"Copied to {target.path}: {', '.join(f'{count:,} {table}' for table, count in counts.items() if count)}.")
    return 0
