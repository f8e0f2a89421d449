"""What a tool returns, and how that becomes a result."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from longrein.core.messages import Json, Part, Source, ToolResult, text_of
from longrein.machine import lenient_json, text
from longrein.machine.encoding import decode


class Output(Struct, frozen=True):
    """A tool's result, with more than a value for the model.

    Args:
        value: For the model: a string as it is, and anything else as JSON.
        parts: For the model, in place of `value`.
        kind: Which card shows it: "text", "table", "image", "file", or one that a kit brings.
        data: What that card shows.
        sources: Where the content came from.
        notes: What the user should know of how it was obtained.
        retry: Why the call should be made again, and how.
        pictures: The bytes of pictures, for the model to see.
    """

    value: Any = None
    parts: Sequence[Part] = ()
    kind: str = "text"
    data: Json = {}
    sources: Sequence[Source | str] = ()
    notes: Sequence[str] = ()
    retry: str = ""
    pictures: Sequence[bytes] = ()

    @property
    def content(self) -> Any:
        return text_of(self.parts) if self.parts else self.value


def result_of_call(returned: Any) -> ToolResult:
    if not isinstance(returned, Output):
        return ToolResult(for_the_model(returned))
    result = ToolResult(
        for_the_model(returned.content),
        parts=tuple(returned.parts),
        kind=returned.kind or "text",
        data=msgspec.json.decode(as_json(returned.data)),
        sources=tuple(Source(each) if isinstance(each, str) else each for each in returned.sources),
        notes=tuple(returned.notes),
        retry=returned.retry,
    )
    return msgspec.convert(msgspec.to_builtins(result), ToolResult)  # or a wrong type would make the log unreadable


def for_the_model(value: Any) -> str:
    if isinstance(value, bytes):
        value = decode(value) or f"({len(value)} bytes that are not text)"
    if value is None or isinstance(value, str):
        return "(no output)" if value in (None, "") else value
    return as_json(value)


def as_json(value: Any) -> str:
    try:
        return _encode(value).decode()
    except UnicodeEncodeError:
        return _encode(lenient_json.cleaned(msgspec.to_builtins(value, enc_hook=_plain))).decode()
    except (TypeError, ValueError, RecursionError):  # keys that JSON cannot hold, or a cycle
        return _encode(text.well_formed(str(value))).decode()


def json_value(value: Any) -> Any:
    """The value as JSON that converts back to its type: a decimal is a string, and a field goes by its alias."""

    def plain(other: Any) -> Any:
        return other.model_dump(mode="json", by_alias=True) if hasattr(other, "model_dump") else _plain(other)

    try:
        return msgspec.json.decode(msgspec.json.encode(value, enc_hook=plain))
    except (TypeError, ValueError, RecursionError):
        return msgspec.json.decode(as_json(value))


def _plain(value: Any) -> Any:
    for method in ("model_dump", "tolist", "to_dict"):  # pydantic, NumPy, pandas
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)


_encode = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number").encode
