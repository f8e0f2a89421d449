"""The log's vocabulary. These are stored: add fields with defaults, and never change what one means."""

from collections.abc import Iterable
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import asdict

from longrein.core.limits import Limits
from longrein.core.messages import (
    Delta,
    Finish,
    Json,
    Message,
    Outcome,
    Part,
    Picture,
    Source,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
)

LimitStatus = Literal["max_steps", "budget", "timeout", "loop"]
EndStatus = Literal["ok", "failed", "cancelled", LimitStatus]
Status = Literal[EndStatus, "waiting", "queued", "running"]
LIMIT_STATUSES: tuple[LimitStatus, ...] = get_args(LimitStatus)

Purpose = Literal["step", "partial_answer", "summary"]
Decision = Literal["approve", "deny"]
PreviewKind = Literal["text", "diff", "danger", "question"]  # how a front end shows what is to be approved


def _snake_case(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name).lstrip("_")


class Event(Struct, kw_only=True, frozen=True, omit_defaults=True, tag_field="type", tag=_snake_case):
    """One entry in a session's log. `seq`, `run_id` and `at` are filled in when it is recorded."""

    seq: int = 0
    run_id: str = ""
    at: float = 0


def in_full(event: Event) -> dict[str, object]:
    """The event with every field, where the store leaves out those that have their defaults."""
    fields = {"type": event.__struct_config__.tag} | asdict(event)
    if isinstance(event, FromSubagent) and isinstance(event.item, Event):
        fields["item"] = in_full(event.item)
    return fields


class Attachment(Struct, frozen=True, omit_defaults=True):
    name: str
    text: str
    for_tools: bool = False  # it is a table, or `text` is only its start: tools find it in the workspace by `name`
    places: tuple[Source, ...] = ()  # its pages or clauses, each with its lines of `text`

    @property
    def in_words(self) -> str:
        how = " It is in the workspace, for your tools to read or query. It starts:" if self.for_tools else ""
        return f"[Attached: {self.name}.{how}]\n{self.text}"


class RunStarted(Event, frozen=True):
    input: str
    limits: Limits
    output_schema: Json | None = None
    workspace: str = ""
    setup: Json = {}  # what the front end needs to build the same agent in another process
    parent: str = ""  # the run that this one is a child of
    workflow: bool = False  # code chooses its steps
    key: str = ""  # the caller's own name for the run, by which asking again is harmless
    attachments: tuple[Attachment, ...] = ()
    pictures: tuple[Picture, ...] = ()
    user: str = ""
    context: Json = {}
    instructions: str = ""  # for this run alone
    can_answer: bool = False  # whoever started it can put a question to a person
    instead_of: str = ""  # the run before, whose request this one corrects or repeats
    forgets_from: int = 0  # that run's first event, if the model is to see nothing of it
    has_own_deps: bool = False  # in place of its agent's. They are not stored, so whoever carries it on must give them
    has_agents_output: bool = False  # `output_schema` is of its agent's own type
    call: ToolCall | None = None  # the user's own, which is all that the run does
    piece: ToolCall | None = None  # its share of its parent's call of a tool that works through many files
    model: str = ""  # chosen for its conversation, in place of the agent's


class Steered(Event, frozen=True):
    """The user has said more while the run was under way."""

    text: str
    attachments: tuple[Attachment, ...] = ()
    pictures: tuple[Picture, ...] = ()
    key: str = ""  # the caller's own name for it, by which saying it again is harmless


class RunWaiting(Event, frozen=True):
    """Nothing more can be done until someone decides an approval, or answers a question."""


class RunQueued(Event, frozen=True):
    """The run is for a worker to take up."""


class RunResumed(Event, frozen=True):
    has_own_deps: bool = False  # from here on


class Configured(Event, frozen=True):
    """The prompt's prefix from here on. Recorded only when it changes."""

    instructions: str
    tools: tuple[ToolSpec, ...]
    window: int | None = None
    compact: bool = False
    callable: tuple[str, ...] = ()  # every tool's name, where not all are on offer
    idle: tuple[str, ...] = ()  # those of them that had nothing to work on
    sections: dict[str, str] = {}  # the paragraphs of `instructions`, by name

    @property
    def users_part(self) -> str:
        """What follows Longrein's own rules: the user's instructions, guides and skills."""
        return "\n\n".join(text for name, text in self.sections.items() if name != "rules")


class Turn(Struct, frozen=True):
    role: Literal["user", "assistant"]
    text: str


class Seeded(Event, frozen=True):
    """A conversation that took place elsewhere."""

    turns: tuple[Turn, ...]


