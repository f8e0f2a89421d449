"""The rule that a table is read only within a range of dates."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from sqlglot import exp

from longrein.core.errors import ToolError
from longrein.kits.tables.policy import DateRule

_DAY = timedelta(days=1)
_MOMENT = re.compile(r"[1-8]\d{3}-\d\d-\d\d([ T][\d:.]+)?", re.ASCII)
_FLIPPED = {exp.GT: exp.LT, exp.GTE: exp.LTE, exp.LT: exp.GT, exp.LTE: exp.GTE, exp.EQ: exp.EQ}


def check_date_ranges(table: str, rule: DateRule, references: Sequence[exp.Table]) -> None:
    """Refuse a use of the table with no date range. Ranges count together, so a UNION cannot get round the limit."""
    ranges = {_range(reference, rule.column) for reference in references}
    how = (
        f"In the WHERE of each SELECT that reads it, joined by AND, write {rule.column} BETWEEN 'YYYY-MM-DD' AND "
        f"'YYYY-MM-DD' with actual dates, covering {rule.days} days at most."
    )
    if None in ranges:
        raise ToolError(f"Refused: {table} can be read only within a date range. {how}")
    span, reached = timedelta(), datetime.min
    for start, end in sorted(filter(None, ranges)):
        span, reached = span + max(timedelta(), end - max(start, reached)), max(reached, end)
    if span > rule.days * _DAY:
        raise ToolError(f"Refused: that reads {span / _DAY:.0f} days of {table}. {how}")


def _range(reference: exp.Table, column: str) -> tuple[datetime, datetime] | None:
    select, alias = reference.parent_select, reference.args.get("alias")
    is_direct = isinstance(reference.parent, exp.From | exp.Join) and reference.parent.parent is select
    if select is None or not is_direct or (alias and alias.columns) or reference.args.get("pivots"):
        return None  # renamed columns could pass another for the date

    def is_the_column(node: exp.Expression) -> bool:
        node, owners = _undated(node), ("", reference.alias_or_name.lower())
        return isinstance(node, exp.Column) and node.name.lower() == column.lower() and node.table.lower() in owners

    starts, ends = [], []
    for kind, subject, bound in _comparisons(getattr(select.args.get("where"), "this", None)):
        if is_the_column(subject) and (found := _moment(bound)):
            moment, is_a_day = found
            if kind in (exp.GT, exp.GTE, exp.EQ):
                starts.append(moment)
            if kind in (exp.LT, exp.LTE, exp.EQ):
                ends.append(moment + _DAY if is_a_day and kind is not exp.LT else moment)
    return (max(starts), min(ends)) if starts and ends else None


def _comparisons(node: exp.Expression | None) -> Iterator[tuple[type, exp.Expression, exp.Expression]]:
    """The comparisons that every row must pass, so none under an OR or a NOT."""
    match node:
        case exp.Paren():
            yield from _comparisons(node.this)
        case exp.And():
            yield from (*_comparisons(node.this), *_comparisons(node.expression))
        case exp.Between() if not node.args.get("symmetric"):
            yield from ((exp.GTE, node.this, node.args["low"]), (exp.LTE, node.this, node.args["high"]))
        case exp.GT() | exp.GTE() | exp.LT() | exp.LTE() | exp.EQ():
            yield from ((type(node), node.this, node.expression), (_FLIPPED[type(node)], node.expression, node.this))


def _undated(node: exp.Expression) -> exp.Expression:
    """The expression without a cast to a date, or a date() that has no modifiers, around it."""
    is_cast = isinstance(node, exp.Cast) and node.to.is_type("date", "timestamp", "timestampntz")
    is_call = isinstance(node, exp.Date) and len(list(node.iter_expressions())) == 1
    inner: exp.Expression = node.this if is_cast or is_call else node
    return inner


def _moment(node: exp.Expression) -> tuple[datetime, bool] | None:
    """The moment that a literal names, and whether it names a whole day."""
    node = _undated(node)
    if isinstance(node, exp.Literal) and _MOMENT.fullmatch(node.name):
        with suppress(ValueError):
            return datetime.fromisoformat(node.name), len(node.name) == 10
    return None
