"""Warns when a server drops the start of a long prompt, which shows only in its count of the tokens that it read."""

import re
from collections.abc import Callable, Iterable
from itertools import takewhile

from longrein.core.hooks import Middleware
from longrein.core.messages import Message, Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.words import say

_SMALLEST_WINDOW = 1000  # a lower count is a server that does not really count
_MOST_LETTERS_A_TOKEN = 7
_MOST_OTHER_CHARACTERS_A_TOKEN = 2


class SilentTruncation(Middleware):
    phase = "fit"

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        reply = proceed(request)
        usage = reply.usage
        read = usage.input_tokens + usage.cached_tokens  # some servers leave the cached ones out of the first count
        if usage.estimated or not _SMALLEST_WINDOW <= read < request.estimate() / 2:  # cheap, and nearly always enough
            return reply
        if read >= _fewest_tokens(request.messages):
            return reply
        fresh = _fewest_tokens(takewhile(lambda message: message.role != "assistant", reversed(request.messages)))
        is_stuck = usage.input_tokens == run.conversation.last_input_tokens
        if is_stuck or not fresh <= read < 3 * fresh:  # else it cached the rest, and counts only what is new
            advice = request.model.profile(run.abort).window_advice
            run.warn(
                "truncated",
                say("silently-truncated", f"{usage.input_tokens:,}", advice),
            )
        return reply


def _fewest_tokens(messages: Iterable[Message]) -> float:
    """The fewest tokens that any tokenizer would need. Runs of one character, such as padding, count as one."""
    text = re.sub(r"(.)\1{3,}", r"\1", "".join(message.text for message in messages))
    letters = len(text.encode("ascii", "ignore"))
    return letters / _MOST_LETTERS_A_TOKEN + (len(text) - letters) / _MOST_OTHER_CHARACTERS_A_TOKEN