class RequestChanges(Struct, frozen=True, omit_defaults=True):
    """How a request differs from the conversation: it keeps that many of its messages, and adds these."""

    kept: int
    messages: tuple[Message, ...] = ()
    instructions: str | None = None
    tools: tuple[ToolSpec, ...] | None = None


class ModelRequested(Event, frozen=True):
    model: str
    estimate: int  # of the request's tokens, uncalibrated
    purpose: Purpose = "step"
    force: str = ""
    max_output_tokens: int | None = None
    changes: RequestChanges | None = None


class ModelFailed(Event, frozen=True):
    error: str
    retry_in: float | None = None
    fault: str = ""


class ModelReplied(Event, frozen=True):
    model: str
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    finish: Finish = "stop"
    usage: Usage = Usage()
    cost: float | None = None
    echo: Json = {}
    aside: str = ""


class CutOff(Event, frozen=True):
    """A request was paid for, but its reply was stopped, broke off or was dropped."""

    text: str  # what the user saw of it
    usage: Usage
    cost: float | None
    stays: bool = False  # `text` is part of the conversation, unless a later reply of the run takes its place


class ToolStarted(Event, frozen=True):
    call_id: str
    arguments: Json | None = None  # the validated ones, where they differ from the model's
    tool: str = ""
    is_untimed: bool = False  # the limit on time holds for each of its pieces, and the run's own clock stands still
    only_reads: bool = False


class Progressed(Event, frozen=True):
    """How far a call has come with its files. The first, with none done, says what it is about to do."""

    text: str
    done: int
    total: int


class ToolRaised(Event, frozen=True):
    """A tool has a bug. No model is shown this."""

    call_id: str
    traceback: str


class ToolFinished(Event, frozen=True):
    """A call's `ToolResult`."""

    call_id: str
    text: str = ""
    outcome: Outcome = "ok"
    shown: int | None = None
    parts: tuple[Part, ...] = ()
    kind: str = ""  # empty only in a log from before results had kinds
    data: Json = {}
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()
    retry: str = ""
    pictures: tuple[Picture, ...] = ()
    tool: str = ""
    shown_end: int = 0
    only_reads: bool = False

    @classmethod
    def of(cls, call: ToolCall, result: ToolResult, only_reads: bool = False) -> "ToolFinished":
        return cls(call.id, **asdict(result), tool=call.name, only_reads=only_reads)

    def result(self) -> ToolResult:
        return ToolResult(**{name: getattr(self, name) for name in ToolResult.__struct_fields__})


class Recognised(Event, frozen=True):
    """What a model that cannot see is told of a picture."""

    digest: str
    text: str


class RelatedCall(Struct, frozen=True):
    """A later call of the same reply, which the same answer is about."""

    call_id: str
    tool: str
    arguments: Json
    fingerprint: str


class ApprovalRequested(Event, frozen=True):
    id: str
    call_id: str
    tool: str
    arguments: Json
    title: str
    preview: str
    grant: str  # what a yes for the session would cover; empty where there is no such yes
    fingerprint: str  # of all that the answer is about; if any of it changes, the user is asked again
    child: str = ""  # the session of the child run that is asking
    kind: PreviewKind = "text"
    related: tuple[RelatedCall, ...] = ()


class ApprovalDecided(Event, frozen=True):
    id: str
    decision: Decision
    grant: str = ""  # for the rest of the session
    reason: str = ""
    arguments: Json | None = None  # in place of the model's
    answer: str = ""  # to a question
    by: str = ""


class SnapshotTaken(Event, frozen=True):
    """Copies are kept of the files that a call may change."""

    call_id: str
    manifest: str  # the digest of the copy that lists them


class Entry(Struct, frozen=True, omit_defaults=True):
    """What is at a path."""

    kind: Literal["file", "link", "folder"]
    mode: int = 0
    digest: str = ""  # of a file's bytes or a link's target; empty where no copy is kept
    stamp: str = ""  # size and time, which stand in for the digest then
    inode: int = 0  # by which something without a copy is known again after a move
    touched: int = 0  # its ctime, unless that is too recent to show the next change
    closed: bool = False  # a folder whose content is not listed


class Change(Struct, frozen=True):
    path: str
    before: Entry | None
    after: Entry | None


class CopyKept(Event, frozen=True):
    """A file that the snapshot had no copy of is about to be changed. Its inode and stamp say which it is."""

    entry: Entry


class FilesChanged(Event, frozen=True):
    call_id: str
    changes: tuple[Change, ...]
    late: bool = False  # found after a crash, so some may be the user's own
    unwatched: bool = False  # nothing saw who made them, so some may be another program's


class Reverting(Event, frozen=True):
    """An undo, or the taking back of one, is about to make these changes. Copies are kept of what they replace."""

    run: str
    changes: tuple[Change, ...]
    overrides: dict[str, tuple[str, ...]] = {}  # the later runs whose changes to some files it is forced over


