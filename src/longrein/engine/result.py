"""What a run came to."""

from typing import Generic, Self

import msgspec
from msgspec import Struct

from longrein.core.errors import LongreinError
from longrein.core.events import LIMIT_STATUSES, PreviewKind, RelatedCall, RunEnded, Status
from longrein.core.messages import Json, Usage
from longrein.core.state import RunState
from longrein.core.typevars import Typed
from longrein.tools.output import json_value


class CallRecord(Struct, frozen=True):
    name: str
    arguments: Json
    ok: bool
    step: int  # calls of one step were asked for together


class Approval(Struct, frozen=True):
    id: str
    tool: str
    arguments: Json
    title: str
    preview: str  # the exact command, code, address or diff
    grant: str  # what approving it for the session would cover; empty where that is not on offer
    kind: PreviewKind
    related: tuple[RelatedCall, ...] = ()  # the further changes that the preview shows, and that a yes covers


class Question(Struct, frozen=True):
    id: str
    text: str


class Citation(Struct, frozen=True):
    path: str
    where: str


class Result(Struct, Generic[Typed], frozen=True, kw_only=True):
    answer: str
    status: Status
    needs_human: bool
    steps: int
    usage: Usage
    cost: float | None
    seconds: float
    run_id: str
    session_id: str
    tool_calls: tuple[CallRecord, ...]
    approvals: tuple[Approval, ...]  # those that the run is waiting for
    questions: tuple[Question, ...] = ()  # likewise
    unsupported: tuple[str, ...]  # numbers, links and claims in the answer that nothing backs
    sources: tuple[Citation, ...] = ()  # the files and places that the answer rests on
    warnings: tuple[str, ...]
    error: str | None
    output: Typed = None  # type: ignore[assignment]  # None unless the status is ok

    def to_dict(self) -> Json:
        """The object that `--json` prints."""
        fields = msgspec.structs.asdict(self) | {"usage": msgspec.structs.asdict(self.usage)}
        fields["usage"]["total_tokens"] = self.usage.total_tokens
        plain: Json = msgspec.json.decode(msgspec.json.encode(fields | {"output": json_value(self.output)}))
        return plain

    def raise_for_status(self) -> Self:
        """This result, if its status is ok. Raises `RunError` if not."""
        if self.status != "ok":
            raise RunError(self)
        return self


class RunError(LongreinError):
    """A run did not end well, or is waiting. `result` has all that it came to."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        result = self.result
        asked = [*(each.title for each in result.approvals), *(each.text for each in result.questions)]
        return f"Run {result.run_id} has the status {result.status}. {result.error or '; '.join(asked)}".strip()


def result_of(state: RunState, session_id: str) -> Result:
    """The run as its log has it, with its output as JSON."""
    status, approvals = state.status, [each for each in state.undecided if each.kind != "question"]
    return Result(
        answer=state.answer.strip(),
        status=status,
        needs_human=status in LIMIT_STATUSES or (status == "waiting" and bool(state.undecided)),
        steps=state.steps,
        usage=state.usage,
        cost=None if state.cost is None else round(state.cost, 10),
        seconds=round(state.seconds, 3),
        run_id=state.run_id,
        session_id=session_id,
        tool_calls=tuple(CallRecord(c.call.name, c.arguments, c.ok, c.step) for c in state.calls.values()),
        approvals=tuple(msgspec.convert(each, Approval, from_attributes=True) for each in approvals),
        questions=tuple(Question(each.id, each.preview) for each in state.undecided if each.kind == "question"),
        unsupported=tuple(receipt.text for receipt in state.receipts if not receipt.source),
        sources=tuple(dict.fromkeys(Citation(source.path, source.where) for source in state.sources)),
        warnings=tuple(warning.text for warning in state.warnings),
        error=state.ended.error if state.ended else None,
        output=state.ended.output if state.ended else None,
    )


def refused(reason: str) -> Result:
    """The result of a request that never became a run, in the same shape as any other."""
    return result_of(RunState(ended=RunEnded("failed", error=reason)), "")
