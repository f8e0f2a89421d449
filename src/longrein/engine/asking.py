"""A request, with all that comes with it, and the checks on what a caller gives."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypedDict

import msgspec
from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.events import ApprovalDecided, Decision, Turn
from longrein.core.limits import Limits
from longrein.core.messages import Json, ToolCall
from longrein.core.typevars import Deps
from longrein.core.words import say
from longrein.engine.attachments import Given
from longrein.guards.approvals import FOR_SESSION
from longrein.guards.typed_output import TypedOutput, typed_output

MAX_INPUT_CHARS = 2_000_000
MAX_REASON_CHARS = 10_000
MAX_USER_CHARS = 200


class Asked(Struct, frozen=True):
    text: str
    attachments: Sequence[Given] = ()
    history: tuple[Turn, ...] = ()
    key: str = ""
    user: str = ""
    context: Json = {}
    instructions: str = ""
    limits: Limits | None = None
    instead_of: str = ""
    can_answer: bool = False  # the caller can put a question to a person
    output: TypedOutput | None = None  # in place of the agent's
    call: ToolCall | None = None
    piece: ToolCall | None = None
    parent: str = ""
    private_paths: Sequence[str] = ()  # that its parent has read


class RunOptions(TypedDict, Generic[Deps], total=False):
    """What may come with a request.

    Args:
        session: An earlier result's `session_id`, or any name, to go on from. By default, a new session.
        user: Who is asking. Sessions, notes and usage are kept apart by it.
        context: Facts that JSON can hold, for `Context.data`. They are stored with the run, and the model sees none.
        attachments: Pictures, documents and tables, as paths or bytes.
        history: Earlier messages, each with `role` and `content`, for a program that keeps its own.
        instructions: Added to the agent's, for this run.
        limits: In place of the agent's.
        deps: In place of the agent's, for as long as this call lasts.
    """

    session: str | None
    user: str | None
    context: Mapping[str, Any] | None
    attachments: Sequence[Given] | None
    history: Sequence[Mapping[str, Any]] | None
    instructions: str | None
    limits: Limits | None
    deps: Deps | None


class DecisionOptions(TypedDict, Generic[Deps], total=False):
    """What may come with a decision.

    Args:
        for_session: Approve what the approval's `grant` names for the rest of the session.
        reason: Why not. The model sees it.
        arguments: All of the call's arguments, in place of the model's. They are validated, and the model is told.
        by: Who decided, for the log.
        resume: With False, only record the decision. `follow` or `resume` carries the run on.
        deps: In place of the agent's. A run that was given its own goes on only with `deps`.
    """

    for_session: bool
    reason: str
    arguments: Mapping[str, Any] | None
    by: str
    resume: bool
    deps: Deps | None


def asked_with(text: str, output: Any, options: RunOptions) -> Asked:
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"A run takes no argument {min(unknown)!r}.")
    if not isinstance(limits := options.get("limits"), Limits | None):
        raise ConfigError("limits must be a Limits, such as Limits(max_steps=5).")
    turns, standing = _history(options.get("history") or ())
    user = options.get("user")
    return Asked(
        checked_input(text),
        attachments=options.get("attachments") or (),
        history=turns,
        user="" if user is None else checked_user(user),
        context=_storable(options.get("context") or {}),
        instructions="\n\n".join(filter(None, [*standing, options.get("instructions")])),
        limits=limits,
        output=typed_output(output),
    )


def checked_input(text: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise ConfigError(say("empty-request"))
    if len(text) > MAX_INPUT_CHARS:
        raise ConfigError(say("request-too-long", f"{MAX_INPUT_CHARS:,}"))
    return text


def checked_session(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[\w.:@-]{1,128}", name):
        raise ConfigError(f"{name!r} cannot name a session. Use up to 128 letters, digits and . : @ _ -")
    return name


def checked_user(name: str) -> str:
    """The user's name. Raises `ConfigError` for a bad one, or an empty one, which would be the owner."""
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_USER_CHARS or not name.isprintable():
        raise ConfigError(f"{name!r} cannot name a user. Use a string of 1 to {MAX_USER_CHARS} printable characters.")
    return name


def decision_on(
    approval_id: str,
    decision: Decision,
    for_session: bool = False,
    reason: str = "",
    arguments: Any = None,
    by: str = "",
) -> ApprovalDecided:
    if decision not in ("approve", "deny"):
        raise ConfigError(f'The decision must be "approve" or "deny", not {decision!r}.')
    if len(reason) > MAX_REASON_CHARS:
        raise ConfigError(f"The reason is over {MAX_REASON_CHARS:,} characters. Shorten it.")
    if arguments is not None and (for_session or decision == "deny"):
        raise ConfigError("Changed arguments go only with an approval of this one call.")
    return ApprovalDecided(
        approval_id,
        decision,
        grant=FOR_SESSION if for_session and decision == "approve" else "",
        reason=reason.strip(),
        arguments=None if arguments is None else _storable(arguments, "arguments"),
        by=by and checked_user(by),
    )


def answer_to(question_id: str, text: str, by: str = "") -> ApprovalDecided:
    if not isinstance(text, str) or not 0 < len(text.strip()) <= MAX_REASON_CHARS:
        raise ConfigError(f"An answer must be a text of 1 to {MAX_REASON_CHARS:,} characters.")
    return ApprovalDecided(question_id, "approve", answer=text.strip(), by=by)


def _storable(value: Any, name: str = "context") -> Json:
    """The value as it will come back from the store, so that a resumed run sees just what this one does."""
    try:
        return msgspec.json.decode(msgspec.json.encode(value), type=Json)
    except (TypeError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ConfigError(f"{name} must be a dictionary that JSON can hold: {error}.") from None


def _history(messages: Sequence[Mapping[str, Any]]) -> tuple[tuple[Turn, ...], list[str]]:
    """The turns, and the system messages."""
    turns, standing = list[Turn](), list[str]()
    for number, message in enumerate(messages, 1):
        role, text = (message.get("role"), message.get("content")) if isinstance(message, Mapping) else (None, None)
        if role not in ("user", "assistant", "system") or not isinstance(text, str):
            raise ConfigError(
                f'Message {number} of history needs a role ("user", "assistant" or "system") and text as its content.'
            )
        if role == "system":
            standing.append(text)
        elif text.strip():
            turns.append(Turn("user" if role == "user" else "assistant", text))
    return tuple(turns), standing
