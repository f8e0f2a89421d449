"""Reads a whole document, part by part, for a row an item. Each item is tied to a line, so none counts twice."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from longrein.core.tokens import first_of, text_tokens
from longrein.core.words import say
from longrein.formats.amount_marks import CURRENCY
from longrein.kits.extraction.checking import Checker, Copy
from longrein.kits.extraction.fields import Cell, Field, Found
from longrein.kits.extraction.places import Place
from longrein.kits.extraction.questions import CutShortError, Questioner
from longrein.kits.extraction.text import Excerpt, Span, Text

_LONGEST_PART = 3000  # tokens. A reply is longer than the rows that it copies
_TOTAL = re.compile(r"(?i)(sub|grand)?total|(zwischen|gesamt|end)?summe|gesamt|[合总總小]\s?[计計]|\b(vat|gst|mwst)\b")
_BESIDE_A_TOTAL = re.compile(
    r"(?i)[\W\d_]|sub|grand|net(to)?|gross|brutto|(in|ex)[ck]l(uding|usive)?|of|vat|tax|gst|mwst|due|amount|betrag|payable"
    rf"|invoice|order|{CURRENCY}|价税|[含未]税|金额|[大小]写|[零壹贰叁肆伍陆柒捌玖拾佰仟万亿角分整]"
)


class _Row(NamedTuple):
    line: int
    cells: dict[str, Cell]
    lines: dict[str, int]  # that each value stands on
    shown: Excerpt  # to the model that gave it


class Items:
    def __init__(self, text: Text, fields: Sequence[Field], model: Questioner) -> None:
        self._text, self._fields, self._model = text, fields, model
        self._size = min(_LONGEST_PART, model.room * 2 // 3)
        self._opening = next(self._parts(text.sentences, self._size // 3))
        self._rows: dict[int, list[_Row]] = {}  # by line
        self._doubts: dict[str, None] = {}

    def found(self) -> Found:
        for part in self._parts(self._text.sentences, self._size):
            self._read(part)
        for part in self._parts(list(map(self._text.line, self._passed_over())), self._size):
            self._read(part)
        if lines := self._passed_over():
            quoted = first_of([f"“{self._text[self._text.line(line)][:60]}”" for line in lines[:4]], 3)
            self._doubts[say("rows-passed-over", len(lines), quoted)] = None
        rows = [row for line in sorted(self._rows) for row in self._rows[line]]
        for field in self._fields:
            self._mend(field, rows)
        return Found([row.cells for row in rows], " ".join(list(self._doubts)[:5]))

    def _parts(self, spans: Sequence[Span], most_tokens: int) -> Iterator[list[Span]]:
        part, size = list[Span](), 0
        for span in spans:
            if part and size + text_tokens(self._text[span]) > most_tokens:
                yield part
                part, size = [], 0
            part.append(span)
            size += text_tokens(self._text[span])
        yield from filter(None, [part])

    def _read(self, part: list[Span]) -> None:
        """Shows the part under the document's opening and its table's header, which say what the cells mean."""
        text, own = self._text, {self._text.line_at(span.start) for span in part}
        first_item = next(iter(self._rows), len(text.blocks))
        opening = [span for span in self._opening if text.line_at(span.start) < first_item]
        header = [text.line(top)] if (top := text.header_of(min(own))) < min(own) else []
        excerpt = Excerpt(text, [*opening, *header, *part])
        try:
            items = self._model.items(str(excerpt), self._fields)
        except CutShortError:
            if len(part) == 1:
                raise
            self._read(part[: len(part) // 2])
            self._read(part[len(part) // 2 :])
            return
        checker, telling = Checker(excerpt), self._telling_fields(items)
        for item in items:
            places = {f.name: checker.places(f, item[f.name]) for f in self._fields if item[f.name].value is not None}
            if 2 * sum(map(bool, places.values())) < len(places):
                values = " | ".join(str(item[name].value) for name in places)
                self._doubts[say("item-not-in-file", values[:100])] = None
            else:
                self._add(item, places, telling, own, checker, excerpt)

    def _telling_fields(self, items: list[dict[str, Copy]]) -> set[str]:
        """Those that tell an item's line from the document's heading, whose values every item has."""
        varying = {f.name for f in self._fields if len({str(item[f.name].value) for item in items}) > 1}
        return varying | {field.name for field in self._fields if field.kind == "number"}

    def _add(
        self,
        item: dict[str, Copy],
        places: dict[str, list[Place]],
        telling: set[str],
        own: set[int],
        checker: Checker,
        shown: Excerpt,
    ) -> None:
        """Adds the item at the line that fits it best, unless each such line has given it already."""
        fits, likeness, room = Counter[int](), Counter[int](), dict[int, int]()
        for name in [name for name in places if name in telling and places[name]] or places:
            by_line = defaultdict[int, list[Place]](list)
            for place in places[name]:
                by_line[self._text.line_at(place.span.start)].append(place)
            for line in by_line.keys() & own:
                fits[line] += 1
                likeness[line] += max(each.likeness for each in by_line[line])
                room[line] = min(room.get(line, len(by_line[line])), len(by_line[line]))
        most = max(fits.values(), default=0)
        for line in sorted(
            (at for at in fits if fits[at] == most), key=lambda at: (at in self._rows, -likeness[at], at)
        ):
            cells = {field.name: checker.cell(field, item[field.name], line) for field in self._fields}
            if sum(row.cells == cells for row in self._rows.get(line, ())) < room[line]:
                if not _is_a_total(self._text.blocks[line].text):
                    lines = {name: self._nearest(found, line) for name, found in places.items() if found}
                    self._rows.setdefault(line, []).append(_Row(line, cells, lines, shown))
                return

    def _nearest(self, places: list[Place], line: int) -> int:
        return min((self._text.line_at(each.span.start) for each in places), key=lambda at: abs(at - line))

    def _passed_over(self) -> list[int]:
        """The rows of tables that gave no item, though they are shaped like others that did."""
        blocks = self._text.blocks
        shapes = {_shape_of(blocks[line].cells) for line in self._rows}
        alike = (line for line, block in enumerate(blocks) if block.cells and _shape_of(block.cells) in shapes)
        unread = (line for line in alike if line not in self._rows and self._text.header_of(line) != line)
        return [line for line in unread if not _is_a_total(blocks[line].text)]

    def _mend(self, field: Field, rows: list[_Row]) -> None:
        """Takes out a figure that is another item's, and hands on a value that only some parts were shown."""
        name, lines = field.name, {row.lines[field.name] for row in rows if field.name in row.lines}
        stated = [row.cells[name] for row in rows if name in row.lines]
        is_shared = len(lines) == 1 < len(stated) and stated.count(stated[0]) == len(stated)
        shared_at = self._text.line(min(lines)) if is_shared and min(lines) not in self._rows else None
        for row in rows:
            line = row.lines.get(name, row.line)
            if field.kind == "number" and line != row.line and line in self._rows:
                row.cells[name] = Cell(note=say("cell.of-another-item", row.cells[name].value))
            elif shared_at is not None and not row.shown.has(shared_at):
                row.cells[name] = stated[0] if row.cells[name] == Cell() else row.cells[name]


def _is_a_total(line: str) -> bool:
    """Whether the line has no words but the label of a total or its tax, since Total is a firm's name too."""
    return bool(_TOTAL.search(line)) and not _BESIDE_A_TOTAL.sub("", _TOTAL.sub("", line))


def _shape_of(cells: Sequence[str]) -> tuple[str, ...]:
    """Whether each cell of a table's row is empty, starts as a number, or has words."""
    return tuple("" if not cell else "0" if cell.strip("-($¥€£")[:1].isdigit() else "a" for cell in cells)
