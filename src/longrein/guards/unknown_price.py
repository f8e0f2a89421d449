"""Tells the user, once in a session, at what price an unpriced model is counted."""

from collections.abc import Callable

from longrein.core.cost import CAUTIOUS_IN, CAUTIOUS_OUT
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.words import say


class UnknownPrice(Middleware):
    phase = "fit"

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        reply = proceed(request)
        is_told = "price" in run.lineage[-1].conversation.warned
        if reply.cost is None and reply.usage.total_tokens and not is_told:
            run.warn("price", say("price-unknown", request.model.name, f"${CAUTIOUS_IN:g}", f"${CAUTIOUS_OUT:g}"))
        return reply
