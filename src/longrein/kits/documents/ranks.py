"""Ranks passages for a question: by words, by the titles that are named, and by meaning where there is a model."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort, Background
from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.formats.numerals import CHINESE_DIGITS, CHINESE_UNITS
from longrein.formats.passages import Passage
from longrein.kits.documents.index import Index, indexed_terms, with_index
from longrein.kits.documents.spellings import spelled_terms
from longrein.kits.documents.survey import Survey
from longrein.kits.documents.upkeep import Coverage, refresh
from longrein.machine.simplified import simplified
from longrein.machine.terms import query_terms
from longrein.models.embedding_choice import ready_embedder
from longrein.tools.kit import Host

_PIECE = re.compile(f"[\\d{CHINESE_DIGITS}{CHINESE_UNITS}年月日第条]")
_CANDIDATES, _FIRST_ROWS = 60, 150
_MOST_SCORED = 15_000  # passages; beyond that, only those with one of the rarer terms are looked at
_COLUMN_WEIGHTS = "3, 1, 1"  # title, heading, text
_MEANING_SHARE = 0.5
_NAMED_SHARE = 0.35  # for a document whose title is in the question
_REFERRED_SHARE = 0.35  # for one whose title is in the best passage
_SAME_FILE_SHARE = 0.8  # what each further passage of a file keeps of its score
_COPY_SHARE = 0.3  # the same, for each further copy of a passage
_MOST_COPIES, _MOST_SPELLED = 20, 16
_EMBEDDING_SECONDS = 5


class Hit(Struct):
    path: str
    passage: Passage
    score: float
    strength: float = 0  # from 0 to 1: how much of the question it holds, rare words counting most

    @property
    def wording(self) -> str:
        """What a copy of its passage has in common with it."""
        return "".join(self.passage.text.split())

    def for_model(self) -> Json:
        passage = self.passage
        found: Json = {"path": self.path, "where": passage.where}
        if passage.heading and not passage.text.startswith(passage.heading):
            found["heading"] = passage.heading
        if passage.is_recognised:
            found["recognised"] = "from a picture, so it may hold mistakes"
        return found | {"text": passage.text}


def find(host: Host, question: str, limit: int, patience: Abort) -> tuple[list[Hit], Coverage]:
    def work(index: Index) -> tuple[list[Hit], Coverage]:
        looking = Background(lambda: Survey(host.workspace))  # among many files, this takes as long as the search
        search = _Search(index, host, question)
        survey = looking.result()
        was_current = index.count_as_of(survey.digest) is not None and index.version() == search.version
        coverage = refresh(index, host, patience, question, survey)
        hits = (search if was_current else _Search(index, host, question)).best(limit, patience)
        for path in [path for path in coverage.unread if host.workspace.is_private(host.workspace.root / path)]:
            del coverage.unread[path]  # the words of a problem may come from the file
        return hits, coverage

    return with_index(host, work)


class _Search:
    def __init__(self, index: Index, host: Host, question: str) -> None:
        self._index, self._host, self._question = index, host, question
        self.version, self._size, self._seen = index.version(), index.size(), dict[str, bool]()
        self._counts = {term: self._count(term) for term in query_terms(simplified(question))}
        self._spelled = {term: n for term in spelled_terms(question[:2000])[:_MOST_SPELLED] if (n := self._count(term))}
        self._counts |= self._spelled
        self._scored = self._by_words()

    def best(self, limit: int, patience: Abort) -> list[Hit]:
        hits = self._hits(self._scored)
        for key, hit in self._hits(self._by_meaning(patience)).items():
            hits.setdefault(key, replace(hit, score=0)).score += _MEANING_SHARE * hit.score
        self._favour(hits, named := self._index.named_in(self._question), _NAMED_SHARE)
        if top := max(hits.values(), key=lambda hit: hit.score, default=None):
            self._favour(hits, self._index.named_in(top.passage.text) - {top.path} - named, _REFERRED_SHARE)
        taken, copies = Counter[str](), Counter[str]()
        for hit in sorted(hits.values(), key=lambda hit: -hit.score):
            hit.score *= _SAME_FILE_SHARE ** taken[hit.path] * (
                _COPY_SHARE ** copies[hit.wording] if hit.path not in named else 1
            )
            taken[hit.path] += 1
            copies[hit.wording] += 1
        best = sorted(hits.values(), key=lambda hit: -hit.score)[:limit]
        return [replace(hit, strength=self._strength(hit)) for hit in best]

    def _count(self, term: str) -> int:
        return sum(n for (n,) in self._index.db.execute("SELECT doc FROM frequencies WHERE term = ?", (_plain(term),)))

    def _hits(self, scored: Iterable[tuple[int, float]]) -> dict[int, Hit]:
        """The best passages that may be shown, with scores from 0 to 1."""
        hits, copies = dict[int, Hit](), Counter[str]()
        for key, score in scored:
            if (found := self._index.passage(key)) and copies[(hit := Hit(*found, score)).wording] < _MOST_COPIES:
                if self._may_show(hit.path):
                    hits[key] = hit
                    copies[hit.wording] += 1
                if len(hits) == _CANDIDATES:
                    break
        most = max((hit.score for hit in hits.values()), default=0) or 1
        return {key: replace(hit, score=hit.score / most) for key, hit in hits.items()}

    def _by_words(self) -> Iterable[tuple[int, float]]:
        present = sorted((term for term, count in self._counts.items() if count), key=self._counts.__getitem__)
        if not present:
            return ()
        totals = accumulate(self._counts[term] for term in present)
        rare = [term for term, total in zip(present, totals, strict=True) if total <= _MOST_SCORED] or present[:1]
        wanted = _any_of(present)
        if self._size > _MOST_SCORED and len(rare) < len(present):
            telling = [term for term in present[len(rare) :] if self._counts[term] < self._size / 4][:12]
            wanted = f"({_any_of(rare)}) AND ({_any_of([*rare, *telling])})" if telling else _any_of(rare)
        if self._spelled:
            # A whole number, date or code has to outweigh its pieces, and a term counts each time it is asked for.
            pieces = sum(bool(_PIECE.search(term)) for term in self._counts.keys() - self._spelled.keys())
            wanted = f"({wanted}) OR {_any_of([*self._spelled] * (1 + pieces // len(self._spelled)))}"
        return chain(first := self._ranked(wanted, 0, _FIRST_ROWS), self._rest(wanted, len(first)))

    def _ranked(self, wanted: str, skipped: int, most: int) -> list[tuple[int, float]]:
        scores = f"SELECT rowid, -bm25(terms, {_COLUMN_WEIGHTS}) AS score FROM terms WHERE terms MATCH ?"
        return self._index.db.execute(f"{scores} ORDER BY score DESC LIMIT ?, ?", (wanted, skipped, most)).fetchall()

    def _rest(self, wanted: str, taken: int) -> Iterator[tuple[int, float]]:
        """Needed only where most of the first are copies, or may not be shown."""
        if taken == _FIRST_ROWS:
            yield from self._ranked(wanted, taken, -1)

    def _by_meaning(self, patience: Abort) -> Iterable[tuple[int, float]]:
        if (embedder := ready_embedder(self._host.settings)) is None:
            return ()
        in_passing = patience.within(_EMBEDDING_SECONDS)
        while not in_passing.is_due and self._index.embed_missing(embedder, 64):
            pass
        return embedder.nearest(self._question, self._index.vectors(embedder.name), _CANDIDATES).items()

    def _favour(self, hits: dict[int, Hit], paths: set[str], share: float) -> None:
        for path in filter(self._may_show, paths):
            if not any(hit.path == path for hit in hits.values()):
                for key, passage in islice(self._index.passages_in(path).items(), 1):
                    hits[key] = Hit(path, passage, 0.1)
            for hit in hits.values():
                if hit.path == path:
                    hit.score += share

    def _strength(self, hit: Hit) -> float:
        held = set(indexed_terms(f"{hit.path} {hit.passage.heading} {hit.passage.text}"))
        weights = {term: math.log(1 + (self._size + 1) / (count + 1)) for term, count in self._counts.items()}
        return sum(weight for term, weight in weights.items() if term in held) / (sum(weights.values()) or 1)

    def _may_show(self, path: str) -> bool:
        """Whether this agent may see the file, asked anew since agents that hide other files share the index."""
        if path not in self._seen:
            workspace = self._host.workspace
            try:
                workspace.locate(path)
                self._seen[path] = self._host.has_local_model or not workspace.is_private(workspace.root / path)
            except ToolError:
                self._seen[path] = False
        return self._seen[path]


def _any_of(terms: Iterable[str]) -> str:
    return " OR ".join(f'"{term}"' for term in terms)


def _plain(term: str) -> str:
    """A term as the full-text table holds it, which is without the accents of Latin letters."""
    bare = "".join(letter for letter in unicodedata.normalize("NFD", term) if not unicodedata.combining(letter))
    return bare if bare.isascii() else term
