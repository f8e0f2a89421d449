"""Sums with dates, times of day and durations, such as `2027-01-04 + 10 working days` or `17:15 - 08:40`."""

import ast
import calendar
import re
import unicodedata
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from longrein.core.errors import ToolError
from longrein.formats.dates import dates_in
from longrein.guards.receipts.arithmetic import MAX_CHARS, evaluate

_DAY = 86_400
_MOST_WORKING_DAYS = 100_000
_UNITS = {  # each with the part of a span that it counts in, and its size there
    r"(?:working|business|work) ?days?|个?工作日": ("working", 1),
    r"years?|yrs?|年": ("months", 12),
    r"months?|个月": ("months", 1),
    r"weeks?|个?星期|周": ("seconds", 7 * _DAY),
    r"days?|d|天|日": ("seconds", _DAY),
    r"hours?|hrs?|h|个?小时": ("seconds", 3600),
    r"minutes?|mins?|m|分钟?": ("seconds", 60),
    r"seconds?|secs?|s|秒钟?": ("seconds", 1),
}
_DURATION = re.compile(rf"(?i)(?<![\d._])(\d+(?:\.\d+)?) ?({'|'.join(_UNITS)})(?![a-z])")
_CLOCK = re.compile(r"(?i)(?<![\d._])(?:(\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?|(\d\d?) ?([ap]m))(?![\da-z])")
_HELP = (
    "Write dates as 2027-01-04, times as 14:30, and durations as 90 minutes or 10 working days. workdays(FIRST, LAST, "
    "HOLIDAY, …) counts working days, and workday(DATE, DAYS, HOLIDAY, …) goes that many on."
)


class Span(NamedTuple):
    seconds: Fraction = Fraction(0)
    months: Fraction = Fraction(0)
    working: Fraction = Fraction(0)  # days


class Clock(NamedTuple):
    seconds: Fraction  # since midnight


Value = Fraction | Span | Clock | datetime


def worked_out(expression: str) -> int | Decimal | str:
    """The result of a sum, with or without times in it. Raises `ToolError`."""
    source, literals = _with_literals_named(expression) if len(expression) <= MAX_CHARS else ("", {})
    if not literals:
        return evaluate(expression)
    try:
        return _presented(_value(ast.parse(source, mode="eval").body, literals))
    except (SyntaxError, TypeError, RecursionError, MemoryError):
        raise ToolError(f"Cannot calculate that with dates and times. {_HELP}") from None
    except (ValueError, ArithmeticError) as error:
        raise ToolError(f"Cannot calculate that: {error}.") from None


def _with_literals_named(expression: str) -> tuple[str, dict[str, Value]]:
    text = unicodedata.normalize("NFKC", expression).translate(str.maketrans("×÷−", "*/-")).strip("=? ")
    literals: dict[str, Value] = {}

    def named(value: Value) -> str:
        literals[name := "_" * (len(literals) + 1)] = value
        return f" {name} "

    for written in reversed(dates_in(text)):
        # 12/3/45 and 20260304 are numbers here.
        if "" in written.readings and not re.fullmatch(r"\d+|.*[/.]\d+| .*|.* - .*", text[written.start : written.end]):
            day = datetime.combine(written.readings[""], datetime.min.time())
            text = text[: written.start] + named(day) + text[written.end :].removeprefix("T")
    text = _CLOCK.sub(lambda found: named(_clock(found)), text)
    text = _DURATION.sub(lambda found: named(_span(*found.groups())), text)
    side_by_side = re.sub(r"_+(?: +_+)+", lambda found: f"({'+'.join(found[0].split())})", text)  # as in 1 h 30 min
    return side_by_side.strip(), literals


def _clock(found: re.Match[str]) -> Clock:
    hours, minutes, seconds = (int(each or 0) for each in (found[1] or found[5], found[2], found[3]))
    if half := (found[4] or found[6] or "").lower():
        hours = hours % 12 + 12 * (half == "pm")
    if hours > 24 or max(minutes, seconds) > 59:
        raise ToolError(f"{found[0].strip()} is no time of day. {_HELP}")
    return Clock(Fraction(3600 * hours + 60 * minutes + seconds))


def _span(amount: str, unit: str) -> Span:
    part, size = next(meaning for pattern, meaning in _UNITS.items() if re.fullmatch(pattern, unit, re.IGNORECASE))
    return Span(**{part: Fraction(amount) * size})


def _value(node: ast.expr, literals: dict[str, Value]) -> Value:
    match node:
        case ast.Name(id=name) if name in literals:
            return literals[name]
        case ast.Constant(value=int() | float() as number):
            return Fraction(str(number))
        case ast.UnaryOp(op=ast.USub()):
            return _combined(_value(node.operand, literals), ast.Mult(), Fraction(-1))
        case ast.BinOp():
            return _combined(_value(node.left, literals), node.op, _value(node.right, literals))
        case ast.Call(func=ast.Name(id="workday" | "workdays" as name)):
            return _working(name, [_value(each, literals) for each in node.args])
    raise TypeError


