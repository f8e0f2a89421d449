"""The service's users. Only a hash of each token is kept."""

import hashlib
import secrets
import time

from msgspec import Struct

from longrein.core.errors import ConflictError
from longrein.core.words import say
from longrein.store.cancels import cancel_runs_of
from longrein.store.database import Database, storable


class User(Struct, frozen=True):
    name: str
    added_at: float
    daily_budget: float | None  # in dollars


class Users(Struct, frozen=True):
    database: Database

    def add(self, name: str, daily_budget: float | None) -> str:
        """Adds a user, and gives their token, which cannot be had again."""
        token = _new_token()
        with self.database.transaction() as db:
            row = (name, _hashed(token), time.time(), daily_budget)
            if not db.execute("INSERT INTO users VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", row).rowcount:
                raise ConflictError(say("user-exists", name))
        return token

    def renew(self, name: str) -> str:
        """Gives the user a new token, in place of the one that they had."""
        with self.database.transaction() as db:
            db.execute("UPDATE users SET token_hash = ? WHERE name = ?", (_hashed(token := _new_token()), name))
        return token

    def set_budget(self, name: str, daily_budget: float | None) -> None:
        with self.database.transaction() as db:
            db.execute("UPDATE users SET budget = ? WHERE name = ?", (daily_budget, name))

    def remove(self, name: str) -> bool:
        """Revokes the token and the chat accounts, and cancels the user's runs."""
        with self.database.transaction() as db:
            is_removed = bool(db.execute("DELETE FROM users WHERE name = ?", (name,)).rowcount)
            if is_removed:
                db.execute("DELETE FROM accounts WHERE owner = ?", (name,))
                cancel_runs_of(db, name)
            return is_removed

    def link(self, account: str, name: str) -> None:
        """Makes a chat account that user's, or with no name the owner's. It is refused if it is another's."""
        with self.database.transaction() as db:
            db.execute("INSERT INTO accounts VALUES (?, ?) ON CONFLICT DO NOTHING", (account, name))
        if self.behind(account) != name:
            raise ConflictError(say("account-is-taken", account))

    def unlink(self, account: str) -> bool:
        with self.database.transaction() as db:
            return bool(db.execute("DELETE FROM accounts WHERE account = ?", (storable(account),)).rowcount)

    def behind(self, account: str) -> str | None:
        """The user whose chat account it is: empty for the owner, and None for a stranger."""
        name: str | None = self.database.value("SELECT owner FROM accounts WHERE account = ?", storable(account))
        return name

    def accounts_of(self, name: str) -> list[str]:
        return [
            each for (each,) in self.database.query("SELECT account FROM accounts WHERE owner = ? ORDER BY 1", name)
        ]

    def exist(self) -> bool:
        return bool(self.database.value("SELECT 1 FROM users LIMIT 1"))

    def all(self) -> list[User]:
        return self._users("ORDER BY name")

    def named(self, name: str) -> User | None:
        return next(iter(self._users("WHERE name = ?", name)), None)

    def with_token(self, token: str) -> User | None:
        return next(iter(self._users("WHERE token_hash = ?", _hashed(token))), None)

    def _users(self, rest: str, *values: object) -> list[User]:
        return [User(*row) for row in self.database.query(f"SELECT name, added_at, budget FROM users {rest}", *values)]


def _new_token() -> str:
    return f"lr-{secrets.token_urlsafe(32)}"


def _hashed(token: str) -> str:
    """The token's hash. A fast one is enough, since a token is 256 random bits."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
