"""The ways in which an agent starts a run or carries one on: waiting or as a stream, blocking or async.

Each has two signatures, since a type checker cannot be told that a run's type defaults to its agent's.
"""

from functools import partial
from typing import Any, Generic, Unpack, overload

from msgspec.structs import replace

from longrein.core.events import ApprovalDecided, Decision
from longrein.core.ids import new_id
from longrein.core.messages import Json
from longrein.core.typevars import Deps, Given, Shape, Typed
from longrein.engine import following
from longrein.engine.asking import DecisionOptions, RunOptions, answer_to, asked_with, checked_session, decision_on
from longrein.engine.definition import Definition
from longrein.engine.result import Result
from longrein.engine.runner import Runner
from longrein.engine.stream import Stream, Work


class Runs(Generic[Deps, Typed]):
    _definition: Definition

    @overload
    def run(self, input: str, *, output: None = None, **options: Unpack[RunOptions[Deps]]) -> Result[Typed]: ...
    @overload
    def run(self, input: str, *, output: Shape[Given] | Json, **options: Unpack[RunOptions[Deps]]) -> Result[Given]: ...
    def run(self, input: str, *, output: Any = None, **options: Unpack[RunOptions[Deps]]) -> Result[Any]:
        """Carry out one request. `RunOptions` has what else may come with it.

        Args:
            output: A type, in place of the agent's. The answer is checked against it, and given as `Result.output`.
        """
        return Stream(self._starting(input, output, options)).result

    @overload
    async def arun(self, input: str, *, output: None = None, **options: Unpack[RunOptions[Deps]]) -> Result[Typed]: ...
    @overload
    async def arun(
        self, input: str, *, output: Shape[Given] | Json, **options: Unpack[RunOptions[Deps]]
    ) -> Result[Given]: ...
    async def arun(self, input: str, *, output: Any = None, **options: Unpack[RunOptions[Deps]]) -> Result[Any]:
        """`run`, without blocking the event loop. Async tools run on that loop."""
        return await Stream(self._starting(input, output, options), is_awaited=True).awaited()

    @overload
    def stream(self, input: str, *, output: None = None, **options: Unpack[RunOptions[Deps]]) -> Stream[Typed]: ...
    @overload
    def stream(
        self, input: str, *, output: Shape[Given] | Json, **options: Unpack[RunOptions[Deps]]
    ) -> Stream[Given]: ...
    def stream(self, input: str, *, output: Any = None, **options: Unpack[RunOptions[Deps]]) -> Stream[Any]:
        """Start a run. Iterate over the stream for its events and live text; then read its `result`."""
        return Stream(self._starting(input, output, options))

    @overload
    def astream(self, input: str, *, output: None = None, **options: Unpack[RunOptions[Deps]]) -> Stream[Typed]: ...
    @overload
    def astream(
        self, input: str, *, output: Shape[Given] | Json, **options: Unpack[RunOptions[Deps]]
    ) -> Stream[Given]: ...
    def astream(self, input: str, *, output: Any = None, **options: Unpack[RunOptions[Deps]]) -> Stream[Any]:
        """`stream`, for `async for`."""
        return Stream(self._starting(input, output, options), is_awaited=True)

    @overload
    def resume(self, run_id: str, *, output: None = None, deps: Deps | None = None) -> Result[Typed]: ...
    @overload
    def resume(self, run_id: str, *, output: Shape[Given] | Json, deps: Deps | None = None) -> Result[Given]: ...
    def resume(self, run_id: str, *, output: Any = None, deps: Deps | None = None) -> Result[Any]:
        """Carry on a run whose process died. For one that has ended, just its result."""
        return Stream(partial(self._with(deps).for_run(run_id).resume, run_id, None, output)).result

    @overload
    def follow(self, run_id: str, *, output: None = None, deps: Deps | None = None) -> Stream[Typed]: ...
    @overload
    def follow(self, run_id: str, *, output: Shape[Given] | Json, deps: Deps | None = None) -> Stream[Given]: ...
    def follow(self, run_id: str, *, output: Any = None, deps: Deps | None = None) -> Stream[Any]:
        """Carry a run on as a stream: after a decision, an answer or a crash. If another is at work on it, watch."""
        return Stream(self._following(run_id, output, deps))

    @overload
    def afollow(self, run_id: str, *, output: None = None, deps: Deps | None = None) -> Stream[Typed]: ...
    @overload
    def afollow(self, run_id: str, *, output: Shape[Given] | Json, deps: Deps | None = None) -> Stream[Given]: ...
    def afollow(self, run_id: str, *, output: Any = None, deps: Deps | None = None) -> Stream[Any]:
        """`follow`, for `async for`."""
        return Stream(self._following(run_id, output, deps), is_awaited=True)

    @overload
    def decide(
        self, approval_id: str, decision: Decision, *, output: None = None, **options: Unpack[DecisionOptions[Deps]]
    ) -> Result[Typed]: ...
    @overload
    def decide(
        self,
        approval_id: str,
        decision: Decision,
        *,
        output: Shape[Given] | Json,
        **options: Unpack[DecisionOptions[Deps]],
    ) -> Result[Given]: ...
    def decide(
        self, approval_id: str, decision: Decision, *, output: Any = None, **options: Unpack[DecisionOptions[Deps]]
    ) -> Result[Any]:
        """Give "approve" or "deny" to an approval, from any process, and carry its run on. See `DecisionOptions`."""
        return Stream(self._deciding(approval_id, decision, output, **options)).result

    @overload
    async def adecide(
        self, approval_id: str, decision: Decision, *, output: None = None, **options: Unpack[DecisionOptions[Deps]]
    ) -> Result[Typed]: ...
    @overload
    async def adecide(
        self,
        approval_id: str,
        decision: Decision,
        *,
        output: Shape[Given] | Json,
        **options: Unpack[DecisionOptions[Deps]],
    ) -> Result[Given]: ...
    async def adecide(
        self, approval_id: str, decision: Decision, *, output: Any = None, **options: Unpack[DecisionOptions[Deps]]
    ) -> Result[Any]:
        """`decide`, without blocking the event loop."""
        return await Stream(self._deciding(approval_id, decision, output, **options), is_awaited=True).awaited()

    @overload
    def answer(
        self, question_id: str, text: str, *, output: None = None, resume: bool = True, deps: Deps | None = None
    ) -> Result[Typed]: ...
    @overload
    def answer(
        self, question_id: str, text: str, *, output: Shape[Given] | Json, resume: bool = True, deps: Deps | None = None
    ) -> Result[Given]: ...
    def answer(
        self, question_id: str, text: str, *, output: Any = None, resume: bool = True, deps: Deps | None = None
    ) -> Result[Any]:
        """Answer one of a waiting result's `questions`, from any process, and carry the run on."""
        return Stream(self._going_on(answer_to(question_id, text), resume, output, deps)).result

    @overload
    async def aanswer(
        self, question_id: str, text: str, *, output: None = None, resume: bool = True, deps: Deps | None = None
    ) -> Result[Typed]: ...
    @overload
    async def aanswer(
        self, question_id: str, text: str, *, output: Shape[Given] | Json, resume: bool = True, deps: Deps | None = None
    ) -> Result[Given]: ...
    async def aanswer(
        self, question_id: str, text: str, *, output: Any = None, resume: bool = True, deps: Deps | None = None
    ) -> Result[Any]:
        """`answer`, without blocking the event loop."""
        work = self._going_on(answer_to(question_id, text), resume, output, deps)
        return await Stream(work, is_awaited=True).awaited()

    @property
    def _runner(self) -> Runner:
        return self._definition.runner

    def _starting(self, text: str, output: Any, options: RunOptions) -> Work:
        session = new_id() if (name := options.get("session")) is None else checked_session(name)
        asked, runner = asked_with(text, output, options), self._with(options.get("deps"))
        return partial(runner.for_session(session, asked.user).start, asked, session)

    def _following(self, run_id: str, output: Any, deps: Any) -> Work:
        return following.from_now(self._with(deps).for_run(run_id), run_id, output)

    def _deciding(
        self, approval_id: str, decision: Decision, output: Any, resume: bool = True, deps: Any = None, **details: Any
    ) -> Work:
        return self._going_on(decision_on(approval_id, decision, **details), resume, output, deps)

    def _going_on(self, decided: ApprovalDecided, resume: bool, output: Any, deps: Any) -> Work:
        run_id = self._runner.store.run_asking(decided.id)
        how = following.decide if resume else following.record_decision
        return partial(how, self._with(deps).for_run(run_id), run_id, decided, output)

    def _with(self, deps: Any) -> Runner:
        runner = self._runner
        return runner if deps is None else replace(runner, deps=deps, has_own_deps=True, replaced_deps=runner.deps)
