"""`longrein adopt`: gives a workspace what was stored under its earlier path."""

import os
from collections.abc import Iterable
from functools import partial

import click

from longrein.cli.flags import agent_options, command
from longrein.cli.output import note
from longrein.cli.wiring import load_settings, open_store, workspace_path
from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.engine.spec import Spec
from longrein.machine.homes import USERS_FOLDER, digest_of
from longrein.service.scheduler import scheduler_of
from longrein.service.settings import TEMPORAL_ADDRESS
from longrein.store.database import storable
from longrein.store.log import SqlStore
from longrein.store.schedules import Schedule


@command()
@click.argument("folder")
@partial(agent_options, only=("agent", "workspace"))
def adopt(folder: str, spec: Spec) -> int:
    """Take over the notes, sessions and schedules of FOLDER, which was renamed or moved to this workspace."""
    store, new = open_store(spec), storable(workspace_path(spec))
    old = storable(os.path.abspath(os.path.expanduser(folder)))
    if old == new or old not in store.workspaces.holdings():
        raise ConfigError(f"Nothing is stored for another workspace at {old}. See: longrein sessions --all")
    schedules = store.schedules.all(old)
    if taken := sorted(schedules.keys() & store.schedules.all(new).keys()):
        raise ConfigError(f"Both have a schedule {taken[0]}. Remove this workspace's first.")
    folders = (load_settings().home / USERS_FOLDER).glob(f"*/files-{digest_of(old)}")
    guests = [(str(each.resolve()), str(each.resolve().with_name(f"files-{digest_of(new)}"))) for each in folders]
    if crowded := [after for _, after in guests if os.path.isdir(after) and os.listdir(after)]:
        raise ConfigError(f"A user of the service has files under both names. Empty {crowded[0]} first.")
    store.workspaces.move(old, new, guests)
    for before, after in guests:
        os.replace(before, after)
    if schedules and load_settings().text(TEMPORAL_ADDRESS):
        _move_in_temporal(store, old, new, schedules.values())
    note(say("adopted", old))
    return 0


def _move_in_temporal(store: SqlStore, old: str, new: str, schedules: Iterable[Schedule]) -> None:
    """Moves the schedules in Temporal, which knows each by its workspace."""
    for schedule in schedules:
        if schedule.job and schedule.fired_at is None:
            before, after = (scheduler_of(load_settings(), store, folder, schedule) for folder in (old, new))
            after.add_schedule(schedule.name, schedule.job)
            before.remove_schedule(schedule.name)
