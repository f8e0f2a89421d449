"""`longrein users`: who may use the service."""

import sys
from collections.abc import Sequence
from datetime import date

import click
from msgspec.structs import asdict

from longrein.cli.flags import agent_options, command, json_option
from longrein.cli.output import note, one_line, write_json
from longrein.cli.wiring import open_store, workspace_of
from longrein.cli.wording import cost_text
from longrein.core.errors import ConfigError
from longrein.engine.asking import checked_user
from longrein.engine.erasing import erase_user
from longrein.engine.spec import Spec
from longrein.host.text import os_text
from longrein.store.log import SqlStore

_USAGE = "[list | add NAME | remove NAME]"


@command()
@click.argument("words", nargs=-1, metavar=_USAGE)
@click.option("--daily-budget", type=click.FloatRange(0, 1e9), metavar="X", help="For add: dollars a day.")
@click.option("--erase", is_flag=True, help="For remove: also erase their sessions, notes, files and usage.")
@json_option
@agent_options
def users(words: Sequence[str], daily_budget: float | None, erase: bool, as_json: bool, spec: Spec) -> int:
    """Manage the service's users. `add` prints the new token, which is never shown again; `remove` revokes it."""
    store = open_store(spec)
    match list(map(os_text, words)):
        case [] | ["list"]:
            _list(store, as_json)
        case ["add", name]:
            token = store.users.add(checked_user(name), daily_budget)
            if as_json:
                write_json({"name": name, "token": token}, sys.stdout)
            else:
                print(token)
        case ["remove", name] if erase:
            if not erase_user(store, workspace_of(spec), checked_user(name)):
                raise ConfigError(f"There is no user {name}. See: longrein users list")
            note(f"Erased all that was stored of {name}.")
        case ["remove", name]:
            if not store.users.remove(checked_user(name)):
                raise ConfigError(f"There is no user {name}. See: longrein users list")
            note(f"The token of {name} no longer works, and their runs are cancelled.")
            note("Their sessions and files are kept; --erase erases them.")
        case _:
            raise ConfigError(f"Use: longrein users {_USAGE}")
    return 0


def _list(store: SqlStore, as_json: bool) -> None:
    listed = [(user, store.spending.today(user.name)) for user in store.users.all()]
    if as_json:
        write_json([asdict(user) | {"spent_today": spent} for user, spent in listed], sys.stdout)
        return
    for user, spent in listed:
        budget = "" if user.daily_budget is None else f" of {cost_text(user.daily_budget)}"
        print(one_line(f"{user.name} · added {date.fromtimestamp(user.added_at)} · {cost_text(spent)}{budget} today"))
    if not listed:
        note("There are no users. To add one: longrein users add NAME")
