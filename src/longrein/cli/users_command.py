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
from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.engine.asking import checked_user
from longrein.engine.spec import Spec
from longrein.machine.encoding import os_text
from longrein.service.users import add_user, link_account, remove_user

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


@users.command()
@click.argument("words", nargs=-1, metavar="NAME CHANNEL:ID", type=os_text)
@click.option("--owner", "is_owner", is_flag=True, help="In place of NAME: it is yours, and gets the served workspace.")
@store_options
def link(words: tuple[str, ...], is_owner: bool, spec: Spec, as_json: bool) -> None:
    """Let a chat account talk to the bot, as that user."""
    if len(words) != 2 - is_owner:
        raise click.UsageError(say("link-usage"))
    link_account(open_store(spec), "" if is_owner else checked_user(words[0]), words[-1])


@users.command()
@click.argument("account", metavar="CHANNEL:ID", type=os_text)
@store_options
def unlink(account: str, spec: Spec, as_json: bool) -> None:
    """Make a chat account a stranger again."""
    if not open_store(spec).users.unlink(account):
        raise ConfigError(say("account-not-linked", account))


@users.command("list")
@store_options
def list_users(spec: Spec, as_json: bool) -> None:
    """List the users, with what each has spent today."""
    store = open_store(spec)
    listed = [(user, store.spending.today(user.name), store.users.accounts_of(user.name)) for user in store.users.all()]
    if as_json:
        write_json([asdict(user) | {"spent_today": spent, "accounts": own} for user, spent, own in listed], sys.stdout)
        return
    for user, spent, accounts in listed:
        budget = "" if user.daily_budget is None else f" of {cost_text(user.daily_budget)}"
        facts = [user.name, f"added {date.fromtimestamp(user.added_at)}", f"{cost_text(spent)}{budget} today"]
        print(one_line(" · ".join([*facts, *accounts])))
    if owners := store.users.accounts_of(""):
        note(say("owners-accounts", ", ".join(owners)))
    if not listed:
        note("There are no users. To add one: longrein users add NAME")
