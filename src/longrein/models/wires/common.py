"""What the three wire formats share."""

import base64
import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.messages import Json, Message, Picture
from longrein.core.protocols import Request
from longrein.models.draft import Draft
from longrein.models.endpoint import Endpoint
from longrein.models.providers import Provider

CACHED = {"cache_control": {"type": "ephemeral"}}
_USABLE_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)


class Outgoing(Struct, frozen=True):
    request: Request
    name: str  # the model as the log names it, to know which earlier messages are its own
    model: str
    provider: Provider
    key: str
    stream: bool
    temperature: float | None
    thinking: Json = {}  # the fields for the level that is wanted

    def base64_of(self, picture: Picture) -> str:
        assert self.request.picture
        return base64.b64encode(self.request.picture(picture.digest)).decode()

    def url_of(self, picture: Picture) -> str:
        return f"data:{picture.media_type};base64,{self.base64_of(picture)}"

    @property
    def schema(self) -> Json | None:
        """The reply's schema, if the server can hold it to that. Hosted ones take only an object's."""
        schema, provider = self.request.schema, self.provider
        is_taken = schema and provider.takes_schema and (provider.self_hosted or schema.get("type") == "object")
        return schema if is_taken else None


class ReplyReader(Protocol):
    def feed(self, payload: Json) -> None:
        """Take one streamed event, or a whole reply. Raises `ServerError` or `ModelError`."""


class Wire(Struct, frozen=True):
    path: str
    headers: Callable[[Outgoing], dict[str, str]]
    body: Callable[[Outgoing], Json]
    reader: Callable[[Draft, Sequence[str]], ReplyReader]  # given the draft to fill, and the offered tools' names


def bearer(out: Outgoing | Endpoint) -> dict[str, str]:
    return {"Authorization": f"Bearer {out.key}"} if out.key else {}


def history(out: Outgoing) -> list[Message]:
    """The messages as this model may see them: with no other model's reasoning, and no two plain turns in a row."""
    messages: list[Message] = []
    for message in out.request.messages:
        if message.role == "assistant" and message.model != out.name:
            calls = tuple(replace(call, echo={}) for call in message.calls)
            message = Message("assistant", message.text, calls)
        if message.pictures and not (out.provider.sees and out.request.picture):
            words = [each.in_words for each in message.pictures]
            message = replace(message, text="\n\n".join([*words, message.text]), pictures=())
        if messages and message.role == messages[-1].role != "tool":
            earlier = messages.pop()
            text = f"{earlier.text}\n\n{message.text}".strip("\n")
            message = replace(message, text=text, pictures=earlier.pictures + message.pictures)
        messages.append(message)
    return messages


def wire_ids(messages: Sequence[Message]) -> dict[str, str]:
    """For each call, the server's own id where that is usable (some bind their reasoning to it), or else ours."""
    ids: dict[str, str] = {}
    taken: set[str] = set()
    for message in messages:
        if message.role != "assistant":
            continue
        for call in message.calls:
            theirs = call.echo.get("id", "")
            ids[call.id] = theirs if theirs not in taken and _USABLE_ID.fullmatch(theirs) else call.id
            taken.add(ids[call.id])
    return ids


def merged(fields: Json, more: Json) -> Json:
    """Objects are merged at every depth, and a null takes a field out."""
    out = dict(fields)
    for name, value in more.items():
        if value is None:
            out.pop(name, None)
        elif isinstance(value, dict) and isinstance(out.get(name), dict):
            out[name] = merged(out[name], value)
        else:
            out[name] = value
    return out


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
