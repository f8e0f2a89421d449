"""The columns and values that a request names, whatever its case and spacing: 苏州 for 苏州市, new york for NewYork."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from longrein.kits.tables.importing.totals import names_a_total
from longrein.kits.tables.schema_text import written
from longrein.kits.tables.tables import Ask, Column, Table, literal, quoted
from longrein.machine.terms import telling_terms
from longrein.machine.text import folded

_MOST_COLUMNS, _MOST_ROWS, _MOST_VALUES = 80, 200_000, 5000
_RANKS = "rank(ing)?|pos(ition)?|place|排名|名次"


class Mention(NamedTuple):
    table: Table
    column: Column
    value: str
    span: range  # of the request's letters


def mentions_in(request: str, tables: Sequence[Table], ask: Ask) -> Iterator[Mention]:
    words = _words(request[:1000])
    letters, edges = "".join(words), {0, *accumulate(map(len, words))}
    for table, column in [(t, c) for t in tables for c in t.columns if c.is_text and not c.refers_to][:_MOST_COLUMNS]:
        rows = f"SELECT {quoted(column.name)} AS v FROM {{}} LIMIT {_MOST_ROWS}"
        for value in ask(table, f"SELECT DISTINCT v FROM ({rows}) AS few WHERE length(v) <= 60 LIMIT {_MOST_VALUES}"):
            wanted = re.sub("(?<=..)[省市区县]$", "", "".join(_words(str(value))))
            if re.fullmatch("[A-Z]{3,4}", str(value)) and value not in request:
                continue  # a code such as AND or ALL is not that word
            if wanted in letters and len(wanted) >= (3 if wanted.isascii() else 2) and not wanted.isdigit():
                spans = (found.span() for found in re.finditer(re.escape(wanted), letters))
                if span := next((span for span in spans if edges.issuperset(span)), None):
                    yield Mention(table, column, str(value), range(*span))


def value_clues(request: str, mentions: Sequence[Mention]) -> Iterator[str]:
    for table, column, value, _ in _longest(mentions):
        # A key that is given exactly needs no help, and naming its table would invite a join.
        is_needless = column.is_key and value in request
        if not is_needless and not names_a_total(value):  # in a request, "total" asks for a sum
            yield f"Table {written(table.name)} has {written(column.name, table.engine)} = {literal(value)}."


def column_clues(request: str, table: Table) -> Iterator[str]:
    """Yields a line for the columns that the request names."""
    # A small model takes the first column that could do, though the request names another.
    asked = telling_terms(request)
    named = [
        each for each in table.columns if set() < telling_terms(each.name) <= asked and not names_a_total(each.name)
    ]
    if named:
        yield f"The question names the column {', '.join(written(each.name, table.engine) for each in named)}."
    for column in named:
        if not column.is_text and re.fullmatch(_RANKS, column.name, re.IGNORECASE):
            yield f"The highest {column.name} is the smallest number."


def _longest(mentions: Sequence[Mention]) -> list[Mention]:
    """The mentions that are not merely a part of another, as York is of New York."""
    return [each for each in mentions if not any(set(each.span) < set(other.span) for other in mentions)]


def _words(text: str) -> list[str]:
    """Split text into words. A character of a script that has no spaces counts as one."""
    return re.findall(r"[a-z0-9]+|[^\W_]", folded(text).replace("&", " and "))
