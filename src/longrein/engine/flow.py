"""What a workflow is given, and how one is carried out as a run."""

import hashlib
import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast, overload

from longrein.core import events as ev
from longrein.core.abort import Aborted, Parked
from longrein.core.errors import OUTAGES, LongreinError, SessionBusyError, StoreError, ToolError
from longrein.core.hooks import Ending
from longrein.core.loop import Loop
from longrein.core.messages import HARNESS
from longrein.core.run import Run
from longrein.core.side_by_side import side_by_side
from longrein.core.typevars import Shape
from longrein.core.words import say
from longrein.engine.children import child_runner, run_child
from longrein.engine.runner import Runner
from longrein.guards.typed_output import TypedOutput, typed_output
from longrein.tools.output import for_the_model, json_value
from longrein.tools.plain_functions import require_plain

In = TypeVar("In")
Out = TypeVar("Out")
Step = Callable[["Flow", In], Out]

MOST_AT_ONCE = 8


class StepError(LongreinError):
    """A step gave no answer, or a gate stopped the workflow. Uncaught, it fails the run with its message."""


class OutageError(StepError):
    """The model could not be reached, which is no fault of the step or the case."""


class OutOfBudgetError(BaseException):
    """The budget is spent. It is no `StepError`, since no other step could do better."""


class Flow:
    """Takes a workflow's steps. On resuming, each step that was finished answers from the log."""

    def __init__(self, runner: Runner, run: Run, branch: str = "") -> None:
        self._runner, self._run, self._branch = runner, run, branch
        self._made = Counter[str]()

    @overload
    def ask(self, prompt: str, *, tools: Sequence[str] | None = None, label: str = "") -> str: ...
    @overload
    def ask(self, prompt: str, *, agent: Any, tools: Sequence[str] | None = None, label: str = "") -> Any: ...
    @overload
    def ask(
        self, prompt: str, *, output: Shape[Out], tools: Sequence[str] | None = None, agent: Any = None, label: str = ""
    ) -> Out: ...
    def ask(
        self, prompt: str, *, output: Any = None, tools: Sequence[str] | None = None, agent: Any = None, label: str = ""
    ) -> Any:
        """One step, with a fresh context. Raises `StepError`.

        Args:
            output: A type for the answer.
            tools: Only these of the agent's tools.
            agent: Another `Agent` to take this step. Its own type is then the default.
            label: What the user is shown of it, in place of the prompt's start.
        """
        run, key = self._run, self._key(prompt)
        run.abort.check()
        if f"{run.id}.{key}" not in run.state.children and run.state.budget_spent():
            raise OutOfBudgetError
        chosen = None if tools is None else list(tools)
        child = child_runner(self._runner, run, agent.as_tool("step", "").agent if agent else None, chosen)
        typed = typed_output(output) or child.output
        result = run_child(child, run, key, prompt, typed, label)
        if result.status != "ok":
            ended = self._runner.state_of(result.run_id).ended
            kind = OutageError if ended and ended.fault in OUTAGES else StepError
            raise OutOfBudgetError if run.state.budget_spent() else kind(result.error or result.status)
        return result.output if typed else result.answer

    def each(self, step: Step[In, Out], inputs: Iterable[In], *, at_once: int = MOST_AT_ONCE) -> list[Out]:
        """The step on every input, in parallel. All are carried as far as they go before any failure is raised."""
        require_plain("A step", step)
        fork, outcomes = self._key(""), dict[int, tuple[Out] | BaseException]()
        numbered = list(enumerate(inputs))

        def take(item: tuple[int, In]) -> None:
            number, value = item
            try:
                outcomes[number] = (step(Flow(self._runner, self._run, f"{fork}/{number}"), value),)
            except BaseException as error:
                outcomes[number] = error

        side_by_side(take, numbered, min(at_once, len(numbered)))
        ordered = [outcomes[number] for number in sorted(outcomes)]
        if errors := [each for each in ordered if isinstance(each, BaseException)]:
            raise next((error for error in errors if not isinstance(error, Exception)), errors[0])
        return [each[0] for each in ordered if isinstance(each, tuple)]

    def show_plan(self, done: Sequence[str], left: Sequence[str]) -> None:
        items = (*(ev.PlanItem(text, "done") for text in done), *map(ev.PlanItem, left))
        if len(done) >= sum(not item.is_open for item in self._run.state.plan) and items != self._run.state.plan:
            self._run.record(ev.Planned(items))

    def _key(self, prompt: str) -> str:
        """Names a step, by its prompt too, so that an edited workflow is never given another step's answer."""
        self._made[prompt] += 1
        return hashlib.sha256(ascii((self._branch, prompt, self._made[prompt])).encode()).hexdigest()[:12]


def carry_out(workflow: Step[str, Any], runner: Runner, loop: Loop, output: TypedOutput | None) -> Any:
    """Runs a workflow in place of the loop's own steps. Gives what it returned, if it did."""
    run, state, value = loop.run, loop.run.state, None
    run.start_clock()
    try:
        flow = Flow(runner, run)
        value, ending = _fitted(workflow(flow, state.input), output, flow), Ending("ok")
        run.record(ev.ModelReplied(HARNESS, for_the_model(value), cost=0.0))
    except Parked:
        run.record(ev.RunWaiting())
        return None
    except Aborted as abort:
        ending = Ending("cancelled") if abort.cancelled else Ending("timeout", "the time is up")
    except OutOfBudgetError:
        ending = Ending("budget", state.budget_spent())
    except (StoreError, SessionBusyError):
        raise
    except (StepError, ToolError) as error:
        ending = Ending("failed", str(error))
    # Any other exception is a fault in the workflow. It reaches the caller, and the run stays open to be resumed.
    if ending.status in ev.LIMIT_STATUSES:
        finished = [runner.state_of(child.run_id) for child in state.children.values() if child.status == "ok"]
        so_far = "".join(f"\n\n{each.answer}" for each in finished[-3:])
        run.record(ev.ModelReplied(HARNESS, f"Stopped after {len(finished)} steps: {ending.reason}.{so_far}", cost=0.0))
    loop.end(ending, json_value(value))
    return value


def _fitted(value: Any, output: TypedOutput | None, flow: Flow) -> Any:
    """What a workflow returned, as the run's type. Text that is not of that type takes one more step."""
    if inspect.isawaitable(value):  # from a plain function that hands on an async one's work
        getattr(value, "close", bool)()
        raise StepError("The workflow returned something to await. Its steps must be plain functions.")
    if not output:
        return value
    try:
        return output.parse(value) if isinstance(value, str) else output.adopted(value)
    except ValueError as error:
        if not isinstance(value, str):
            raise StepError(f"What the workflow returned does not fit the output type: {error}.") from None
    prompt = f"Put this into the form that is asked for, adding nothing.\n\n{value}"
    return flow.ask(prompt, output=cast(Any, output), tools=[], label=say("writing-answer"))
