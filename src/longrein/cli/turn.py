"""One turn from its start to its end, stopping for each approval if there is someone to ask."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from longrein.cli.approval import ask_person, put_question
from longrein.cli.keyboard import ctrl_c_calls
from longrein.cli.wording import Narrator
from longrein.core.events import ApprovalDecided
from longrein.core.ids import new_id
from longrein.engine.asking import Asked, checked_input
from longrein.engine.result import Result, result_of
from longrein.engine.runner import Runner
from longrein.engine.stream import Stream


class Leg(NamedTuple):
    """A turn up to its end, or to its next approval."""

    stream: Stream
    narrator: Narrator


Watch = Callable[[Leg], Result]


def started(
    agent: Runner, question: str, session: str | None, attachments: Sequence[str] = (), can_answer: bool = False
) -> Leg:
    asked = Asked(checked_input(question), attachments, can_answer=can_answer)
    return Leg(Stream(partial(agent.start, asked, session or new_id(), None), with_waits=True), Narrator())


def resumed(agent: Runner, run_id: str, decided: ApprovalDecided | None = None) -> Leg:
    narrator = Narrator(each.call for each in agent.state_of(run_id).open_calls.values())
    return Leg(Stream(partial(agent.resume, run_id, decided, None), with_waits=True), narrator)


def carried_through(agent: Runner, turn: Leg, watch: Watch, may_ask: bool) -> Result:
    """Follows a turn to its end, asking at each approval. There Ctrl-C cancels it, and Ctrl-D leaves it waiting."""
    while True:
        with ctrl_c_calls(turn.stream.cancel):
            result = watch(turn)
        if result.status != "waiting" or not may_ask:
            return result
        try:
            decided = ask_person(result.approvals[0]) if result.approvals else put_question(result.questions[0])
            turn = resumed(agent, result.run_id, decided)
        except EOFError:
            return result
        except KeyboardInterrupt:
            agent.cancel(result.run_id)
            return result_of(agent.state_of(result.run_id), result.session_id)
