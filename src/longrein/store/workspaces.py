"""What is stored under a workspace's path, and its move to another when the folder has been renamed."""

import math
import os
from collections.abc import Iterable
from pathlib import PurePath
from shlex import quote

from msgspec import Struct

from longrein.core.words import say
from longrein.machine.homes import digest_of
from longrein.store import copies
from longrein.store.database import Database, storable

_HOLDINGS = """
    SELECT workspace, 'session', count(*), min(used_at), max(used_at) FROM sessions
        WHERE root IS NULL AND service = '' GROUP BY workspace
    UNION ALL SELECT scope, 'note', count(*), min(at), max(at) FROM notes
        WHERE scope <> '' AND replaced_by IS NULL GROUP BY scope
    UNION ALL SELECT workspace, 'schedule', count(*), NULL, NULL FROM schedules GROUP BY workspace"""
_BY_WORKSPACE = ("sessions", "runs", "spending", "schedules", "digested", "digested_sources", "outbox", "inbox")
_MOST_NAMED = 3


class Holding(Struct):
    counts: dict[str, int] = {}  # of sessions, notes and schedules
    first_use: float = math.inf
    last_use: float = 0


class Workspaces(Struct, frozen=True):
    database: Database

    def holdings(self) -> dict[str, Holding]:
        found: dict[str, Holding] = {}
        for folder, kind, count, first, last in self.database.query(_HOLDINGS):
            held = found.setdefault(folder, Holding())
            held.counts[kind] = count
            held.first_use, held.last_use = min(held.first_use, first or math.inf), max(held.last_use, last or 0)
        return found

    def has_had_one_run(self, folder: str) -> bool:
        return len(self.database.query("SELECT 1 FROM runs WHERE workspace = ? LIMIT 2", storable(folder))) == 1

    def left_behind(self, folder: str, kinds: Iterable[str]) -> list[str]:
        """Words on each folder that is gone, left some of these kinds behind, and may have become this one.

        Nothing is moved unasked, since a deleted folder's notes must not reach another that merely came after it.
        """
        holdings, here, said = self.holdings(), PurePath(folder), []
        own = holdings.pop(storable(folder), Holding())
        for other, held in sorted(holdings.items(), key=lambda each: -each[1].last_use):
            is_alike = PurePath(other).parent == here.parent or PurePath(other).name == here.name
            is_missed = any(kind in held.counts and (is_alike or kind not in own.counts) for kind in kinds)
            if is_missed and held.last_use <= own.first_use and _is_gone(other):
                notes, sessions, schedules = (held.counts.get(kind, 0) for kind in ("note", "session", "schedule"))
                said.append(say("folder-gone", other, notes, sessions, schedules, quote(other)))
        return said[:_MOST_NAMED]

    def move(self, old: str, new: str, guests: Iterable[tuple[str, str]]) -> None:
        """Moves what is stored. `guests` are each user's old and new workspace. No schedule's name may be taken."""
        with self.database.transaction() as db:
            db.execute("UPDATE sessions SET service = ? WHERE service = ?", (digest_of(new), digest_of(old)))
            for before, after in ((storable(one), storable(other)) for one, other in [(old, new), *guests]):
                copies.forget_snapshot(self.database, db, before)
                db.execute("UPDATE notes SET scope = ? WHERE scope = ?", (after, before))
                for table, name in (("digested", "item"), ("digested_sources", "source")):
                    taken = f"SELECT {name} FROM {table} WHERE workspace = ?"
                    db.execute(f"DELETE FROM {table} WHERE workspace = ? AND {name} IN ({taken})", (before, after))
                for table in _BY_WORKSPACE:
                    db.execute(f"UPDATE {table} SET workspace = ? WHERE workspace = ?", (after, before))


def _is_gone(folder: str) -> bool:
    """Whether the folder has gone. It is stored by its real path, so one that now leads through a link has."""
    return not os.path.exists(folder) or os.path.realpath(folder) != folder
