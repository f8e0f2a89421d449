"""`longrein sessions`: list, search, export and delete."""

import sys
from collections.abc import Sequence
from datetime import datetime

import click

from longrein.cli.flags import agent_options, command, json_option
from longrein.cli.output import json_line, note, one_line, printable, write_json
from longrein.cli.wiring import open_store, tell_of_renamed, workspace_of, workspace_path
from longrein.cli.wording import counted
from longrein.core.errors import ConfigError
from longrein.core.events import in_full
from longrein.engine.asking import checked_session
from longrein.engine.erasing import erase_session
from longrein.engine.spec import Spec
from longrein.engine.transcript import transcript
from longrein.guards.private_answers import note_export
from longrein.host.text import os_text
from longrein.host.workspace import Workspace
from longrein.store.log import SqlStore
from longrein.store.sessions import Listed


@command()
@click.argument("words", nargs=-1, metavar="[list | search TEXT | export ID | delete ID...]")
@click.option("--all", "everywhere", is_flag=True, help="Cover every workspace.")
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, metavar="N", help="List at most this many.")
@json_option
@agent_options
def sessions(words: Sequence[str], spec: Spec, everywhere: bool, limit: int, as_json: bool) -> int:
    """List or search this workspace's sessions, newest first; export one as Markdown or JSON; or delete some."""
    store, workspace = open_store(spec), None if everywhere else workspace_path(spec)
    match words:
        case [] | ["list"]:
            _list(store.sessions.listed(workspace, limit), workspace, as_json)
        case ["search", *terms] if "".join(terms).strip():
            _list(store.sessions.listed(workspace, limit, os_text(" ".join(terms))), workspace, as_json)
        case ["export", session]:
            _export(store, workspace_of(spec, store), session, as_json)
        case ["delete", *sessions] if sessions:
            _delete(store, workspace_of(spec), list(dict.fromkeys(sessions)), as_json)
        case _:
            raise ConfigError("Use: longrein sessions [list | search TEXT | export ID | delete ID…]")
    if workspace and words[:1] in ((), ("list",), ("search",)):
        tell_of_renamed(store, workspace, "session")
    return 0


def _list(sessions: list[Listed], workspace: str | None, as_json: bool) -> None:
    if as_json:
        write_json([each._asdict() for each in sessions], sys.stdout)
        return
    for each in sessions:
        facts = f"{datetime.fromtimestamp(each.used_at):%Y-%m-%d %H:%M}  {counted(each.runs, 'run'):<8}"
        where = "" if workspace else f"{one_line(each.workspace)}  "
        print(f"{each.id:<12}  {facts}  {each.status or 'forked':<9}  {where}{one_line(each.title or each.text, 60)}")
    if not sessions:
        note(
            "No session found. This covers one workspace; --all covers every one." if workspace else "No session found."
        )


def _export(store: SqlStore, workspace: Workspace, session: str, as_json: bool) -> None:
    _workspace_of(store, session)
    events = store.read(session)
    if as_json:
        text = json_line({"id": session, "events": list(map(in_full, events))}, sys.stdout)
    else:
        text = printable(transcript(session, events))
    print(note_export(text, events, workspace), end="")


def _delete(store: SqlStore, workspace: Workspace, sessions: list[str], as_json: bool) -> None:
    for session in sessions:
        _workspace_of(store, session)  # so that one wrong name deletes nothing
    for session in sessions:
        erase_session(store, workspace, session)
        note(f"Deleted session {session}.")
    if as_json:
        write_json({"deleted": sessions}, sys.stdout)


def _workspace_of(store: SqlStore, session: str) -> str:
    if (workspace := store.sessions.workspace_of(checked_session(session))) is None:
        raise ConfigError(f"There is no session {session}. See: longrein sessions --all")
    return workspace
