"""What passes between the loop, models and tools, in no provider's format."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.core.ids import new_call_id
from longrein.core.tokens import CALL_OVERHEAD, json_tokens, text_tokens, tools_tokens

Json = dict[str, Any]

_MESSAGE_OVERHEAD = 6
_PICTURE_TOKENS = 1200
HARNESS = "longrein"  # as a reply's model: Longrein took this step itself


class Usage(Struct, frozen=True, omit_defaults=True):
    """Tokens used. `input_tokens` includes those read from and written to the provider's cache."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    estimated: bool = False

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.estimated or other.estimated,
        )

    def __sub__(self, other: "Usage") -> "Usage":
        return self + Usage(-other.input_tokens, -other.output_tokens, -other.cached_tokens, -other.cache_write_tokens)


class ToolSpec(Struct, frozen=True):
    """A tool as the model sees it."""

    name: str
    description: str
    parameters: Json


class ToolCall(Struct, frozen=True, omit_defaults=True, dict=True):
    name: str
    arguments: Json = {}
    id: str = field(default_factory=new_call_id)
    fault: str = ""  # why the arguments could not be read; such a call never runs
    repair: str = ""  # what had to be mended to read the call
    echo: Json = {}  # what the server that made the call wants back: its own id, a signature
    masked: tuple[str, ...] = ()  # for each mask in the arguments, a tag of the key that it stands for

    @cached_property
    def arguments_json(self) -> str:
        """The arguments as JSON, cached since every step sends the whole history again."""
        return msgspec.json.encode(self.arguments).decode()


Outcome = Literal["ok", "error", "repeat", "timeout", "unknown", "skipped", "denied"]


class Lines(Struct, frozen=True):
    """A stretch of a file. The model sees each line behind its number."""

    first: int
    lines: tuple[str, ...]


Part = str | Lines


def text_of(parts: Iterable[Part], numbered: bool = True) -> str:
    rows: list[str] = []
    for part in parts:
        if isinstance(part, str):
            rows.append(part)
        elif numbered:
            rows += [f"{number}| {line}" for number, line in enumerate(part.lines, part.first)]
        else:
            rows += part.lines
    return "\n".join(rows)


class Source(Struct, frozen=True, omit_defaults=True):
    """Where a result's content came from."""

    path: str  # a workspace file, or a web address
    where: str = ""  # the place in it, in words
    text: str = ""  # the passage
    page: int = 0
    lines: tuple[int, ...] = ()  # in place of `text`: the first and the last of the result's numbered lines


class Picture(Struct, frozen=True, omit_defaults=True):
    """Refers to a picture, whose bytes are kept once in the store."""

    digest: str
    media_type: str
    name: str
    text: str = ""  # what a model that cannot see is told instead, once one has been asked

    @property
    def in_words(self) -> str:
        return f"[Picture: {self.name}] {self.text}".strip()


class ToolResult(Struct, frozen=True):
    """What a call came to. The model gets `text`; the rest is for front ends and checks."""

    text: str
    outcome: Outcome = "ok"
    shown: int | None = None  # how many characters the model sees, if not all
    parts: tuple[Part, ...] = ()  # what `text` is made of, where it is more than a string
    kind: str = "text"  # which card shows it
    data: Json = {}  # what that card shows
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()  # what the user should know of how it was obtained
    retry: str = ""  # why the call should be made again, and how
    pictures: tuple[Picture, ...] = ()
    shown_end: int = 0  # how many of its last characters the model sees too

    @classmethod
    def of_error(cls, error: ToolError) -> "ToolResult":
        return cls(f"Error: {error}", error.outcome)


class Message(Struct, frozen=True, dict=True):
    role: Literal["user", "assistant", "tool"]
    text: str
    calls: tuple[ToolCall, ...] = ()  # an assistant's calls, or the one call that a tool message answers
    ok: bool = True
    model: str = ""
    reasoning: str = ""
    echo: Json = {}
    seq: int = 0  # the event that put it here; a result has that of its call
    nudge: bool = False  # Longrein's words, in the user's role
    pictures: tuple[Picture, ...] = ()

    def with_recognised(self, digest: str, text: str) -> "Message":
        if all(each.digest != digest for each in self.pictures):
            return self
        pictures = tuple(replace(each, text=text) if each.digest == digest else each for each in self.pictures)
        return replace(self, pictures=pictures)

    @cached_property
    def tokens(self) -> int:
        """An estimate of its tokens, cached since every step counts the whole history."""
        if self.role != "assistant":
            pictures = sum(text_tokens(each.text) or _PICTURE_TOKENS for each in self.pictures)
            return _MESSAGE_OVERHEAD + text_tokens(self.text) + pictures
        calls = sum(CALL_OVERHEAD + json_tokens(call.arguments) for call in self.calls)
        return _MESSAGE_OVERHEAD + text_tokens(self.text) + text_tokens(self.reasoning) + calls


def prompt_tokens(instructions: str, tools: Sequence[ToolSpec], messages: Iterable[Message]) -> int:
    return text_tokens(instructions) + tools_tokens(tools) + sum(message.tokens for message in messages)


Finish = Literal["stop", "length", "filtered"]


class Reply(Struct, frozen=True):
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    finish: Finish = "stop"
    usage: Usage = Usage()
    cost: float | None = None  # dollars; None if the price is unknown
    model: str = ""
    echo: Json = {}  # opaque reasoning that the same model wants back
    aside: str = ""  # the side question that this answers. Such a reply is no part of the conversation


# "wait" is for Longrein's own front ends. Its text is "queued", "loading", or "reading" and a percentage.
LiveKind = Literal["text", "reasoning", "reset", "wait"]


class Delta(Struct, frozen=True, tag_field="type", tag="delta"):
    """Live text, never stored. `reset` takes back what was sent so far; a new `attempt` starts afresh."""

    kind: LiveKind
    text: str
    attempt: int


def table_data(columns: Sequence[str], rows: Sequence[Sequence[Any]], more: str = "", currency: str = "") -> Json:
    """The `data` of a result whose kind is "table". Cells are text, so that no front end rounds a long number."""
    numeric = {index for row in rows for index, cell in enumerate(row) if isinstance(cell, int | float | Decimal)}
    cells = [[None if cell is None else str(cell) for cell in row] for row in rows]
    return {"columns": list(columns), "rows": cells, "numeric": sorted(numeric), "more": more, "currency": currency}
