"""The files of one workspace that were written with private data in view. They outlast the sessions that wrote them."""

import json
from collections.abc import Collection, Iterable

from msgspec import Struct

from longrein.store.database import Database, elements, storable


class DerivedFiles(Struct, frozen=True):
    database: Database
    workspace: str

    def mark(self, paths: Iterable[str], origins: Collection[str], run_id: str) -> None:
        rows = [(self.workspace, storable(path), storable(origin), run_id) for path in paths for origin in origins]
        with self.database.transaction() as db:
            db.executemany("INSERT INTO private_files VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)

    def unmark(self, paths: Iterable[str], run_ids: Collection[str]) -> None:
        rows = [(self.workspace, storable(path), run_id) for path in paths for run_id in run_ids]
        with self.database.transaction() as db:
            db.executemany("DELETE FROM private_files WHERE workspace = ? AND path = ? AND run_id = ?", rows)

    def origins(self, paths: Collection[str] | None = None) -> list[tuple[str, str]]:
        sql = "SELECT DISTINCT path, origin FROM private_files WHERE workspace = ?"
        if paths is None:
            return self.database.query(sql, self.workspace)
        listed = json.dumps([storable(path) for path in paths], ensure_ascii=False)
        return self.database.query(
            f"{sql} AND path IN {elements(self.database.dialect, 'TEXT')}", self.workspace, listed
        )
