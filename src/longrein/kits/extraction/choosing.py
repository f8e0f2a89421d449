"""Chooses what a model is shown of a document that is too long to show whole."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from longrein.core.tokens import text_tokens
from longrein.formats.amounts import amounts_in
from longrein.kits.extraction.fields import Field
from longrein.kits.extraction.text import Span, Text
from longrein.machine.patterns import lazy_pattern
from longrein.machine.terms import telling_terms

_AMENDS = lazy_pattern(  # and not the usual clause that says how a contract may be amended
    r"(?i)\b(is|are|been|was|were|hereby|shall be|will be|agree to) (\w+ )?"
    r"(amend|supersed|replac|chang|revis|extend|increas|reduc|rais|lower|correct|moved|postpon|renew)"
    r"(?!\w* (only|except|unless))|\b(addendum|amendment no|instead of|in place of|now)\b"
    r"|(变更|變更|修改|修订|调整|調整|改|更正|延长|延長|延期|顺延|提高|降低|增加|减少|上调|下调)[为為至到]|补充协议"
)
_LIKELY = 0.6  # of the best sentence's score. Where there is little room, a lower one would only be noise
_NEIGHBOUR = 0.4  # how much the sentence before counts, which may be a heading or a label
_WORDING = 0.5  # how much a word of the model's own wording counts
_WITHOUT_A_VALUE = 0.3  # how much a sentence counts that has no date, for a date; or no amount, for a number


class Sentences:
    """A text's sentences, to be ranked for each field."""

    def __init__(self, text: Text) -> None:
        self._text, self._spans = text, text.sentences
        self._terms = [telling_terms(text[span]) for span in self._spans]
        counts = Counter(term for terms in self._terms for term in terms)
        self._weights = {term: math.log(1 + len(self._spans) / count) for term, count in counts.items()}
        starts = [span.start for span in self._spans]
        self._dated = {bisect_right(starts, each.start) - 1 for each in text.dates}

    def opening(self, tokens: int) -> list[Span]:
        return self._taken(iter(self._spans), tokens)

    def best(self, field: Field, wording: str, tokens: int, shown: Collection[Span]) -> list[Span]:
        """The sentences most likely to give the field, each with its neighbours, and any later one that amends them."""
        scores = self._scores(field, wording)
        ranked = sorted(scores, key=lambda at: -scores[at])
        likely = [at for at in ranked if scores[at] >= scores[ranked[0]] * (_LIKELY if tokens < 500 else 0)]
        later = (at for at in ranked if at > ranked[0] and scores[at] >= scores[ranked[0]] * _LIKELY / 2)
        amending = [at for at in later if _AMENDS.search(self._text[self._spans[at]]) and self._has_value(field, at)]
        chosen = self._taken(self._with_neighbours(likely, shown), tokens)
        return [*chosen, *self._taken(self._with_neighbours(amending, {*shown, *chosen}), tokens)]

    def may_be_elsewhere(self, field: Field, shown: Collection[Span]) -> bool:
        return any(span not in shown and self._has_value(field, at) for at, span in enumerate(self._spans))

    def _with_neighbours(self, sentences: list[int], shown: Collection[Span]) -> Iterator[Span]:
        return iter(dict.fromkeys(each for at in sentences for each in self._around(at) if each not in shown))

    def _scores(self, field: Field, wording: str) -> dict[int, float]:
        asked = dict.fromkeys(telling_terms(wording), _WORDING)
        asked |= dict.fromkeys(telling_terms(" ".join([field.meaning, *field.choices])), 1.0)
        scores = {}
        for at, terms in enumerate(self._terms):
            before = self._terms[at - 1] - terms if at else set()
            score = self._score(terms, asked) + _NEIGHBOUR * self._score(before, asked)
            score += field.kind == "date" and at in self._dated
            if score:
                scores[at] = score * (1 if self._has_value(field, at) else _WITHOUT_A_VALUE)
        return scores

    def _score(self, terms: set[str], asked: Mapping[str, float]) -> float:
        shared = sum(self._weights[term] * asked[term] for term in terms & asked.keys())
        return shared / (1 + len(terms) / 60)

    def _has_value(self, field: Field, at: int) -> bool:
        if field.kind == "number":
            return any(amounts_in(self._text[self._spans[at]]))
        return field.kind != "date" or at in self._dated

    def _around(self, at: int) -> list[Span]:
        """A sentence, and the neighbours that a short one needs to make sense."""
        start, end = self._spans[at]
        before = [each for each in self._spans[max(0, at - 1) : at] if each.end - each.start < 120]
        return [self._spans[at], *before, *(self._spans[at + 1 : at + 2] if end - start < 120 else ())]

    def _taken(self, spans: Iterator[Span], tokens: int) -> list[Span]:
        taken = []
        while tokens > 0 and (span := next(spans, None)):
            taken.append(span)
            tokens -= text_tokens(self._text[span])
        return taken
