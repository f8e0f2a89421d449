"""The store in PostgreSQL: a pool of connections to the schema `longrein`."""

import logging
import re
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from msgspec import Struct
from psycopg_pool import ConnectionPool

from longrein.core.errors import StoreError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.store import migrations
from longrein.store.database import Database, LostConnectionError, Transaction

CONNECTIONS = 10
_WAIT_SECONDS = 30
_OPTIONS: Json = {"autocommit": True, "connect_timeout": 10, "client_encoding": "utf8", "application_name": "longrein"}
# A process that is paused within a transaction must not keep its locks from the one that takes over.
_SETTINGS = "SET search_path = longrein; SET idle_in_transaction_session_timeout = '4s'; SET synchronous_commit = on"

logging.getLogger("psycopg").addHandler(logging.NullHandler())


class _Transaction(Struct, frozen=True):
    connection: psycopg.Connection[Any]

    def execute(self, sql: str, values: Sequence[Any] = (), /) -> Any:
        return self.connection.execute(sql.replace("?", "%s"), values or None)

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> None:
        self.connection.cursor().executemany(sql.replace("?", "%s"), rows)


class PostgresDatabase(Database):
    def __init__(self, url: str) -> None:
        self.dialect, self._url = "postgres", url
        self.path = re.sub(r"//.*@|\?.*", lambda private: "//" if "@" in private[0] else "", url)
        with self._guarded(), self.connect() as connection, connection.transaction():
            self._migrate(_Transaction(connection))
        self._pool = ConnectionPool(
            url,
            kwargs=dict(_OPTIONS),
            min_size=1,
            max_size=CONNECTIONS,
            timeout=_WAIT_SECONDS,
            configure=lambda connection: connection.execute(_SETTINGS).close(),
            open=True,
        )
        self._closed = weakref.finalize(self, self._pool.close, 0.1)

    def connect(self) -> psycopg.Connection[Any]:
        """Open a connection outside the pool."""
        connection = psycopg.connect(self._url, **_OPTIONS)
        connection.execute(_SETTINGS)
        return connection

    def query(self, sql: str, *values: object) -> list[Any]:
        """The query's rows. It is tried again on a lost connection, since after a restart every pooled one is dead."""
        for _ in range(CONNECTIONS + 1):
            with suppress(LostConnectionError):
                return self._query(sql, values)
        return self._query(sql, values)

    @contextmanager
    def transaction(self, may_lag: bool = False) -> Iterator[Transaction]:
        self.query("SELECT")  # which waits for a server that is restarting, where the caller's work could not
        with self._connection() as connection, connection.transaction():
            yield _Transaction(connection)

    def take_turns(self, db: Transaction, at: str) -> None:
        db.execute("SELECT pg_advisory_xact_lock(hashtext(?))", (f"longrein {at}",))

    def scrub(self) -> None:
        """Do nothing: deleted rows stay in the server's files until it vacuums them, and in its archives."""

    def close(self) -> None:
        self._closed()

    def _query(self, sql: str, values: Sequence[object]) -> list[Any]:
        with self._connection() as connection:
            rows: list[Any] = _Transaction(connection).execute(sql, values).fetchall()
            return rows

    @contextmanager
    def _connection(self) -> Iterator[psycopg.Connection[Any]]:
        with self._guarded(), self._pool.connection() as connection:
            try:
                yield connection
            except psycopg.Error as error:
                if not connection.broken:
                    raise
                self._pool.drain()
                raise LostConnectionError(f"The connection to {self.path} was lost. Resume when it is back.") from error

    def _migrate(self, db: Transaction) -> None:
        self.take_turns(db, "migration")
        [(exists,)] = db.execute("SELECT to_regclass('longrein.format') IS NOT NULL")
        if not exists:
            db.execute("CREATE SCHEMA IF NOT EXISTS longrein; CREATE TABLE format AS SELECT 0 AS version")
        [(version,)] = db.execute("SELECT version FROM format")
        for index in migrations.after(version, self.path):
            migrations.apply(db, index, "postgres")
            db.execute("UPDATE format SET version = ?", (index + 1,))

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".").replace(self._url, self.path)
            raise StoreError(f"{say('cannot-use-store', self.path, cause)} Check LONGREIN_DATABASE_URL.") from error
