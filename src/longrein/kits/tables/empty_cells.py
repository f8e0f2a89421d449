"""Decides how one query reads the cells of a file that may or may not be empty, and says so."""

from collections.abc import Iterator

from msgspec.structs import replace
from sqlglot import exp

from longrein.host.text import folded
from longrein.kits.tables.tables import Table

_TESTS_EMPTINESS = (exp.Is, exp.Coalesce, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Count, exp.Sum, exp.Avg)
_PASSES_IT_ON = (exp.Paren, exp.Trim, exp.Cast, exp.Length, exp.Nullif, exp.Upper, exp.Lower)


def as_read_by(tree: exp.Expression, table: Table, is_export: bool) -> tuple[Table, list[str]]:
    """The table with only the labels that are to be repeated, and the words that are to be shown; and notes."""
    grouped = {folded(each.name) for each in _grouped_by(tree)}
    tested = {
        folded(each.name)
        for each in _tested_for_emptiness(tree)
        if not (isinstance(each.parent, exp.Count) and folded(each.name) in grouped)  # that counts a group's rows
    }
    renamed = [each for each in tree.find_all(exp.Alias) if folded(each.alias) in tested]
    asks_of_gaps = tested | {folded(each.this.name) for each in renamed if isinstance(each.this, exp.Column)}
    worked_on = {folded(each.name) for each in tree.find_all(exp.Column) if not _is_only_shown(each, tree)}
    is_a_copy = is_export and not tree.find(exp.Group, exp.Distinct, exp.AggFunc, exp.Subquery, exp.CTE, exp.Union)

    def is_copied(name: str) -> bool:
        return is_a_copy and folded(name) not in worked_on

    def is_left(name: str) -> bool:
        return bool(tree.find(exp.Columns)) or folded(name) in asks_of_gaps or is_copied(name)

    outline = tuple(name for name in table.outline if not is_left(name))
    notes = [
        f"In {name}, an empty cell is taken to repeat the label above it. A test for empty cells sees them as empty."
        if name in outline
        else f"In {name}, empty cells are left empty here, though they may mean the label above."
        for name in table.outline
    ]
    return replace(table, outline=outline, worded=tuple(filter(is_copied, table.worded))), notes


def _tested_for_emptiness(tree: exp.Expression) -> Iterator[exp.Column]:
    for column in tree.find_all(exp.Column):
        node: exp.Expr = column
        while isinstance(node.parent, _PASSES_IT_ON):
            node = node.parent
        if not node.parent:
            continue
        beside = [each for each in node.parent.iter_expressions() if isinstance(each, exp.Literal)]
        is_nothing = any(each.name.strip() == ("" if each.is_string else "0") for each in beside)
        if isinstance(node.parent, _TESTS_EMPTINESS) or (isinstance(node.parent, exp.Predicate) and is_nothing):
            yield column


def _grouped_by(tree: exp.Expression) -> Iterator[exp.Column]:
    """With the columns that are selected beside a GROUP BY, which may name them by their places."""
    for group in tree.find_all(exp.Group):
        selected = [each.unalias() for each in group.parent.expressions] if group.parent else []
        yield from (each for each in [*group.expressions, *selected] if isinstance(each, exp.Column))


def _is_only_shown(column: exp.Column, tree: exp.Expression) -> bool:
    shown = column.parent if isinstance(column.parent, exp.Alias) else column
    is_renamed_for_use = shown is not column and any(each.name == shown.alias for each in tree.find_all(exp.Column))
    return shown.parent is tree and shown.arg_key == "expressions" and not is_renamed_for_use
