"""Chooses what a model is shown of a document that is too long to show whole, and finds what amends a sentence."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import pairwise

from longrein.core.tokens import text_tokens
from longrein.formats.amounts import amounts_in
from longrein.kits.extraction.fields import Field
from longrein.kits.extraction.text import Span, Text
from longrein.machine.patterns import lazy_pattern
from longrein.machine.terms import telling_terms

_AMENDS = lazy_pattern(  # and not the usual clause that says how a contract may be amended
    r"(?i)\b(is|are|been|was|were|hereby|shall be|will be|agree to) (\w+ )?"
    r"(amend|supersed|replac|chang|revis|extend|increas|reduc|rais|lower|correct|moved|postpon|renew)"
    r"(?!\w* (only|except|unless))|\b(addendum|amendment no|correction|instead of|(is|are) now)\b"
    r"|(变更|變更|修改|修订|调整|調整|改|更正|延长|延長|延期|顺延|提高|降低|增加|减少|上调|下调)[为為至到]"
)
_CLAUSE = lazy_pattern(r"\W*(?:第|Section |Article )?(\d+(?:\.\d+)*|[一二三四五六七八九十]+)[\W条]")
_NAMES_A_CLAUSE = lazy_pattern(
    r"(?i)(?:clause |section |article |paragraph |第(?=\S+?条))(\d+(?:\.\d+)*|[一二三四五六七八九十]+)"
)
_LIKELY = 0.6  # of the best sentence's score. Where there is little room, a lower one would only be noise
_LITTLE_ROOM = 500  # tokens
_NEIGHBOUR = 0.4  # how much the sentence before counts, which may be a heading or a label
_WORDING = 0.5  # how much a word counts that the model has added to the field's own
_RARE = 2  # sentences
_LONGEST_LABEL = 50  # characters


class Sentences:
    """A text's sentences, to be ranked for each field. Nothing is worked out before it is needed."""

    def __init__(self, text: Text) -> None:
        self._text = text

    def opening(self, tokens: int) -> list[Span]:
        return self._taken(self._spans, tokens)

    def best(self, field: Field, wording: str, tokens: int, shown: Collection[Span]) -> list[Span]:
        """The sentences most likely to give the field, each with its neighbours, and those that may amend them."""
        scores = self._scores(field, wording)
        least = max(scores, default=0) * _LIKELY if tokens < _LITTLE_ROOM else 0
        # There are few dates and sums of money, and their sentences often have none of the field's words.
        typed = self._typed(field)
        ranked = [at for at, score in enumerate(scores) if at in typed or score > least]
        ranked.sort(key=lambda at: -(scores[at] + 1) * (2 if at in typed else 1))
        chosen = self._taken((each for each in self._with_neighbours(ranked) if each not in shown), tokens)
        amending = [each for at in ranked[:1] for each in self.amending(field, self._spans[at], wording)]
        return [*chosen, *self._taken((each for each in amending if each not in {*shown, *chosen}), tokens)]

    def stating(self, field: Field) -> Span | None:
        """A sentence with a date or a sum of money, and with a word of the field's that few others have."""
        if not (typed := sorted(self._typed(field))):
            return None
        rare = {term for term in telling_terms(field.meaning) if self._counts[term] <= _RARE}
        best = max(typed, key=lambda at: len(rare & self._terms[at]))
        return self._spans[best] if rare & self._terms[best] else None

    def amending(self, field: Field, span: Span, wording: str = "") -> list[Span]:
        """Later sentences that change something and may mean this one: by its words, its number or a like value."""
        if not self._changing:
            return []
        own = bisect_right(self._spans, span.start, key=lambda each: each.start) - 1
        clause = _CLAUSE.match(self._text[self._text.line(self._text.line_at(span.start))])
        asked = telling_terms(f"{field.meaning} {wording}")
        typed = self._typed(field)

        def strength(at: int) -> float:
            sentence = self._text[self._spans[at]]
            named = set(_NAMES_A_CLAUSE.findall(sentence)) if clause else set()
            if not self._may_have_value(field, at) or (clause and named and clause[1] not in named):
                return 0
            return bool(named) + (at in typed) / 2 + len(telling_terms(sentence) & asked) / max(2, len(asked))

        strengths = {at: strength(at) for at in self._changing if at > own}
        likely = sorted((at for at in strengths if strengths[at] >= 0.25), key=lambda at: (-strengths[at], -at))
        return [self._spans[at] for at in likely]

    def may_be_elsewhere(self, field: Field, shown: Collection[Span]) -> bool:
        return any(span not in shown and self._may_have_value(field, at) for at, span in enumerate(self._spans))

    def _scores(self, field: Field, wording: str) -> list[float]:
        asked = dict.fromkeys(telling_terms(wording), _WORDING)
        asked |= dict.fromkeys(telling_terms(" ".join([field.meaning, *field.choices])), 1.0)
        weights = {
            term: share * math.log(1 + len(self._terms) / (self._counts[term] or 1)) for term, share in asked.items()
        }

        def score(terms: set[str]) -> float:
            return sum(weights[term] for term in terms & weights.keys()) / (1 + len(terms) / 60)

        scores = (score(own) + _NEIGHBOUR * score(before - own) for before, own in pairwise([set(), *self._terms]))
        return [each if each and self._may_have_value(field, at) else 0 for at, each in enumerate(scores)]

    def _typed(self, field: Field) -> set[int]:
        """The sentences with a date, for a date; and with a sum of money, for a number."""
        return self._dated if field.kind == "date" else self._priced if field.kind == "number" else set()

    def _may_have_value(self, field: Field, at: int) -> bool:
        if field.kind == "number":
            return any(amounts_in(re.sub(r"^\d+[.、)]\s", "", self._text[self._spans[at]])))
        return field.kind != "date" or at in self._dated

    def _with_neighbours(self, sentences: list[int]) -> Iterable[Span]:
        """Each sentence, with the label or heading before it; or if it is one itself, with what follows."""
        seen = set[int]()
        for at in sentences:
            before = [at - 1] if at and self._is_a_label(at - 1) else []
            after = [at + 1] if at + 1 < len(self._spans) and self._is_a_label(at) else []
            yield from (self._spans[each] for each in (at, *before, *after) if each not in seen)
            seen.update((at, *before, *after))

    def _is_a_label(self, at: int) -> bool:
        """Whether it is very short or has no full stop, as a line has that is broken within its sentence."""
        sentence = self._text[self._spans[at]].strip()
        return text_tokens(sentence) * 3 < _LONGEST_LABEL or sentence[-1:] not in ".。;；"

    def _taken(self, spans: Iterable[Span], tokens: int) -> list[Span]:
        taken = []
        for span in spans:
            taken.append(span)
            if (tokens := tokens - text_tokens(self._text[span])) <= 0:
                break
        return taken

    @property
    def _spans(self) -> list[Span]:
        return self._text.sentences

    @cached_property
    def _terms(self) -> list[set[str]]:
        return [telling_terms(self._text[span]) for span in self._spans]

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(term for terms in self._terms for term in terms)

    @cached_property
    def _dated(self) -> set[int]:
        return {bisect_right(self._spans, day.start, key=lambda each: each.start) - 1 for day in self._text.dates}

    @cached_property
    def _priced(self) -> set[int]:
        return {
            at for at, span in enumerate(self._spans) if any(each.currency for each in amounts_in(self._text[span]))
        }

    @cached_property
    def _changing(self) -> list[int]:
        starts = (found.start() for found in _AMENDS.finditer(self._text.whole))
        return sorted({bisect_right(self._spans, at, key=lambda each: each.start) - 1 for at in starts})
