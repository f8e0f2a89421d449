"""Splits a response body into its JSON payloads, whether it is server-sent events or one JSON document.

The body's first bytes decide which, since servers stream when not asked to, and the other way round.
"""

import codecs
import json
import re
from typing import Any, Final

from longrein.core.errors import ModelError
from longrein.core.messages import Json
from longrein.core.words import say

DONE: Final[Json] = {"type": "[DONE]"}

_LINE_END = re.compile(r"\r\n|\r|\n")  # and nothing else: U+2028 and U+0085 are ordinary characters in JSON
_FIELDS = ("data", "event", "id", "retry", "error", ":")

# The standard decoder, since it takes half of a surrogate pair, and a raw control character in a string.
_decode = json.JSONDecoder(strict=False, parse_constant=str).decode


class Payloads:
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._is_stream: bool | None = None
        self._pending: list[str] = []
        self._data: list[str] = []
        self._event = ""
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[Json]:
        text = self._decoder.decode(chunk)
        if self._is_stream is None:
            text = ("".join(self._pending) + text).lstrip()
            self._pending = []
            if any(field.startswith(text) and field != text for field in _FIELDS):
                self._pending = [text]
                return []
            self._is_stream = text.startswith(_FIELDS)
        if not self._is_stream:
            self._pending.append(text)
            return []
        if not text:
            return []
        text, self._after_cr = text.removeprefix("\n") if self._after_cr else text, text.endswith("\r")
        *lines, rest = _LINE_END.split(text)
        if lines:
            lines[0], self._pending = "".join(self._pending) + lines[0], []
        self._pending.append(rest)
        return [payload for line in lines if (payload := self._line(line)) is not None]

    def end(self) -> list[Json]:
        rest = "".join(self._pending) + self._decoder.decode(b"", final=True)
        if self._is_stream:
            return [payload] if rest and (payload := self._line(rest)) is not None else []
        if not rest.strip():
            return []
        document = _parsed(rest)
        if document is None and not rest.startswith(("{", "[")):
            raise ModelError(say("not-a-model-server"))
        return [] if document is None else [document]

    def _line(self, line: str) -> Json | None:
        """The payload that a line completes, if any. It does not wait for the blank line, which some servers omit."""
        field, _, value = line.partition(":")
        if not line:
            unread, event, self._data, self._event = "\n".join(self._data).strip(), self._event, [], ""
            if event == "error" and unread:
                return {"error": unread}
            if unread.startswith("{"):  # skipping it would silently lose part of the answer
                raise ModelError(say("damaged-piece"), "passing")
        elif field == "event":
            self._event = value.strip()
        elif field in ("data", "error"):
            self._data.append(value.removeprefix(" "))
            payload = DONE if value.strip() == "[DONE]" else _parsed("\n".join(self._data))
            if payload is not None:
                self._data = []
                is_error = "error" in (field, self._event) and "error" not in payload
                return {"error": payload} if is_error else payload
        return None


def _parsed(text: str) -> Json | None:
    try:
        value: Any = _decode(text)
    except (ValueError, RecursionError):
        return None
    value = value[0] if isinstance(value, list) and value else value
    return value if isinstance(value, dict) else None
