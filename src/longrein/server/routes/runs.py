import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from flask import Response, request
from msgspec import UNSET, Meta, Struct, UnsetType, convert, to_builtins
from msgspec.structs import asdict
from werkzeug.exceptions import BadRequest, Forbidden

from longrein.core.errors import DamagedError
from longrein.core.events import Decision, Event, ToolRaised, in_full
from longrein.core.limits import Limits
from longrein.core.messages import Delta, Json
from longrein.core.words import say
from longrein.engine.asking import MAX_INPUT_CHARS, MAX_REASON_CHARS, Asked, answer_to, decision_on
from longrein.engine.result import Approval, Result
from longrein.guards.typed_output import of_schema
from longrein.guards.undo.restore import Undo
from longrein.server.api import Body, Routes, StreamEvent, event_stream, json_response, sse
from longrein.server.routes.open_requests import Follower
from longrein.server.routes.sessions import Limit
from longrein.service.service import Service
from longrein.store.sessions import DAMAGED
from longrein.store.tracing.requests import SentRequest, request_at
from longrein.store.tracing.spans import Span, trace_of
from longrein.tools.given_schema import checked_schema

routes = Routes()


class RunLimits(Body):
    """In place of the agent's, one by one. Null lifts a limit. A user may only tighten them."""

    max_steps: int | UnsetType | None = UNSET
    max_tokens: int | UnsetType | None = UNSET
    max_seconds: float | UnsetType | None = UNSET
    max_cost: float | UnsetType | None = UNSET
    max_output_tokens: int | UnsetType | None = UNSET
    max_result_chars: int | UnsetType = UNSET
    tool_timeout: float | UnsetType = UNSET


class NewRun(Body):
    input: Annotated[str, Meta(pattern=r"\S", max_length=MAX_INPUT_CHARS)]
    attachments: list[str] = []  # files of the workspace
    can_answer: bool = False  # the agent may stop to ask a question
    instead_of: str = ""  # the session's latest run, which the model then forgets unless it changed something
    instructions: Annotated[str, Meta(max_length=MAX_INPUT_CHARS)] = ""  # added to the agent's
    limits: RunLimits | None = None
    context: Json | None = None  # the owner's alone to give, since tools trust it
    schema: Json | None = None  # of the result's `output`
    model: str = ""  # one that the owner has set up, and theirs alone to choose


class Text(Body):
    text: Annotated[str, Meta(pattern=r"\S", max_length=MAX_REASON_CHARS)]


class Steering(Text):
    attachments: list[str] = []  # files of the workspace


class Accepted(Struct):
    run_id: str
    status: str


class RunSummary(Struct):
    run_id: str
    session_id: str
    input: str
    status: str
    started_at: float
    total_tokens: int
    cost: float | None
    can_undo: bool


class RunList(Struct):
    runs: list[RunSummary]


class OpenApproval(Approval, frozen=True, kw_only=True):
    run_id: str
    session_id: str


class ApprovalList(Struct):
    approvals: list[OpenApproval]


class Answer(Body):
    decision: Decision
    for_session: bool = False
    reason: Annotated[str, Meta(max_length=MAX_REASON_CHARS)] = ""
    arguments: Json | None = None  # in place of the model's


class UndoOptions(Body):
    force: bool = False


@routes.add("POST /v1/sessions/<id>/runs", status=202, errors=(403, 409, 429), headers=("Idempotency-Key",))
def start_run(service: Service, id: str, body: NewRun) -> Accepted:
    """Queue a run. It goes on whether or not anyone is connected."""
    if service.user and body.context:
        raise Forbidden("Only the owner may give context, since tools trust it.")
    if service.user and body.model:
        raise Forbidden(say("owner-only"))
    asked = Asked(
        body.input,
        _located(service, body.attachments),
        key=request.headers.get("Idempotency-Key", ""),
        can_answer=body.can_answer,
        instead_of=body.instead_of,
        instructions=body.instructions,
        limits=_limits(service, body.limits) if body.limits else None,
        context=body.context or {},
        output=None if body.schema is None else of_schema(checked_schema(body.schema, is_trusted=not service.user)),
    )
    return _accepted(service, service.start(id, asked, body.model))


def _located(service: Service, paths: list[str]) -> list[Path]:
    return list(map(service.runner.host.workspace.locate, paths))


def _limits(service: Service, given: RunLimits) -> Limits:
    own, changes = asdict(service.runner.limits), to_builtins(given)
    limits = Limits(**own | changes)
    for name, value in changes.items():
        if service.user and (value or math.inf) > (own[name] or math.inf):
            raise Forbidden(f"A user may only tighten a limit, and {name} is {own[name]:g} here.")
    return limits


