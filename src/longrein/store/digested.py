"""What digests have seen: the items that they have summarised, and checksums of the lines of each page and file."""

import json
from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct

from longrein.store.database import Database, elements, storable

SUM_BYTES = 8
_SUMS = "SELECT sums FROM digested_sources WHERE workspace = ? AND source = ?"
_PUT_SUMS = (
    "INSERT INTO digested_sources VALUES (?, ?, ?) ON CONFLICT (workspace, source) DO UPDATE SET sums = excluded.sums"
)


class Digested(Struct, frozen=True):
    database: Database

    def sources_of(self, workspace: str, items: Collection[str]) -> dict[str, str]:
        """Where each of these was seen, if it was. An item from format 4 or before has no source."""
        among = elements(self.database.dialect, "TEXT")
        sql = f"SELECT item, source FROM digested WHERE workspace = ? AND item IN {among}"
        return dict(self.database.query(sql, storable(workspace), json.dumps(list(items))))

    def set_source(self, workspace: str, item: str, source: str) -> None:
        with self.database.transaction() as db:
            sql = "UPDATE digested SET source = ? WHERE workspace = ? AND item = ?"
            db.execute(sql, (source, storable(workspace), item))

    def add(
        self, workspace: str, source: str, names: list[str], entry: str, category: str, sums: Mapping[int, bytes]
    ) -> None:
        """An item under its first name, its other names, and the checksums of the lines that it covers, by place."""
        place = (storable(workspace), source)
        rows = [
            (*place, names[0], entry, storable(category), None),
            *((*place, each, "", "", "") for each in names[1:]),
        ]
        with self.database.transaction() as db:
            self.database.take_turns(db, "digested")
            columns = "workspace, source, item, entry, category, report"
            db.executemany(f"INSERT INTO digested ({columns}) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)
            for (stored,) in db.execute(_SUMS, place).fetchall() if sums else ():
                db.execute(_PUT_SUMS, (*place, b"".join(sums.get(at, each) for at, each in enumerate(_split(stored)))))

    def has_items_of(self, workspace: str, source: str) -> bool:
        sql = "SELECT 1 FROM digested WHERE workspace = ? AND source = ? LIMIT 1"
        return bool(self.database.value(sql, storable(workspace), source))

    def sums_of(self, workspace: str, source: str) -> list[bytes] | None:
        found = self.database.value(_SUMS, storable(workspace), source)
        return None if found is None else _split(found)

    def put_sums(self, workspace: str, source: str, sums: Iterable[bytes]) -> None:
        with self.database.transaction() as db:
            db.execute(_PUT_SUMS, (storable(workspace), source, b"".join(sums)))

    def categories(self, workspace: str, limit: int) -> list[str]:
        """The latest that were used, in the order in which they first were."""
        used = (
            "SELECT category, min(key) AS first FROM digested WHERE workspace = ? AND category <> '' GROUP BY category"
        )
        sql = f"SELECT category FROM ({used} ORDER BY max(key) DESC LIMIT ?) AS latest ORDER BY first"
        return [category for (category,) in self.database.query(sql, storable(workspace), limit)]

    def unreported(self, workspace: str) -> dict[str, str]:
        sql = "SELECT item, entry FROM digested WHERE workspace = ? AND report IS NULL ORDER BY key"
        return dict(self.database.query(sql, storable(workspace)))

    def mark_reported(self, workspace: str, items: Iterable[str], report: str) -> None:
        """Notes that the items are in a report, and drops their summaries."""
        with self.database.transaction() as db:
            rows = [(storable(report), storable(workspace), item) for item in items]
            db.executemany("UPDATE digested SET report = ?, entry = '' WHERE workspace = ? AND item = ?", rows)


def _split(sums: bytes) -> list[bytes]:
    return [bytes(sums[at : at + SUM_BYTES]) for at in range(0, len(sums), SUM_BYTES)]
