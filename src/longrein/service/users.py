"""Who may use the service."""

import re

from longrein.core.errors import ConfigError, NotFoundError
from longrein.core.words import say
from longrein.engine.asking import checked_user
from longrein.engine.erasure import erase_user
from longrein.machine.workspace import Workspace
from longrein.service.settings import CHANNELS
from longrein.store.log import SqlStore


def add_user(store: SqlStore, name: str, daily_budget: float | None) -> str:
    """Adds a user, and gives their token, which is not stored and so can never be shown again."""
    return store.users.add(checked_user(name), daily_budget)


def link_account(store: SqlStore, name: str, account: str) -> None:
    """Lets a chat account act as that user, or with no name as the owner."""
    if not re.fullmatch(rf"({'|'.join(CHANNELS)}):[!-~]{{1,200}}", account):
        raise ConfigError(say("not-an-account", ", ".join(CHANNELS)))
    if name and not store.users.named(name):
        raise ConfigError(say("no-such-user", name))
    store.users.link(account, name)


def remove_user(store: SqlStore, name: str, erase_from: Workspace | None = None) -> None:
    """Revokes their token and cancels their runs. Given the served workspace, it also erases all that is theirs."""
    user = checked_user(name)
    if not (erase_user(store, erase_from, user) if erase_from else store.users.remove(user)):
        raise ConfigError(say("no-such-user", name))


def known_user(store: SqlStore, name: str) -> str:
    if not store.users.named(name):
        raise NotFoundError(say("no-such-user", name))
    return name
