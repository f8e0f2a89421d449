"""Typed routes. A handler's annotations decode its request, and are also what the OpenAPI document is made from.

A parameter named in the path is taken from it, `body` is the JSON body, and the rest are from the query string.
"""

import inspect
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from flask import Response, g, request, send_file
from msgspec import Struct
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge

Handler = TypeVar("Handler", bound=Callable[..., Any])

MAX_JSON_BYTES = 8_000_000
MAX_UPLOAD_BYTES = 100_000_000
MAX_DEPTH = 32
_STRING_OR_OTHER = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]+', re.DOTALL)
_encode = msgspec.json.Encoder().encode


class Body(Struct, forbid_unknown_fields=True):
    """A field that is not known is refused, since the caller counts on its effect."""


class Done(Struct):
    """The reply of a request that has nothing to give."""


class Problem(Struct):
    code: str
    message: str


class ErrorReply(Struct):
    error: Problem


class StreamEvent(Struct):
    """One server-sent event, whose `data` is JSON."""

    data: str
    event: str = ""
    id: str = ""


class Route(Struct):
    method: str
    path: str
    handler: Callable[..., Any]
    status: int = 200
    errors: tuple[int, ...] = ()
    content: dict[str, Any] = {}  # for a handler that makes its own response, by media type
    headers: tuple[str, ...] = ()
    takes_bytes: bool = False

    @property
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.handler).parameters.values())[1:]

    def view(self) -> Callable[..., Response]:
        parameters = self.parameters

        def respond(**in_path: str) -> Response:
            arguments, given = {}, request.args.to_dict() | in_path
            for each in parameters:
                try:
                    if each.name == "body":
                        arguments["body"] = msgspec.json.decode(_json_body(), type=each.annotation)
                    elif each.name in given:
                        arguments[each.name] = _converted(given[each.name], each.annotation)
                except (msgspec.DecodeError, UnicodeError) as error:
                    raise BadRequest(f"{each.name}: {error}.") from error
            result = self.handler(g.service, **arguments)
            return result if isinstance(result, Response) else json_response(result, self.status)

        return respond


class Routes(list[Route]):
    def add(self, where: str, **options: Any) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            method, path = where.split()
            self.append(Route(method, path, handler, **options))
            return handler

        return register


def json_response(value: Any, status: int = 200) -> Response:
    return Response(_encode(value), status, content_type="application/json")


def attachment(content: bytes | Path, name: str) -> Response:
    """A download, which no browser runs as a page of this origin."""
    source, shown = (
        io.BytesIO(content) if isinstance(content, bytes) else content,
        "".join(filter(str.isprintable, name)),
    )
    return send_file(
        source, "application/octet-stream", as_attachment=True, download_name=shown, conditional=False, etag=False
    )


def event_stream(chunks: Iterable[bytes]) -> Response:
    return Response(chunks, content_type="text/event-stream; charset=utf-8", headers={"X-Accel-Buffering": "no"})


def sse(data: Any, event: str = "", event_id: int | None = None) -> bytes:
    head = (f"id: {event_id}\n" if event_id else "") + (f"event: {event}\n" if event else "")
    body = _encode(data)
    for sign in "\u2028\u2029\x85":  # some clients take these for line ends
        body = body.replace(sign.encode(), b"\\u%04x" % ord(sign))
    return b"%sdata: %s\n\n" % (head.encode(), body)


def _converted(text: str, kind: Any) -> Any:
    if "\0" in text:
        raise msgspec.ValidationError("it holds a NUL")
    return msgspec.convert(text, kind, strict=False)


def _json_body() -> bytes:
    request.max_content_length = MAX_JSON_BYTES
    try:
        data = request.get_data().removeprefix(b"\xef\xbb\xbf").strip() or b"{}"
    except RequestEntityTooLarge:
        raise RequestEntityTooLarge(f"A JSON body may have {MAX_JSON_BYTES // 10**6} MB.") from None
    depth = 0
    for bracket in _STRING_OR_OTHER.sub(b"", data):
        if (depth := depth + (1 if bracket in b"[{" else -1)) > MAX_DEPTH:
            raise BadRequest(f"JSON may be nested {MAX_DEPTH} deep.")
    return data
