"""Erases a session, or all that is stored of a user."""

import shutil
from pathlib import Path

from longrein.core.errors import NotFoundError
from longrein.host.homes import attachments_folder, home_of
from longrein.store.log import SqlStore
from longrein.store.notes import Notes


def erase_session(store: SqlStore, session: str) -> None:
    """The lease proves that no run is using it."""
    if (workspace := store.sessions.workspace_of(session)) is None:
        raise NotFoundError(f"There is no session {session}.")
    store.count_older_spending()
    store.sessions.delete(store.acquire(session, workspace))


def erase_user(store: SqlStore, home: Path, user: str) -> bool:
    """Gives whether they had a token, a session or a folder.

    If one of their runs is at work, it raises `SessionBusyError` and can be called again.
    """
    had_token = store.users.remove(user)  # first, so that nothing new comes in
    sessions = store.sessions.of_user(user)
    folders = [Path(workspace, attachments_folder(user)) for workspace in store.sessions.workspaces_of(user)]
    for session in sessions:
        erase_session(store, session)
    found = [folder for folder in (*folders, home_of(home, user)) if folder.is_dir()]
    for folder in found:
        shutil.rmtree(folder)
    Notes(store.database, user).forget_all()
    store.forget_usage(user, str(home_of(home, user).resolve()))
    return bool(had_token or sessions or found)
