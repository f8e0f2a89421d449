"""Slips that an engine accepts, and answers with the wrong rows."""

import re
from collections.abc import Iterator, Mapping

from sqlglot import exp

from longrein.kits.tables.agreeing.origins import Origins, Place
from longrein.kits.tables.schema_text import written
from longrein.kits.tables.tables import Table


def doubts_about(tree: exp.Expression, tables: Mapping[str, Table]) -> Iterator[str]:
    """Advice on each likely slip in the query. `tables` are by the names that the query uses."""
    for having in tree.find_all(exp.Having):
        is_for_none = re.fullmatch(r"COUNT\(.*\) = 0", having.this.sql())
        if is_for_none and having.parent and not any(join.side for join in having.parent.find_all(exp.Join)):
            yield "No group has a count of 0. Leave out GROUP BY and HAVING, and write NOT IN (SELECT …)."
    origins = Origins(tree, tables)
    for pair in _compared(tree):
        one, other = map(origins.place_of, pair)
        if one and other and one[0] != other[0] and not (one[1].refers_to or other[1].refers_to):
            yield from (*_misjoined(one, other), *_misjoined(other, one))


def _misjoined(target: Place, used: Place) -> Iterator[str]:
    """Advice for a query that compares two tables' own keys, though a column of one points to the other."""
    (parent, key), (child, column) = target, used
    links = [each for each in child.columns if each.refers_to.lower() == f"{parent.name}.{key.name}".lower()]
    if links and (column.is_key or column.name.lower() == "id"):
        right, wrong = (f"{written(child.name)}.{written(each.name)}" for each in (links[0], column))
        yield f"{wrong} has nothing to do with {written(parent.name)}. Write {right} instead of {wrong}."


def _compared(tree: exp.Expression) -> Iterator[tuple[exp.Expression, exp.Expression]]:
    for test in tree.find_all(exp.EQ):
        yield test.this, test.expression
    for within in tree.find_all(exp.In):
        if (query := within.args.get("query")) and len(query.selects) == 1:
            yield within.this, query.selects[0]
