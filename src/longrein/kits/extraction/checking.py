"""Turns what a model has copied into a cell, if the words stand in the document."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from longrein.core.words import say
from longrein.kits.extraction.fields import Cell, Field, Value
from longrein.kits.extraction.places import Place, Places
from longrein.kits.extraction.text import Excerpt, Span
from longrein.machine.terms import telling_terms
from longrein.machine.text import folded

_NOTHING = ("", "null", "none", "n/a", "na", "unknown", "not stated", "not specified", "无", "未知", "未提及")
_FLAGS = {"true": True, "yes": True, "是": True, "false": False, "no": False, "否": False}
_LONGEST_COPY = 2000
_MOST_PLACES = 200


class Copy(NamedTuple):
    """What a model gave for one field."""

    value: Any
    quote: str = ""

    @classmethod
    def of(cls, said: Any) -> "Copy":
        value, quote = (said.get("value"), said.get("quote")) if isinstance(said, dict) else (said, "")
        if isinstance(value, str) and folded(value).strip(" .。") in _NOTHING:
            value = None
        return cls(None if value == [] else value, quote[:_LONGEST_COPY] if isinstance(quote, str) else "")

    def items(self) -> list["Copy"]:
        return list(map(Copy.of, self.value if isinstance(self.value, list) else re.split("[;；]", str(self.value))))


class Checker:
    def __init__(self, excerpt: Excerpt) -> None:
        self._excerpt, self._text, self._places = excerpt, excerpt.text, Places(excerpt)
        self._found: dict[tuple[Field, str], list[Place]] = {}

    def cell(self, field: Field, copy: Copy, line: int | None = None) -> Cell:
        """The copy as a cell, which is empty and says why if the words are not there. `line` is its item's."""
        if copy.value is None:
            return Cell()
        if field.kind == "list":
            return self._list(field, copy, line)
        if not (best := self.place(field, copy, line)):
            return self._unconfirmed(field, copy)
        return replace(self._text.cell(best.value, best.span), note=best.note, currency=best.currency)

    def places(self, field: Field, copy: Copy) -> list[Place]:
        """Wherever the copy stands in what the model was shown."""
        if (key := (field, repr(copy))) not in self._found:
            self._found[key] = self._find(field, copy)
        return self._found[key]

    def _find(self, field: Field, copy: Copy) -> list[Place]:
        words = str(copy.value)[:_LONGEST_COPY]
        if field.kind == "list":
            return [each for item in copy.items() for each in self.places(replace(field, kind="text"), item)]
        if copy.value is None or isinstance(copy.value, list | dict):
            return []
        if field.is_judged:
            answers: dict[str, Value] = {folded(each): each for each in field.choices} or dict(_FLAGS)
            answer = answers.get(folded(words).strip())
            return [] if answer is None else [Place(span, answer) for span in self.quoted(copy.quote)]
        if field.kind in ("number", "date"):
            find = self._places.of_number if field.kind == "number" else self._places.of_date
            return list(find(field, words)) or self._only_one_quoted(field, copy)
        return list(self._places.of_text(words))

    def _only_one_quoted(self, field: Field, copy: Copy) -> list[Place]:
        """The one date or sum of money in the quotation, for a model that found it and then converted it wrongly."""
        if not re.search(r"\d", str(copy.value)) or self._excerpt.places_of(str(copy.value)):
            return []
        return [each for span in self.quoted(copy.quote)[:1] for each in self._places.only_one_in(field, span)]

    def place(self, field: Field, copy: Copy, line: int | None = None) -> Place | None:
        """The place on or near the item's line, or within the quotation; and of those, the one most like the copy."""
        if len(places := self.places(field, copy)) < 2:
            return next(iter(places), None)
        if line is not None:
            return min(places, key=lambda each: (abs(self._text.line_at(each.span.start) - line), -each.likeness))
        quoted = self.quoted(copy.quote)
        places = [each for each in places if any(start <= each.span.start < end for start, end in quoted)] or places
        most = max(each.likeness for each in places)
        first, *others = [each for each in places if each.likeness == most][:_MOST_PLACES]
        asked = telling_terms(field.meaning) if others else set()
        return max([first, *others], key=lambda each: len(asked and asked & self._terms_around(each)))

    def _terms_around(self, place: Place) -> set[str]:
        return telling_terms(self._text.cell(None, place.span).quote)

    def quoted(self, quote: str) -> list[Span]:
        """Where a quotation stands. Of one that leaves words out, its longest part does."""
        return self._excerpt.places_of(quote) or self._excerpt.places_of(max(re.split(r"…|\.\.\.", quote), key=len))

    def _list(self, field: Field, copy: Copy, line: int | None) -> Cell:
        cells = [self.cell(replace(field, kind="text"), item, line) for item in copy.items()]
        found = list({folded(str(cell.value)): cell for cell in cells if cell.value}.values())
        roles = [cell for cell in found if self._text.only_calls_someone(str(cell.value))]
        if len(roles) < len(found):  # a list of nothing else may be one of defined terms
            found = [cell for cell in found if cell not in roles]
            cells += [Cell(note=say("cell.only-a-role", cell.value)) for cell in roles]
        return Cell(
            [str(cell.value) for cell in found] or None,
            where=_joined("; ", (cell.where for cell in found)),
            page=found[0].page if found else 0,
            quote=_joined(" … ", (cell.quote for cell in found)),
            note=_joined(" ", (cell.note for cell in cells)),
        )

    def _unconfirmed(self, field: Field, copy: Copy) -> Cell:
        words = " ".join(str(copy.value).split())[:100]
        if field.is_judged:
            return Cell(note=say("cell.no-sentence", words) if copy.quote else "")
        if field.kind != "text" and (spans := self._excerpt.places_of(words)):
            return replace(
                self._text.cell(None, spans[0]),
                note=say("cell.no-date" if field.kind == "date" else "cell.no-number", words),
            )
        return Cell(note=say("cell.not-in-file", words))


def _joined(between: str, texts: Iterable[str]) -> str:
    return between.join(dict.fromkeys(filter(None, texts)))
