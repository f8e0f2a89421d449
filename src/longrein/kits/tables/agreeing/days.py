"""Makes a day stand for all of its hours, where a query compares it with times."""

import re
from contextlib import suppress
from datetime import date, timedelta

from sqlglot import exp

from longrein.core.words import say
from longrein.kits.tables.agreeing.origins import Origin, Origins, Place, called
from longrein.kits.tables.tables import Engine

_DAY = re.compile(r"(\d{4})([-/])(\d\d?)\2(\d\d?)([ T]23:59(?::59[.\d]*)?)?", re.ASCII)
_SORTABLE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d(?P<time>[ T]\d)?")
_UNSORTABLE = re.compile(r"\d{4}[-/](\d[-/]\d|\d\d[-/]\d\b)|\d\d?[-/.]\d\d?[-/.]\d{4}")
_GIVE_DAYS = ("date", "last_day", "make_date", "to_date", "today")
_GIVE_TIMES = ("datetime", "to_timestamp", "strptime", "timezone", "julianday")
_TIMES = ("timestamp", "timestamptz", "timestampntz")
_TURNED: dict[type[exp.Expr], type[exp.Expr]] = {exp.LT: exp.GT, exp.GT: exp.LT, exp.LTE: exp.GTE, exp.GTE: exp.LTE}
_TURNED |= {exp.EQ: exp.EQ, exp.NEQ: exp.NEQ}


def whole_days(tree: exp.Expr, origins: Origins, engine: Engine) -> list[str]:
    days, changes, notes = _Days(origins, engine), list[tuple[exp.Expr, exp.Expr]](), []
    for test in tree.find_all(exp.Between, exp.In, *_TURNED):
        for subject in [test.this, test.expression] if type(test) in _TURNED else [test.this]:
            found = origins.of(subject)
            examples = [text for each in found if isinstance(each, Place) for text in each.column.examples]
            if any(map(_UNSORTABLE.match, examples)):
                if not isinstance(test, exp.EQ | exp.NEQ | exp.In):
                    notes.append(say("dates-as-text", subject.sql(engine)))
            elif any(map(days.may_have_hours, found)) and (whole := days.by_whole_days(test, subject)):
                changes.append((test, whole))
                if any(days.has_hours(each) for each in found):
                    notes.append(say("whole-day", subject.sql(engine)))
                break
    for old, new in changes:
        old.replace(exp.paren(new, copy=False))
    return notes


