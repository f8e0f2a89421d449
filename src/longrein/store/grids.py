"""The rows of each grid: what an extraction found in each file, and what the user has corrected."""

from collections.abc import Collection

import msgspec
from msgspec import Struct

from longrein.core.messages import Json
from longrein.store.database import Database, Transaction, storable

_SESSION = "(SELECT key FROM sessions WHERE id = ?)"
_OF_ROW = f"session = {_SESSION} AND path = ?"
_NEXT_VERSION = f"(SELECT coalesce(max(version), 0) + 1 FROM grid_rows WHERE session = {_SESSION})"


class GridRow(Struct, frozen=True):
    path: str
    version: int  # higher with each change to any row of its grid
    cells: dict[str, Json]  # by column
    problem: str
    corrections: Json  # values, by column


class Grids(Struct, frozen=True):
    database: Database

    def list_files(self, session: str, paths: Collection[str], gone: str) -> None:
        """Gives each file a row. Any other row is dropped or, if it has corrections, given `gone` as its problem."""
        with self.database.transaction() as db:
            self.database.take_turns(db, "grids")
            had = dict(db.execute(f"SELECT path, corrections FROM grid_rows WHERE session = {_SESSION}", (session,)))
            [(version,)] = db.execute(f"SELECT {_NEXT_VERSION}", (session,))
            wanted = set(map(storable, paths))
            db.executemany(
                "INSERT INTO grid_rows (session, path, version) SELECT key, ?, ? FROM sessions WHERE id = ?",
                [(path, version, session) for path in wanted - had.keys()],
            )
            for path in had.keys() - wanted:
                if had[path] == "{}":
                    db.execute(f"DELETE FROM grid_rows WHERE {_OF_ROW}", (session, path))
                else:
                    _change(db, session, path, "problem = ?", gone)

    def fill(self, session: str, path: str, cells: object | None, problem: str) -> None:
        """Puts in what a file gave. With no cells, as when the model is down, the row keeps those that it has."""
        written = None if cells is None else msgspec.json.encode(cells).decode()
        with self.database.transaction(may_lag=True) as db:
            self.database.take_turns(db, "grids")
            _change(db, session, path, "cells = coalesce(?, cells), problem = ?", written, storable(problem))

    def correct(self, session: str, path: str, column: str, value: object, is_taken_back: bool) -> bool:
        """Gives whether there is such a row."""
        with self.database.transaction() as db:
            self.database.take_turns(db, "grids")
            rows = db.execute(
                f"SELECT corrections FROM grid_rows WHERE {_OF_ROW}", (session, storable(path))
            ).fetchall()
            for (stored,) in rows:
                corrections = msgspec.json.decode(stored) | {column: value}
                if is_taken_back:
                    del corrections[column]
                _change(db, session, path, "corrections = ?", msgspec.json.encode(corrections).decode())
            return bool(rows)

    def rows(self, session: str, after: int = 0) -> list[GridRow]:
        """Those that have changed since that version."""
        sql = f"SELECT {', '.join(GridRow.__struct_fields__)} FROM grid_rows WHERE session = {_SESSION} AND version > ?"
        return [
            GridRow(path, version, msgspec.json.decode(cells), problem, msgspec.json.decode(corrections))
            for path, version, cells, problem, corrections in self.database.query(sql, session, after)
        ]

    def count(self, session: str) -> int:
        return int(self.database.value(f"SELECT count(*) FROM grid_rows WHERE session = {_SESSION}", session))


def _change(db: Transaction, session: str, path: str, how: str, *values: object) -> None:
    sql = f"UPDATE grid_rows SET {how}, version = {_NEXT_VERSION} WHERE {_OF_ROW}"
    db.execute(sql, (*values, session, session, storable(path)))
