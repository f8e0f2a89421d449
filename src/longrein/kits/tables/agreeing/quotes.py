"""Tells a value in double quotes, which SQLite's users write, from a misspelt column."""

from collections.abc import Iterable
from difflib import get_close_matches

from sqlglot import exp

from longrein.kits.tables.tables import Table, literal
from longrein.machine.text import folded

_TESTS = (exp.EQ, exp.NEQ, exp.In, exp.Like, exp.ILike, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)


def with_values_requoted(sql: str, tree: exp.Expression, tables: Iterable[Table]) -> str:
    """Puts what a column of text is compared with in single quotes, if no name is like it."""
    columns = [column for table in tables for column in table.columns]
    names = {folded(each.name) for each in columns} | {folded(each.alias) for each in tree.find_all(exp.Alias)}
    names |= {folded(each.name) for alias in tree.find_all(exp.TableAlias) for each in alias.columns}
    texts = {folded(each.name) for each in columns if each.is_text}

    def is_a_value(node: exp.Column) -> bool:
        if node.table or not node.this.quoted or not isinstance(node.parent, _TESTS) or node.arg_key == "this":
            return False
        is_beside_text = any(folded(each.name) in texts for each in node.parent.this.find_all(exp.Column))
        return (is_beside_text or node.name[:1].isdigit()) and not get_close_matches(folded(node.name), names, 1, 0.75)

    values = [each for each in tree.find_all(exp.Column) if isinstance(each.this, exp.Identifier) and is_a_value(each)]
    for each in sorted((value.this for value in values), key=lambda name: -name.meta["start"]):
        sql = sql[: each.meta["start"]] + literal(each.name) + sql[each.meta["end"] + 1 :]
    return sql
