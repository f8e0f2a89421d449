"""Answers a call that is going round in circles with a hint, instead of running it."""

from collections.abc import Callable

import msgspec

from longrein.core.hooks import Middleware
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.run import Run
from longrein.core.state import CallState
from longrein.tools.registry import Registry

RUNS_ALLOWED = 2
HINT = (
    "Not run: you have already made this same call twice, and repeating it will not help. "
    "Use the result that you have, try something different, or give your answer."
)


class Repeats(Middleware):
    """Counts each call over the whole run, so that A-A-A, A-B-A-B and longer circles are all the same case."""

    phase = "validate"

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        tool = self._registry.get(call.name)
        if not (tool and tool.traits.repeatable):
            same = self._since_last_change(call, run)[-RUNS_ALLOWED:]
            watching_it_change = tool and tool.traits.read_only and len({earlier.text for earlier in same}) > 1
            if len(same) == RUNS_ALLOWED and not watching_it_change:
                return ToolResult(HINT, "repeat")
        return proceed(call)

    def _since_last_change(self, call: ToolCall, run: Run) -> list[CallState]:
        """Runs of this call since the model last tried something new that may have changed the result."""
        ran = [each for each in list(run.state.calls.values()) if each.finished and each.finished.outcome != "repeat"]
        alike = [index for index, earlier in enumerate(ran) if _alike(earlier.call, call)]
        if len(alike) < RUNS_ALLOWED:
            return []
        effects = {  # by each one's first run
            _identity(ran[index].call): index
            for index in reversed(range(len(ran)))
            if self._had_effect(ran[index]) and not _alike(ran[index].call, call)
        }
        return [ran[index] for index in alike if index > max(effects.values(), default=-1)]

    def _had_effect(self, earlier: CallState) -> bool:
        return earlier.ok and self._registry.may_change_things(earlier.call.name)


def _alike(one: ToolCall, other: ToolCall) -> bool:
    return one.arguments == other.arguments and one.name == other.name


def _identity(call: ToolCall) -> bytes:
    return msgspec.json.encode((call.name, call.arguments), order="sorted")
