"""The items that digests have summarised, and the report that each went into."""

from collections.abc import Iterable

from msgspec import Struct

from longrein.store.database import Database, storable


class Digested(Struct, frozen=True):
    database: Database

    def has(self, workspace: str, item: str) -> bool:
        sql = "SELECT 1 FROM digested WHERE workspace = ? AND item = ?"
        return bool(self.database.value(sql, storable(workspace), item))

    def add(self, workspace: str, item: str, entry: str) -> None:
        with self.database.transaction() as db:
            sql = "INSERT INTO digested (workspace, item, entry) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
            db.execute(sql, (storable(workspace), item, entry))

    def unreported(self, workspace: str) -> dict[str, str]:
        sql = "SELECT item, entry FROM digested WHERE workspace = ? AND report IS NULL ORDER BY key"
        return dict(self.database.query(sql, storable(workspace)))

    def mark_reported(self, workspace: str, items: Iterable[str], report: str) -> None:
        """Their summaries are in the report now, and are not kept here as well."""
        with self.database.transaction() as db:
            rows = [(storable(report), storable(workspace), item) for item in items]
            db.executemany("UPDATE digested SET report = ?, entry = '' WHERE workspace = ? AND item = ?", rows)
