"""Erases a session, or all that is stored of a user, wherever their words may have come to lie."""

import re
import shutil
import time
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from longrein.core import events as ev
from longrein.core.errors import DamagedError, NotFoundError, SessionBusyError
from longrein.core.words import say
from longrein.core.writers import await_cancelled
from longrein.engine.attachments import KEPT_AS
from longrein.formats.cache import Cache
from longrein.guards.undo.entries import path_named
from longrein.kits.tables.audit import erase_queries
from longrein.machine import attachment_owners
from longrein.machine.atomic import write_atomically
from longrein.machine.boundary import Owner
from longrein.machine.homes import home_of
from longrein.machine.sandbox.overlay import Overlay
from longrein.machine.settings import CACHE_FOLDER, HISTORY_FILE, TRIALS_FILE
from longrein.machine.workspace import Workspace
from longrein.store.log import SqlStore
from longrein.store.notes import Notes

_STOPPING_SECONDS = 15
_HISTORY_ENTRY = re.compile(rb"\n# [^\n]*\n((?:\+[^\n]*\n)+)")  # as prompt_toolkit writes one


class Traces(Struct):
    """What sessions have left outside the store."""

    sessions: set[str] = set()
    runs: set[str] = set()
    typed: set[str] = set()
    files: set[Path] = set()  # that they attached or changed
    copies: dict[Path, float] = {}  # attachments that were copied into the workspace, each with when


def erase_session(store: SqlStore, workspace: Workspace, session: str) -> None:
    """Erases a session and its traces. `workspace` is the one that is open, which need not be the session's."""
    if (owner := store.sessions.owner_of(session)) is None:
        raise NotFoundError(say("no-such-session", session))
    traces = Traces()
    _delete(store, workspace, session, traces)
    for copy, made_at in traces.copies.items():
        _remove_copy(store, owner, copy, made_at)
    home = workspace.boundary.home
    erase_queries(home, owner.user, traces.sessions)
    if not owner.user:
        _erase_from_history(home / HISTORY_FILE, traces.typed)
    _purge_caches(home_of(home, owner.user) if owner.service else home, traces)


def erase_user(store: SqlStore, workspace: Workspace, user: str) -> bool:
    """Erases all that is a user's, and cancels their runs. Gives whether they had a token, a session or a folder.

    If one of those does not stop in time, it raises `SessionBusyError` and can be called again.
    """
    had_token = store.users.remove(user)  # first, so that nothing new comes in
    store.cancels.post_for_user(user)
    home, sessions, traces = workspace.boundary.home, store.sessions.of_user(user), Traces()
    roots = {workspace.root, *map(Path, store.sessions.workspaces_of(user))}
    give_up = time.monotonic() + _STOPPING_SECONDS
    for session in sessions:
        while not _is_deleted(store, workspace, session, traces, give_up):
            time.sleep(store.poll_seconds)
    if (home / TRIALS_FILE).is_file():  # evaluations that were run in their name
        with closing(SqlStore(home / TRIALS_FILE)) as of_trials:
            for session in of_trials.sessions.of_user(user):
                _delete(of_trials, workspace, session, traces)
            of_trials.forget_user(user)
    attached = [folder for root in roots for folder in attachment_owners.claimed_by(user, root)]
    found = [folder for folder in (*attached, home_of(home, user)) if folder.is_dir()]
    for folder in found:
        shutil.rmtree(folder)
        store.derived.forget_under(str(folder))
    for folder in attached:
        attachment_owners.release(folder)
    Notes(store.database, user).forget_all()
    store.forget_user(user)
    _purge_caches(home, traces)
    return bool(had_token or sessions or found)


def _is_deleted(store: SqlStore, workspace: Workspace, session: str, traces: Traces, give_up: float) -> bool:
    try:
        _delete(store, workspace, session, traces)
    except SessionBusyError:
        if time.monotonic() > give_up:
            raise
        return False
    return True


def _delete(store: SqlStore, workspace: Workspace, session: str, traces: Traces) -> None:
    """Deletes a session under its lease, which proves that no run is using it."""
    folder = store.sessions.workspace_of(session) or ""
    store.count_older_spending()
    await_cancelled(session)
    lease = store.acquire(session, folder)
    root = Path(folder) if Path(folder).is_dir() else workspace.root  # it may have been renamed since
    for name in store.sessions.family_of(session):
        traces.sessions.add(name)
        with suppress(DamagedError):
            _note_traces(store.read(name), root, traces)
    store.sessions.delete(lease)


def _note_traces(events: list[ev.Event], root: Path, traces: Traces) -> None:
    for event in events:
        match event:
            case ev.RunStarted():
                traces.typed.add(event.input)
                traces.runs.add(event.run_id)
                traces.files |= {root / each.name for each in event.attachments}
            case ev.Steered():
                traces.typed.add(event.text)
            case ev.FilesChanged():
                traces.files |= {path_named(root, each.path) for each in event.changes}
            case ev.Warned() if event.kind.startswith(KEPT_AS):
                traces.copies.setdefault(root / event.kind.removeprefix(KEPT_AS), event.at)


def _remove_copy(store: SqlStore, owner: Owner, copy: Path, made_at: float) -> None:
    """Removes an attachment's copy, unless it is someone's own file, has changed, or is another session's too."""
    entry = copy.parent if owner.user else copy
    is_ours = entry in attachment_owners.claimed_by(owner.user, entry.parents[1])
    if not (is_ours and copy.is_file() and copy.stat().st_mtime <= made_at + 0.001):
        return
    kind = f"{KEPT_AS}{copy.relative_to(entry.parents[1]).as_posix()}"
    if not store.sessions.holding(owner.user, msgspec.json.encode(kind).decode()):
        copy.unlink()
        store.derived.forget_under(str(copy))
        if not owner.user:
            attachment_owners.release(copy)


def _erase_from_history(file: Path, typed: Collection[str]) -> None:
    """Takes lines out of those that the chat offers again."""

    def kept(entry: re.Match[bytes]) -> bytes:
        text = re.sub(rb"(?m)^\+", b"", entry[1]).decode(errors="replace").strip()
        return b"" if text in typed else entry[0]

    if file.is_file() and (rest := _HISTORY_ENTRY.sub(kept, whole := file.read_bytes())) != whole:
        write_atomically(file, rest)


def _purge_caches(home: Path, traces: Traces) -> None:
    """Drops what was made of these files, and of any that has gone or changed. The rest took long to make."""
    from longrein.kits.documents.index import purge_indexes  # which every agent's start would otherwise pay for

    for run_id in traces.runs:
        Overlay.of_run(home, run_id).drop()
    Cache(home / CACHE_FOLDER).purge(traces.files)
    purge_indexes(home / CACHE_FOLDER, traces.files)
