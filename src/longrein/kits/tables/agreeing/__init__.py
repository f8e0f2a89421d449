"""Rewrites a query so that it gives one figure on every engine, and says what was changed."""

import re
from typing import NamedTuple

from sqlglot import exp

from longrein.kits.tables.agreeing.amounts import amounts_as_numbers
from longrein.kits.tables.agreeing.days import whole_days
from longrein.kits.tables.agreeing.division import keep_fractions
from longrein.kits.tables.agreeing.origins import Origins
from longrein.kits.tables.agreeing.verbatim import parsed_verbatim
from longrein.kits.tables.engines.query import Query
from longrein.kits.tables.tables import Ask


class Agreed(NamedTuple):
    sql: str
    notes: list[str]


def agreed(query: Query, ask: Ask) -> Agreed:
    """The query, changed only if it must be for every engine to give the same figures; and notes."""
    written = parsed_verbatim(query.sql, query.engine)
    tree = written.copy()
    _write_out_places(tree)
    plain = tree.copy()
    notes = whole_days(tree, Origins(tree, query.tables), query.engine)
    notes += amounts_as_numbers(tree, Origins(tree, query.tables), query.engine, ask)
    if query.engine != "duckdb":
        notes += keep_fractions(tree, query.engine)
        # Or the largest amount would be an empty one in PostgreSQL, and the smallest in SQLite.
        if not re.search(r"\bnulls\s+first", query.sql, re.IGNORECASE):
            for key in [each for each in tree.find_all(exp.Ordered) if each.args.get("nulls_first")]:
                key.set("nulls_first", False)
    # SQLite casts a time to a date by keeping its year. Written out again, the cast is a call of date().
    casts_to_a_date = query.engine == "sqlite" and any(each.to.is_type("date") for each in tree.find_all(exp.Cast))
    if tree == plain and not casts_to_a_date:
        return Agreed(query.sql, notes)
    if query.engine != "postgres" and isinstance(tree, exp.Select):  # the others name a column by its expression
        for before, after in zip(written.expressions, tree.expressions, strict=True):
            if before != after and not before.alias:
                after.replace(exp.alias_(after, before.sql(query.engine), quoted=True))
    return Agreed(tree.sql(query.engine), notes)


def _write_out_places(tree: exp.Expr) -> None:
    """Puts a column's name in place of its number in an ORDER BY."""
    for order in tree.find_all(exp.Order):
        selected = order.parent.selects if isinstance(order.parent, exp.Query) and not order.parent.is_star else []
        for key in (each.this for each in order.expressions):
            named = selected[key.to_py() - 1] if key.is_int and 0 < key.to_py() <= len(selected) else None
            if isinstance(named, exp.Alias):
                key.replace(exp.Column(this=named.args["alias"].copy()))
            elif isinstance(named, exp.Column) and isinstance(order.parent, exp.Select):
                key.replace(named.copy())
