"""What the store needs of a database. Its SQL is written once, with `?` for values, for SQLite and PostgreSQL."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol

from longrein.core.errors import StoreError

IN_MEMORY = ":memory:"
Dialect = Literal["sqlite", "postgres"]


class LostConnectionError(StoreError):
    """The connection broke. A transaction that was under way may or may not have been committed."""


class Transaction(Protocol):
    def execute(self, sql: str, values: Sequence[Any] = ..., /) -> Any: ...
    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> Any: ...


class Database(Protocol):
    dialect: Dialect
    path: str  # for messages, so with no password

    def query(self, sql: str, *values: object) -> list[Any]: ...
    def close(self) -> None: ...

    def transaction(self, may_lag: bool = False) -> AbstractContextManager[Transaction]:
        """One that `may_lag` survives a kill, but need not reach the disk before the next one does."""

    def take_turns(self, db: Transaction, at: str) -> None:
        """Until this transaction ends, any other that asks for the same turn waits."""

    def scrub(self) -> None:
        """After a deletion, wipe what the engine would keep of it, as far as that can be done."""

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.query(sql, *values)), None)


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


def elements(dialect: Dialect, kind: str) -> str:
    """A subquery for the items of a JSON array, as a column named `item`."""
    source = "json_each(?)" if dialect == "sqlite" else "json_array_elements_text(CAST(? AS json))"
    return f"(SELECT CAST(value AS {kind}) AS item FROM {source})"


def storable(text: str) -> str:
    """The text with what a database cannot hold escaped: a NUL, or bytes of a folder's name that are not Unicode."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
