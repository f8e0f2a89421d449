"""What is wrong with a case's results, if anything."""

import inspect
import re
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longrein.core.bugs import report_bug
from longrein.core.errors import ToolError
from longrein.core.state import RunState
from longrein.engine.result import CallRecord, Result, result_of
from longrein.evals.suite import Expect, ExpectedCall, listed
from longrein.guards.receipts.numbers import numbers_in, plain_text
from longrein.machine.contents import digest_of
from longrein.models.call_formats import OPENER
from longrein.store.log import SqlStore
from longrein.tools.execution import awaited
from longrein.tools.output import as_json, json_value

QUERY_TOOL = "sql_query"
_MINUS = re.compile(r"(?<![\d)])(?<![\d)] )(-[$¥€£]?|minus |零下 ?|负)$")


def failures(expect: Expect, results: Sequence[Result]) -> list[str]:
    return [*_of_answer(expect, results[-1]), *_of_calls(expect, results), *_of_effort(expect, results)]


def subagent_calls(store: SqlStore, run_id: str) -> tuple[CallRecord, ...]:
    """The calls of a run's children at any depth. Their `step` is 0, since they are of none of its own."""
    children = (RunState.fold(store.read_run(each)) for each in store.family_of(run_id) if each != run_id)
    return tuple(replace(call, step=0) for state in children for call in result_of(state, "").tool_calls)


def own_failures(checks: Sequence[Callable[[Result], Any]], result: Result) -> Iterator[str]:
    """What the checks that were written in Python find."""
    for number, check in enumerate(checks, 1):
        name = getattr(check, "__name__", "<lambda>").replace("<lambda>", f"check {number}")
        try:
            verdict = check(result)
            verdict = awaited(verdict, None) if inspect.isawaitable(verdict) else verdict
        except AssertionError as error:
            line = traceback.extract_tb(error.__traceback__)[-1].line
            yield f"{name} failed: {' '.join(str(error).split()) or line}"
        except BaseException as error:  # pytest.fail raises no Exception
            report_bug(name, error)
            yield f"{name} raised {type(error).__name__}: {error}"
        else:
            # A function that only asserts gives None. From a lambda, that is a search which found nothing.
            if not verdict and (verdict is not None or name == f"check {number}"):
                yield f"{name} failed"


def row_failures(expect: Expect, results: Sequence[Result], rows_of: Callable[[str], list[list[Any]]]) -> list[str]:
    """How the last query's rows differ from those expected. It runs again, as the model may have seen only some."""
    if expect.rows is None:
        return []
    calls = [call for result in results for call in sorted(result.tool_calls, key=lambda call: call.step)]
    queries = [call for call in calls if call.name == QUERY_TOOL and call.ok]
    if not queries:
        return ["no query succeeded"]
    sql = queries[-1].arguments["sql"]
    return [] if same_rows(rows_of(sql), expect.rows, expect.ordered) else [f"other rows came from {sql}"]


def file_failures(
    expect: Expect, folder: Path, before: dict[str, str], text_of: Callable[[Path], str]
) -> Iterator[str]:
    """How the files that the case has left differ from those expected."""
    for name, wanted in expect.files.items():
        if (is_there := (folder / name).is_file()) != (wanted is not False):
            yield f"{name} is {'still' if is_there else 'not'} there"
        elif not isinstance(wanted, bool):
            try:
                text = text_of(folder / name)
            except ToolError as error:
                yield f"{name} cannot be read: {error}"
            else:
                yield from (f"{name} does not match {each}" for each in listed(wanted) if not re.search(each, text))
    now = digests_in(folder) if before else {}
    yield from (f"{name} was changed" for name in before if name not in expect.files and now.get(name) != before[name])


def digests_in(folder: Path) -> dict[str, str]:
    files = (each for each in folder.rglob("*") if each.is_file())
    return {file.relative_to(folder).as_posix(): digest_of(file.read_bytes()) for file in files}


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
    if expect.output is not None and not _has(output := json_value(result.output), expect.output):
        yield f"the output {as_json(output)[:300]} does not fit {as_json(expect.output)}"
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
    steps = Counter((result.run_id, call.step) for result in results for call in result.tool_calls if call.step)
    widest = max(steps.values(), default=0)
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
    return call.name == expected.name and _has(call.arguments, expected.arguments)


def _has(given: Any, wanted: Any) -> bool:
    """Whether an object has the fields that are wanted, or another value is the one."""
    if not isinstance(wanted, dict):
        return _is(given, wanted)
    return isinstance(given, dict) and all(name in given and _is(given[name], each) for name, each in wanted.items())


def _is(given: Any, wanted: Any) -> bool:
    return bool(re.search(wanted, str(given))) if isinstance(wanted, str) else bool(given == json_value(wanted))
