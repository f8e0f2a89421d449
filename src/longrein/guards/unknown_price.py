"""A money budget that cannot be enforced must not look as if it were."""

from collections.abc import Callable

from longrein.core.hooks import Middleware
from longrein.core.limits import Limits
from longrein.core.messages import Reply
from longrein.core.protocols import Request
from longrein.core.run import Run


class UnknownPrice(Middleware):
    phase = "fit"

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        reply = proceed(request)
        if reply.cost is None and run.state.limits.max_cost not in (None, Limits().max_cost):
            advice = "Set PRICE_IN and PRICE_OUT, or limit tokens instead."
            run.warn("price", f"The price of {reply.model} is unknown, so the money budget cannot stop it. {advice}")
        return reply
