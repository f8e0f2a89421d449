"""A reply as it comes off the wire, before anything in it has been interpreted."""

import json
from typing import Any

from msgspec import Struct

from longrein.core.messages import Finish, Json, Usage
from longrein.core.protocols import Emit

_CIRCLE_CHARS = 900


class RawCall(Struct):
    name: str = ""
    fragments: list[str] = []
    echo: Json = {}
    cut_off: bool = False
    form: str = ""  # the text format that it was written in, if it was not a native call

    @property
    def arguments(self) -> str:
        return "".join(self.fragments)


class Draft(Struct):
    emit: Emit
    text: list[str] = []
    reasoning: list[str] = []
    calls: list[RawCall] = []
    echo: Json = {}
    finish: Finish | None = None
    usage: Usage | None = None
    cost: float | None = None
    closed: bool = False  # the server has said that nothing follows
    is_reading: bool = False  # the server's last word was on how much of the prompt it has read
    progress: int = 0  # grows with every piece of the reply, and not with keep-alives

    @property
    def is_circling(self) -> bool:
        """Whether the text has come to say one phrase three times running, as a small model's may go on doing."""
        tail = "".join(self.text[-_CIRCLE_CHARS:])[-_CIRCLE_CHARS:]
        period = tail.find(tail[: _CIRCLE_CHARS // 3], 1)
        return len(tail) == _CIRCLE_CHARS and 0 < period <= _CIRCLE_CHARS // 3 and tail[period:] == tail[:-period]

    def add_text(self, piece: Any) -> None:
        if piece and isinstance(piece, str):
            self.text.append(piece)
            self.progress += 1
            self.emit("text", piece)

    def add_reasoning(self, piece: Any) -> None:
        if piece and isinstance(piece, str):
            self.reasoning.append(piece)
            self.progress += 1
            self.emit("reasoning", piece)

    def add_arguments(self, call: RawCall, piece: Any) -> None:
        self.progress += 1
        if piece not in (None, ""):
            call.fragments.append(piece if isinstance(piece, str) else json.dumps(piece, ensure_ascii=False))
