"""An extraction's rows. They wait in a temporary file, so that memory does not grow with the number of files."""

import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from longrein.core.words import say
from longrein.kits.extraction.fields import FILE, NOTES, Cell, Field, Found, Value, found_from
from longrein.machine.text import folded

SOURCE_COLUMNS = (FILE, "row", "field", "value", "where", "quotation", "note")
_SIGNS = {"$": ("USD", "HKD", "TWD", "CAD", "AUD", "SGD"), "¥": ("CNY", "JPY")}  # what each may stand for


class Line(NamedTuple):
    """One row of the table."""

    path: str
    cells: dict[str, Cell]
    problem: str
    is_read: bool = True  # or it only stands for a file that gave no row


class Table:
    def __init__(self, names: Sequence[str], fields: Sequence[Field]) -> None:
        self.names, self.fields = names, fields
        self.unread = self.partly_read = self.known = self.row_count = self.noted = 0
        self.empty = Counter[str]()
        self._currencies = defaultdict[str, set[str]](set)
        self._spool, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        self._offsets = [0] * len(names)

    def close(self) -> None:
        self._spool.close()

    def add(self, number: int, found: Found, is_known: bool = False) -> None:
        """Puts in what the file of that number gave. One with no row and a problem could not be read."""
        with self._lock:
            self._offsets[number] = self._spool.seek(0, 2)
            self._spool.write(msgspec.json.encode(found) + b"\n")
            self.known += is_known
            self.unread += bool(found.problem and not found.rows)
            self.partly_read += bool(found.problem and found.rows)
            self.row_count += len(found.rows) or 1
            self.noted += not (found.rows or found.problem)
            for name, cell in (each for row in found.rows for each in row.items()):
                self.empty[name] += cell.value is None
                self.noted += bool(cell.note)
                self._currencies[name].update(filter(None, [cell.currency]))

    def __iter__(self) -> Iterator[Line]:
        """Every row, in the files' order. A file that gave none has one that says why."""
        for path, offset in zip(self.names, self._offsets, strict=True):
            self._spool.seek(offset)
            found = found_from(msgspec.json.decode(self._spool.readline()), self.fields)
            if not found.rows:
                problem = say("not-read", found.problem.rstrip(".")) if found.problem else say("no-items")
                yield Line(path, {field.name: Cell(path=path) for field in self.fields}, problem, is_read=False)
            for row in found.rows:
                cells = {name: msgspec.structs.replace(cell, path=path) for name, cell in row.items()}
                yield Line(path, cells, found.problem)

    def mixed_currencies(self) -> dict[str, list[str]]:
        """The fields whose amounts are in more than one currency."""
        told = {
            name: sorted(each for each in found if found.isdisjoint(_SIGNS.get(each, ())))
            for name, found in self._currencies.items()
        }
        return {name: currencies for name, currencies in told.items() if len(currencies) > 1}

    def rows(self, as_text: bool) -> Iterator[list[Any]]:
        """The header and the rows. There is a column of notes only if some row has one."""
        mixed, names = self.mixed_currencies(), [field.name for field in self.fields]
        has_notes = bool(self.unread or self.partly_read or self.noted or mixed)
        notes = f"{NOTES}_on_reading" if NOTES in map(folded, names) else NOTES
        yield [FILE, *names, *[notes] * has_notes]
        for path, cells, problem, _ in self:
            remarks = [f"{name}: {cell.note}" for name, cell in cells.items() if cell.note]
            remarks += [f"{name}: {cells[name].currency}." for name in mixed if cells[name].currency]
            values = (_written(cell.value, as_text) for cell in cells.values())
            yield [path, *values, *[" ".join([problem, *remarks]).strip() or None] * has_notes]

    def sources(self) -> Iterator[Sequence[Any]]:
        """The header, and a row for each cell that has a place or a note. `row` is that in the first sheet."""
        yield SOURCE_COLUMNS
        for number, (path, cells, *_) in enumerate(self, 2):
            for name, cell in cells.items():
                if cell.quote or cell.note:
                    evidence = (each or None for each in (cell.where, cell.quote[:30_000], cell.note))
                    yield path, number, name, _written(cell.value, as_text=True), *evidence


def _written(value: Value, as_text: bool) -> Any:
    if isinstance(value, list):
        return "; ".join(value)
    if isinstance(value, bool) and as_text:
        return str(value).lower()
    return Decimal(f"{value:f}") if isinstance(value, Decimal) else value
