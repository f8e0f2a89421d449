"""The agent as a model, for chat apps. Each request is a run in a new session that starts with the app's history."""

import base64
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Literal

from flask import Response
from msgspec import Meta, Struct
from werkzeug.exceptions import BadGateway, BadRequest

from longrein.core import events as ev
from longrein.core.ids import new_id
from longrein.core.messages import Delta, Json, Reply, Usage
from longrein.engine.asking import Asked
from longrein.engine.result import Result
from longrein.machine.pictures import is_picture
from longrein.server.api import ErrorReply, Problem, Routes, StreamEvent, event_stream, json_response, sse
from longrein.server.routes.chores import CHORE, do_chore
from longrein.server.routes.open_requests import Follower
from longrein.service.service import Service
from longrein.store.log import UNDER_WAY

routes = Routes()
MODEL = "longrein"


class Address(Struct):
    url: str


class Part(Struct):
    type: str
    text: str = ""
    image_url: Address | None = None


class ChatMessage(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content) if isinstance(self.content, list) else self.content or ""


class StreamOptions(Struct):
    include_usage: bool = False


class ChatRequest(Struct):
    """A chat completion's request. Other fields are ignored: the agent has its own model, tools and settings."""

    messages: Annotated[list[ChatMessage], Meta(min_length=1, max_length=2000)]
    stream: bool | None = False
    stream_options: StreamOptions | None = None


class Choice(Struct):
    index: int
    message: ChatMessage
    finish_reason: str


class Completion(Struct):
    id: str
    object: str
    created: int
    model: str
    choices: list[Choice]
    usage: dict[str, int]


class ModelEntry(Struct):
    id: str
    object: str
    created: int
    owned_by: str
    runs_on: str


class ModelList(Struct):
    object: str
    data: list[ModelEntry]


@routes.add("GET /v1/models")
def list_models(service: Service) -> ModelList:
    """The one model that stands for the agent."""
    entry = ModelEntry(id=MODEL, object="model", created=0, owned_by=MODEL, runs_on=service.runner.models.first.name)
    return ModelList("list", [entry])


@routes.add(
    "POST /v1/chat/completions",
    errors=(429, 502),
    content={"application/json": Completion, "text/event-stream": StreamEvent},
)
def complete_chat(service: Service, body: ChatRequest) -> Response:
    """Answer the last message, which must be the user's."""
    *earlier, last = body.messages
    if last.role != "user" or not last.text.strip():
        raise BadRequest("The last message must be the user's, and hold some text.")
    parts = last.content if isinstance(last.content, list) else []
    asked = Asked(last.text, [_picture(part) for part in parts if part.type != "text"], _turns(earlier))
    service.check_room()
    if last.text.lstrip().startswith(CHORE):
        return _whole(do_chore(service, last.text), body)
    follower = Follower(service)
    try:
        run_id = service.start(service.new_session(), asked)
        if body.stream:
            with_usage = bool(body.stream_options and body.stream_options.include_usage)
            response = event_stream(_chunks(service, follower, run_id, with_usage))
        else:
            for _ in follower.batches(run_id):
                pass
            response = json_response(_completion(service.result(run_id)))
    except BaseException:
        follower.close()
        raise
    response.call_on_close(follower.close)
    return response


def _whole(reply: Reply, body: ChatRequest) -> Response:
    completion = _completed(new_id(), reply.text, "stop", reply.usage)
    if not body.stream:
        return json_response(completion)
    head = {"id": completion.id, "object": "chat.completion.chunk", "created": completion.created, "model": MODEL}
    choice = {"index": 0, "delta": {"role": "assistant", "content": reply.text}, "finish_reason": "stop"}
    return event_stream([sse(head | {"choices": [choice], "usage": completion.usage}), b"data: [DONE]\n\n"])


def _picture(part: Part) -> bytes:
    head, _, data = (part.image_url.url if part.image_url else "").partition(";base64,")
    with suppress(ValueError):
        if head.startswith("data:image/") and is_picture(picture := base64.b64decode(data)):
            return picture
    raise BadRequest("Only text, and pictures as data URLs, can be sent here. Put other things in the workspace.")


def _turns(messages: list[ChatMessage]) -> tuple[ev.Turn, ...]:
    said = (each for each in messages if each.text.strip() and each.role != "tool")
    return tuple(ev.Turn("assistant" if each.role == "assistant" else "user", each.text) for each in said)


def _completion(result: Result) -> Completion:
    if result.status in ("failed", "cancelled", *UNDER_WAY):
        raise BadGateway(result.error or f"Run {result.run_id} gave no answer: it is {result.status}.")
    asks = (
        f"Waiting for approval {each.id}: {each.title}. Answer it in Longrein's console." for each in result.approvals
    )
    text = "\n\n".join(filter(None, [result.answer, *asks, *(each.text for each in result.questions)]))
    return _completed(result.run_id, text, "length" if result.status in ev.LIMIT_STATUSES else "stop", result.usage)


def _completed(name: str, text: str, finish: str, usage: Usage) -> Completion:
    counts = {"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens}
    return Completion(
        id=f"chatcmpl-{name}",
        object="chat.completion",
        created=int(time.time()),
        model=MODEL,
        choices=[Choice(0, ChatMessage("assistant", text), finish)],
        usage=counts | {"total_tokens": usage.total_tokens},
    )


def _chunks(service: Service, follower: Follower, run_id: str, with_usage: bool) -> Iterator[bytes]:
    """Stream the answer. The protocol cannot take text back, so a small model's, often redone, waits until final."""
    head = {"id": f"chatcmpl-{run_id}", "object": "chat.completion.chunk", "created": int(time.time()), "model": MODEL}

    def chunk(delta: Json, finish: str | None = None) -> bytes:
        return sse(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield chunk({"role": "assistant", "content": ""})
    is_live, sent, gap = True, "", ""
    for batch in follower.batches(run_id):
        yield b"" if batch else b": waiting\n\n"
        for item in batch:
            if isinstance(item, ev.Configured):
                is_live = not item.compact
            elif isinstance(item, Delta) and item.kind == "text" and is_live:
                yield chunk({"content": gap + item.text})
                sent, gap = sent + item.text, ""
            elif sent and _takes_text_back(item):
                sent, gap = "", "\n\n[Starting again.]\n\n"
            elif sent and isinstance(item, ev.ModelReplied) and item.calls:
                sent, gap = "", "\n\n"
    try:
        completion = _completion(service.result(run_id))
    except BadGateway as error:
        yield sse(ErrorReply(Problem("bad_gateway", error.description)))
        return
    [choice], sent = completion.choices, sent.strip()
    text = choice.message.text
    if not sent.endswith(text):
        rest = text.removeprefix(sent) if text.startswith(sent) else f"\n\n{text}"
        yield chunk({"content": gap + rest})
    yield chunk({}, choice.finish_reason)
    if with_usage:
        yield sse(head | {"choices": [], "usage": completion.usage})
    yield b"data: [DONE]\n\n"


def _takes_text_back(item: ev.Event | Delta) -> bool:
    if isinstance(item, ev.Nudged):
        return item.kind != "continue"
    return isinstance(item, ev.ModelFailed | ev.Routed) or (isinstance(item, Delta) and item.kind == "reset")
