"""Confirms that what a model has copied stands in the document, and converts it."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from longrein.core.words import say
from longrein.formats.amounts import Amount, amounts_in, without_zeros
from longrein.formats.dates import WrittenDate, dates_in, order_told, settled
from longrein.formats.numerals import SCALES
from longrein.kits.extraction.fields import Cell, Field, Value
from longrein.kits.extraction.text import Excerpt, Span
from longrein.machine.patterns import lazy_pattern
from longrein.machine.terms import telling_terms
from longrein.machine.text import folded

_NOTHING = ("", "null", "none", "n/a", "na", "unknown", "not stated", "not specified", "无", "未知", "未提及")
_FLAGS = {"true": True, "yes": True, "是": True, "false": False, "no": False, "否": False}
_UNIT = lazy_pattern(
    r"(?i)(?:[(（]|单位[:：] ?|\bin )(?:人民币|\$ ?)?(百万|千|万|亿|thousand|million|billion)(?:s\b|美?元)"
)
_WANTS_PERCENT = lazy_pattern("(?i)%|percent|per cent|百分")
_DEFINES = lazy_pattern(r"[(（][^()（）]*(?:[\"“‘]|简称[:：]?)$")
_LONGEST_COPY = 2000
_MOST_PLACES = 200

Doubt = Literal["absent", "role"]


class Place(NamedTuple):
    """Where a copy may have come from, and what it means there."""

    span: Span
    value: Value
    note: str = ""
    currency: str = ""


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
        self._excerpt, self._text = excerpt, excerpt.text

    def cell(self, field: Field, copy: Copy, line: int | None = None) -> Cell:
        """The copy as a cell, which is empty and says why if the words are not there. `line` is its item's."""
        if copy.value is None:
            return Cell()
        if field.kind == "list":
            return self._list(field, copy, line)
        places = self.places(field, copy)
        if not places:
            return self._unconfirmed(field, copy)
        best = self._best(field, copy, places, line)
        return replace(self._text.cell(best.value, best.span), note=best.note, currency=best.currency)

    def places(self, field: Field, copy: Copy) -> list[Place]:
        """Wherever the copy stands in what the model was shown."""
        words = str(copy.value)[:_LONGEST_COPY]
        if field.kind == "list":
            return [each for item in copy.items() for each in self.places(replace(field, kind="text"), item)]
        if copy.value is None or isinstance(copy.value, list | dict):
            return []
        if field.is_judged:
            answers: dict[str, Value] = {folded(each): each for each in field.choices} or dict(_FLAGS)
            answer = answers.get(folded(words).strip())
            return [] if answer is None else [Place(span, answer) for span in self._quoted(copy.quote)]
        if field.kind == "number":
            return list(self._as_number(field, words))
        if field.kind == "date":
            return list(self._as_date(field, words))
        return [self._as_text(words, span) for span in self._excerpt.places_of(words)]

    def doubts(self, field: Field, copy: Copy) -> Iterator[tuple[Doubt, str]]:
        """What is worth putting to the model once more, each with the words concerned."""
        if field.kind == "list" and copy.value is not None:
            yield from (each for item in copy.items() for each in self.doubts(replace(field, kind="text"), item))
        elif copy.value is not None and (words := copy.quote if field.is_judged else str(copy.value)[:200]):
            if not (self.places(field, copy) or self._excerpt.places_of(words)):
                yield "absent", words[:200]
            elif field.kind == "text" and self._is_a_defined_term(words):
                yield "role", words

    def _is_a_defined_term(self, words: str) -> bool:
        """Whether the document only calls someone that, as in (the "Tenant"), or as a contract does 乙方."""
        at = self._text.whole.find(words := re.sub(r"^[Tt]he ", "", words.strip()))
        before, after = self._text.whole[max(0, at - 30) : max(0, at)], self._text.whole[at + len(words) :][:1]
        return bool(re.fullmatch("[甲乙丙丁]方", words) or (_DEFINES.search(before) and after in '"”’)）'))

    def _best(self, field: Field, copy: Copy, places: list[Place], line: int | None) -> Place:
        """The place nearest to the item's line; or else that within the quotation, or whose line fits the field."""
        if line is not None:
            return min(places, key=lambda each: abs(self._text.line_at(each.span.start) - line))
        if len(places) == 1:
            return places[0]
        quoted, asked = self._quoted(copy.quote), telling_terms(field.meaning)

        def fit(place: Place) -> tuple[bool, int]:
            is_quoted = any(each.start <= place.span.start < each.end for each in quoted)
            return is_quoted, len(asked & telling_terms(self._text.cell(None, place.span).quote))

        return max(places[:_MOST_PLACES], key=fit)

    def _quoted(self, quote: str) -> list[Span]:
        """Where a quotation stands. Of one that leaves words out, its longest part does."""
        return self._excerpt.places_of(quote) or self._excerpt.places_of(max(re.split(r"…|\.\.\.", quote), key=len))

    def _list(self, field: Field, copy: Copy, line: int | None) -> Cell:
        cells = [self.cell(replace(field, kind="text"), item, line) for item in copy.items()]
        found = list({folded(str(cell.value)): cell for cell in cells if cell.value}.values())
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

    def _as_text(self, words: str, span: Span) -> Place:
        """The document's own words, with any punctuation at their ends that the copy has too."""
        whole, (start, end) = self._text.whole, span
        edges = re.fullmatch(r"(\W*).*?(\W*)", words.strip(), re.DOTALL)
        assert edges
        start -= len(edges[1]) if whole.endswith(edges[1], 0, start) else 0
        end += len(edges[2]) if whole.startswith(edges[2], end) else 0
        value = whole[start:end]
        if self._text.blocks[self._text.line_at(start)].cells:
            value = value.replace("|", " ")
        value = " ".join(re.sub(r"(?<=[^\0-\u2fff])\n(?=[^\0-\u2fff])", "", value).split())
        return Place(Span(start, end), value.strip(",;:，；："))

    def _as_date(self, field: Field, words: str) -> Iterator[Place]:
        copied = dates_in(words)
        days = {day for each in copied[-1:] for day in each.readings.values()} if len(copied) == 1 else set()
        alike = [each for each in self._dates if days & set(each.readings.values())]
        exact = [each for each in alike if set(each.readings.values()) == days]
        for written in exact or alike:
            span = Span(written.start, written.end)
            day = written.readings.get(order_told(field.description)) or settled(written, self._text.dates)
            either = " / ".join(map(str, sorted(set(written.readings.values()))))
            yield Place(span, day, "" if day else say("cell.date-two-ways", self._text[span], either))

    def _as_number(self, field: Field, words: str) -> Iterator[Place]:
        copied = [set(each.readings.values()) for each in amounts_in(words, spaced=True)]
        # It may give one amount in both words and figures, but two amounts are no answer.
        values = set.intersection(*copied) if copied else set()
        found = [each for value in values for each in self._amounts.get(abs(value), ())]
        found = [each for each in found if values & set(each.readings.values())] or found
        if not found:  # it has left out a word such as 万
            starts = {span.start for span in self._excerpt.places_of(words)} if values else set()
            found = [each for alike in self._amounts.values() for each in alike if each.start in starts]
            found = [each for each in found if each.is_scaled and self._text.whole.startswith(words, each.start)]
        for amount in sorted({each.start: each for each in found}.values(), key=lambda each: each.start):
            yield self._converted(field, amount)

    def _converted(self, field: Field, amount: Amount) -> Place:
        span, values = Span(amount.start, amount.end), set(amount.readings.values())
        mark = self._text.decimal_mark or ("" if amount.currency == "EUR" else ".")
        if len(values) > 1 and not mark:
            either = " / ".join(map(str, sorted(values)))
            return Place(span, None, say("cell.number-two-ways", self._text[span], either))
        value = amount.readings[mark] if len(values) > 1 else values.pop()
        if amount.is_percent:
            return Place(span, value if _WANTS_PERCENT.search(field.meaning) else value / 100)
        if amount.is_scaled or amount.currency or not (unit := self._unit_over(span)):
            return Place(span, value, currency=amount.currency)
        if unit[1].lower() in folded(field.meaning):  # it is wanted in that unit
            return Place(span, value)
        scaled = value * 10 ** SCALES[unit[1].lower()]
        return Place(span, without_zeros(scaled), say("cell.in-unit", self._text[span], unit[0].strip("(（")))

    def _unit_over(self, span: Span) -> re.Match[str] | None:
        """A unit such as （万元） in the amount's own label, or at the head of its column."""
        text = self._text
        top = text.header_of(line := text.line_at(span.start))
        before = text.whole[text.line(line).start : span.start]
        if unit := _UNIT.search(re.split(r"\d", before)[-1]):
            return unit
        column = before.lstrip("|").count("|")
        return _UNIT.search("".join(text.blocks[top].cells[column : column + 1])) if top < line else None

    @cached_property
    def _dates(self) -> list[WrittenDate]:
        return [each for each in self._text.dates if any(a <= each.start < b for a, b in self._excerpt.spans)]

    @cached_property
    def _amounts(self) -> dict[Decimal, list[Amount]]:
        """The amounts that were shown, by their size. A date's day or year is none."""
        found = dict[Decimal, list[Amount]]()
        dated = {at for each in self._dates for at in range(each.start, each.end)}
        for span in self._excerpt.spans:
            for each in (each for spaced in (False, True) for each in amounts_in(self._text[span], spaced)):
                for value in () if each.start + span.start in dated else set(each.readings.values()):
                    found.setdefault(abs(value), []).append(
                        replace(each, start=each.start + span.start, end=each.end + span.start)
                    )
        return found


def _joined(between: str, texts: Iterable[str]) -> str:
    return between.join(dict.fromkeys(filter(None, texts)))
