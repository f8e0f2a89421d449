"""Results that are kept for later runs. Each goes with the session that paid for it, since it may quote a file."""

import json
from collections.abc import Collection, Mapping

from msgspec import Struct

from longrein.store.database import Database, elements

_PUT = (
    "INSERT INTO kept SELECT ?, key, ? FROM sessions WHERE id = ?"
    " ON CONFLICT (key) DO UPDATE SET session = excluded.session, result = excluded.result"
)


class Kept(Struct, frozen=True):
    database: Database

    def put(self, session_id: str, results: Mapping[str, str]) -> None:
        with self.database.transaction() as db:
            db.executemany(_PUT, [(key, result, session_id) for key, result in sorted(results.items())])

    def get(self, keys: Collection[str]) -> dict[str, str]:
        sql = f"SELECT key, result FROM kept WHERE key IN {elements(self.database.dialect, 'TEXT')}"
        return dict(self.database.query(sql, json.dumps(list(keys))))