class Undone(Event, frozen=True):
    run: str
    paths: tuple[str, ...]
    removed: tuple[str, ...] = ()  # those of them that the run had made
    set_aside: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()


class Redone(Event, frozen=True):
    """An undo was taken back."""

    run: str
    paths: tuple[str, ...]


class Forked(Event, frozen=True):
    """The events before this one are copies of another session's."""

    session: str


class ChildStarted(Event, frozen=True):
    session: str
    key: str  # the id of the call, or of the workflow's step
    task: str  # its start
    is_piece: bool = False


class ChildSpent(Event, frozen=True):
    """What a child run has spent in all, so far."""

    session: str
    usage: Usage
    known_cost: float  # as budgets count it
    is_priced: bool


class ChildEnded(Event, frozen=True):
    session: str
    run: str
    status: str
    stayed_inside: bool = False  # it read no stranger's words
    is_piece: bool = False


class Recalled(Event, frozen=True):
    """Notes go in front of the request."""

    notes: tuple[str, ...]
    text: str


class PlanItem(Struct, frozen=True):
    text: str
    status: Literal["pending", "in_progress", "done", "dropped"] = "pending"

    @property
    def is_open(self) -> bool:
        return self.status in ("pending", "in_progress")


class Planned(Event, frozen=True):
    items: tuple[PlanItem, ...]


def plan_text(items: Iterable[PlanItem]) -> str:
    return "\n".join(f"- [{item.status}] {item.text}" for item in items)


class Nudged(Event, frozen=True):
    """Longrein speaks to the model, in the user's role."""

    kind: str
    text: str
    force: str = ""  # in a log of format 1, a tool that the next reply had to call
    retracts: bool = False  # the answer before it is taken out of the model's view, so that it is not copied


class Receipt(Struct, frozen=True):
    kind: Literal["number", "link", "write", "quote"]
    text: str
    source: str  # a call's id, "user", "working" for a sum that the answer shows and that is right, or "" for none
    found: str = ""  # the number's digits in that source, unrounded and without a scale such as 万


class Checked(Event, frozen=True):
    receipts: tuple[Receipt, ...]
    sources: tuple[Source, ...] = ()  # the places that the answer rests on


class Warned(Event, frozen=True):
    """Longrein speaks to the user."""

    kind: str
    text: str


class Routed(Event, frozen=True):
    """Another model takes the run from here. After an escalation it has the full number of steps."""

    model: str
    reason: str
    escalated: bool = False


class MarkedPrivate(Event, frozen=True):
    path: str


class Compacted(Event, frozen=True):
    """Messages before `cut` give way to `summary`, and each result in `shortened` keeps that many characters."""

    reason: Literal["full", "overflow", "asked"]
    tokens_before: int
    cut: int = 0
    summary: str = ""
    by_rule: bool = False
    shortened: dict[str, int] = {}
    quoted: tuple[str, ...] = ()  # the user's latest messages before `cut`, which stay word for word
    usage: Usage = Usage()
    cost: float | None = 0.0


class WindowLearned(Event, frozen=True):
    model: str
    tokens: int


class Withdrawn(Event, frozen=True):
    """Results that no model is to see again."""

    call_ids: tuple[str, ...]


class LimitReached(Event, frozen=True):
    status: LimitStatus
    reason: str


class RunEnded(Event, frozen=True):
    status: EndStatus
    answer: str | None = None  # None where it is the text of the model's last reply
    error: str | None = None
    fault: str = ""
    output: Any = None  # as JSON, of a typed run or a workflow that ended well


class FromSubagent(Event, frozen=True):
    """An event or live text of a child run, as its parent's stream carries it. Only the child's log stores events."""

    tool: str  # that stands for the sub-agent; empty for a workflow's step
    call_id: str
    item: Event | Delta
    depth: int = 1  # 2 for a sub-agent's sub-agent


AnyEvent = (
    RunStarted
    | Steered
    | RunWaiting
    | RunQueued
    | RunResumed
    | Seeded
    | Configured
    | ModelRequested
    | ModelFailed
    | ModelReplied
    | CutOff
    | ToolStarted
    | Progressed
    | ToolRaised
    | ToolFinished
    | Recognised
    | ApprovalRequested
    | ApprovalDecided
    | SnapshotTaken
    | CopyKept
    | FilesChanged
    | Reverting
    | Undone
    | Redone
    | Forked
    | ChildStarted
    | ChildSpent
    | ChildEnded
    | Recalled
    | Planned
    | Nudged
    | Checked
    | Warned
    | Routed
    | MarkedPrivate
    | Compacted
    | WindowLearned
    | Withdrawn
    | LimitReached
    | RunEnded
)
