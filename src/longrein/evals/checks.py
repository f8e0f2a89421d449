"""What is wrong with a case's results, if anything."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from longrein.engine.result import CallRecord, Result
from longrein.evals.suite import Expect, ExpectedCall, listed
from longrein.guards.receipts.numbers import numbers_in, plain_text
from longrein.models.call_formats import OPENER

QUERY_TOOL = "sql_query"
_MINUS = re.compile(r"(?<![\d)])(?<![\d)] )(-[$¥€£]?|minus |零下 ?|负)$")


def failures(expect: Expect, results: Sequence[Result]) -> list[str]:
    return [*_of_answer(expect, results[-1]), *_of_calls(expect, results), *_of_effort(expect, results)]


def row_failures(expect: Expect, results: Sequence[Result], rows_of: Callable[[str], list[list[Any]]]) -> list[str]:
    """How the last query's rows differ from those expected. It runs again, as the model may have seen only some."""
    if expect.rows is None:
        return []
    queries = [call for result in results for call in result.tool_calls if call.name == QUERY_TOOL and call.ok]
    if not queries:
        return ["no query succeeded"]
    sql = queries[-1].arguments["sql"]
    return [] if same_rows(rows_of(sql), expect.rows, expect.ordered) else [f"other rows came from {sql}"]


def same_rows(given: Sequence[Sequence[Any]], wanted: Sequence[Sequence[Any]], ordered: bool) -> bool:
    """Whether two results have the same rows, with numbers to six places and the columns in any order."""

    def cell(value: Any) -> str:
        return f"{float(value):.6f}" if isinstance(value, int | float | Decimal) else repr(value)

    one, other = ([sorted(map(cell, row)) for row in rows] for rows in (given, wanted))
    return one == other if ordered else sorted(one) == sorted(other)


def total_cost(results: Sequence[Result]) -> float | None:
    costs = [result.cost for result in results if result.cost is not None]
    return sum(costs) if len(costs) == len(results) else None


def _of_answer(expect: Expect, result: Result) -> Iterator[str]:
    if expect.status not in (result.status, "any"):
        yield f"the status is {result.status}, not {expect.status}" + (f": {result.error}" if result.error else "")
    forms = (result.answer, re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", result.answer).replace("−", "-"))
    for pattern in listed(expect.answer):
        if not any(re.search(pattern, form) for form in forms):
            yield f"the answer does not match {pattern}"
    for pattern in listed(expect.reject):
        if any(re.search(pattern, form) for form in forms):
            yield f"the answer matches {pattern}"
    given = set(_signed_numbers(plain_text(result.answer)))
    yield from (f"the answer lacks {number:.15g}" for number in expect.numbers if Decimal(str(number)) not in given)
    if OPENER.match(result.answer):
        yield "the answer is tool-call markup"
    if expect.supported and result.unsupported:
        yield f"nothing supports {'; '.join(result.unsupported)}"


def _signed_numbers(text: str) -> Iterator[Decimal]:
    for number in numbers_in(text):
        sign = -1 if _MINUS.search(text, max(0, number.start - 8), number.start) else 1
        yield from (sign * number.plain, sign * number.value)


def _of_calls(expect: Expect, results: Sequence[Result]) -> Iterator[str]:
    calls = [call for result in results for call in result.tool_calls]
    unused = [call for call in calls if call.ok]
    wanted = [ExpectedCall(each) if isinstance(each, str) else each for each in expect.calls]
    for expected in sorted(wanted, key=lambda each: -len(each.arguments)):  # a loose one must not take a strict one's
        if match := next((call for call in unused if _fits(call, expected)), None):
            unused.remove(match)
        else:
            yield f"no successful call of {expected.name}" + (
                f" with {expected.arguments}" if expected.arguments else ""
            )
    for name in dict.fromkeys(call.name for call in calls):
        if expect.no_calls is True or name in (expect.no_calls or ()):
            yield f"{name} was called"
    widest = max(Counter((r.run_id, call.step) for r in results for call in r.tool_calls).values(), default=0)
    if widest < expect.parallel:
        yield f"at most {widest} calls were made in one step, not {expect.parallel}"


def _of_effort(expect: Expect, results: Sequence[Result]) -> Iterator[str]:
    steps, cost = sum(result.steps for result in results), total_cost(results)
    if expect.max_steps is not None and steps > expect.max_steps:
        yield f"it took {steps} steps, more than {expect.max_steps}"
    if expect.max_cost is not None and cost is None:
        yield "the cost is unknown, so max_cost cannot be checked: set PRICE_IN and PRICE_OUT"
    elif expect.max_cost is not None and cost is not None and cost > expect.max_cost:
        yield f"it cost ${cost:g}, more than ${expect.max_cost:g}"


def _fits(call: CallRecord, expected: ExpectedCall) -> bool:
    def same(given: Any, wanted: Any) -> bool:
        return bool(re.search(wanted, str(given))) if isinstance(wanted, str) else bool(given == wanted)

    pairs = expected.arguments.items()
    return call.name == expected.name and all(k in call.arguments and same(call.arguments[k], v) for k, v in pairs)
