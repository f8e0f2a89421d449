"""One turn from its start to its end, stopping for each approval if there is someone to ask."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from longrein.cli.approval import ask_person, put_question
from longrein.cli.signals import ctrl_c_calls, ending_signal
from longrein.cli.wording import Narrator
from longrein.core.events import ApprovalDecided
from longrein.core.ids import new_id
from longrein.engine.asking import Asked
from longrein.engine.following import decide
from longrein.engine.result import Result, result_of
from longrein.engine.runner import Runner
from longrein.engine.stream import Stream


class Leg(NamedTuple):
    """A turn up to its end, or to its next approval."""

    stream: Stream
    narrator: Narrator


Watch = Callable[[Leg], Result]


def started(agent: Runner, asked: Asked, session: str | None) -> Leg:
    return Leg(Stream(partial(agent.start, asked, session or new_id()), with_waits=True), Narrator())


def resumed(agent: Runner, run_id: str, decided: ApprovalDecided | None = None) -> Leg:
    narrator = Narrator(each.call for each in agent.state_of(run_id).open_calls.values())
    work = partial(decide, agent, run_id, decided, None) if decided else partial(agent.resume, run_id, None, None)
    return Leg(Stream(work, with_waits=True), narrator)


def carried_through(agent: Runner, turn: Leg, watch: Watch, may_ask: bool) -> Result:
    """Follows a turn to its end, asking at each approval. There Ctrl-C cancels it, and Ctrl-D leaves it waiting."""
    while True:
        with ctrl_c_calls(turn.stream.cancel):
            result = watch(turn)
        if result.status != "waiting" or not may_ask or ending_signal():
            return result
        try:
            decided = ask_person(result.approvals[0]) if result.approvals else put_question(result.questions[0])
            turn = resumed(agent, result.run_id, decided)
        except EOFError:
            return result
        except KeyboardInterrupt:
            if ending_signal():  # nothing is under way, and it can be decided later
                return result
            agent.cancel(result.run_id)
            return result_of(agent.state_of(result.run_id), result.session_id)
