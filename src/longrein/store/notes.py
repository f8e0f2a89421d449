"""Notes of the long-term memory, with their full-text index and their vectors."""

import json
import time
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.ids import new_id
from longrein.machine.standing import is_standing
from longrein.machine.terms import terms_of
from longrein.store.database import Database, Transaction, elements, storable

USER_SCOPE = ""  # any other scope is a workspace's folder

_FIELDS = "key, id, text, scope, source, batch, at, replaced_by"
_OWN = "scope IN (?, ?) AND owner = ?"
_IN_VIEW = f"{_OWN} AND replaced_by IS NULL"
_HAS_TERM = "string_to_array(terms, ' ') @> ARRAY[term]"
_SCORES = {
    "sqlite": "SELECT key, -bm25(note_terms) AS score FROM note_terms CROSS JOIN notes ON key = note_terms.rowid"
    f" WHERE note_terms MATCH ? AND {_IN_VIEW}",
    # PostgreSQL's own ranking gives a rare word no more weight than a common one.
    "postgres": f"""WITH rarity AS MATERIALIZED (
            SELECT term, ln(1 + (total - holding + 0.5) / (holding + 0.5)) AS weight
            FROM unnest(CAST(? AS text[])) term, (SELECT CAST(count(*) AS float) AS total FROM notes) AS everything,
                LATERAL (SELECT count(*) AS holding FROM notes WHERE {_HAS_TERM}) AS counted)
        SELECT key, sum(weight) / (1 + length(terms) / 200.0) AS score FROM rarity JOIN notes ON {_HAS_TERM}
        WHERE {_IN_VIEW} GROUP BY key""",
}


class Note(Struct, frozen=True):
    key: int
    id: str
    text: str
    scope: str
    source: str
    batch: str  # notes added together, in order, are each other's context. The rest of a note has that note's id
    at: float
    replaced_by: str | None


