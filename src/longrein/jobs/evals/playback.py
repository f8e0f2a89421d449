"""Stand-ins that give a run its recorded model replies and tool results."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.abort import Abort, Aborted
from longrein.core.errors import ModelError, ToolError
from longrein.core.hooks import Ending, Middleware
from longrein.core.messages import HARNESS, Json, Reply, ToolCall, ToolResult, ToolSpec
from longrein.core.protocols import Emit, Profile, Request
from longrein.core.run import Run
from longrein.core.state import CallState, RunState
from longrein.guards.answers import TypedOutput
from longrein.tools.tool import Tool

Step = Reply | BaseException


def model_steps(events: Sequence[ev.Event]) -> Iterator[Step]:
    """What each request came to. Faults that a retry or a fallback got over are left out."""
    windows = (event.tokens for event in events if isinstance(event, ev.WindowLearned))
    for event, following in zip(events, [*events[1:], None], strict=True):
        match event:
            case ev.ModelReplied() if event.model != HARNESS:
                yield Reply(**{name: getattr(event, name) for name in Reply.__struct_fields__})
            case ev.Compacted(cut=cut) if cut:
                yield Reply("" if event.by_rule else event.summary, usage=event.usage, cost=event.cost)
            case ev.ModelFailed(fault="overflow"):
                yield ModelError(event.error, "overflow", window=next(windows, None))
            case ev.ModelFailed() if isinstance(following, ev.RunEnded) or getattr(following, "escalated", False):
                yield ModelError(event.error)
            case ev.LimitReached(status="timeout"):
                yield Aborted(cancelled=False)
            case ev.RunEnded(status="cancelled"):
                yield Aborted(cancelled=True)


class RecordedModel:
    is_local = True

    def __init__(self, name: str, prefix: ev.Configured, steps: deque[Step]) -> None:
        self.name, self._steps = name, steps
        self._profile = Profile(prefix.window, small=prefix.compact)

    def profile(self, abort: Abort) -> Profile:
        return self._profile

    def complete(self, request: Request, emit: Emit, abort: Abort) -> Reply:
        step = self._steps.popleft() if self._steps else ModelError("The recording has no further reply.")
        if isinstance(step, BaseException):
            raise step
        return step


class RecordedResults(Middleware):
    """No tool runs. A call that Longrein makes itself has a new id, and is known by its name and arguments."""

    def __init__(self, recorded: RunState) -> None:
        self._calls = recorded.calls

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        alike = (c for c in self._calls.values() if (c.call.name, c.arguments) == (call.name, call.arguments))
        recorded = self._calls.get(call.id) or next(alike, None)
        if recorded is None or recorded.finished is None:
            raise ToolError("The recording has no result for this call.")
        return replace(recorded.result, shown=None)


class RecordedNotes(Middleware):
    """What Longrein looked up for the request, in a memory or in files that a replay does not have."""

    phase = "recall"

    def __init__(self, events: Sequence[ev.Event]) -> None:
        looks = [e for e in events if isinstance(e, ev.ModelReplied) and e.aside and e.model == HARNESS]
        self._left: list[ev.Event] = [*(event for event in events if isinstance(event, ev.Recalled)), *looks]

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if self._left:
            run.record(*self._left)
            self._left = []
        return proceed(request)


class RetiredHelp(Middleware):
    """The first release helped small models with other prompts and nudges. Its recordings get them as recorded."""

    phase = "assist"

    def __init__(self, prefix: ev.Configured, events: Sequence[ev.Event]) -> None:
        own = (ev.Nudged, ev.ModelReplied, ev.Configured)
        self._prefix, self._left = prefix, deque(event for event in events if isinstance(event, own))

    def prefix(self, run: Run) -> ev.Configured:
        while self._left and isinstance(self._left[0], ev.Configured):
            self._prefix = cast(ev.Configured, self._left.popleft())
        return replace(self._prefix, seq=0, run_id="", at=0)

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if request.purpose == "summary":
            return proceed(request)
        while self._left and not isinstance(self._left[0], ev.ModelReplied):
            run.record(self._left.popleft())
        recorded = self._left.popleft() if self._left else None
        if not isinstance(recorded, ev.ModelReplied):
            return proceed(request)
        reply = Reply(model=HARNESS) if recorded.model == HARNESS else proceed(request)
        return replace(reply, text=recorded.text, calls=recorded.calls)

    def review(self, ending: Ending, run: Run) -> Ending | None:
        if ending.status != "ok" or not self._left or not isinstance(self._left[0], ev.Nudged):
            return ending
        run.record(self._left.popleft())
        return None


class RecordedTool(Tool[[], None]):
    """Takes the place of a tool that the replay was not given, accepting and refusing what that tool did."""

    def __init__(self, spec: ToolSpec, recorded: RunState) -> None:
        self._calls: list[CallState] = [each for each in recorded.calls.values() if each.call.name == spec.name]
        repeated = any(each.finished and each.finished.outcome == "repeat" for each in self._calls)
        super().__init__(lambda: None, name=spec.name, repeatable=not repeated)
        self.spec = spec

    def checked(self, arguments: Json) -> Json:
        recorded = next((each for each in self._calls if each.call.arguments == arguments), None)
        if recorded and not recorded.started and recorded.text.startswith("Error: "):
            raise ToolError(recorded.text.removeprefix("Error: "))
        return recorded.arguments if recorded else arguments


class RecordedOutput(TypedOutput):
    """The caller's type is not in the log, so its objections are repeated as they were."""

    def __init__(self, schema: Json, events: Sequence[ev.Event]) -> None:
        self.schema = schema
        self._objections = [event for event in events if isinstance(event, ev.Nudged) and event.kind == "output"]
        self._failed = isinstance(events[-1], ev.RunEnded) and events[-1].status == "failed"

    def parse(self, answer: str) -> Any:
        return None

    def __call__(self, ending: Ending, run: Run) -> Ending | None:
        if ending.status != "ok":
            return ending
        if (made := run.state.nudges["output"]) < len(self._objections):
            run.record(self._objections[made])
            return None
        return Ending("failed") if self._failed else ending
