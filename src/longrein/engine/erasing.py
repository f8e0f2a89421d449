"""Erases a session, or all that is stored of a user."""

import shutil
from pathlib import Path

from longrein.core.errors import NotFoundError
from longrein.host.homes import home_of
from longrein.store.log import SqlStore
from longrein.store.notes import Notes


def erase_session(store: SqlStore, session: str) -> None:
    """The lease proves that no run is using it."""
    if (workspace := store.sessions.workspace_of(session)) is None:
        raise NotFoundError(f"There is no session {session}.")
    store.count_older_spending()
    store.sessions.delete(store.acquire(session, workspace))


def erase_user(store: SqlStore, home: Path, user: str) -> None:
    """If one of their runs is at work, it raises `SessionBusyError` and can be called again."""
    store.users.remove(user)  # first, so that nothing new comes in
    for session in store.sessions.of_user(user):
        erase_session(store, session)
    Notes(store.database, user).forget_all()
    store.forget_usage(user, str(home_of(home, user).resolve()))
    if (own := home_of(home, user)).exists():
        shutil.rmtree(own)
