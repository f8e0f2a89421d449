"""`longrein users`: who may use the service."""

import sys
from datetime import date

import click
from msgspec.structs import asdict

from longrein.cli.commands import Group
from longrein.cli.flags import store_options
from longrein.cli.output import note, one_line, write_json
from longrein.cli.wiring import open_store, workspace_of
from longrein.cli.wording import cost_text
from longrein.core.words import say
from longrein.engine.spec import Spec
from longrein.machine.encoding import os_text
from longrein.service.users import add_user, remove_user

users = Group("users", help="Issue and revoke tokens for the service's users.")


@users.command()
@click.argument("name", type=os_text)
@click.option("--daily-budget", type=click.FloatRange(0, 1e9), metavar="X", help="Dollars a day.")
@store_options
def add(name: str, daily_budget: float | None, spec: Spec, as_json: bool) -> None:
    """Add a user, and print their token, which is never shown again."""
    token = add_user(open_store(spec), name, daily_budget)
    if as_json:
        write_json({"name": name, "token": token}, sys.stdout)
    else:
        print(token)


@users.command()
@click.argument("name", type=os_text)
@click.option("--erase", is_flag=True, help="Also erase their sessions, notes, files and usage.")
@store_options
def remove(name: str, erase: bool, spec: Spec, as_json: bool) -> None:
    """Revoke a user's token, and cancel their runs."""
    remove_user(open_store(spec), name, workspace_of(spec) if erase else None)
    if erase:
        note(f"Erased all that was stored of {name}.")
    else:
        note(say("token-revoked", name))
        note(say("data-kept"))


@users.command("list")
@store_options
def list_users(spec: Spec, as_json: bool) -> None:
    """List the users, with what each has spent today."""
    store = open_store(spec)
    listed = [(user, store.spending.today(user.name)) for user in store.users.all()]
    if as_json:
        write_json([asdict(user) | {"spent_today": spent} for user, spent in listed], sys.stdout)
        return
    for user, spent in listed:
        budget = "" if user.daily_budget is None else f" of {cost_text(user.daily_budget)}"
        print(one_line(f"{user.name} · added {date.fromtimestamp(user.added_at)} · {cost_text(spent)}{budget} today"))
    if not listed:
        note("There are no users. To add one: longrein users add NAME")
