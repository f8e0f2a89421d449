"""Stops a user's requests once their day's money is spent, however many runs they have at once."""

from collections.abc import Callable

from msgspec import Struct

from longrein.core.errors import ModelError
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.store.log import SqlStore


class DailyBudget(Middleware, Struct, frozen=True):
    store: SqlStore

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if run.state.user and (reason := spent_for_today(self.store, run.state.user)):
            raise ModelError(reason)
        return proceed(request)


def spent_for_today(store: SqlStore, name: str) -> str:
    """Why the user may ask no more today; empty if they may."""
    budget = store.users.spent_budget(name)
    return "" if budget is None else f"The daily budget of ${budget:g} is spent. It starts again at midnight."
