"""The first fold of the log: where one run stands."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, field

from longrein.core import events as ev
from longrein.core.cost import counted_cost
from longrein.core.errors import DamagedError
from longrein.core.limits import Limits
from longrein.core.messages import HARNESS, Json, Source, ToolCall, ToolResult, Usage
from longrein.core.words import say

STUCK_STEPS = 2  # the first step of nothing but repeats gets a hint; the second ends the run


class CallState(Struct):
    call: ToolCall
    step: int
    started: ev.ToolStarted | None = None
    finished: ev.ToolFinished | None = None

    @property
    def arguments(self) -> Json:
        return self.started.arguments if self.started and self.started.arguments is not None else self.call.arguments

    @property
    def ok(self) -> bool:
        return self.finished is not None and self.finished.outcome == "ok"

    @property
    def text(self) -> str:
        return self.finished.text if self.finished else ""

    @property
    def result(self) -> ToolResult:
        return self.finished.result() if self.finished else ToolResult("", "unknown")


class ApprovalState(Struct):
    request: ev.ApprovalRequested
    decided: ev.ApprovalDecided | None = None


class ChildState(Struct):
    is_piece: bool = False
    usage: Usage = field(default_factory=Usage)
    counted_cost: float = 0.0
    run_id: str = ""
    status: str = ""


class RunState(Struct):
    run_id: str = ""
    input: str = ""
    limits: Limits = field(default_factory=Limits)
    output_schema: Json | None = None
    attachments: tuple[ev.Attachment, ...] = ()
    workspace: str = ""
    user: str = ""
    data: Json = {}
    instructions: str = ""
    can_answer: bool = False
    has_own_deps: bool = False
    steers: int = 0
    steps: int = 0
    usage: Usage = field(default_factory=Usage)
    cost: float | None = 0.0
    counted_cost: float = 0.0  # with unpriced replies at the cautious price
    seconds: float = 0.0
    timed_seconds: float = 0.0  # those that count towards its limit
    untimed_calls: int = 0
    calls: dict[str, CallState] = {}
    open_calls: dict[str, CallState] = {}
    reply: ev.ModelReplied | None = None  # a reply without calls that nothing has answered yet
    answer: str = ""
    asides: dict[str, ev.ModelReplied] = {}
    nudges: Counter[str] = field(default_factory=Counter)
    receipts: tuple[ev.Receipt, ...] = ()
    sources: tuple[Source, ...] = ()
    warnings: list[ev.Warned] = []
    routed: ev.Routed | None = None
    escalated_at_step: int | None = None
    stuck_steps: int = 0
    approvals: dict[str, ApprovalState] = {}
    snapshot: ev.SnapshotTaken | None = None  # one whose changes have not been looked for yet
    changes: list[ev.FilesChanged] = []
    copies: list[ev.Entry] = []  # those that were made after a snapshot
    children: dict[str, ChildState] = {}  # by session
    outer: "RunState | None" = None  # the parent's, whose budget is shared
    is_workflow: bool = False
    own_call: ToolCall | None = None
    piece: ToolCall | None = None
    plan: tuple[ev.PlanItem, ...] = ()
    has_recalled: bool = False
    waiting: bool = False
    queued: bool = False
    started_at: float = 0.0
    limit: ev.LimitReached | None = None
    ended: ev.RunEnded | None = None
    _last_at: float = 0.0
    _answer_so_far: str = ""
    _only_repeats: bool = False
    _is_untimed: bool = False

    @classmethod
    def fold(cls, events: Iterable[ev.Event]) -> "RunState":
        state = cls()
        for event in events:
            try:
                state.apply(event)
            except KeyError as error:
                raise DamagedError(f"Run {event.run_id} is damaged: an event before {event.seq} is missing.") from error
        return state

    def apply(self, event: ev.Event) -> None:
        was_stopped = self.waiting or isinstance(event, ev.RunStarted | ev.RunResumed)
        elapsed = 0.0 if was_stopped else max(0.0, event.at - self._last_at)
        self.seconds += elapsed
        self.timed_seconds += 0.0 if self._is_untimed else elapsed
        self._last_at, self.waiting = event.at, isinstance(event, ev.RunWaiting)
        self.queued = isinstance(event, ev.RunQueued)
        match event:
            case ev.RunStarted():
                self.run_id, self.input, self.workspace = event.run_id, event.input, event.workspace
                self.limits, self.output_schema = event.limits, event.output_schema
                self.is_workflow, self.started_at, self.attachments = event.workflow, event.at, event.attachments
                self.user, self.data = event.user, event.context
                self.instructions, self.can_answer = event.instructions, event.can_answer
                self.has_own_deps, self.own_call, self.piece = event.has_own_deps, event.call, event.piece
            case ev.RunResumed():
                self.has_own_deps |= event.has_own_deps
            case ev.Steered():
                self._steered(event)
            case ev.ModelReplied():
                self._replied(event)
            case ev.ToolStarted():
                self.calls[event.call_id].started, self._is_untimed = event, event.is_untimed
                self.untimed_calls += event.is_untimed
            case ev.ToolFinished():
                self.open_calls.pop(event.call_id).finished, self._is_untimed = event, False
                self._only_repeats &= event.outcome == "repeat"
                if not self.open_calls:
                    self.stuck_steps = self.stuck_steps + 1 if self._only_repeats else 0
            case ev.ApprovalRequested():
                self.approvals[event.id] = ApprovalState(event)
            case ev.ApprovalDecided():
                self.approvals[event.id].decided = event
            case ev.SnapshotTaken():
                self.snapshot = event
            case ev.CopyKept():
                self.copies.append(event.entry)
            case ev.FilesChanged():
                self.snapshot = None
                self.changes.append(event)
            case ev.Nudged():
                self.nudges[event.kind] += 1
                self._answer_so_far = self.answer if event.kind == "continue" else ""
                self.reply = None
            case ev.ChildStarted():
                self.children[event.session] = ChildState(event.is_piece)
            case ev.ChildSpent():
                child = self.children[event.session]
                self._spent(event.usage - child.usage, event.known_cost - child.counted_cost)
                child.usage, child.counted_cost = event.usage, event.known_cost
                self.cost = self.cost if event.is_priced else None
            case ev.ChildEnded():
                self.children[event.session].run_id, self.children[event.session].status = event.run, event.status
                self.steps += self.is_workflow
            case ev.Planned():
                self.plan = event.items
            case ev.Recalled():
                self.has_recalled = True
            case ev.Checked():
                self.receipts, self.sources = event.receipts, event.sources
            case ev.Warned():
                self.warnings.append(event)
            case ev.Routed():
                self.routed = event
                if event.escalated:
                    self.escalated_at_step, self.stuck_steps, self.reply = self.steps, 0, None
                    self.nudges.clear()
            case ev.Compacted() | ev.CutOff():
                self._spent(event.usage, event.cost)
            case ev.LimitReached():
                self.limit, self.reply, self.answer, self._answer_so_far = event, None, "", ""
            case ev.RunEnded():
                self.ended = event
                if event.answer is not None:
                    self.answer = event.answer

    @property
    def status(self) -> ev.Status:
        return (
            self.ended.status if self.ended else "waiting" if self.waiting else "queued" if self.queued else "running"
        )

    @property
    def undecided(self) -> list[ev.ApprovalRequested]:
        """The latest request of each open call and each unfinished child, if it has no answer."""
        latest = {each.request.child or each.request.call_id: each for each in self.approvals.values()}
        unfinished = {*self.open_calls, *(session for session, child in self.children.items() if not child.status)}
        return [each.request for key, each in latest.items() if key in unfinished and not (each.decided or self.ended)]

    def approval_of(self, call_id: str) -> ApprovalState | None:
        """The latest that a call of this run's own has asked for."""
        own = (each for each in reversed(list(self.approvals.values())) if not each.request.child)
        return next((each for each in own if each.request.call_id == call_id), None)

    def amended(self, call_id: str) -> Json | None:
        """The arguments that a person put in place of the model's."""
        own = (each for each in list(self.approvals.values()) if each.request.call_id == call_id)
        decisions = (each.decided for each in own if each.decided and not each.request.child)
        return next((each.arguments for each in decisions if each.arguments is not None), None)

    def _steered(self, event: ev.Steered) -> None:
        """Adds the user's words to the request, and drops what was worked out for it as it stood."""
        self.steers += 1
        self.input, self.attachments = f"{self.input}\n{event.text}", self.attachments + event.attachments
        self.reply, self.answer, self._answer_so_far = None, "", ""
        self.asides, self.stuck_steps, self.receipts, self.sources = {}, 0, (), ()
        self.nudges.clear()

    def _replied(self, event: ev.ModelReplied) -> None:
        self._spent(event.usage, event.cost)
        if event.aside:
            self.asides[event.aside] = event
            return
        if self.limit is None and (event.model != HARNESS or self.asides):  # side questions add up to one step
            self.steps += 1
        self.reply = None if event.calls else event
        self.answer = "" if event.calls else self._answer_so_far + event.text
        self._answer_so_far, self._only_repeats = "", True
        for call in event.calls:
            self.calls[call.id] = self.open_calls[call.id] = CallState(call, self.steps)

    def _spent(self, usage: Usage, cost: float | None) -> None:
        self.usage += usage
        self.counted_cost += counted_cost(usage, cost)
        self.cost = None if cost is None or self.cost is None else self.counted_cost

    def budget_spent(self) -> str:
        limits = self.limits
        if limits.max_tokens and self.usage.total_tokens >= limits.max_tokens:
            return say("budget-spent", say("count.tokens", f"{limits.max_tokens:,}"))
        if limits.max_cost and self.counted_cost >= limits.max_cost:
            return say("budget-spent", f"${limits.max_cost:g}")
        return self.outer.budget_spent() if self.outer else ""

    def limit_reached(self) -> tuple[ev.LimitStatus, str] | None:
        """The limit that forbids another step, if any. Time is watched apart, since it runs out within a step."""
        limits = self.limits
        if spent := self.budget_spent():
            return "budget", spent
        if self.stuck_steps >= STUCK_STEPS:
            return "loop", say("kept-repeating")
        if limits.max_steps and self.steps - (self.escalated_at_step or 0) >= limits.max_steps:
            return "max_steps", limits.steps_reached()
        return None
