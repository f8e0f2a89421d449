"""Where a model's copy stands in what it was shown, and what it means there."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from longrein.core.words import say
from longrein.formats.amounts import Amount, Amounts, amounts_in, scaled
from longrein.formats.dates import WrittenDate, dates_in, order_told, settled
from longrein.formats.numerals import SCALES
from longrein.kits.extraction.fields import Field, Value
from longrein.kits.extraction.text import Excerpt, Span
from longrein.machine.patterns import lazy_pattern
from longrein.machine.text import folded

_UNIT = lazy_pattern(
    r"(?i)(?:[(（]|单位[:：]\s?|\bin )(?:人民币|\$ ?)?(百万|千|万|亿|thousand|million|billion)(?:s\b|美?元)"
)
_NO_MONEY = lazy_pattern(r"(?i)人数|数量|个数|次数|天数|每股|序号|年度|\b(count|number|qty|quantity|shares?|year)\b")
_WANTS_PERCENT = lazy_pattern("(?i)%|percent|per cent|百分")
_LINES_ABOVE = 3  # in which a table's unit is looked for


class Place(NamedTuple):
    span: Span
    value: Value
    likeness: int = 0  # the higher, the more exactly the copy is written as this is
    note: str = ""
    currency: str = ""


class Places:
    def __init__(self, excerpt: Excerpt) -> None:
        self._excerpt, self._text = excerpt, excerpt.text

    def of_text(self, words: str) -> Iterator[Place]:
        """The document's own words, with any punctuation at their ends that the copy has too."""
        whole, edges = self._text.whole, re.fullmatch(r"(\W*).*?(\W*)", words.strip(), re.DOTALL)
        assert edges
        for start, end in self._excerpt.places_of(words, or_nearly=True):
            start -= len(edges[1]) if whole.endswith(edges[1], 0, start) else 0
            end += len(edges[2]) if whole.startswith(edges[2], end) else 0
            value = whole[start:end]
            if self._text.blocks[self._text.line_at(start)].cells:
                value = value.replace("|", " ")
            value = " ".join(re.sub(r"(?<=[^\0-\u2fff])\n(?=[^\0-\u2fff])", "", value).split()).strip(",;:，；：")
            stands_alone = not re.match(r"[-+.]?\w|[-+]", whole[end : end + 2])
            yield Place(Span(start, end), value, 2 * (folded(value) == folded(words)) + (value == words) + stands_alone)

    def of_date(self, field: Field, words: str) -> Iterator[Place]:
        if len(copied := dates_in(words)) != 1:
            return
        for written in self._dates:
            if set(written.readings.values()) & set(copied[0].readings.values()):
                yield self._day(field, written)._replace(likeness=written.readings == copied[0].readings)

    def of_number(self, field: Field, words: str) -> Iterator[Place]:
        copied = list(amounts_in(words, spaced=True))
        # It may give one amount in both words and figures, but two amounts are no answer.
        sizes = set.intersection(*({*map(abs, each.readings.values())} for each in copied)) if copied else set()
        alike = [each for size in sizes for each in self._amounts.like(size) if each.start not in self._dated]
        found = {each.start: each for each in alike if sizes & {*map(abs, each.readings.values())}}
        if alike and not found:  # it has left out a word such as 万
            start = re.compile(rf"{re.escape(words[copied[0].start : copied[0].end])}(?![.,]?\d)")
            found = {each.start: each for each in alike if each.is_scaled and start.match(self._text.whole, each.start)}
        for _, amount in sorted(found.items()):
            if amount.has_dash and (copied[0].has_dash or min(copied[0].readings.values()) < 0):
                amount = replace(amount, readings={mark: -value for mark, value in amount.readings.items()})
            yield self._converted(field, amount)._replace(likeness=_likeness(amount, copied[0]))

    def only_one_in(self, field: Field, span: Span) -> list[Place]:
        """The date, or the sum of money, that these words hold, if they hold just one."""
        if field.kind == "date":
            found = [self._day(field, each) for each in self._text.dates_within(span)]
        else:
            money = (each for each in Amounts(self._text.whole, [span]) if each.currency)
            found = [self._converted(field, each) for each in money]
        return found[:1] if len({each.value for each in found}) == 1 else []

    def _day(self, field: Field, written: WrittenDate) -> Place:
        span, days = Span(written.start, written.end), sorted(set(written.readings.values()))
        if day := written.readings.get(order_told(field.description)) or settled(written, self._text.dates):
            return Place(span, day)
        return Place(span, None, note=say("cell.date-two-ways", self._text[span], " / ".join(map(str, days))))

    def _converted(self, field: Field, amount: Amount) -> Place:
        span, values = Span(amount.start, amount.end), set(amount.readings.values())
        mark = self._text.decimal_mark or ("" if self._is_in_euros else ".")
        if len(values) > 1 and not mark:
            either = " / ".join(map(str, sorted(values)))
            return Place(span, None, note=say("cell.number-two-ways", self._text[span], either))
        value = amount.readings[mark] if len(values) > 1 else values.pop()
        if amount.out_of > 1:
            return Place(
                span, value / (amount.out_of // 100 if _WANTS_PERCENT.search(field.meaning) else amount.out_of)
            )
        unit = None if amount.is_scaled or amount.currency == "CNY" else self._unit_over(field, span)
        if not unit or unit[1].lower() in folded(field.meaning):  # or it is wanted in that unit
            return Place(span, value, currency=amount.currency)
        note = say("cell.in-unit", self._text[span], unit[0].strip("(（"))
        return Place(span, scaled(value, SCALES[unit[1].lower()]), note=note, currency=amount.currency)

    def _unit_over(self, field: Field, span: Span) -> re.Match[str] | None:
        """A unit such as （万元） in the amount's own label, at the head of its column, or on a short line above."""
        text = self._text
        top = text.header_of(line := text.line_at(span.start))
        before = text.whole[text.line(line).start : span.start]
        column = before.lstrip("|").count("|")
        heading = "".join(text.blocks[top].cells[column : column + 1]) if top < line else ""
        label = re.split(r"\d", before)[-1]
        if unit := _UNIT.search(label) or _UNIT.search(heading):
            return unit
        if _NO_MONEY.search(f"{field.name.replace('_', ' ')} {heading} {label}"):
            return None
        above = (text[text.line(each)] for each in range(max(0, top - _LINES_ABOVE), top + (top < line)))
        return next((unit for each in above if (unit := _UNIT.search(each)) and _states_only_a_unit(each, unit)), None)

    @cached_property
    def _is_in_euros(self) -> bool:
        return bool(re.search(r"€|\bEUR|\b[Ee]uros?\b", self._text.whole))

    @cached_property
    def _dates(self) -> list[WrittenDate]:
        return [each for span in self._excerpt.spans for each in self._text.dates_within(span)]

    @cached_property
    def _amounts(self) -> Amounts:
        return Amounts(self._text.whole, self._excerpt.spans)

    @cached_property
    def _dated(self) -> set[int]:
        """The offsets within dates, whose days and years are no amounts."""
        return {at for each in self._dates for at in range(each.start, each.end)}


def _likeness(amount: Amount, copy: Amount) -> int:
    values, copied = ({*each.readings.values()} for each in (amount, copy))
    has_same_digits = set(map(str, values)) == set(map(str, copied))
    return 4 * (amount.out_of == copy.out_of) + 2 * bool(values & copied) + has_same_digits


def _states_only_a_unit(line: str, unit: re.Match[str]) -> bool:
    """Whether it is a line such as 单位：万元 or "(in thousands)", and no label with the unit of its own figure."""
    is_of_all = not unit[0].startswith(("(", "（")) or not line[: unit.start()].strip("| ")
    return is_of_all and not re.search(r"\d", line[unit.end() :])
