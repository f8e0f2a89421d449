"""Sessions as wholes: finding, copying and deleting them."""

from dataclasses import dataclass
from typing import NamedTuple

from longrein.core.events import Forked
from longrein.core.protocols import Lease
from longrein.store import copies
from longrein.store.database import Database, storable
from longrein.store.rows import insert_event

_TEXT = "coalesce(json_extract(body, '$.input'), json_extract(body, '$.text'))"
_SNIPPET_CHARS = 100


class Listed(NamedTuple):
    id: str
    workspace: str
    used_at: float
    runs: int
    status: str | None  # of its latest run
    text: str  # its first request, or the words around a match


@dataclass(frozen=True)
class Sessions:
    database: Database

    def latest(self, workspace: str) -> str | None:
        return next((each.id for each in self.listed(workspace, 1)), None)

    def workspace_of(self, session_id: str) -> str | None:
        found: str | None = self.database.value("SELECT workspace FROM sessions WHERE id = ?", storable(session_id))
        return found

    def listed(self, workspace: str | None, limit: int, holding: str = "", empty_too: bool = False) -> list[Listed]:
        """Newest first. `holding` is looked for in requests, replies and tool results."""
        rows = self.database.query(
            f"""SELECT id, workspace, used_at,
                (SELECT count(*) FROM runs WHERE session = key),
                (SELECT status FROM runs WHERE session = key ORDER BY first_seq DESC LIMIT 1),
                (SELECT substr({_TEXT}, max(1, instr(lower({_TEXT}), lower(?1)) - 20), {_SNIPPET_CHARS})
                 FROM events WHERE session = key AND instr(lower({_TEXT}), lower(?1)) ORDER BY seq LIMIT 1) AS found
            FROM sessions WHERE root IS NULL {"" if empty_too else "AND found IS NOT NULL"}
            {"AND workspace = ?3" if workspace else "AND ?3 = ''"}
            ORDER BY used_at DESC LIMIT ?2""",
            storable(holding),
            limit,
            storable(workspace or ""),
        )
        return [Listed._make([*facts, text or ""]) for *facts, text in rows]

    def copy(self, source: str, target: str, mark: Forked) -> None:
        """The copy gets the events before `mark`, and no runs: their costs, approvals and undo stay with the source."""
        with self.database.transaction() as db:
            [(key,)] = db.execute(
                "INSERT INTO sessions (id, workspace, used_at) SELECT ?, workspace, ? FROM sessions WHERE id = ?"
                " RETURNING key",
                (target, mark.at, source),
            )
            db.execute(
                "INSERT INTO events SELECT ?, seq, run_id, at, body FROM events JOIN sessions ON session = key"
                " WHERE id = ? AND seq < ?",
                (key, source, mark.seq),
            )
            insert_event(db, key, mark)

    def delete(self, lease: Lease) -> None:
        with self.database.transaction() as db:
            family = "SELECT key FROM sessions WHERE id = ? OR root = (SELECT key FROM sessions WHERE id = ?)"
            for (key,) in db.execute(f"{family} ORDER BY key DESC", (lease.session_id,) * 2).fetchall():
                copies.release(db, key, lasting_too=True)
                db.execute("DELETE FROM sessions WHERE key = ?", (key,))
        self.database.scrub()
