"""One workspace's view of the notes: its own, and the user's."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.kits.memory.clauses import rest_of
from longrein.machine.terms import query_terms, telling_terms, terms_of
from longrein.models.embedding import Embedder
from longrein.store.notes import USER_SCOPE, Note, Notes

Scope = Literal["workspace", "user"]

MAX_NOTE_CHARS = 2000
_CANDIDATES = 100
_CONTEXT_SHARES = {-2: 0.25, -1: 0.4, 1: 0.25, 2: 0.1}  # of the scores of the notes before and after, in its batch
_SUBJECT_WEIGHT = 1.5  # a note usually starts with whom or what it is about
_MEANING_SHARE = 0.6
_EMBEDDED_IN_PASSING = 64


class Memory(Struct):
    notes: Notes
    workspace: str
    embedder: Embedder | None = None

    def add(self, texts: Sequence[str], scope: Scope, source: str, old: Note | None = None) -> list[str]:
        """Adds notes. The first takes the place of `old`, but for what that says of other things."""
        texts = [" ".join(text.replace("\0", "").split()) for text in texts]
        for number, text in enumerate(texts, 1):
            if not 0 < len(text) <= MAX_NOTE_CHARS:
                which = f"Note {number}" if len(texts) > 1 else "The note"
                raise ToolError(f"{which} has {len(text):,} characters. Give 1 to {MAX_NOTE_CHARS:,}.")
        folder = USER_SCOPE if scope == "user" else old.scope if old else self.workspace
        return self.notes.add(texts, folder, source, old, rest_of(old.text, texts[0]) if old else "")

    def get(self, note_id: str) -> Note:
        if (note := self.notes.with_id(self.workspace, note_id)) is None:
            raise ToolError(f"No note has the id {note_id!r}.")
        return note

    def current(self, note_id: str) -> Note:
        """The note, or the one that has since taken its place."""
        note = self.get(note_id)
        return self.current(note.replaced_by) if note.replaced_by else note

    def similar_to(self, text: str) -> list[Note]:
        """The notes that a new one may correct."""
        terms = telling_terms(text)
        return [note for note in self.search(text, 3) if note.text != text and terms & telling_terms(note.text)][:2]

    def search(self, query: str, limit: int) -> list[Note]:
        most, terms = max(_CANDIDATES, limit), query_terms(query)
        scores = _scaled(self.notes.matches(self.workspace, terms, most))
        for key, score in _scaled(self._by_meaning(query, most)).items():
            scores[key] = scores.get(key, 0) + _MEANING_SHARE * score
        around = {key + step for key in scores for step in (-2, -1, 0, 1, 2)}
        notes = {note.key: note for note in self.notes.with_keys(self.workspace, around)}

        def in_context(note: Note) -> float:
            beside = ((notes.get(note.key + step), share) for step, share in _CONTEXT_SHARES.items())
            lent = (share * scores.get(other.key, 0) for other, share in beside if other and other.batch == note.batch)
            is_the_subject = any(term in terms for term in terms_of(note.text[:30])[:1])
            return (scores.get(note.key, 0) + sum(lent)) * (_SUBJECT_WEIGHT if is_the_subject else 1)

        is_a_passage = self.embedder is not None or len(scores) > limit  # else a mere neighbour would be padding
        found = [note for note in notes.values() if note.key in scores or (is_a_passage and in_context(note))]
        return sorted(found, key=lambda note: (in_context(note), note.key), reverse=True)[:limit]

    def embed_missing(self, most: int) -> int:
        """Gives vectors to notes that have none, and tells how many."""
        if self.embedder is None or not (notes := self.notes.without_vectors(self.workspace, self.embedder.name, most)):
            return 0
        vectors = self.embedder.encoded([note.text for note in notes])
        self.notes.add_vectors(self.embedder.name, dict(zip((note.key for note in notes), vectors, strict=True)))
        return len(notes)

    def _by_meaning(self, query: str, most: int) -> dict[int, float]:
        if self.embedder is None:
            return {}
        self.embed_missing(_EMBEDDED_IN_PASSING)
        return self.embedder.nearest(query, self.notes.vectors(self.workspace, self.embedder.name), most)


def described(note: Note) -> dict[str, str]:
    scope = "user" if note.scope == USER_SCOPE else "workspace"
    facts = {"id": note.id, "text": note.text, "date": str(date.fromtimestamp(note.at)), "scope": scope}
    return facts | {"source": note.source} | ({"replaced_by": note.replaced_by} if note.replaced_by else {})


def _scaled(scores: dict[int, float]) -> dict[int, float]:
    best = max(scores.values(), default=0) or 1
    return {key: score / best for key, score in scores.items()}
