"""One case, carried out once: in a new session, with its own files and notes, and the case in the user's place."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import pairwise, repeat
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.core.bugs import report_bug
from longrein.core.errors import OUTAGES, ConfigError, StoreError
from longrein.core.ids import new_id
from longrein.core.messages import HARNESS, Usage
from longrein.engine.asking import answer_to, asked_with, decision_on
from longrein.engine.assembly import assemble
from longrein.engine.flow import OutageError
from longrein.engine.result import Approval, Result
from longrein.engine.runner import Runner, unheard
from longrein.evals.checks import (
    QUERY_TOOL,
    digests_in,
    failures,
    file_failures,
    own_failures,
    row_failures,
    subagent_calls,
    total_cost,
)
from longrein.evals.judge import judged
from longrein.evals.replay import first_difference
from longrein.evals.report import Trial
from longrein.evals.suite import Case, listed
from longrein.formats.documents import Documents
from longrein.kits.memory import memory_of
from longrein.kits.tables import analyst_of
from longrein.machine.text import paragraphs
from longrein.store.database import IN_MEMORY
from longrein.store.log import SqlStore
from longrein.tools.output import json_value


def try_case(base: Runner, case: Case, folder: Path, judge: Runner | None, abort: Abort) -> Trial:
    agent = _agent_for(base, case, folder)
    if case.recording:
        return _replayed(agent, case)
    before = digests_in(folder) if case.expect.unchanged else {}
    try:
        results = list(_conversation(agent, case, abort))
    except (OutageError, StoreError):
        raise
    except Exception as error:  # from a workflow, a layer or instructions, on this case's input
        report_bug(f"Case {case.id}", error, agent.secrets.redact)
        return Trial(case=case.id, passed=False, failures=[agent.secrets.redact(f"{type(error).__name__}: {error}")])
    with Documents(agent.host.settings.home) as documents:
        in_files = list(file_failures(case.expect, folder, before, documents.text))
    problems = [
        *failures(case.expect, results),
        *in_files,
        *row_failures(case.expect, results, partial(_all_rows, agent)),
        *own_failures(case.checks, results[-1]),
    ]
    judge_run = ""
    if case.expect.judge and judge and not problems:
        ruling = _reached(judge, judged(judge, case.expect.judge, listed(case.turns), results, abort), abort)
        judge_run = ruling.run_id
        if not (ruling.output and ruling.output.passed):
            problems.append(f"the judge: {ruling.output.reason if ruling.output else ruling.error}")
    return Trial(
        case=case.id,
        passed=not problems,
        failures=problems,
        answer=results[-1].answer,
        output=json_value(results[-1].output),
        steps=sum(result.steps for result in results),
        seconds=round(sum(result.seconds for result in results), 3),
        cost=total_cost(results),
        usage=sum((result.usage for result in results), Usage()),
        follow_up_usage=_follow_up_usage(agent.store.read(results[0].session_id)),
        session_id=results[0].session_id,
        run_ids=[result.run_id for result in results],
        judge_run_id=judge_run,
    )


def _agent_for(base: Runner, case: Case, folder: Path) -> Runner:
    spec = base.spec.varied(
        workspace=folder,
        notes=SqlStore(IN_MEMORY).notes,
        instructions=paragraphs(base.spec.instructions, case.instructions),
        tools=base.spec.tools if case.tools is None else ",".join(case.tools),
        deps=base.spec.deps if case.deps is None else case.deps,
    )
    agent = assemble(spec, base=base).for_user(case.user)
    if case.notes:
        memory_of(agent.host).add(case.notes, "workspace", f"case {case.id}")
    return agent


def _replayed(agent: Runner, case: Case) -> Trial:
    result, difference = first_difference(agent, case.recording)
    result = replace(result, tool_calls=(*result.tool_calls, *case.subagent_calls))
    problems = [difference] if difference else [*failures(case.expect, [result]), *own_failures(case.checks, result)]
    return Trial(case=case.id, passed=not problems, failures=problems, answer=result.answer, steps=result.steps)


def _conversation(agent: Runner, case: Case, abort: Abort) -> Iterator[Result]:
    """Each turn's result, with its sub-agents' calls among its own."""
    session, turns, decision_for, answers = new_id(), listed(case.turns), _decider(case.approvals), iter(case.answers)
    for number, turn in enumerate(turns, 1):
        output = case.output if number == len(turns) else None
        asked = asked_with(turn, output, {"user": case.user or None, "context": case.context})
        result = agent.start(replace(asked, can_answer=bool(case.answers)), session, abort.inner(), unheard)
        while result.status == "waiting":
            if result.approvals and (decision := decision_for(result.approvals[0])):
                decided = decision_on(result.approvals[0].id, decision)
            elif result.questions and (text := next(answers, "")):
                decided = answer_to(result.questions[0].id, text)
            else:
                break
            result = agent.resume(result.run_id, decided, output, abort.inner(), unheard)
        calls = (*result.tool_calls, *subagent_calls(agent.store, result.run_id))
        yield replace(_reached(agent, result, abort), tool_calls=calls)


def _decider(given: Any) -> Callable[[Approval], Any]:
    if callable(given):
        return lambda approval: {True: "approve", False: "deny"}.get(said := given(approval), said)
    if isinstance(given, Mapping):
        return lambda approval: given.get(approval.tool)
    in_turn = repeat(given) if isinstance(given, str) else iter(given or ())
    return lambda approval: next(in_turn, None)


def _reached(agent: Runner, result: Result, abort: Abort) -> Result:
    """Passes a result on, unless the evaluation has been stopped or the server was down."""
    abort.check()
    if (ended := agent.state_of(result.run_id).ended) and ended.fault in OUTAGES:
        raise OutageError(result.error)
    return result


def _all_rows(agent: Runner, sql: str) -> list[list[Any]]:
    if not any(tool.name == QUERY_TOOL and tool.is_built_in for tool in agent.host.tools.all_within()):
        raise ConfigError("A case that expects rows needs the built-in tool for queries.")
    found = analyst_of(agent.host).run(sql, None, Abort().within(600), "rows", most=100_000)
    return list(found.value["rows"])


def _follow_up_usage(events: list[ev.Event]) -> Usage:
    replies = [event for event in events if isinstance(event, ev.ModelReplied) and event.model != HARNESS]
    return sum((after.usage for before, after in pairwise(replies) if before.run_id == after.run_id), Usage())
