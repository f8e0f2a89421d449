"""Which stored column each name in a query stands for, through aliases, subqueries and WITH."""

from collections.abc import Mapping

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from longrein.kits.tables import guard
from longrein.kits.tables.tables import Column, Table

Place = tuple[Table, Column]
Origins = list[tuple[exp.Column, Place]]


def origins_in(tree: exp.Expression, tables: Mapping[str, Table]) -> Origins:
    """It writes out an ORDER BY that names a selected column by its alias or its place."""
    found: Origins = []
    for scope in traverse_scope(tree):
        _write_out_order(scope.expression)
        for column in (each for each in scope.walk() if isinstance(each, exp.Column)):
            is_an_alias = isinstance(column.parent, exp.Ordered) and _selected_as(column, scope.expression)
            if not is_an_alias and (place := _origin(column.table, column.name, scope, tables)):
                found.append((column, place))
    return found


def _write_out_order(select: exp.Expr) -> None:
    order = select.args.get("order") if isinstance(select, exp.Select) and not select.args.get("distinct") else None
    for key in (each.this for each in order.expressions) if order else ():
        is_a_place = key.is_int and 0 < key.to_py() <= len(select.expressions) and not select.is_star
        named = select.expressions[key.to_py() - 1].unalias() if is_a_place else _selected_as(key, select)
        if isinstance(named, exp.Column) and not _selected_as(named, select):
            key.replace(named.copy())


def _selected_as(name: exp.Expression, select: exp.Expr) -> exp.Expression | None:
    """What the query selects under that name, unless it is a column of the same name."""
    if not isinstance(name, exp.Column) or name.table:
        return None
    aliased = (each.this for each in select.expressions if each.alias.lower() == name.name.lower())
    return next((each for each in aliased if not isinstance(each, exp.Column) or each.name != name.name), None)


def _origin(owner: str, name: str, scope: Scope, tables: Mapping[str, Table], depth: int = 0) -> Place | None:
    for alias, (_, source) in scope.selected_sources.items():
        if owner.lower() not in ("", alias.lower()):
            continue
        if isinstance(source, Scope):
            place = _selected_by(source, name, tables, depth + 1) if depth < 20 else None
        else:
            named = filter(None, [tables.get(guard.name_of(source))])
            place = next(((t, each) for t in named for each in t.columns if each.name.lower() == name.lower()), None)
        if place:
            return place
    is_correlated = scope.parent and scope.is_subquery and owner.lower() not in ("", *map(str.lower, scope.sources))
    return _origin(owner, name, scope.parent, tables, depth) if scope.parent and is_correlated else None


def _selected_by(scope: Scope, name: str, tables: Mapping[str, Table], depth: int) -> Place | None:
    if scope.set_operation_scopes:
        return _selected_by(scope.set_operation_scopes[0], name, tables, depth)
    selected = scope.expression.expressions if isinstance(scope.expression, exp.Select) else []
    for each in selected:
        if each.alias_or_name.lower() == name.lower():
            inner = each.unalias()
            return _origin(inner.table, inner.name, scope, tables, depth) if isinstance(inner, exp.Column) else None
    stars = (_origin(each.text("table"), name, scope, tables, depth) for each in selected if each.is_star)
    return next(filter(None, stars), None)
