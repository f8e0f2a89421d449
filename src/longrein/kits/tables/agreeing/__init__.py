"""Rewrites a query so that it gives one figure on every engine, and says what was changed."""

from typing import NamedTuple

from sqlglot import exp

from longrein.kits.tables.agreeing.amounts import read_amounts
from longrein.kits.tables.agreeing.days import cover_whole_days
from longrein.kits.tables.agreeing.origins import origins_in
from longrein.kits.tables.engines.query import Query
from longrein.kits.tables.tables import Ask

_FRACTIONS = "/ keeps the fraction. For whole-number division, write floor(a / b)."


class Agreed(NamedTuple):
    sql: str
    notes: list[str]


def agreed(query: Query, tree: exp.Expression, ask: Ask) -> Agreed:
    """`tree` is the query's, and stays as it is. A query that needs no change keeps its own wording."""
    changed = tree.copy()
    origins = origins_in(changed, query.tables)
    notes = [*cover_whole_days(changed, origins, query.engine), *read_amounts(changed, origins, query.engine, ask)]
    if query.engine != "duckdb":
        notes += _keep_fractions(changed)
        if "nulls" not in query.sql.lower():
            _put_empty_cells_last(changed)
    if changed == tree:
        return Agreed(query.sql, notes)
    if query.engine != "postgres":  # the others name a column by its expression
        for before, after in zip(tree.expressions, changed.expressions, strict=True):
            if before != after and not before.alias:
                after.replace(exp.alias_(after, before.sql(query.engine), quoted=True))
    return Agreed(changed.sql(query.engine), list(dict.fromkeys(notes)))


def _keep_fractions(tree: exp.Expression) -> list[str]:
    notes = []
    for division in reversed(list(tree.find_all(exp.Div))):
        if not any(_is_fractional(side) for side in (division.this, division.expression)):
            division.set("this", exp.Mul(this=division.this, expression=exp.Literal.number("1.0")))
            notes += [_FRACTIONS] if division.expression.is_int else []
    return notes


def _is_fractional(node: exp.Expr) -> bool:
    """Whether it plainly is. In SQLite, a cast to NUMERIC leaves a whole number whole."""
    if isinstance(node := node.unnest(), exp.Mul | exp.Div):
        return _is_fractional(node.this) or _is_fractional(node.expression)
    is_cast = isinstance(node, exp.Cast) and node.to.is_type("float", "double")
    return is_cast or isinstance(node, exp.Avg) or (node.is_number and not node.is_int)


def _put_empty_cells_last(tree: exp.Expression) -> None:
    """Or the largest amount would be an empty one in PostgreSQL, and the smallest in SQLite."""
    for key in tree.find_all(exp.Ordered):
        if key.args.get("nulls_first"):
            key.set("nulls_first", False)