class Notes(Struct, frozen=True):
    """One user's notes. Every query names the user, so no caller can reach another's."""

    database: Database
    user: str = ""
    withholds_personal: bool = False  # those for all workspaces are out of view

    def add(self, texts: Sequence[str], scope: str, source: str, old: Note | None = None, rest: str = "") -> list[str]:
        """Store notes, and give their ids. The first takes the place of `old`, of which `rest` stays as a note."""
        batch, now = new_id(6), time.time()
        notes = [Note(0, "", text, storable(scope), source, batch, now, None) for text in texts]
        terms = list(map(terms_of, texts))
        with self.database.transaction() as db:
            self.database.take_turns(db, "notes")  # so that a batch's keys follow one another
            if old and rest:
                self._insert(db, replace(old, text=rest, batch=old.id), terms_of(rest))
            ids = [self._insert(db, *each) for each in zip(notes, terms, strict=True)]
            if old and old.id != ids[0]:
                db.execute("UPDATE notes SET replaced_by = ? WHERE id = ?", (ids[0], old.id))
        return ids

    def _insert(self, db: Transaction, note: Note, terms: Sequence[str]) -> str:
        """Inserts a note. One that is there already keeps its id."""
        same = "SELECT id FROM notes WHERE text = ? AND owner = ? AND scope = ? AND replaced_by IS NULL"
        if found := db.execute(same, (note.text, self.user, note.scope)).fetchall():
            return str(found[0][0])
        facts = (note.text, " ".join(terms), note.scope, note.source, note.batch, note.at, self.user)
        db.execute(
            "INSERT INTO notes (id, text, terms, scope, source, batch, at, owner, standing)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (note_id := new_id(10), *facts, int(is_standing(note.text))),
        )
        return note_id

    def standing(self, workspace: str, limit: int) -> list[Note]:
        """Those that tell how to work, newest first."""
        return self._notes(f"standing > 0 AND {_IN_VIEW} ORDER BY key DESC LIMIT ?", *self._own(workspace), limit)

    def latest(self, workspace: str, limit: int, *, replaced_too: bool = False, source: str = "") -> list[Note]:
        where = (_OWN if replaced_too else _IN_VIEW) + " AND ? IN ('', source)"
        return self._notes(f"{where} ORDER BY key DESC LIMIT ?", *self._own(workspace), source, limit)

    def with_id(self, workspace: str, note_id: str) -> Note | None:
        return next(iter(self._notes(f"{_OWN} AND id = ?", *self._own(workspace), storable(note_id))), None)

    def with_keys(self, workspace: str, keys: Collection[int]) -> list[Note]:
        where = f"key IN {elements(self.database.dialect, 'BIGINT')} AND {_IN_VIEW}"
        return self._notes(where, json.dumps(list(keys)), *self._own(workspace))

    def matches(self, workspace: str, terms: Collection[str], limit: int) -> dict[int, float]:
        """BM25 scores by key."""
        if not terms:
            return {}
        wanted = " OR ".join(f'"{term}"' for term in terms) if self.database.dialect == "sqlite" else list(terms)
        sql = f"{_SCORES[self.database.dialect]} ORDER BY score DESC, key DESC LIMIT ?"
        return dict(self.database.query(sql, wanted, *self._own(workspace), limit))

    def with_earlier_ones(self, note_id: str) -> list[Note]:
        """A note, those that it replaced, and the one that it is the rest of."""
        earlier = (
            "WITH RECURSIVE gone(id, batch) AS (SELECT id, batch FROM notes WHERE id = ? UNION SELECT notes.id,"
            " notes.batch FROM notes JOIN gone ON replaced_by = gone.id OR notes.id = gone.batch) SELECT id FROM gone"
        )
        return self._notes(f"owner = ? AND id IN ({earlier})", self.user, note_id)

    def are_personal(self, note_ids: Collection[str] | None = None) -> bool:
        """Whether any of these notes, or of all, holds in every workspace."""
        sql = "SELECT 1 FROM notes WHERE owner = ? AND scope = ''"
        if note_ids is None:
            return bool(self.database.value(f"{sql} LIMIT 1", self.user))
        among = f"id IN {elements(self.database.dialect, 'TEXT')}"
        return bool(self.database.value(f"{sql} AND {among}", self.user, json.dumps(list(note_ids))))

    def forget(self, note_ids: Collection[str]) -> None:
        self._erase(
            f"DELETE FROM notes WHERE id IN {elements(self.database.dialect, 'TEXT')}", json.dumps(list(note_ids))
        )

    def forget_all(self) -> None:
        self._erase("DELETE FROM notes WHERE owner = ?", self.user)

    def _erase(self, sql: str, value: str) -> None:
        """Deletes notes, leaving no trace in the index or the write-ahead log."""
        with self.database.transaction() as db:
            db.execute(sql, (value,))
            if self.database.dialect == "sqlite":
                db.execute("INSERT INTO note_terms (note_terms) VALUES ('optimize')")
        self.database.scrub()

    def without_vectors(self, workspace: str, model: str, limit: int) -> list[Note]:
        lacking = "NOT EXISTS (SELECT 1 FROM note_vectors WHERE note = key AND model = ?)"
        return self._notes(f"{_IN_VIEW} AND {lacking} ORDER BY key DESC LIMIT ?", *self._own(workspace), model, limit)

    def add_vectors(self, model: str, vectors: dict[int, bytes]) -> None:
        with self.database.transaction() as db:
            db.executemany(
                "INSERT INTO note_vectors SELECT key, ?, ? FROM notes WHERE key = ? ON CONFLICT DO NOTHING",
                [(model, vector, key) for key, vector in vectors.items()],
            )

    def vectors(self, workspace: str, model: str) -> list[tuple[int, bytes]]:
        sql = f"SELECT key, vector FROM note_vectors CROSS JOIN notes WHERE note = key AND model = ? AND {_IN_VIEW}"
        return self.database.query(sql, model, *self._own(workspace))

    def _own(self, workspace: str) -> tuple[str, str, str]:
        folder = storable(workspace)
        return folder, folder if self.withholds_personal else USER_SCOPE, self.user

    def _notes(self, where: str, *values: object) -> list[Note]:
        return [Note(*row) for row in self.database.query(f"SELECT {_FIELDS} FROM notes WHERE {where}", *values)]
