"""A model that follows a script, for testing agents with no server, key or cost."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.errors import ModelError
from longrein.core.ids import new_call_id
from longrein.core.messages import Reply, ToolCall, Usage
from longrein.core.protocols import Emit, Profile, Request
from longrein.core.tokens import text_tokens

__all__ = ["ScriptedModel", "call"]

_Step = str | ToolCall | Sequence[ToolCall] | Reply | Exception


def call(name: str, /, **arguments: Any) -> ToolCall:
    """A step in which the model calls a tool."""
    return ToolCall(name, arguments)


class ScriptedModel:
    """Replies with each step in turn, and keeps what it was asked in `requests`.

    A step is an answer, a `call(...)`, a list of calls, an exception to raise, or a function from the request to one
    of those.
    """

    name = "scripted"
    is_local = True

    def __init__(self, *steps: _Step | Callable[[Request], _Step]) -> None:
        self._steps = deque(steps)
        self.requests: list[Request] = []

    def profile(self, abort: Abort) -> Profile:
        return Profile()

    def complete(self, request: Request, emit: Emit, abort: Abort) -> Reply:
        self.requests.append(request)
        if not self._steps:
            raise ModelError(f"The script has no step left for request {len(self.requests)}.")
        step = self._steps.popleft()
        step = step(request) if callable(step) else step
        if isinstance(step, Exception):
            raise step
        if not isinstance(step, Reply):
            text = step if isinstance(step, str) else ""
            calls = () if isinstance(step, str) else (step,) if isinstance(step, ToolCall) else tuple(step)
            step = Reply(text, calls, usage=Usage(request.estimate(), text_tokens(text), estimated=True))
        emit("text", step.text)
        return replace(step, model=self.name, calls=tuple(replace(each, id=new_call_id()) for each in step.calls))
