"""Where the loop hands over to others: tools, layers around each call, and reviews of a run's end."""

from collections.abc import Callable
from typing import ClassVar, Literal, Protocol, get_args

from msgspec import Struct

from longrein.core.events import EndStatus
from longrein.core.messages import Reply, ToolCall, ToolResult
from longrein.core.protocols import Request
from longrein.core.run import Run

Phase = Literal[
    "route",  # which model takes the request
    "recall",  # what is put in front of it
    "assist",  # help for small models
    "fit",  # keeping requests and results within the window and the budget
    "trim",  # what of a result is worth the model's reading
    "validate",  # a call passes only with arguments that fit its tool
    "use",  # the request and the call are as they will really be made
    "permit",  # the policy; no later layer changes a call
    "act",  # carrying it out
]
PHASES: tuple[Phase, ...] = get_args(Phase)  # outermost first


class Toolbox(Protocol):
    def is_read_only(self, name: str) -> bool: ...

    def works_in_pieces(self, name: str) -> bool: ...

    def can_go_on(self, call: ToolCall, run: Run) -> bool:
        """Whether a call that a crash cut off can be made again, and will then do nothing twice."""

    def invoke(self, call: ToolCall, run: Run) -> ToolResult: ...


class Ending(Struct, frozen=True):
    """How a run is about to end."""

    status: EndStatus
    reason: str = ""
    fault: str = ""


class Middleware:
    """Wraps a run's model calls and tool calls. Override either or both, and keep no state of the run in it."""

    __slots__ = ()  # so that a subclass can be a msgspec struct
    phase: ClassVar[Phase] = "use"

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        return proceed(request)

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        return proceed(call)


class Review(Protocol):
    def __call__(self, ending: Ending, run: Run, /) -> Ending | None:
        """Pass or change an ending; or record why the run goes on (a nudge, a new route) and return None."""
