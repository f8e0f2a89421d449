"""Where each value in a query comes from, through aliases, subqueries, WITH and UNION."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from longrein.kits.tables import guard
from longrein.kits.tables.tables import Column, Table


class Place(NamedTuple):
    table: Table
    column: Column


Origin = Place | exp.Expr  # a stored column, or what is worked out
_Output = tuple[str, list[Origin]]  # a column's name, and what it is in each branch of a UNION

# Each gives one of its arguments as it is.
_CHOOSING = ("lag", "lead", "first_value", "last_value", "nth_value", "greatest", "least", "any_value", "first", "last")
_MOST_STEPS = 30


def chooses(node: exp.Expr | None) -> bool:
    kinds = (exp.Paren, exp.Coalesce, exp.Nullif, exp.Max, exp.Min, exp.Window, exp.Filter, exp.Distinct, exp.Trim)
    return isinstance(node, kinds) or called(node) in _CHOOSING


def called(node: exp.Expr | None) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""


class Origins:
    """Traces a query's columns to the stored ones. It holds for the tree as it was, so ask before changing that."""

    def __init__(self, tree: exp.Expr, tables: Mapping[str, Table]) -> None:
        self._tables, self._scopes = tables, {id(scope.expression): scope for scope in traverse_scope(tree)}
        self._known: dict[int, list[_Output]] = {}

    def place_of(self, node: exp.Expr) -> Place | None:
        """The stored column, if the node is only another name for it."""
        for _ in range(_MOST_STEPS):
            found = self._definitions(node) if isinstance(node, exp.Column) else []
            if len(found) != 1:
                return None
            if isinstance(found[0], Place):
                return found[0]
            node = found[0]
        return None

    def spelled_out(self, node: exp.Expr) -> exp.Expr:
        """The column that the query itself selects under the node's name, or else the node."""
        found = self._definitions(node) if isinstance(node, exp.Column) else []
        own = (each for each in found if isinstance(each, exp.Column) and each.parent_select is node.parent_select)
        return next(own, node)

    def of(self, node: exp.Expr, but: Iterable[exp.Expr] = ()) -> list[Origin]:
        """Everything that the node's value may be, but for what comes through some other nodes."""
        found, waiting, seen = list[Origin](), list[Origin]([node]), set(map(id, but))
        while waiting:
            each = waiting.pop()
            if isinstance(each, Place):
                found.append(each)
            elif id(each) not in seen:
                seen.add(id(each))
                inner = self._definitions(each) if isinstance(each, exp.Column) else list(self._choices(each))
                waiting += inner
                found += [] if inner else [each]
        return found

    def _choices(self, node: exp.Expr) -> Iterator[Origin]:
        if isinstance(node, exp.Subquery) and (scope := self._scopes.get(id(node.unnest()))):
            yield from (origin for _, origins in self._outputs(scope)[:1] for origin in origins)
        elif isinstance(node, exp.Case):
            yield from (each.args["true"] for each in node.args["ifs"])
            yield from filter(None, [node.args.get("default")])
        elif chooses(node):
            arguments = node.expressions if isinstance(node, exp.Anonymous | exp.Distinct) else [node.this]
            yield from [*arguments, *node.expressions] if isinstance(node, exp.Coalesce) else arguments[:1]

    def _definitions(self, column: exp.Column) -> list[Origin]:
        query = column.find_ancestor(exp.Select, exp.SetOperation)
        if not (scope := self._scopes.get(id(query))):
            return []
        owner, name = column.table.lower(), column.name.lower()
        is_in_order = isinstance(column.parent, exp.Ordered) and getattr(column.parent.parent, "parent", None) is query
        selected = [] if owner else [each for each in self._selected(scope, name) if each is not column]
        if is_in_order and selected:
            return selected
        while (
            not (stored := self._in_sources(scope, owner, name)) and not selected and scope.is_subquery and scope.parent
        ):
            scope = scope.parent
        return stored or selected

    def _in_sources(self, scope: Scope, owner: str, name: str) -> list[Origin]:
        sources = (source for alias, (_, source) in scope.selected_sources.items() if owner in ("", alias.lower()))
        return next((each for source in sources for label, each in self._offered(source) if label == name), [])

    def _selected(self, scope: Scope, name: str) -> list[Origin]:
        return next((each for label, each in self._outputs(scope) if label == name), [])

    def _outputs(self, scope: Scope) -> list[_Output]:
        if id(scope) not in self._known:
            self._known[id(scope)] = list(self._work_out(scope))
        return self._known[id(scope)]

    def _work_out(self, scope: Scope) -> Iterator[_Output]:
        if scope.set_operation_scopes:
            left, right = map(self._outputs, scope.set_operation_scopes)
            yield from ((name, one + other) for (name, one), (_, other) in zip(left, right, strict=False))
        for each in scope.expression.expressions if isinstance(scope.expression, exp.Select) else ():
            if not each.is_star:
                yield each.alias_or_name.lower(), [each.unalias()]
            for alias, (_, source) in scope.selected_sources.items() if each.is_star else ():
                yield from self._offered(source) if each.text("table").lower() in ("", alias.lower()) else ()

    def _offered(self, source: Scope | exp.Expr) -> list[_Output]:
        """The columns of what stands in a FROM, under the names that WITH t(a, b) gives them."""
        if isinstance(source, Scope):
            outputs, holder = self._outputs(source), source.expression.parent
        else:
            tables = filter(None, [self._tables.get(guard.name_of(source))] if isinstance(source, exp.Table) else [])
            outputs, holder = [(each.name.lower(), [Place(t, each)]) for t in tables for each in t.columns], source
        names = [each.lower() for each in holder.alias_column_names] if holder else []
        return [(names[at] if at < len(names) else name, each) for at, (name, each) in enumerate(outputs)]
