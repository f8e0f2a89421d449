"""The seams between the core and everything that touches the world."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol, runtime_checkable

from msgspec import Struct

from longrein.core.abort import Abort
from longrein.core.events import Event, ModelReplied, Purpose, RunEnded
from longrein.core.messages import Json, LiveKind, Message, Picture, Reply, ToolCall, ToolSpec, Usage, prompt_tokens

Emit = Callable[[LiveKind, str], None]


class Profile(Struct, frozen=True):
    """What is known of a model, from its server or its name."""

    window: int | None = None
    window_advice: str = "Raise the server's context length"
    small: bool = False
    sees: bool = False  # it takes pictures
    takes_turns: bool = False  # its server works on one request at a time


class Shortcut(Struct, frozen=True):
    """A shorter prompt for a side question, for a model that would take long to read the whole for the first time."""

    instructions: str
    examples: Sequence[Message]
    will_do: Callable[[str], "bool | Shortcut"]  # whether a reply can be relied on, or what to ask to be sure


class Request(Struct, frozen=True, kw_only=True, dict=True):
    model: "Model"
    instructions: str
    messages: Sequence[Message]
    tools: tuple[ToolSpec, ...] = ()
    purpose: Purpose = "step"
    max_output_tokens: int | None = None
    schema: Json | None = None  # of the reply, which a server that can is held to
    aside: str = ""  # the name of a side question, which brings its own messages in place of the conversation
    thinks: bool | None = None  # whether a small model is to think first. With None, only if the user has asked for it
    cues: tuple[str, str] = ("", "")  # the first and last words of that thought, where they can be written for it
    picture: Callable[[str], bytes] | None = None  # gives the bytes of a message's picture, by its digest
    later: "Callable[[], Sequence[Request]] | None" = None  # other side questions, whose fixed parts can be read ahead
    shortcut: Shortcut | None = None

    @property
    def may_call(self) -> bool:
        return bool(self.tools) and self.purpose == "step"

    def estimate(self) -> int:
        return self._tokens

    @cached_property
    def _tokens(self) -> int:
        return prompt_tokens(self.instructions, self.tools, self.messages)


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def is_local(self) -> bool:
        """Whether what it is sent stays on this machine."""

    def profile(self, abort: Abort) -> Profile: ...

    def complete(self, request: Request, emit: Emit, abort: Abort) -> Reply:
        """Make one attempt, with no retry. Raises `ModelError`."""


@runtime_checkable
class Priced(Protocol):
    def cost_of(self, usage: Usage) -> float | None:
        """Dollars, if the price is known beforehand."""


class Lease(Struct, frozen=True):
    """The right to write to a session. The store refuses an append once the session's epoch has moved on."""

    session_id: str
    epoch: int
    revision: int = 0  # of the session, which rises when erasure rewrites some of its events


class Store(Protocol):
    poll_seconds: float  # how often a writer looks for commands

    def acquire(self, session_id: str, workspace: str, user: str | None = None, service: str = "") -> Lease:
        """Take the session, creating it if it is new. With `user`, it must be theirs. Raises `SessionBusyError`."""

    def renew(self, lease: Lease) -> None: ...

    def release(self, lease: Lease) -> None: ...

    def append(self, lease: Lease, events: Sequence[Event]) -> int:
        """Commit all of the events, durably, or none. Gives the session's revision."""

    def read(self, session_id: str, after: int = 0, limit: int = ...) -> list[Event]: ...

    def read_run(self, run_id: str) -> list[Event]: ...

    def is_being_cancelled(self, run_id: str) -> bool: ...

    def steering_for(self, run_id: str, taken: int) -> list[Event]:
        """What the user has said to a run beyond the first `taken`, each after the events that its files bring."""

    def keep_picture(self, session_id: str, name: str, data: bytes, media_type: str) -> Picture: ...

    def picture(self, digest: str) -> bytes: ...

    def keep(self, session_id: str, results: Mapping[str, str]) -> None:
        """Keep results by their keys, for any later run, until the session is deleted."""

    def kept(self, keys: Collection[str]) -> dict[str, str]: ...


class Redactor(Protocol):
    def redact(self, text: str) -> str: ...

    def event(self, event: Event) -> Event: ...

    def revealed(self, call: ToolCall) -> ToolCall:
        """The call as the model made it, with any key that the log masks."""

    def split(self, text: str) -> tuple[str, str]:
        """Redact live text: what can be shown now, and a tail that may turn out to start a secret."""


class Witness(Protocol):
    """Is told of each change that a tool makes to the workspace, so that undo can tell it from other programs'."""

    def changing(self, path: Path, *, source: Path | None = None, writes: bool = False) -> Sequence[Path]:
        """Notes that a path is about to be changed, written to, or replaced by `source`. Gives every path concerned.

        Raises `ToolError` if the change could not be undone, and so must not be made.
        """

    def changed(self, path: Path, data: bytes | None = None) -> None:
        """Notes that the tool has finished with the path, and what it has left there."""

    def left_alone(self, path: Path) -> None:
        """Notes that the tool has not changed the path after all."""

    def lose_track(self) -> None:
        """Notes that something may have been changed that was not told."""


class Rehearsed(Protocol):
    """A call that has run on an overlay, and whose changes have yet to reach the workspace."""

    @property
    def paths(self) -> Sequence[Path]: ...

    def land(self) -> object:
        """Makes the changes, and gives the call's result."""


Ask = Callable[[Request], ModelReplied]  # puts a piece's question. One that it has put before is answered from the log


class Crew(Protocol):
    """Carries out the pieces of one call. Each is a child run, with its own limits on time and steps."""

    @property
    def at_once(self) -> int:
        """How many are worth having under way together."""

    def model_for(self, private_file: str) -> Model:
        """The model that a piece is put to, given the private file that it reads, if any."""

    def carry_out(self, label: str, arguments: Json, private_file: str) -> RunEnded:
        """Waits for one piece. Call it from any thread."""
