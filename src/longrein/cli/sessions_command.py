"""`longrein sessions`: list, search, export and delete."""

import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import click

from longrein.cli.commands import Group
from longrein.cli.flags import store_options
from longrein.cli.output import json_line, note, one_line, printable, write_json
from longrein.cli.wiring import open_store, tell_of_renamed, workspace_of, workspace_path
from longrein.cli.wording import cost_text, counted
from longrein.core.errors import ConfigError
from longrein.core.events import in_full
from longrein.core.words import say
from longrein.engine.asking import checked_session
from longrein.engine.erasure import erase_session
from longrein.engine.spec import Spec
from longrein.engine.transcript import transcript
from longrein.guards.private_answers import note_export
from longrein.machine.encoding import os_text
from longrein.store.log import SqlStore

sessions = Group("sessions", help="List, search, export or delete sessions.")
_all_option = click.option("--all", "everywhere", is_flag=True, help="Cover every workspace.")
_limit_option = click.option(
    "--limit", type=click.IntRange(1, 10**9), default=50, metavar="N", help="Show at most this many."
)


@sessions.command("list")
@_all_option
@_limit_option
@store_options
def list_sessions(**options: Any) -> None:
    """List this workspace's sessions, newest first."""
    _show("", **options)


@sessions.command()
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@_all_option
@_limit_option
@store_options
def search(words: Sequence[str], **options: Any) -> None:
    """List the sessions that have these words."""
    if not (text := os_text(" ".join(words))).strip():
        raise click.UsageError("There is nothing to search for.")
    _show(text, **options)


def _show(text: str, spec: Spec, everywhere: bool, limit: int, as_json: bool) -> None:
    store, workspace = open_store(spec), None if everywhere else workspace_path(spec)
    found = store.sessions.listed(workspace, limit, text)
    store.count_older_spending()
    costs = {each.id: store.sessions.cost_of(each.id) for each in found}
    if as_json:
        write_json([each._asdict() | {"cost": costs[each.id]} for each in found], sys.stdout)
    elif not found:
        note(say("no-session-found-here") if workspace else say("no-session-found"))
    else:
        for each in found:
            facts = f"{datetime.fromtimestamp(each.used_at):%Y-%m-%d %H:%M}  {counted(each.runs, 'run'):<8}"
            facts += f"  {'$?' if costs[each.id] is None else cost_text(costs[each.id]):<9}"
            where = "" if workspace else f"{one_line(each.workspace)}  "
            print(
                f"{each.id:<12}  {facts}  {each.status or 'forked':<9}  {where}{one_line(each.title or each.text, 60)}"
            )
    if workspace:
        tell_of_renamed(store, workspace, "session")


@sessions.command()
@click.argument("session", metavar="ID")
@store_options
def export(session: str, spec: Spec, as_json: bool) -> None:
    """Print a session as Markdown, or its whole log as JSON."""
    store = open_store(spec)
    _check_exists(store, session)
    events = store.read(session)
    if as_json:
        text = json_line({"id": session, "events": list(map(in_full, events))}, sys.stdout)
    else:
        text = printable(transcript(session, events))
    print(note_export(text, events, workspace_of(spec, store)), end="")


@sessions.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@store_options
def delete(ids: Sequence[str], spec: Spec, as_json: bool) -> None:
    """Erase sessions, with their sub-agents and their copies for undo."""
    store, workspace, ids = open_store(spec), workspace_of(spec), list(dict.fromkeys(ids))
    for session in ids:
        _check_exists(store, session)  # so that one wrong name deletes nothing
    for session in ids:
        erase_session(store, workspace, session)
        note(say("session-deleted", session))
    if as_json:
        write_json({"deleted": ids}, sys.stdout)


def _check_exists(store: SqlStore, session: str) -> None:
    if store.sessions.workspace_of(checked_session(session)) is None:
        raise ConfigError(say("unknown-session", session))
