"""Carries out one piece of a call as a run: its tool's code chooses the steps, and may put questions to the model."""

from functools import partial

from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.abort import Aborted
from longrein.core.errors import ModelError, SessionBusyError, StoreError, ToolError
from longrein.core.hooks import Ending
from longrein.core.loop import Loop
from longrein.core.messages import ToolCall
from longrein.core.protocols import Model, Request
from longrein.engine.layers import Parts
from longrein.models.choice import Models
from longrein.tools.execution import note_bug

_FOR_CONVERSATIONS = ("recall", "assist")


class _AtLimit(BaseException):
    def __init__(self, ending: Ending) -> None:
        self.ending = ending


def model_for(models: Models, is_private: bool) -> Model:
    return next((each for each in models.all if is_private and each.is_local), models.first)


def carry_out_piece(piece: ToolCall, agent: Parts, loop: Loop) -> None:
    run, output, ending = loop.run, None, Ending("ok")
    if run.state.ended:
        return
    loop = replace(loop, middleware=[layer for layer in loop.middleware if layer.phase not in _FOR_CONVERSATIONS])
    run.model = model_for(agent.models, bool(run.conversation.private_paths))
    run.start_clock()
    try:
        work = agent.host.tools.find(piece.name).traits.piece
        assert work, f"{piece.name} does not work in pieces here"
        output = work(run.journal.redactor.revealed(piece).arguments, run, partial(_ask, loop))
    except Aborted as abort:
        ending = Ending("cancelled") if abort.cancelled else Ending("timeout", run.state.limits.time_reached())
    except _AtLimit as stop:
        ending = stop.ending
    except ModelError as error:
        ending = Ending("failed", str(error), error.fault)
    except ToolError as error:
        ending = Ending("failed", str(error))
    except (StoreError, SessionBusyError):
        raise
    except Exception as error:  # one odd file must not cost the others
        note_bug(piece.name, error, run, piece.id)
        ending = Ending("failed", f"{type(error).__name__}: {error}")
    run.record(
        *filter(None, [run.uncounted]), ev.RunEnded(ending.status, "", ending.reason or None, ending.fault, output)
    )


def _ask(loop: Loop, request: Request) -> ev.ModelReplied:
    state, limits = loop.run.state, loop.run.state.limits
    if request.aside not in state.asides:
        loop.run.abort.check()
        if limits.max_steps and len(state.asides) >= limits.max_steps:
            raise _AtLimit(Ending("max_steps", limits.steps_reached()))
        if not state.budget_spent():
            caps = filter(None, [request.max_output_tokens, limits.max_output_tokens])
            loop.put(replace(request, max_output_tokens=min(caps, default=None)))
    if request.aside not in state.asides:
        raise _AtLimit(Ending("budget", state.budget_spent()))
    return state.asides[request.aside]
