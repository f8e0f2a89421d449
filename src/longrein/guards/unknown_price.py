"""Tells the user, once in a session, at what price an unpriced model is counted."""

from collections.abc import Callable

from longrein.core.cost import CAUTIOUS_IN, CAUTIOUS_OUT
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply
from longrein.core.protocols import Request
from longrein.core.run import Run


class UnknownPrice(Middleware):
    phase = "fit"

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        reply = proceed(request)
        is_told = "price" in run.lineage[-1].conversation.warned
        if reply.cost is None and reply.usage.total_tokens and not is_told:
            run.warn(
                "price",
                f"The price of {request.model.name} is unknown, so budgets count it at a cautious ${CAUTIOUS_IN:g} for "
                f"a million tokens read and ${CAUTIOUS_OUT:g} written. Set PRICE_IN and PRICE_OUT.",
            )
        return reply
