"""Decides how one query reads the cells of a file that may or may not be empty, and says so."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace
from sqlglot import exp

from longrein.core.words import say
from longrein.kits.tables.agreeing.origins import Origins, Place
from longrein.kits.tables.guard import name_of, table_references
from longrein.kits.tables.tables import Table
from longrein.machine.text import folded

_TESTS_EMPTINESS = (exp.Is, exp.Coalesce, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Count, exp.Sum, exp.Avg)
_PASSES_IT_ON = (exp.Paren, exp.Trim, exp.Cast, exp.Length, exp.Nullif, exp.Upper, exp.Lower)


def as_read_by(tree: exp.Expression, table: Table, is_export: bool) -> tuple[Table, list[str]]:
    """The table with only the labels that are to be repeated, and the words that are to be shown; and notes."""
    if not (table.outline or table.worded):
        return table, []
    origins = Origins(tree, dict.fromkeys(map(name_of, table_references(tree)), table))
    outline = _repeated(tree, table, origins, is_export)
    worked_on = _names(origins, (each for each in tree.find_all(exp.Column) if not _is_only_shown(each, tree)))
    is_a_copy = is_export and not tree.find(exp.Group, exp.Columns, exp.SetOperation)
    worded = tuple(name for name in table.worded if is_a_copy and folded(name) not in worked_on)
    notes = [say("repeats-label", name) if name in outline else say("cells-left-empty", name) for name in table.outline]
    return replace(table, outline=outline, worded=worded), notes


def _repeated(tree: exp.Expression, table: Table, origins: Origins, is_export: bool) -> tuple[str, ...]:
    if any(isinstance(each.parent, exp.Is | exp.Count) for each in tree.find_all(exp.Columns)):
        return ()
    grouped = _names(origins, _grouped_by(tree))
    # Beside its own groups, a count of a label counts their rows, and in a ROLLUP an empty one marks a total.
    excused = (exp.Count, exp.Coalesce) if tree.find(exp.Rollup, exp.Cube) else (exp.Count,)
    tests = list(_tested_for_emptiness(tree))
    tested = _names(origins, (t for t in tests if not (isinstance(t.parent, excused) and folded(t.name) in grouped)))
    choosing = (each for each in tree.find_all(exp.Column) if each.find_ancestor(exp.Where, exp.Join, exp.Window))
    joined_by = {folded(each.name) for join in tree.find_all(exp.Join) for each in join.args.get("using") or ()}
    wanted = (grouped | joined_by | _names(origins, choosing)) if is_export else set(map(folded, table.outline))
    return tuple(name for name in table.outline if folded(name) in wanted - tested)


def _names(origins: Origins, columns: Iterable[exp.Column]) -> set[str]:
    """Their names, and those of the table's columns that they stand for."""
    names = set[str]()
    for each in columns:
        names |= {folded(each.name), *(folded(o.column.name) for o in origins.of(each) if isinstance(o, Place))}
    return names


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
        yield from (each for each in [*group.find_all(exp.Column), *selected] if isinstance(each, exp.Column))


def _is_only_shown(column: exp.Column, tree: exp.Expression) -> bool:
    shown = column.parent if isinstance(column.parent, exp.Alias) else column
    is_renamed_for_use = shown is not column and any(each.name == shown.alias for each in tree.find_all(exp.Column))
    return shown.parent is tree and shown.arg_key == "expressions" and not is_renamed_for_use
