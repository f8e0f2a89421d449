"""Reads a whole document, part by part, for a row an item."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from longrein.core.tokens import first_of, text_tokens
from longrein.core.words import say
from longrein.kits.extraction.checking import Checker, Copy
from longrein.kits.extraction.fields import Cell, Field, Found
from longrein.kits.extraction.questions import CutShortError, Questioner
from longrein.kits.extraction.text import Excerpt, Span, Text

_LONGEST_PART = 3000  # tokens. A reply is longer than the rows that it copies
_LABEL = r"(sub|grand)?[ -]?total( due| amount| payable)?|[合总總小] ?[计計]|价税合计"
_TOTAL = re.compile(rf"(?i)[|,\s]*({_LABEL})\s*([(（].{{0,20}}[)）])?\s*[:：|,$¥€£\d]")  # Total is a firm's name too


class Items:
    def __init__(self, text: Text, fields: Sequence[Field], model: Questioner) -> None:
        self._text, self._fields, self._model = text, fields, model
        self._size = min(_LONGEST_PART, model.room * 2 // 3)
        self._opening = next(self._parts(text.sentences, self._size // 3))
        self._rows: list[tuple[int, dict[str, Cell]]] = []  # each with its line
        self._taken = defaultdict[int, set[str]](set)  # the items of each line
        self._doubts: dict[str, None] = {}

    def found(self) -> Found:
        for part in self._parts(self._text.sentences, self._size):
            self._read(part)
        for part in self._parts(list(map(self._text.line, self._passed_over())), self._size):
            self._read(part)
        if lines := self._passed_over():
            quoted = first_of([f"“{self._text[self._text.line(line)][:60]}”" for line in lines[:4]], 3)
            self._doubts[say("rows-passed-over", len(lines), quoted)] = None
        rows = [row for _, row in sorted(self._rows, key=lambda each: each[0])]
        return Found(self._with_shared_values(rows), " ".join(list(self._doubts)[:5]))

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
        first_item = min((line for line, _ in self._rows), default=len(text.blocks))
        opening = [span for span in self._opening if text.line_at(span.start) < first_item]
        excerpt = Excerpt(
            text, [*opening, text.line(text.header_of(min(own))), *part] if self._rows else opening + part
        )
        try:
            items = self._model.items(str(excerpt), self._fields)
        except CutShortError:
            if len(part) == 1:
                raise
            self._read(part[: len(part) // 2])
            self._read(part[len(part) // 2 :])
            return
        checker = Checker(excerpt)
        for item in items:
            self._add(item, checker, own)

    def _add(self, item: dict[str, Copy], checker: Checker, own: set[int]) -> None:
        """Adds the item at the line that has most of its values, unless each such line has given it already."""
        given = [field for field in self._fields if item[field.name].value is not None]
        places = [{self._text.line_at(each.span.start) for each in checker.places(f, item[f.name])} for f in given]
        values = " | ".join(str(copy.value) for copy in item.values() if copy.value is not None)
        if 2 * sum(map(bool, places)) < len(places):
            self._doubts[say("item-not-in-file", values[:100])] = None
            return
        counts = Counter(line for lines in places for line in lines & own)
        most = max(counts.values(), default=0)
        free = [line for line in sorted(counts) if counts[line] == most and values not in self._taken[line]]
        if free and not self._is_a_total(line := next((each for each in free if not self._taken[each]), free[0])):
            self._taken[line].add(values)
            self._rows.append((line, {f.name: checker.cell(f, item[f.name], line) for f in self._fields}))

    def _passed_over(self) -> list[int]:
        """The rows of tables that gave no item, though they are shaped like others that did."""
        blocks, taken = self._text.blocks, {line for line, _ in self._rows}
        shapes = {_shape_of(blocks[line].text) for line in taken if blocks[line].cells}
        alike = (line for line, block in enumerate(blocks) if block.cells and _shape_of(block.text) in shapes)
        return [
            line
            for line in alike
            if not (line in taken or self._text.header_of(line) == line or self._is_a_total(line))
        ]

    def _is_a_total(self, line: int) -> bool:
        return bool(_TOTAL.match(self._text.blocks[line].text))

    def _with_shared_values(self, rows: list[dict[str, Cell]]) -> list[dict[str, Cell]]:
        """Gives every row a value that the file states once, apart from its items, such as an invoice's number."""
        quotes = {self._text.cell(None, self._text.line(line)).quote for line, _ in self._rows}
        for field in self._fields:
            cells = [row[field.name] for row in rows if row[field.name].value is not None]
            if len(cells) > 1 and all(cell == cells[0] for cell in cells) and cells[0].quote not in quotes:
                rows = [row | {field.name: cells[0]} if row[field.name] == Cell() else row for row in rows]
        return rows


def _shape_of(row: str) -> tuple[str, ...]:
    """Whether each cell of a table's row is empty, has digits or has only words."""
    cells = map(str.strip, row.split("|" if "|" in row else ","))
    return tuple("" if not cell else "0" if cell.strip("-($¥€£")[:1].isdigit() else "a" for cell in cells)
