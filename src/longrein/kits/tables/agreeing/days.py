"""Makes a day stand for all of its hours, where a query compares it with times."""

import re
from contextlib import suppress
from datetime import date, timedelta

from sqlglot import exp

from longrein.kits.tables.agreeing.origins import Origins
from longrein.kits.tables.tables import Column, Engine

_DAY = re.compile(r"(\d{4})([-/])(\d\d?)\2(\d\d?)([ T]23:59(?::59[.\d]*)?)?", re.ASCII)
_WITH_A_TIME = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[ T]\d")
_DAYS = (exp.CurrentDate, exp.Date, exp.LastDay, exp.DateFromParts, exp.TsOrDsToDate, exp.StrToDate)
_KEEPS_THE_TIME = (exp.Paren, exp.Coalesce, exp.Max, exp.Min, exp.AtTimeZone, exp.Datetime)
_TIMES = ("timestamp", "timestamptz", "timestampntz")
_TURNED = {exp.LT: exp.GT, exp.GT: exp.LT, exp.LTE: exp.GTE, exp.GTE: exp.LTE, exp.EQ: exp.EQ, exp.NEQ: exp.NEQ}


def cover_whole_days(tree: exp.Expression, origins: Origins, engine: Engine) -> list[str]:
    dates = {id(node) for node, (_, column) in origins if column.type.upper() == "DATE" and engine != "sqlite"}
    notes = []
    for node, (_, column) in origins:
        if id(node) in dates or not (column.is_a_time or any(map(_DAY.match, column.examples))):
            continue
        subject: exp.Expr = node
        while isinstance(subject.parent, _KEEPS_THE_TIME) or _is_cast_to(subject.parent, *_TIMES):
            subject = subject.parent or subject
        whole = _Days(subject, column, engine, dates).test(subject.parent)
        if whole and subject.parent and subject.root() is tree:
            subject.parent.replace(exp.paren(whole, copy=False))
            if column.type.upper().startswith("TIMESTAMP") or any(map(_WITH_A_TIME.match, column.examples)):
                notes.append(f"{column.name} has times of day, so a date is taken for its whole day.")
    return notes


class _Days:
    """Writes tests as ranges, so that an index still serves them."""

    def __init__(self, subject: exp.Expr, column: Column, engine: Engine, dates: set[int]) -> None:
        self._subject, self._engine, self._dates = subject, engine, dates
        self._is_text = column.is_text

    def test(self, test: exp.Expr | None) -> exp.Expr | None:
        """The same test by whole days, or None if it is right as it stands."""
        if isinstance(test, exp.Between) and test.this is self._subject and not test.args.get("symmetric"):
            return (end := self._after(test.args["high"])) and self._within(test.args["low"], end)
        if isinstance(test, exp.In) and test.this is self._subject and test.expressions:
            days = [self._on(each) for each in test.expressions]
            return exp.or_(*filter(None, days)) if all(days) else None
        if not isinstance(test, exp.Binary) or type(test) not in _TURNED:
            return None
        kind, bound = (type(test), test.right) if test.left is self._subject else (_TURNED[type(test)], test.left)
        if kind in (exp.EQ, exp.NEQ):
            return (day := self._on(bound)) and (day if kind is exp.EQ else exp.not_(day))
        if kind in (exp.LTE, exp.GT) and (end := self._after(bound)):
            return (exp.LT if kind is exp.LTE else exp.GTE)(this=self._subject.copy(), expression=end)
        return None

    def _on(self, day: exp.Expr) -> exp.Expr | None:
        return None if ":" in day.sql() else (end := self._after(day)) and self._within(day, end)

    def _within(self, start: exp.Expr, end: exp.Expr) -> exp.Expr:
        subject = self._subject.copy
        return exp.and_(exp.GTE(this=subject(), expression=start.copy()), exp.LT(this=subject(), expression=end))

    def _after(self, bound: exp.Expr) -> exp.Expr | None:
        """The day after, if the bound is a day or its last minute."""
        if bound.is_string:
            with suppress(ValueError, OverflowError):
                if found := _DAY.fullmatch(bound.name):
                    after = date(int(found[1]), int(found[3]), int(found[4])) + timedelta(days=1)
                    return exp.Literal.string(str(after).replace("-", found[2]))
            return None
        if not self._is_a_day(bound) or (
            self._is_text and self._engine != "sqlite" and not self._subject.find(exp.Cast)
        ):
            return None
        if self._engine == "sqlite":
            return exp.Anonymous(this="date", expressions=[bound.copy(), exp.Literal.string("+1 day")])
        return exp.Add(this=exp.cast(bound.copy(), "date"), expression=exp.Literal.number(1))

    def _is_a_day(self, node: exp.Expr) -> bool:
        if isinstance(node, exp.Add | exp.Sub):
            is_of_days = not re.search("hour|min|sec|:", node.right.sql(), re.IGNORECASE)
            return is_of_days and self._is_a_day(node.left)
        if isinstance(node, exp.Paren):
            return self._is_a_day(node.this)
        is_start = isinstance(node, exp.TimestampTrunc | exp.DateTrunc) and not re.search(
            "hour|min|sec", node.text("unit"), re.IGNORECASE
        )
        return is_start or isinstance(node, _DAYS) or _is_cast_to(node, "date") or id(node) in self._dates


def _is_cast_to(node: exp.Expr | None, *types: str) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type(*types)
