"""What calamine does not tell of an .xlsx sheet. The XML is searched, since parsing it takes ten times as long."""

import re
from collections import defaultdict
from collections.abc import Iterator

from longrein.formats.sheets.book import Book
from longrein.formats.sheets.grid import Position, position_of
from longrein.formats.sheets.shown import Shown, tells

_IS_NO_NUMBER = re.compile(rb'[^>]* t="(?!n")')
_WITHOUT_A_VALUE = rb"<(?:/f|f [^>]*/)>\s*(?:<v ?/>|<v></v>)?\s*</c>"


class Unseen:
    def __init__(self, book: Book, sheet: str) -> None:
        self._book, self._part = book, book.sheets[sheet]
        self._xml = book.content(self._part)
        if prefix := re.search(rb"<(\w+:)worksheet\b", self._xml[:2000]):
            self._xml = self._xml.replace(b"<" + prefix[1], b"<").replace(b"</" + prefix[1], b"</")

    def errors(self) -> dict[Position, str]:
        return {position: _value(cell) for position, cell in self._cells(rb'"e"[ >]') if b' t="e"' in cell}

    def formulas(self) -> list[Position]:
        return [position for position, _ in self._cells(rb"<f[ >]")]

    def unsaved_formulas(self) -> list[Position]:
        """The formulas with no true saved value: none at all, or 0 in a file that asks for a recalculation."""
        if b"</f>" not in self._xml:
            return []
        if self._book.says("calcPr", "fullCalcOnLoad") and not re.search(rb"</f><v>(?!0?</v>)", self._xml):
            return self.formulas()
        found = self._cells(_WITHOUT_A_VALUE)
        return [position for position, cell in found if b't="str"' not in cell or b"<v" not in cell]

    def shown(self) -> Shown:
        return Shown(self.errors(), self._telling_formats(), self._comments(), self._hidden_rows())

    def months(self) -> dict[Position, str]:
        """Months such as 2025.10, which only their format tells from 2025.1."""
        if not any(code.startswith("0.00") for code in self._book.number_formats):
            return {}
        found = self._cells(rb"<v>(?:19|20)\d\d\.(?:1|0999999\d+|1000000\d+)<")
        return {
            at: f"{float(_value(cell)):.2f}" for at, cell in found if re.match(r"0\.00(?![0%])", self._format_of(cell))
        }

    def _telling_formats(self) -> dict[Position, str]:
        styles = [b"%d" % style for style, code in enumerate(self._book.number_formats) if tells(code)]
        cells = self._cells(rb' s="(?:%b)"[^>]*(?<!/)>' % b"|".join(styles)) if styles else ()
        return {position: self._format_of(cell) for position, cell in cells if not _IS_NO_NUMBER.match(cell)}

    def _comments(self) -> dict[Position, str]:
        """A thread takes the place of the note that Excel writes beside it for older programs."""
        found: dict[Position, str] = {}
        for kind, tag, piece in (("comments", "comment", "{*}t"), ("threadedComment", "threadedComment", "{*}text")):
            root, texts = self._book.root(self._book.linked(self._part, kind)), defaultdict(list)
            for each in () if root is None else root.iter("{*}" + tag):
                if position := position_of(each.get("ref", "")):
                    texts[position].append("".join(run.text or "" for run in each.iter(piece)))
            found |= {position: "; ".join(each) for position, each in texts.items()}
        return found

    def _hidden_rows(self) -> list[int]:
        found = re.finditer(rb'hidden="(?:1|true)"', self._xml)
        tags = (self._xml[self._xml.rfind(b"<", 0, each.start()) : self._xml.find(b">", each.end())] for each in found)
        return [int(row[1]) for tag in tags if (row := re.match(rb'<row\b.*? r="(\d+)".*[^/]$', tag))]

    def _cells(self, pattern: bytes) -> Iterator[tuple[Position, bytes]]:
        """The cells in which the pattern is found."""
        for found in re.finditer(pattern, self._xml):
            start = self._xml.rfind(b"<c ", max(0, found.start() - 50_000), found.start() + 1)
            end = self._xml.find(b"</c>", start, start + 100_000)
            cell = self._xml[start:end] if 0 <= start <= found.start() < end else b""
            if (name := re.match(rb'[^>]* r="(\w+)"', cell)) and (position := position_of(name[1].decode())):
                yield position, cell

    def _format_of(self, cell: bytes) -> str:
        style, codes = re.match(rb'[^>]* s="(\d+)"', cell), self._book.number_formats
        return codes[int(style[1])] if style and int(style[1]) < len(codes) else ""


def _value(cell: bytes) -> str:
    found = re.search(rb"<v>([^<]*)", cell)
    return found[1].decode() if found else ""
