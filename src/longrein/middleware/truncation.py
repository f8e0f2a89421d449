"""Some servers drop the start of a long prompt and say nothing, except in the count of what they read."""

from collections.abc import Callable
from itertools import takewhile

from longrein.core.messages import Reply
from longrein.core.protocols import Middleware, Request
from longrein.core.run import Run
from longrein.core.tokens import message_tokens

_SMALLEST_WINDOW = 1000  # a lower count is a server that does not really count
_MOST_OVERESTIMATED = 2.4  # our estimate is about 1.5 times too high on plain English


class SilentTruncation(Middleware):
    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        reply = proceed(request)
        usage = reply.usage
        read = usage.input_tokens + usage.cached_tokens  # some servers leave the cached ones out of the first count
        if usage.estimated or not _SMALLEST_WINDOW <= read < request.estimate() / _MOST_OVERESTIMATED:
            return reply
        fresh = sum(map(message_tokens, takewhile(lambda m: m.role != "assistant", reversed(request.messages))))
        if not fresh / _MOST_OVERESTIMATED < read < fresh * 1.5:  # else it cached the rest, and counts only the new
            advice = request.model.profile(run.abort).window_advice
            run.warn(
                "truncated",
                f"The server read only {usage.input_tokens:,} tokens of a much longer prompt, so it has probably "
                f"truncated it without saying so. {advice}, and set LONGREIN_CONTEXT_WINDOW to the same number.",
            )
        return reply
