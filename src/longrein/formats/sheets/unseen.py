"""What calamine does not tell of an .xlsx sheet. The XML is searched, since parsing it takes ten times as long."""

import re
from collections.abc import Iterator

from longrein.formats.sheets.book import Book
from longrein.formats.sheets.grid import Position, position_of

_WITHOUT_A_VALUE = rb"<(?:/f|f [^>]*/)>\s*(?:<v ?/>|<v></v>)?\s*</c>"


class Unseen:
    def __init__(self, book: Book, sheet: str) -> None:
        self._book, self._xml = book, book.content(book.sheets[sheet])
        if prefix := re.search(rb"<(\w+:)worksheet\b", self._xml[:2000]):
            self._xml = self._xml.replace(b"<" + prefix[1], b"<").replace(b"</" + prefix[1], b"</")

    def errors(self) -> dict[Position, str]:
        return {position: _value(cell) for position, cell in self._cells(rb'"e"[ >]') if b' t="e"' in cell}

    def unsaved_formulas(self) -> list[Position]:
        """The formulas with no true saved value: none at all, or 0 in a file that asks for a recalculation."""
        if b"</f>" not in self._xml:
            return []
        if self._book.says("calcPr", "fullCalcOnLoad") and not re.search(rb"</f><v>(?!0?</v>)", self._xml):
            return [position for position, _ in self._cells(rb"<f[ >]")]
        found = self._cells(_WITHOUT_A_VALUE)
        return [position for position, cell in found if b't="str"' not in cell or b"<v" not in cell]

    def as_displayed(self) -> dict[Position, str]:
        """Numbers whose format is part of their meaning: the code 007, and the month 2025.10."""
        codes, displayed = self._book.number_formats, {}
        if padded := [b"%d" % style for style, code in enumerate(codes) if re.fullmatch("0{3,}", code)]:
            for position, cell in self._cells(rb' s="(?:%b)"[^>]*><v>\d+<' % b"|".join(padded)):
                displayed[position] = _value(cell).zfill(len(self._format_of(cell)))
        if any(code.startswith("0.00") for code in codes):
            for position, cell in self._cells(rb"<v>(?:19|20)\d\d\.(?:1|0999999\d+|1000000\d+)<"):
                if re.match(r"0\.00(?![0%])", self._format_of(cell)):
                    displayed[position] = f"{float(_value(cell)):.2f}"
        return displayed

    def hidden_rows(self) -> list[str]:
        found = re.finditer(rb'hidden="(?:1|true)"', self._xml)
        tags = (self._xml[self._xml.rfind(b"<", 0, each.start()) : self._xml.find(b">", each.end())] for each in found)
        return [row[1].decode() for tag in tags if (row := re.match(rb'<row\b.*? r="(\d+)".*[^/]$', tag))]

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
