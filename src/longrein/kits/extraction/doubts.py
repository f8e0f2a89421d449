"""What code finds doubtful in a filled form, and so puts to the model once more."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from longrein.kits.extraction.checking import Checker, Copy
from longrein.kits.extraction.choosing import Sentences
from longrein.kits.extraction.fields import Field
from longrein.kits.extraction.text import Excerpt, Span
from longrein.machine.patterns import lazy_pattern

Doubt = Literal["absent", "role", "amended"]

_DEFINES = lazy_pattern(r"[(（][^()（）]*(?:[\"“‘]|简称[:：]?)$")
_MOST_CHARS = 400


class Doubts(Struct, frozen=True):
    excerpt: Excerpt
    checker: Checker
    sentences: Sentences

    def of(self, field: Field, copy: Copy) -> Iterator[tuple[Doubt, str]]:
        """Each doubt, with the words concerned."""
        if copy.value is None:
            return
        if field.kind == "list":
            yield from (each for item in copy.items() for each in self._on_words(replace(field, kind="text"), item))
        elif doubts := list(self._on_words(field, copy)):
            yield from doubts
        else:
            yield from (("amended", self.excerpt.text[each].strip()[:_MOST_CHARS]) for each in self._later(field, copy))

    def settled(self, field: Field, first: Copy, second: Copy) -> Copy:
        """The second copy, unless the first was sound and no amendment gives the second."""
        if field.kind == "list" or any(self._on_words(field, first)):
            return second
        places, later = self.checker.places(field, second), self._later(field, first)
        span = next((span for span in later for each in places if span.start <= each.span.start < span.end), None)
        return Copy(second.value, self.excerpt.text[span]) if span else first

    def _later(self, field: Field, copy: Copy) -> list[Span]:
        """The sentences in view that may amend the one which the copy is from."""
        place = self.checker.place(field, copy)
        amending = self.sentences.amending(field, place.span) if place else []
        return sorted([each for each in amending if self.excerpt.has(each)][:2])

    def _on_words(self, field: Field, copy: Copy) -> Iterator[tuple[Doubt, str]]:
        if copy.value is None or not (words := (copy.quote if field.is_judged else str(copy.value))[:_MOST_CHARS]):
            return
        if not (self.checker.places(field, copy) or self.excerpt.places_of(words)):
            yield "absent", words
        elif field.kind == "text" and self._is_a_defined_term(words):
            yield "role", words

    def _is_a_defined_term(self, words: str) -> bool:
        """Whether the document only calls someone that, as in (the "Tenant"), or as a contract does 乙方."""
        whole, words = self.excerpt.text.whole, re.sub(r"^[Tt]he ", "", words.strip())
        at = max(0, whole.find(words))
        is_defined = _DEFINES.search(whole[max(0, at - 30) : at]) and whole[at + len(words) :][:1] in '"”’)）'
        return bool(is_defined or re.fullmatch("[甲乙丙丁]方", words))