class _Days:
    """Writes tests as ranges, so that an index still serves them."""

    def __init__(self, origins: Origins, engine: Engine) -> None:
        self._origins, self._engine = origins, engine

    def has_hours(self, origin: Origin) -> bool:
        if isinstance(origin, Place):
            shown = (found["time"] for found in map(_SORTABLE.match, origin.column.examples) if found)
            return origin.column.type.upper().startswith("TIMESTAMP") or any(shown)
        if isinstance(origin, exp.Add | exp.Sub | exp.AtTimeZone):
            return any(map(self.has_hours, self._origins.of(origin.this)))
        is_written_with_hours = called(origin) == "strftime" and "%H" in origin.sql()
        return is_written_with_hours or called(origin) in _GIVE_TIMES or _is_cast_to(origin, *_TIMES)

    def may_have_hours(self, origin: Origin) -> bool:
        """Whether a column may have times of day. Text may, beyond its examples, and in SQLite so may a DATE."""
        is_loose = isinstance(origin, Place) and (origin.column.is_text or self._engine == "sqlite")
        return self.has_hours(origin) or (is_loose and _has_days(origin))

    def by_whole_days(self, test: exp.Expr, subject: exp.Expr) -> exp.Expr | None:
        """The test, changed to cover whole days; or None if it is right as it stands."""
        if isinstance(test, exp.Between):
            before = None if test.args.get("symmetric") else self._before_end(subject, test.args["high"])
            return before and exp.and_(exp.GTE(this=before.this.copy(), expression=test.args["low"].copy()), before)
        if isinstance(test, exp.In):
            days = [self._on(subject, each) for each in test.expressions]
            return exp.or_(*filter(None, days)) if days and all(days) else None
        kind, bound = (type(test), test.expression) if test.this is subject else (_TURNED[type(test)], test.this)
        if kind in (exp.EQ, exp.NEQ):
            return (day := self._on(subject, bound)) and (day if kind is exp.EQ else exp.not_(day))
        if kind is exp.GT and _is_one_day(bound) and (before := self._before_end(subject, bound)):
            return exp.GTE(this=before.this, expression=before.expression)
        return self._before_end(subject, bound) if kind is exp.LTE else None

    def _on(self, subject: exp.Expr, day: exp.Expr) -> exp.Expr | None:
        before = self._before_end(subject, day) if _is_one_day(day) and "23:59" not in day.sql() else None
        return before and exp.and_(exp.GTE(this=before.this.copy(), expression=day.copy()), before)

    def _before_end(self, subject: exp.Expr, bound: exp.Expr) -> exp.Expr | None:
        """The test that the subject lies before the next day, if the bound is a day or its last minute."""
        end: exp.Expr | None = None
        if bound.is_string:
            end = _day_after(bound.name)
        elif called(bound) == "julianday" and len(bound.expressions) == 1 and _day_after(bound.expressions[0].name):
            end = exp.Anonymous(this="julianday", expressions=[_day_after(bound.expressions[0].name)])
        elif self._is_a_day(bound) and self._engine == "sqlite":
            end = exp.Anonymous(this="date", expressions=[bound.copy(), exp.Literal.string("+1 day")])
        elif self._is_a_day(bound):
            end = exp.Add(this=exp.cast(bound.copy(), "date"), expression=exp.Literal.number(1))
            is_text = any(isinstance(each, Place) and each.column.is_text for each in self._origins.of(subject))
            subject = exp.cast(subject, "timestamp") if is_text else subject
        return end and exp.LT(this=subject.copy(), expression=end)

    def _is_a_day(self, node: exp.Expr) -> bool:
        def is_one(origin: Origin) -> bool:
            if isinstance(origin, Place):
                return not self.has_hours(origin) and (origin.column.type.upper() == "DATE" or _has_days(origin))
            if isinstance(origin, exp.Add | exp.Sub):
                step = origin.right.sql().lower()
                if isinstance(origin, exp.Add) and re.findall(r"\d+", step) == ["1"]:
                    return False  # one day or one month on is the start of what is left out
                is_back_to_a_last_day = isinstance(origin, exp.Sub) and "date_trunc(" in origin.left.sql().lower()
                is_from_a_day = is_back_to_a_last_day or self._is_a_day(_start_of(origin))
                return (
                    is_from_a_day and (origin.right.is_int or "day" in step) and not re.search("hour|min|sec|:", step)
                )
            return _is_one_day(origin) or called(origin) in _GIVE_DAYS or _is_cast_to(origin, "date")

        return all(map(is_one, self._origins.of(node)))


def _start_of(sum_: exp.Expr) -> exp.Expr:
    return _start_of(sum_.this) if isinstance(sum_, exp.Add | exp.Sub | exp.Paren) else sum_


def _has_days(origin: Origin) -> bool:
    return isinstance(origin, Place) and any(map(_SORTABLE.match, origin.column.examples))


def _is_one_day(node: exp.Expr) -> bool:
    """Whether it is a day that is written out, or today. A time that is written as a mere date counts."""
    if _is_cast_to(node, "date", *_TIMES):
        return _is_one_day(node.this)
    if called(node) in ("date", "datetime") and len(node.expressions) == 1:
        return _is_one_day(node.expressions[0]) or (called(node), node.expressions[0].name) == ("date", "now")
    return isinstance(node, exp.CurrentDate) or (node.is_string and bool(_DAY.fullmatch(node.name)))


def _day_after(text: str) -> exp.Expr | None:
    with suppress(ValueError, OverflowError):
        if found := _DAY.fullmatch(text):
            after = date(int(found[1]), int(found[3]), int(found[4])) + timedelta(days=1)
            return exp.Literal.string(str(after).replace("-", found[2]))
    return None


def _is_cast_to(node: Origin, *types: str) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type(*types)
