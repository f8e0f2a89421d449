"""Sessions as wholes: finding, copying and deleting them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from longrein.core.errors import StoreError
from longrein.core.events import Event, Forked
from longrein.core.protocols import Lease
from longrein.machine.boundary import Owner
from longrein.machine.text import well_formed
from longrein.store import copies
from longrein.store.database import Database, Transaction, storable
from longrein.store.rows import body_of, insert_event

_BODY = r"replace(body, '\u0000', '\u0020')"  # neither engine's JSON functions get past a NUL
_TEXT_AND_FIND = {
    "sqlite": (f"coalesce(json_extract({_BODY}, '$.input'), json_extract({_BODY}, '$.text'))", "instr"),
    "postgres": (f"coalesce({_BODY}::json ->> 'input', {_BODY}::json ->> 'text')", "strpos"),
}
_FAMILY = "FROM sessions WHERE id = ? OR root = (SELECT key FROM sessions WHERE id = ?)"
_ROW_BYTES = 1000
_SNIPPET_CHARS = 100
_MOST_WORDS = 8
_MOST_LETTERS = 20  # each nests the query deeper, and older SQLite parses only so deep
DAMAGED = "damaged"  # in place of a status
DIGEST_PREFIX = "digest-"  # of the one session that a workspace's digests share
MCP_PREFIX = "mcp-"  # of those in which another agent's calls are made
# These two are no conversations. No caller can give a session a name with a tilde.
GRID_PREFIX = "~grid-"  # of one whose runs fill a grid
FILING_PREFIX = "~filing-"  # of one in which the user has moved or deleted files by hand


class Listed(NamedTuple):
    id: str
    workspace: str
    used_at: float
    runs: int
    status: str | None  # of its latest run
    text: str  # its first request, or the words around a match
    title: str = ""  # if it has been given one


def mark_used(db: Transaction, session_id: str, now: float) -> None:
    """Makes it the latest of its workspace, even if the clock was ahead when another was used."""
    latest = "SELECT max(recency) + 0.001 FROM sessions others WHERE others.workspace = sessions.workspace"
    db.execute(
        f"UPDATE sessions SET used_at = ?, recency = coalesce(({latest} AND recency >= ?), ?) WHERE id = ?",
        (now, now, now, session_id),
    )


class Sessions(Struct, frozen=True):
    database: Database

    def latest(self, workspace: str) -> str | None:
        """The id of the newest session that the workspace's owner has talked in."""
        where = "AND workspace = ? AND owner = '' AND id NOT LIKE ? AND id NOT LIKE ? AND id NOT LIKE ?"
        values = [storable(workspace), f"{DIGEST_PREFIX}%", f"{MCP_PREFIX}%", "~%"]
        return next((each.id for each in self._listed_despite_damage(where, values, 1, "", False)), None)

    def workspace_of(self, session_id: str) -> str | None:
        found: str | None = self.database.value("SELECT workspace FROM sessions WHERE id = ?", storable(session_id))
        return found

    def owner_of(self, session_id: str) -> Owner | None:
        rows = self.database.query("SELECT owner, service FROM sessions WHERE id = ?", storable(session_id))
        return Owner(*rows[0]) if rows else None

    def family_of(self, session_id: str) -> list[str]:
        """The session, and those of its sub-agents."""
        return [name for (name,) in self.database.query(f"SELECT id {_FAMILY}", session_id, session_id)]

    def is_private(self, session_id: str) -> bool:
        """Whether it, or one of its sub-agents, has read a private file."""
        sql = f"SELECT 1 FROM events WHERE session IN (SELECT key {_FAMILY}) AND body LIKE ? LIMIT 1"
        return bool(self.database.value(sql, session_id, session_id, '{"type":"marked_private"%'))

    def cost_of(self, session_id: str) -> float | None:
        """What the session and its sub-agents have cost, if every reply had a price."""
        names = f"SELECT id FROM runs WHERE session IN (SELECT key {_FAMILY}) UNION SELECT 'upkeep ' || key {_FAMILY}"
        sql = f"SELECT sum(cost), sum(unpriced) FROM spending WHERE run_id IN ({names})"
        [(cost, unpriced)] = self.database.query(sql, *[session_id] * 4)
        return None if unpriced else round(cost or 0.0, 10)

    def holding(self, user: str, text: str) -> list[str]:
        """The user's sessions, sub-agents' too, that have this text in some event as it is stored."""
        find = _TEXT_AND_FIND[self.database.dialect][1]
        has_it = f"EXISTS (SELECT 1 FROM events WHERE session = key AND {find}(body, ?) > 0)"
        return [
            name for (name,) in self.database.query(f"SELECT id FROM sessions WHERE owner = ? AND {has_it}", user, text)
        ]

    def size_of(self, user: str) -> int:
        """About how many bytes of the store a guest's sessions take, with their pictures and copies of files."""
        held = "SELECT digest FROM holds JOIN sessions ON session = key WHERE owner = ?"
        copied = f"(SELECT coalesce(sum(length(data)), 0) FROM {{}} WHERE digest IN ({held}))"
        logged = f"(SELECT coalesce(sum(size + {_ROW_BYTES}), 0) FROM sessions WHERE owner = ?)"
        sql = f"SELECT {logged} + {copied.format('copies')} + {copied.format('copy_parts')}"
        return int(self.database.value(sql, user, user, user))

    def rewrite(self, session_id: str, events: Sequence[Event]) -> None:
        """Puts events in the place of those with their numbers. Only erasure may do that to the log."""
        with self.database.transaction() as db:
            sql = "UPDATE sessions SET revision = revision + 1 WHERE id = ? RETURNING key"
            for (key,) in db.execute(sql, (session_id,)).fetchall():
                rows = [(body_of(event), key, event.seq) for event in events]
                db.executemany("UPDATE events SET body = ? WHERE session = ? AND seq = ?", rows)

    def title_of(self, session_id: str) -> str:
        """The one that it was given, or else the start of its first request."""
        return next((each.title or each.text for each in self._listed("AND id = ?", [session_id], 1, "", True)), "")

    def rename(self, session_id: str, title: str) -> None:
        with self.database.transaction() as db:
            db.execute("UPDATE sessions SET title = ? WHERE id = ?", (storable(title), session_id))

    def of_user(self, user: str) -> list[str]:
        return [
            name for (name,) in self.database.query("SELECT id FROM sessions WHERE owner = ? AND root IS NULL", user)
        ]

    def workspaces_of(self, user: str) -> list[str]:
        """Wherever the user has had a session, deleted ones too."""
        sql = "SELECT workspace FROM sessions WHERE owner = ? UNION SELECT workspace FROM spending WHERE owner = ?"
        return [workspace for (workspace,) in self.database.query(sql, user, user)]

    def listed(
        self,
        workspace: str | None,
        limit: int,
        holding: str = "",
        empty_too: bool = False,
        user: str | None = None,
        prefix: str | None = None,
    ) -> list[Listed]:
        """The sessions, newest first. Each word of `holding` must be in the title, a request, a reply or a result.

        Args:
            prefix: Only those whose id has it, or with an empty one only conversations.
        """
        where, values = ("AND workspace = ?", [storable(workspace)]) if workspace else ("", [])
        if prefix is not None:
            where, values = f"{where} AND id {'' if prefix else 'NOT'} LIKE ?", [*values, f"{prefix or '~'}%"]
        if user is not None:
            where, values = f"{where} AND owner = ?", [*values, user]
        return self._listed_despite_damage(where, values, limit, holding, empty_too)

    def _listed_despite_damage(
        self, where: str, values: list[str], limit: int, holding: str, empty_too: bool
    ) -> list[Listed]:
        with suppress(StoreError):
            return self._listed(where, values, limit, holding, empty_too)
        # One event that is not JSON fails the whole query, so each session is asked about by itself.
        sql = f"SELECT id, workspace, used_at FROM sessions WHERE root IS NULL {where} ORDER BY recency DESC"
        found: list[Listed] = []
        for session_id, folder, used_at in self.database.query(sql, *values):
            if len(found) >= limit:
                break
            try:
                found += self._listed("AND id = ?", [session_id], 1, holding, empty_too)
            except StoreError:
                found.append(Listed(session_id, folder, used_at, runs=0, status=DAMAGED, text=""))
        return found

    def _listed(self, where: str, values: list[str], limit: int, holding: str, empty_too: bool) -> list[Listed]:
        text, find = _TEXT_AND_FIND[self.database.dialect]
        first, *others = (storable(word.lower()) for word in holding.split()[:_MOST_WORDS] or [""])
        at, in_title = f"{find}({_lowered(text, holding)}, ?)", f"{find}({_lowered('title', holding)}, ?) > 0"
        for word in others:
            where += f" AND ({in_title} OR EXISTS (SELECT 1 FROM events WHERE session = key AND {at} > 0))"
            values = [*values, word, word]
        is_found = "" if empty_too else f"WHERE found IS NOT NULL OR (title <> '' AND {in_title})"
        rows = self.database.query(
            f"""SELECT * FROM (
                SELECT id, workspace, used_at,
                    (SELECT count(*) FROM runs WHERE session = key),
                    (SELECT status FROM runs WHERE session = key ORDER BY first_seq DESC LIMIT 1),
                    (SELECT substr({text}, CASE WHEN {at} > 20 THEN {at} - 20 ELSE 1 END, {_SNIPPET_CHARS})
                     FROM events WHERE session = key AND {at} > 0 ORDER BY seq LIMIT 1) AS found,
                    title, recency
                FROM sessions WHERE root IS NULL {where}
            ) AS listed {is_found} ORDER BY recency DESC LIMIT ?""",
            *[first] * 3,
            *values,
            *([] if empty_too else [first]),
            limit,
        )
        return [Listed._make([*facts, well_formed(text or ""), title]) for *facts, text, title, _ in rows]

    def copy(self, source: str, target: str, mark: Forked) -> None:
        """Copy the events before `mark` to a new session. Runs, with their costs, approvals and undo, stay behind."""
        with self.database.transaction() as db:
            [(key,)] = db.execute(
                "INSERT INTO sessions (id, workspace, used_at, owner, service, size)"
                " SELECT ?, workspace, ?, owner, service, size FROM sessions WHERE id = ? RETURNING key",
                (target, mark.at, source),
            )
            mark_used(db, target, mark.at)
            db.execute(
                "INSERT INTO events SELECT ?, seq, run_id, at, body FROM events JOIN sessions ON session = key"
                " WHERE id = ? AND seq < ?",
                (key, source, mark.seq),
            )
            db.execute(
                "INSERT INTO holds SELECT ?, 1, digest FROM holds JOIN sessions ON session = key"
                " WHERE id = ? AND digest LIKE ?",
                (key, source, f"{copies.PICTURE}%"),
            )
            insert_event(self.database, db, key, mark)

    def delete(self, lease: Lease) -> None:
        with self.database.transaction() as db:
            for (workspace,) in db.execute(
                "SELECT workspace FROM sessions WHERE id = ?", (lease.session_id,)
            ).fetchall():
                copies.forget_snapshot(self.database, db, workspace)  # which may be of this session's files
            for (key,) in db.execute(f"SELECT key {_FAMILY} ORDER BY key DESC", (lease.session_id,) * 2).fetchall():
                copies.release(self.database, db, key, lasting_too=True)
                db.execute("DELETE FROM sessions WHERE key = ?", (key,))
        self.database.scrub()


def _lowered(sql: str, words: str) -> str:
    """The text in lower case, as far as these words need it. SQL's own `lower` may know only ASCII."""
    letters = [each for each in dict.fromkeys(words.lower()) if not each.isascii() and each.islower()]
    sql = f"lower({sql})"
    for letter in [each for each in letters if len(each.upper()) == 1][:_MOST_LETTERS]:
        sql = f"replace({sql}, '{letter.upper()}', '{letter}')"
    return sql
