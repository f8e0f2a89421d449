"""One turn from its start to its end, stopping for each approval if there is someone to ask."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from longrein.cli.approval import ask_person
from longrein.cli.keyboard import ctrl_c_calls
from longrein.cli.wording import Narrator
from longrein.core.events import ApprovalDecided
from longrein.engine.agent import Agent
from longrein.engine.result import Result, result_of
from longrein.engine.stream import Stream


class Turn(NamedTuple):
    stream: Stream
    narrator: Narrator


Watch = Callable[[Turn], Result]


def started(agent: Agent, question: str, session: str | None) -> Turn:
    return Turn(agent.stream(question, session=session), Narrator())


def resumed(agent: Agent, run_id: str, decided: ApprovalDecided | None = None) -> Turn:
    runner = agent._runner
    narrator = Narrator(each.call for each in runner.state_of(run_id).open_calls.values())
    return Turn(Stream(partial(runner.resume, run_id, decided, None)), narrator)


def carried_through(agent: Agent, turn: Turn, watch: Watch, may_ask: bool) -> Result:
    """At an approval, Ctrl-C cancels the turn and Ctrl-D leaves it waiting."""
    while True:
        with ctrl_c_calls(turn.stream.cancel):
            result = watch(turn)
        if result.status != "waiting" or not may_ask:
            return result
        try:
            turn = resumed(agent, result.run_id, ask_person(result.approvals[0]))
        except EOFError:
            return result
        except KeyboardInterrupt:
            agent.cancel(result.run_id)
            return result_of(agent._runner.state_of(result.run_id), result.session_id)
