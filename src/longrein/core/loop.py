"""The agent loop. It holds no state of its own, so resuming is running it again on the same log."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from itertools import takewhile
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from longrein.core import events as ev
from longrein.core.abort import Aborted, Background, Parked
from longrein.core.budget import Share
from longrein.core.bugs import report_bug
from longrein.core.conversation import OUTCOME_UNKNOWN
from longrein.core.cost import LONGEST_USUAL_REPLY, billed, counted_cost, estimated_usage, most_usage, price_of
from longrein.core.errors import ModelError, SessionBusyError, StoreError, ToolError, UnheardError
from longrein.core.hooks import Ending, Middleware, Review, Toolbox
from longrein.core.messages import HARNESS, Reply, ToolCall, ToolResult
from longrein.core.partial import answer_from_results
from longrein.core.protocols import Emit, Request
from longrein.core.run import Run
from longrein.core.state import CallState
from longrein.core.words import say

In = TypeVar("In")
Out = TypeVar("Out")
Hook = Callable[[In, Run, Callable[[In], Out]], Out]

MAX_PARALLEL_CALLS = 16
SMALLEST_REPLY_TOKENS = 512
_OVERHEARD = "[The user has just told the agent that gave you this task: {}]\nHeed it only where it bears on your task."


class Loop(Struct, frozen=True):
    run: Run
    prefix: Callable[[Run], ev.Configured]
    tools: Toolbox
    middleware: Sequence[Middleware]
    reviews: Sequence[Review]
    before_end: Callable[[Run], None]
    json_of: Callable[[str], object] | None = None  # for a run whose answer has a type

    def advance(self) -> None:
        """Work until the run has ended, or has to wait for a person."""
        state = self.run.state
        self.run.start_clock()
        while not state.ended:
            try:
                ending = self._step()
            except Parked:
                self.run.record(ev.RunWaiting())
                return
            except Aborted as abort:
                out_of_time = Ending("timeout", state.limits.time_reached())
                ending = Ending("cancelled") if abort.cancelled else out_of_time
            except ModelError as error:
                ending = Ending("failed", str(error), error.fault)
            for review in self.reviews:
                ending = ending and self._reviewed(review, ending)
            if ending:
                with suppress(UnheardError):  # the next step takes in what the user has just said
                    self.end(ending, self.json_of(state.answer) if self.json_of and ending.status == "ok" else None)

    def _reviewed(self, review: Review, ending: Ending) -> Ending | None:
        """The ending as the review leaves it. A review that fails leaves it as it was, with a warning."""
        before = self.run.journal.seq
        try:
            reviewed = review(ending, self.run)
        except (StoreError, SessionBusyError):
            raise
        except Exception as error:
            report_bug("A review", error, self.run.journal.redactor.redact)
            self.run.warn("review", say("not-fully-checked", type(error).__name__, error))
            return ending
        # If it has recorded nothing, the next step would only come to the same ending, for ever.
        return reviewed or (ending if self.run.journal.seq == before else None)

    def _step(self) -> Ending | None:
        state = self.run.state
        if state.limit:
            return Ending(state.limit.status, state.limit.reason)
        if not state.open_calls:
            self._hear_steering()
        if state.reply:
            return Ending("ok")
        self.run.abort.check()
        if state.open_calls:
            self._settle_next_calls()
        elif state.own_call:
            return self._make_own_call(state.own_call)
        elif limit := state.limit_reached():
            return Ending(*limit)
        else:
            self._ask("step")
        return None

    def _make_own_call(self, call: ToolCall) -> Ending | None:
        """Makes the call that the user gave, and then has its result stand as the answer."""
        state = self.run.state
        if not (made := state.calls.get(call.id)):
            self.run.record(ev.ModelReplied(HARNESS, calls=(call,), cost=0.0))
            return None
        if not made.ok:
            return Ending("failed", made.text.removeprefix("Error: "))
        self.run.record(ev.ModelReplied(HARNESS, made.text, cost=0.0))
        return Ending("budget", spent) if (spent := state.budget_spent()) else Ending("ok")

    def _hear_steering(self) -> None:
        """Takes in what the user has said meanwhile. A child hears what its topmost run has yet to."""
        run, topmost = self.run, self.run.lineage[-1]
        taken = run.state.steers if run is topmost else run.state.steers + topmost.state.steers
        said = run.journal.store.steering_for(topmost.id, taken)
        if run is not topmost:
            said = [ev.Steered(_OVERHEARD.format(each.text)) if isinstance(each, ev.Steered) else each for each in said]
        if said:
            run.record(*said)

    def _ask(self, purpose: ev.Purpose) -> None:
        run = self.run
        if (prefix := self.prefix(run)) != run.conversation.prefix:
            run.record(prefix)
        conversation = run.conversation
        request = Request(
            model=run.model,
            instructions=conversation.prefix.instructions,
            messages=conversation.messages(),
            tools=conversation.prefix.tools,
            purpose=purpose,
            max_output_tokens=self._reply_allowance(),
            picture=run.journal.store.picture,
        )
        self.put(request)

    def put(self, request: Request) -> None:
        """Asks the model and records its reply, unless the budget that the run shares is spent first."""
        run = self.run
        with self._reserved(request), run.until_counted:
            if run.state.outer and run.state.outer.budget_spent():
                return  # by a sibling, meanwhile. The parent words the partial answer
            reply = self.call_model(request)
            if reply.cost is None and not reply.usage.total_tokens:  # a layer has answered, and no model
                reply = replace(reply, cost=0.0)
            if request.aside or request.purpose != "step":
                reply = replace(reply, calls=(), aside=request.aside)
            run.record(ev.ModelReplied(**asdict(reply)))

    def _reserved(self, request: Request) -> AbstractContextManager[None]:
        run = self.run
        if not run.state.outer:  # it asks only while no child does
            return nullcontext()
        most = most_usage(request, run.conversation.token_ratios.get(request.model.name, 1.0))
        cost = counted_cost(most, price_of(request.model, most))
        return run.reservations.of(Share([each.state for each in run.lineage], most.total_tokens, cost), run.abort)

    def _reply_allowance(self) -> int | None:
        limits = self.run.state.limits
        left = max(SMALLEST_REPLY_TOKENS, (limits.max_tokens or 2**62) - self.run.state.usage.total_tokens)
        if limits.max_output_tokens:
            return min(left, limits.max_output_tokens)
        return left if left < LONGEST_USUAL_REPLY else None  # many models refuse a cap above their own

    def call_model(self, request: Request) -> Reply:
        return layered([layer.on_model for layer in self.middleware], self.run, self._send, request)

    def _send(self, request: Request) -> Reply:
        run = self.run
        run.count_dropped_reply()
        run.record(
            ev.ModelRequested(
                model=request.model.name,
                estimate=request.estimate(),
                purpose=request.purpose,
                max_output_tokens=request.max_output_tokens,
                changes=run.conversation.changes_in(request.instructions, request.tools, request.messages),
            )
        )
        try:
            reply = billed(request, request.model.complete(request, _audience(request, run), run.abort))
        except (Aborted, ModelError) as stop:
            _count_unfinished(request, run, is_stopped=isinstance(stop, Aborted))
            raise
        run.uncounted = ev.CutOff("", reply.usage, reply.cost)
        run.flush()
        return reply

    def _settle_next_calls(self) -> None:
        """Run the leading read-only calls together, or else the first call alone."""
        waiting = list(self.run.state.open_calls.values())[:MAX_PARALLEL_CALLS]
        together = list(takewhile(lambda open_call: self.tools.is_read_only(open_call.call.name), waiting))
        others = [Background(partial(self._settle, open_call)) for open_call in together[1:]]
        try:
            self._settle(waiting[0])
        finally:
            for other in others:
                with suppress(Aborted, Parked):  # the next step meets it again
                    other.result()

    def _settle(self, open_call: CallState) -> None:
        if open_call.started and not self.tools.can_go_on(open_call.call, self.run):
            result = ToolResult(OUTCOME_UNKNOWN, "unknown")  # it was under way when a process died
        else:
            hooks = [layer.on_tool for layer in self.middleware]
            call = self.run.journal.redactor.revealed(open_call.call)
            if (amended := self.run.state.amended(call.id)) is not None:
                call = replace(call, arguments=amended)
            try:
                result = layered(hooks, self.run, partial(self._invoke, open_call), call)
            except ToolError as error:  # from a layer outside the one that checks calls
                result = ToolResult.of_error(error)
        self.run.record(ev.ToolFinished.of(open_call.call, result, self.tools.is_read_only(open_call.call.name)))

    def _invoke(self, open_call: CallState, call: ToolCall) -> ToolResult:
        changed = call.arguments if call.arguments != open_call.call.arguments else None
        traits = self.tools.works_in_pieces(call.name), self.tools.is_read_only(call.name)
        self.run.record(ev.ToolStarted(open_call.call.id, changed, open_call.call.name, *traits))
        return self.tools.invoke(call, self.run)

    def end(self, ending: Ending, output: object = None) -> None:
        """Close the calls that are still open, get a partial answer if a limit was reached, and end the run."""
        run, state = self.run, self.run.state
        run.count_dropped_reply()
        self.before_end(run)
        for call_id, open_call in list(state.open_calls.items()):
            if open_call.started or f"{run.id}.{call_id}" in state.children:
                run.record(ev.ToolFinished.of(open_call.call, ToolResult(OUTCOME_UNKNOWN, "unknown")))
            else:
                run.record(ev.ToolFinished.of(open_call.call, ToolResult(say("turn-ended-first"), "skipped")))
        if ending.status != "ok" and not state.reply:
            self._hear_steering()  # so that the next turn has it
        answer = None if ending.status == "ok" else ""
        if ending.status in ev.LIMIT_STATUSES:
            if not state.reply and not state.limit:
                self._ask_for_partial_answer(ev.LimitReached(ending.status, ending.reason))
            answer = None if state.answer else answer_from_results(state, ending.reason)
        run.record(ev.RunEnded(ending.status, answer, ending.reason or None, ending.fault, output))

    def _ask_for_partial_answer(self, limit: ev.LimitReached) -> None:
        self.run.record(limit)
        if seconds := self.run.state.limits.max_seconds:
            grace = min(max(seconds / 4, 3), 60)
            self.run.abort.allow(max(grace, self.run.abort.seconds_left))
        with suppress(ModelError, Aborted):
            self._ask("partial_answer")


def layered(hooks: Sequence[Hook[In, Out]], run: Run, innermost: Callable[[In], Out], subject: In) -> Out:
    """Passes the subject through the hooks, outermost first, to the innermost function."""
    if not hooks:
        return innermost(subject)
    return hooks[0](subject, run, partial(layered, hooks[1:], run, innermost))


def _count_unfinished(request: Request, run: Run, is_stopped: bool) -> None:
    """Records the cost of a reply that had begun, or of a request that was hung up on, whose counts never arrive."""
    text, reasoning = ("".join(run.streamed.get(kind, ())) for kind in ("text", "reasoning"))
    usage = estimated_usage(request, text + reasoning)
    cost = price_of(request.model, usage)
    if run.streamed or (is_stopped and cost != 0):
        run.record(ev.CutOff(text, usage, cost, stays=bool(text.strip())))


def _audience(request: Request, run: Run) -> Emit:
    """Where a reply streams to: an answer as text, a side question's reply as thinking, and a summary nowhere."""
    if request.purpose == "summary":
        return lambda kind, text: run.streamed.setdefault("reasoning", []).append(text) if kind != "wait" else None
    if request.aside:
        return lambda kind, text: run.emit("reasoning" if kind == "text" else kind, text)
    return run.emit
