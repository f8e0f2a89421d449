"""What a query that failed, or found nothing, probably meant."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any

from sqlglot import exp

from longrein.kits.tables.agreeing.division import KEEPS_FRACTIONS
from longrein.kits.tables.schema_text import written
from longrein.kits.tables.tables import Ask, Column, Table, literal, quoted
from longrein.machine.text import folded

_MISSING_COLUMN = re.compile(r'no such column: "?([^"\n]+)|[Cc]olumn (?:named )?"([^"]+)"|column (\S+) does not')
_AMBIGUOUS = re.compile(r'(?:ambiguous column name: |Ambiguous reference to column name "|column reference ")([^"\n]+)')
_NO_NUMBER = re.compile("convert string .* to (a number|DEC|INT|DOUB|FLOAT)|syntax for type (num|int|doub|real)")
_HOLDS_TEXT = "That column holds text. For amounts in it, write CAST(replace(column, ',', '') AS DECIMAL(18, 2))."
_MOST_FILTERS = 3
_MOST_COLUMNS = 30
_MOST_VALUES = 5000


def column_advice(error: str, used: Sequence[Table], others: Sequence[Table]) -> str:
    if ambiguous := _AMBIGUOUS.search(error):
        name = folded(ambiguous[1].rpartition(".")[2])
        options = [f"{written(t.name)}.{written(c.name)}" for t in used for c in t.columns if folded(c.name) == name]
        if len(options) > 1:
            return f"Write {' or '.join(options)} each time."
        return "Join each table once, or use aliases."
    if re.search("misuse of aggregate|cannot contain aggregates|not allowed in WHERE", error):
        return "A test of a count or a sum goes in HAVING, after GROUP BY."
    if _NO_NUMBER.search(error):
        return f"{_HOLDS_TEXT} Leave out the rows that have no number, and tell the user that you did."
    if re.search(r"(?:sum|avg)\((?:VARCHAR|text|character varying)\)", error):
        numbers = [written(c.name) for t in used for c in t.columns if re.search("INT|DEC|DOUBLE", c.type.upper())]
        return f"{_HOLDS_TEXT} These hold numbers: {', '.join(numbers[:_MOST_COLUMNS]) or 'none'}."
    if not (found := _MISSING_COLUMN.search(error)):
        return ""
    owner, _, wanted = map(folded, next(filter(None, found.groups())).rpartition("."))
    holders = [t for t in (*used, *others) if any(folded(column.name) == wanted for column in t.columns)]
    unread = [t for t in holders if t not in used and (folded(t.name) == owner or len(holders) == 1)]
    if unread and (join := next(_joins(unread[0], used), "")):
        return f"After FROM, add: JOIN {written(unread[0].name)} ON {join}."
    places: dict[str, list[str]] = {}
    for table in {each.name: each for each in (*used, *others)}.values():
        for column in table.columns:
            places.setdefault(folded(column.name), []).append(f"{written(table.name)}.{written(column.name)}")
    near = [wanted] if wanted in places else _nearest(wanted, list(places))
    listed = "; ".join(f"{t.name} has {', '.join(written(c.name) for c in t.columns[:40])}" for t in used[:4])
    nearest = ", ".join([place for name in near for place in places[name]][:5])
    advice = f"Nearest: {nearest}. " if near else "A value goes in 'single quotes'. "
    return f"{advice}{listed}." if listed else advice


def division_advice(error: str, sql: str) -> str:
    return KEEPS_FRACTIONS if "* 1.0 /" in sql and re.search("numeric|datatype mismatch", error) else ""


def _joins(table: Table, used: Sequence[Table]) -> Iterator[str]:
    for child, parent in [pair for each in used for pair in ((each, table), (table, each))]:
        for column in child.columns:
            if folded(column.refers_to.rpartition(".")[0]) == folded(parent.name):
                key = written(column.refers_to.rpartition(".")[2])
                yield f"{written(child.name)}.{written(column.name)} = {written(parent.name)}.{key}"


def is_empty(rows: list[list[Any]]) -> bool:
    """Whether a query found nothing. A lone 0 or NULL counts, since a wrong value in a filter gives that too."""
    return not rows or (len(rows) == 1 and not any(rows[0]))


def value_advice(tree: exp.Expression, tables: Sequence[Table], others: Sequence[Table], ask: Ask) -> Iterator[str]:
    for name, value in list(dict.fromkeys(_filters(tree)))[:_MOST_FILTERS]:
        holders = [(t, c) for t in tables for c in t.columns if folded(c.name) == folded(name)]
        if any(_holds(table, column, value, ask) for table, column in holders):
            continue
        texts = [(t, c) for t in (*tables, *others) for c in t.columns if c.is_text and (t, c) not in holders]
        del texts[_MOST_COLUMNS:]
        elsewhere = next((f"{t.name}.{c.name}" for t, c in texts if _holds(t, c, value, ask)), "")
        near = [each for table, column in holders if column.is_text for each in _near_values(table, column, value, ask)]
        if elsewhere or near:
            said = f" The nearest values are {', '.join(map(literal, near[:5]))}." if near else ""
            where = f" That value is in {elsewhere}." if elsewhere else ""
            yield f"No {name} is {literal(value)}.{where}{said}"


def _filters(tree: exp.Expression) -> Iterator[tuple[str, str]]:
    for test in tree.find_all(exp.EQ, exp.In, exp.Like, exp.ILike):
        subject = test.this.find(exp.Column)
        for value in [test.expression, *test.expressions] if subject else ():
            if subject and value and value.is_string:
                yield subject.name, value.name.strip("%") if isinstance(test, exp.Like | exp.ILike) else value.name


def _holds(table: Table, column: Column, value: str, ask: Ask) -> bool:
    return bool(ask(table, f"SELECT 1 FROM {{}} WHERE CAST({quoted(column.name)} AS TEXT) = {literal(value)} LIMIT 1"))


def _near_values(table: Table, column: Column, value: str, ask: Ask) -> list[str]:
    name = quoted(column.name)
    holding = f"lower({name}) LIKE {literal(f'%{value.lower().strip()}%')}"
    listing = f"SELECT DISTINCT {name} FROM {{}} WHERE {name} IS NOT NULL"
    if found := ask(table, f"{listing} AND {holding} LIMIT 50"):
        return sorted(map(str, found), key=lambda each: (len(each), each))
    values = {folded(str(each)): str(each) for each in ask(table, f"{listing} LIMIT {_MOST_VALUES}")}
    near = _nearest(folded(value), sorted(values)) or (sorted(values) if len(values) <= 5 else [])
    return [values[each][:60] for each in near]


def _nearest(wanted: str, options: list[str]) -> list[str]:
    overlapping = [each for each in options if min(len(each), len(wanted)) > 1 and (each in wanted or wanted in each)]
    return list(dict.fromkeys([*get_close_matches(wanted, options, 3, 0.6), *overlapping]))[:5]
