"""Keeps requests inside the model's window.

Any change to old messages costs the server's prefix cache, so nothing changes until the window is nearly full, and
then enough goes at once to last for many steps.
"""

from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from longrein.core.conversation import with_quotes
from longrein.core.errors import ModelError
from longrein.core.events import Compacted, WindowLearned
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply, prompt_tokens
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.words import say
from longrein.guards.compaction_plan import CompactionPlan
from longrein.guards.summary import digest, last_words, summarise
from longrein.tools.paging import result_read

FULL = 0.8  # of the window; the rest is for the reply, and for error in the estimate
ASSUMED_WINDOW = 128_000  # where a server tells none; an overflow corrects it
OVERFLOW_ATTEMPTS = 4
_SMALLEST_WINDOW = 2048
_SUMMARY_SHARE, _SHORTEST_SUMMARY, _LONGEST_SUMMARY = 0.15, 200, 2000
_TRANSCRIPT_SHARE = 0.7

Proceed = Callable[[Request], Reply]
Reason = Literal["full", "overflow", "asked"]


class Compaction(Middleware):
    phase = "fit"

    def on_model(self, request: Request, run: Run, proceed: Proceed) -> Reply:
        if request.purpose == "summary" or request.aside:
            return proceed(request)
        if request.estimate() > _capacity(request, run):
            request = compact(request, run, proceed, "full") or request
        for _ in range(OVERFLOW_ATTEMPTS):
            try:
                return proceed(request)
            except ModelError as error:
                if error.fault != "overflow":
                    raise
                request = _after_overflow(error, request, run, proceed)
        return proceed(request)


def _token_ratio(run: Run) -> float:
    return run.conversation.token_ratios.get(run.model.name, 1.0)


def _capacity(request: Request, run: Run) -> int:
    """The most that a request should hold, in estimated tokens."""
    window = run.window or ASSUMED_WINDOW
    return int(min(window * FULL, max(window / 2, window - (request.max_output_tokens or 0))) / _token_ratio(run))


def _after_overflow(error: ModelError, request: Request, run: Run, proceed: Proceed) -> Request:
    sent = int(request.estimate() * _token_ratio(run))
    smaller = compact(request, run, proceed, "overflow", error.window)
    if smaller is None:
        raise ModelError(
            f"{say('request-over-window', request.model.name)} {error}",
            "overflow",
        ) from error
    window = error.window or max(sent, _SMALLEST_WINDOW)
    if window < (run.window or ASSUMED_WINDOW):
        run.record(WindowLearned(request.model.name, window))
    return smaller


def compact(
    request: Request, run: Run, proceed: Proceed, reason: Reason, told_window: int | None = None
) -> Request | None:
    """Record one compaction and return the request as it now stands, or None if nothing more can go."""
    conversation, before, capacity = run.conversation, request.estimate(), _capacity(request, run)
    if reason != "full":
        capacity = min(capacity, int(min(before, told_window or before) * FULL))
    fixed = prompt_tokens(
        request.instructions, (*request.tools, result_read.spec), filter(None, [conversation.request])
    )
    fixed += sum(message.tokens for message in conversation.said)
    room = max(capacity - fixed, capacity // 8)  # a request that fills the window by itself still needs its results
    plan, event = CompactionPlan(conversation, room), Compacted(reason, int(before * _token_ratio(run)))
    if reason == "full" and plan.fits:
        return None

    plan.clear_old_results()
    allowance = min(max(int(room * _SUMMARY_SHARE), _SHORTEST_SUMMARY), _LONGEST_SUMMARY)
    if (reason == "asked" or plan.needs_summary) and (dropped := plan.cut_history(allowance * 3 // 2)):
        reading = int((_capacity(request, run) if reason == "asked" else capacity) * _TRANSCRIPT_SHARE)
        quoted = last_words(conversation, dropped, allowance // 2)
        # Notes are recalled again as they then stand. In a summary, one could never be forgotten.
        dropped = [replace(each, text=conversation.without_notes(each.text)) for each in dropped]
        text, reply = summarise(request, conversation.summary, dropped, tokens=allowance, room=reading, ask=proceed)
        summary = text or digest(conversation.summary, dropped, allowance)
        event = replace(event, cut=plan.cut, summary=summary, quoted=quoted, by_rule=not text)
        event = replace(event, usage=reply.usage, cost=reply.cost)
    plan.shorten_unread_results(with_quotes(event.summary, event.quoted) or plan.earlier)
    if not plan.cut and not plan.shortened:
        return None

    run.record(replace(event, shortened=plan.shortened))
    conversation = run.conversation
    if conversation.has_hidden_text and result_read.spec not in conversation.prefix.tools:
        run.record(replace(conversation.prefix, tools=(*conversation.prefix.tools, result_read.spec)))
    return replace(request, messages=conversation.messages(), tools=conversation.prefix.tools)
