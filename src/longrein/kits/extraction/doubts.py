"""What code finds doubtful in a filled form, and so puts to the model once more."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from longrein.kits.extraction.checking import Checker, Copy
from longrein.kits.extraction.choosing import Sentences
from longrein.kits.extraction.fields import Field
from longrein.kits.extraction.text import Excerpt, Span

Doubt = Literal["absent", "role", "overlooked", "amended"]

_MOST_CHARS = 400


class Doubts(Struct, frozen=True):
    excerpt: Excerpt
    checker: Checker
    sentences: Sentences

    def of(self, field: Field, copy: Copy) -> Iterator[tuple[Doubt, str]]:
        """Each doubt, with the words concerned."""
        if field.kind == "list":
            return
        if doubts := list(self._on_words(field, copy)):
            yield from doubts
        else:
            yield from (
                (doubt, self.excerpt.text[span].strip()[:_MOST_CHARS]) for doubt, span in self._unused(field, copy)
            )

    def settled(self, field: Field, first: Copy, second: Copy) -> Copy:
        """The second copy, unless the first was sound and the second is from no sentence that was pointed out."""
        if any(self._on_words(field, first)):
            return second
        starts = [each.span.start for each in self.checker.places(field, second)]
        spans = [span for _, span in self._unused(field, first) if any(span.start <= at < span.end for at in starts)]
        return Copy(second.value, self.excerpt.text[spans[-1]]) if spans else first

    def _unused(self, field: Field, copy: Copy) -> list[tuple[Doubt, Span]]:
        """The sentences in view that seem to give a value which was left out, or to amend one."""
        place = self.checker.place(field, copy)
        span = place.span if place else self.sentences.stating(field) if copy.value is None else None
        if not (span and self.excerpt.has(span)):
            return []
        later = sorted([each for each in self.sentences.amending(field, span) if self.excerpt.has(each)][:2])
        overlooked: list[tuple[Doubt, Span]] = [] if place else [("overlooked", span)]
        return [*overlooked, *(("amended", each) for each in later)]

    def _on_words(self, field: Field, copy: Copy) -> Iterator[tuple[Doubt, str]]:
        if copy.value is None or not (words := (copy.quote if field.is_judged else str(copy.value))[:_MOST_CHARS]):
            return
        if not (self.checker.places(field, copy) or self.excerpt.places_of(words)):
            yield "absent", words
        elif field.kind == "text" and self.excerpt.text.only_calls_someone(words):
            yield "role", words
