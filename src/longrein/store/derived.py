"""The files that were written with private data in view. They outlast the sessions that wrote them."""

import json
from collections.abc import Collection, Iterable

from msgspec import Struct

from longrein.machine.private import Content, Derivation
from longrein.store.database import Database, elements, storable

_DERIVATIONS = "SELECT DISTINCT workspace, inode, path, origin FROM private_files"
_CONTENTS = "SELECT size, digest, workspace, origin FROM private_contents"


class DerivedFiles(Struct, frozen=True):
    database: Database

    def is_empty(self) -> bool:
        return not self.database.query("SELECT 1 FROM private_files UNION ALL SELECT 1 FROM private_contents LIMIT 1")

    def named(self, names: Collection[str]) -> list[Derivation]:
        listed = json.dumps(list(map(storable, names)), ensure_ascii=False)
        sql = f"{_DERIVATIONS} WHERE name IN {elements(self.database.dialect, 'TEXT')}"
        return list(map(Derivation._make, self.database.query(sql, listed)))

    def of_size(self, size: int) -> list[Content]:
        return list(map(Content._make, self.database.query(f"{_CONTENTS} WHERE size = ?", size)))

    def everything(self) -> tuple[list[Derivation], list[Content]]:
        derivations, contents = self.database.query(_DERIVATIONS), self.database.query(_CONTENTS)
        return sorted(map(Derivation._make, derivations)), sorted(map(Content._make, contents))

    def add(self, derivations: Iterable[Derivation], run_id: str) -> None:
        rows = [
            (*map(storable, (workspace, path, origin, run_id, path.rpartition("/")[2])), inode)
            for workspace, inode, path, origin in derivations
        ]
        with self.database.transaction() as db:
            db.executemany("INSERT INTO private_files VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)

    def add_contents(self, contents: Iterable[Content]) -> None:
        rows = [(size, digest, storable(workspace), storable(origin)) for size, digest, workspace, origin in contents]
        with self.database.transaction() as db:
            db.executemany("INSERT INTO private_contents VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)

    def remove(self, workspace: str, paths: Iterable[str], run_ids: Collection[str]) -> None:
        rows = [(storable(workspace), storable(path), run_id) for path in paths for run_id in run_ids]
        with self.database.transaction() as db:
            db.executemany("DELETE FROM private_files WHERE workspace = ? AND path = ? AND run_id = ?", rows)

    def forget_under(self, path: str) -> None:
        """Forgets the erased files of a workspace, or one file or folder of it."""
        start = f"{storable(path)}/"
        with self.database.transaction() as db:
            sql = "DELETE FROM private_files WHERE substr(workspace || '/' || path || '/', 1, ?) = ?"
            db.execute(sql, (len(start), start))
            db.execute("DELETE FROM private_contents WHERE substr(workspace || '/', 1, ?) = ?", (len(start), start))
