"""What is known of a table, whichever engine holds it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from longrein.machine.keys import without_keys

Engine = Literal["duckdb", "sqlite", "postgres"]

SAMPLED_ROWS = 500
_EXAMPLE_CHARS = 40
_KEY_CHARS = 200  # enough to see that an example ends within a key


class Column(Struct, frozen=True):
    name: str
    type: str
    is_key: bool = False
    refers_to: str = ""  # table.column
    examples: tuple[str, ...] = ()  # of text, the commonest; of dates, the first and the last
    is_guessed: bool = False  # of `refers_to`
    spellings: tuple[str, ...] = ()  # of one value, which differ only in case or spaces

    @property
    def is_text(self) -> bool:
        return bool(re.search("char|text|clob|^$", self.type, re.IGNORECASE))

    @property
    def is_a_time(self) -> bool:
        """Whether it holds dates, with or without a time of day."""
        return self.type.upper().startswith(("DATE", "TIMESTAMP"))


class Table(Struct, frozen=True):
    name: str  # in queries
    engine: Engine
    location: str  # the database's file or URL
    inner: str  # its name there; for a sheet, the sheet's
    columns: tuple[Column, ...]
    rows: int | None
    source: str = ""  # the workspace file
    notes: tuple[str, ...] = ()  # what was skipped or assumed in reading it
    currency: str = ""
    title: str = ""
    shows: tuple["Table", ...] = ()  # of a raw grid, the tables on it
    outline: tuple[str, ...] = ()  # the columns in which an empty cell may mean the label above it
    worded: tuple[str, ...] = ()  # the columns in which words such as TBD count as empty


Ask = Callable[[Table, str], list[Any]]  # the first column of a query in which {} stands for the table


def examples_of(values: Iterable[Any]) -> tuple[str, ...]:
    counts = Counter(str(value)[:_KEY_CHARS] for value in values if value is not None)
    return tuple(dict.fromkeys(without_keys(value)[:_EXAMPLE_CHARS] for value, _ in counts.most_common(3)))


def sampled(columns: Sequence[Column], rows: Sequence[Sequence[Any]]) -> tuple[Column, ...]:
    found = []
    for index, column in enumerate(columns):
        values = [row[index] for row in rows]
        found.append(replace(column, examples=column.examples or examples_of(values), spellings=_spellings(values)))
    return tuple(found)


def _spellings(values: Sequence[Any]) -> tuple[str, ...]:
    alike = defaultdict[str, dict[str, None]](dict)
    for value in (each for each in values if isinstance(each, str) and len(each) <= _EXAMPLE_CHARS):
        alike["".join(value.casefold().split())][without_keys(value)] = None
    return next((tuple(each)[:3] for each in alike.values() if len(each) > 1), ())


def as_written(column: str) -> str:
    """The name of the hidden column that has the words of a `worded` one."""
    return f"\t{column}"  # no name from a file has a tab


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
