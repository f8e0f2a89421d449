"""Has a small model think for a bounded time, and then answer from what it has thought."""

import time
from collections.abc import Callable
from typing import Protocol

from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.messages import Json
from longrein.core.protocols import Request
from longrein.models.draft import Draft
from longrein.models.interpret import split_thinking
from longrein.models.thinking import TOKENS, Level

_OPEN, _CLOSE = "<think>", "</think>"
_FIRST_WORDS = "Okay,"  # after the tag alone, a model that has been shown short answers closes it at once
_NOTES = "{}\n\nYour notes so far:\n{}\n\nNow give the answer."


class Server(Protocol):
    def chat(self, request: Request, level: Level, draft: Draft, abort: Abort, until: Callable[[], bool]) -> None:
        """Reads the reply into the draft, and hangs up once `until` holds."""

    def prompt_for(self, request: Request, abort: Abort) -> str:
        """The request as the server's template writes it, with thinking on."""

    def go_on(self, prompt: str, fields: Json, draft: Draft, abort: Abort, until: Callable[[], bool]) -> None:
        """Reads what the model writes after the prompt into the draft."""


def never() -> bool:
    return False


def in_own_tags(server: Server, request: Request, seconds: float, draft: Draft, abort: Abort) -> Draft:
    """Opens and closes the thought for the model. The server then has to read nothing twice."""
    prompt = server.prompt_for(request, abort).removesuffix(f"{_OPEN}\n").removesuffix(_OPEN)
    first, last = (request.cues[0] or _FIRST_WORDS, request.cues[1]) if seconds else ("", "")
    draft.add_text(f"{_OPEN}\n{first}")
    if seconds:
        fields = {"stop": [_CLOSE], "max_tokens": TOKENS["high"]}
        server.go_on(prompt + "".join(draft.text), fields, draft, abort, _overdue(draft, seconds))
    thought = "".join(draft.text)
    if draft.finish == "length":  # from half a sentence, it would go on thinking in its answer
        thought = thought[: max(map(thought.rfind, ("\n", ". ", "。"))) + 1]
    closing = f"\n\n{last}" * bool(last) + f"\n{_CLOSE}\n"
    draft.add_text(closing)
    draft.finish, draft.closed = None, False
    fields = {"max_tokens": request.max_output_tokens, "json_schema": request.schema}
    server.go_on(prompt + thought.removesuffix("\n" * bool(seconds)) + closing, fields, draft, abort, never)
    draft.usage = None  # the server's counts are of the answer alone
    return draft


def by_its_switch(server: Server, request: Request, level: Level, seconds: float, draft: Draft, abort: Abort) -> Draft:
    """Turns the model's thinking on. If that runs over, it is asked again with thinking off and its notes in view."""
    server.chat(request, level, draft, abort, _overdue(draft, seconds))
    inline, answer = split_thinking("".join(draft.text))
    thought, last = "".join(draft.reasoning) + inline, request.messages[-1]
    if answer or draft.calls or not thought:
        return draft
    if inline:
        draft.add_text(_CLOSE)
    again = Draft(draft.emit, reasoning=[thought])
    messages = [*request.messages[:-1], replace(last, text=_NOTES.format(last.text, thought))]
    server.chat(replace(request, messages=messages), "off", again, abort, never)
    return again


def _overdue(draft: Draft, seconds: float) -> Callable[[], bool]:
    """Tells whether the model still thinks after that long. Reading the prompt does not count."""
    before, deadline = draft.progress, None

    def is_overdue() -> bool:
        nonlocal deadline
        if draft.progress == before:
            return False
        deadline = deadline or time.monotonic() + seconds
        return time.monotonic() > deadline and not (draft.calls or split_thinking("".join(draft.text))[1])

    return is_overdue