def _combined(left: Value, sign: ast.operator, right: Value) -> Value:
    match left, sign, right:
        case Fraction(), ast.Add() | ast.Sub() | ast.Mult() | ast.Div(), Fraction():
            results = {ast.Add: left + right, ast.Sub: left - right, ast.Mult: left * right}
            return results[type(sign)] if type(sign) in results else left / right
        case (Span() as span, ast.Mult(), Fraction() as times) | (Fraction() as times, ast.Mult(), Span() as span):
            return Span(*(part * times for part in span))
        case Span(), ast.Div(), Fraction():
            return _combined(left, ast.Mult(), 1 / right)
        case Span(_, 0, 0), ast.Div(), Span(_, 0, 0):
            return left.seconds / right.seconds
        case _, ast.Sub(), Span():
            return _combined(left, ast.Add(), _combined(right, ast.Mult(), Fraction(-1)))
        case Span(), ast.Add(), Span():
            return Span(*map(Fraction.__add__, left, right))
        case Clock(), ast.Add(), Span(_, 0, 0):
            return Clock(left.seconds + right.seconds)
        case Clock(), ast.Sub(), Clock():  # 06:00 - 22:00 is a night's shift
            return Span(left.seconds - right.seconds + _DAY * (left < right))
        case datetime(), ast.Add(), Span() | Clock():
            return _later(left, right if isinstance(right, Span) else Span(right.seconds))
        case datetime(), ast.Sub(), datetime():
            return Span(Fraction((left - right).total_seconds()))
    raise TypeError


def _later(start: datetime, span: Span, holidays: frozenset[Value] = frozenset()) -> datetime:
    if span.months % 1 or span.working % 1 or abs(span.working) > _MOST_WORKING_DAYS:
        raise ValueError(f"months and working days must be whole, and working days at most {_MOST_WORKING_DAYS:,}")
    year, month = divmod(12 * start.year + start.month - 1 + int(span.months), 12)
    day = start.replace(year, month + 1, min(start.day, calendar.monthrange(year, month + 1)[1]))
    left, step = abs(span.working), timedelta(1 if span.working > 0 else -1)
    while left:
        day += step
        left -= _is_working(day, holidays)
    return day + timedelta(seconds=float(span.seconds))


def _working(name: str, arguments: list[Value]) -> Value:
    """WORKDAY and NETWORKDAYS, as in a spreadsheet: Monday to Friday but for the holidays, with both ends counted."""
    match name, arguments:
        case "workday", [datetime() as start, Fraction() as days, *holidays]:
            return _later(start, Span(working=days), frozenset(holidays))
        case "workdays", [datetime() as first, datetime() as last, *holidays]:
            if not 0 <= (last - first).days <= _MOST_WORKING_DAYS:
                raise ValueError(f"the last day must come after the first, by at most {_MOST_WORKING_DAYS:,} days")
            between = (first + timedelta(step) for step in range((last - first).days + 1))
            return Span(working=Fraction(sum(_is_working(day, frozenset(holidays)) for day in between)))
    raise TypeError


def _is_working(day: datetime, holidays: frozenset[Value]) -> bool:
    return day.weekday() < calendar.SATURDAY and day not in holidays


def _presented(value: Value) -> int | Decimal | str:
    def figure(number: Fraction) -> int | Decimal:
        return evaluate(f"round({number}, 4)")

    match value:
        case datetime():
            return f"{value.date()}{_time_of(value.hour, value.minute, value.second, ' ', '')} ({value:%A})"
        case Clock(seconds):
            days, rest = divmod(round(seconds), _DAY)
            time = _time_of(rest // 3600, rest // 60 % 60, rest % 60, "", "00:00")
            return f"{time} ({days:+} {'day' if abs(days) == 1 else 'days'})" if days else time
        case Span(seconds, months, working):
            parts = [f"{figure(months)} months"] * bool(months) + [f"{figure(working)} working days"] * bool(working)
            if seconds % _DAY:
                hours, minutes = divmod(abs(seconds) / 60, 60)
                exact = f"{'-' * (seconds < 0)}{hours} h {figure(minutes)} min"
                parts.append(f"{exact} ({figure(seconds / 3600)} hours, {figure(seconds / 60)} minutes)")
            elif seconds or not parts:
                parts.append(f"{figure(seconds / _DAY)} days ({figure(seconds / 3600)} hours)")
            return " and ".join(parts)
    return evaluate(str(value))


def _time_of(hours: int, minutes: int, seconds: int, before: str, at_midnight: str) -> str:
    text = f"{before}{hours:02}:{minutes:02}" + (f":{seconds:02}" if seconds else "")
    return text if hours or minutes or seconds else at_midnight