@routes.add("GET /v1/runs", errors=(404,))
def list_runs(service: Service, session_id: str = "", limit: Limit = 100) -> RunList:
    """The runs of this workspace or of one session, newest first."""
    store, summaries = service.store, []
    for run_id in store.runs(
        service.runner.folder, service.user, session_id and service.own_session(session_id), limit=limit
    ):
        try:
            state = service.runner.state_of(run_id)
        except DamagedError:
            summaries.append(RunSummary(run_id, store.session_of(run_id), "", DAMAGED, 0, 0, None, can_undo=False))
            continue
        facts = (state.input[:200], state.status, state.started_at, state.usage.total_tokens, state.cost)
        summaries.append(RunSummary(run_id, store.session_of(run_id), *facts, store.changes.stand(run_id)))
    return RunList(summaries)


@routes.add("GET /v1/sessions/<id>/runs")
def list_session_runs(service: Service, id: str, limit: Limit = 100) -> RunList:
    """A session's runs, newest first."""
    return list_runs(service, id, limit)


@routes.add("GET /v1/runs/<id>", content={"application/json": Result})
def get_run(service: Service, id: str) -> Response:
    """Where a run stands, as `--json` prints it."""
    return json_response(service.result(id).to_dict())


@routes.add(
    "GET /v1/runs/<id>/events", content={"text/event-stream": StreamEvent}, errors=(429,), headers=("Last-Event-ID",)
)
def follow_run(service: Service, id: str) -> Response:
    """A run's events and live text, until it ends or has to wait for an approval."""
    if not re.fullmatch(r"[0-9]{1,15}", after := request.headers.get("Last-Event-ID") or "0"):
        raise BadRequest("Last-Event-ID must be an id that this stream gave.")
    run_id, follower = service.own_run(id), Follower(service)

    def chunks() -> Iterator[bytes]:
        for batch in follower.batches(run_id, int(after)):
            shown = [each for each in batch if not (service.user and isinstance(each, ToolRaised))]
            yield b"".join(map(_framed, shown)) or b": waiting\n\n"

    response = event_stream(chunks())
    response.call_on_close(follower.close)
    return response


@routes.add("GET /v1/runs/<id>/trace")
def get_trace(service: Service, id: str) -> Span:
    """A run as a tree of spans."""
    return trace_of(service.store, service.own_run(id), with_bugs=not service.user)


@routes.add("GET /v1/runs/<id>/requests/<seq>")
def get_request(service: Service, id: str, seq: Annotated[int, Meta(ge=1)]) -> SentRequest:
    """What the model was sent at the span with this `seq`."""
    return request_at(service.store, service.own_run(id), seq)


@routes.add("POST /v1/runs/<id>/cancel")
def cancel_run(service: Service, id: str) -> Accepted:
    """Stop a run. One that has ended stays as it is."""
    service.cancel(id)
    return _accepted(service, id)


@routes.add("POST /v1/runs/<id>/steer", errors=(409,), headers=("Idempotency-Key",))
def steer_run(service: Service, id: str, body: Steering) -> Accepted:
    """Say more to a run that has not ended. The model gets it before its next step."""
    service.steer(id, body.text, _located(service, body.attachments), request.headers.get("Idempotency-Key", ""))
    return _accepted(service, id)


@routes.add("POST /v1/runs/<id>/undo", errors=(409,))
def undo_run(service: Service, id: str, body: UndoOptions) -> Undo:
    """Put back the files that a run changed."""
    return service.undo(id, body.force)


@routes.add("POST /v1/runs/<id>/redo", errors=(409,))
def redo_run(service: Service, id: str, body: UndoOptions) -> Undo:
    """Take back the undo of a run."""
    return service.redo(id, body.force)


@routes.add("GET /v1/approvals")
def list_approvals(service: Service) -> ApprovalList:
    """Those that runs are waiting for, though another part of the run may still be at work."""
    return ApprovalList(
        [
            OpenApproval(
                **asdict(convert(each, Approval, from_attributes=True)), run_id=state.run_id, session_id=session
            )
            for session, state, each in service.open_requests()
            if each.kind != "question"
        ]
    )


@routes.add("POST /v1/approvals/<id>", errors=(409, 429))
def decide(service: Service, id: str, body: Answer) -> Accepted:
    """Approve or deny a call, once. Its run goes on."""
    return _accepted(
        service, service.decide(decision_on(id, body.decision, body.for_session, body.reason, body.arguments))
    )


@routes.add("POST /v1/questions/<id>", errors=(409, 429))
def answer(service: Service, id: str, body: Text) -> Accepted:
    """Answer one of a waiting run's `questions`. The run goes on."""
    return _accepted(service, service.decide(answer_to(id, body.text)))


def _accepted(service: Service, run_id: str) -> Accepted:
    return Accepted(run_id, service.store.status_of(run_id) or "")


def _framed(item: Event | Delta) -> bytes:
    if isinstance(item, Event):
        return sse(body := in_full(item), str(body["type"]), item.seq)
    return sse({"type": "wait", "text": item.text}, "wait") if item.kind == "wait" else sse(item, "delta")
