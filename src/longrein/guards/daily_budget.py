"""Stops a user's requests once their day's money is spent or they are removed, however many they make at once."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct

from longrein.core.abort import Abort, Aborted
from longrein.core.cost import counted_cost, most_usage, price_of
from longrein.core.errors import ModelError
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.words import say
from longrein.machine.boundary import Owner
from longrein.store.log import SqlStore

_POLL_SECONDS = 0.1


class DailyBudgets:
    """Knows the most that each user's requests under way in this process may cost."""

    def __init__(self, store: SqlStore) -> None:
        self._store, self._lock = store, threading.Lock()
        self._under_way = defaultdict[str, list[float]](list)

    def refusal(self, name: str) -> str:
        """Why the user may ask no more today; empty if they may."""
        user = self._store.users.named(name)
        if user is None or user.daily_budget is None or self._store.spending.today(name) < user.daily_budget:
            return ""
        is_assumed = any(day.unpriced_runs for day in self._store.spending.by_day(name)[:1])
        how = " " + say("cautious-price") if is_assumed else ""
        return say("daily-budget-spent", f"${user.daily_budget:g}") + how

    @contextmanager
    def turn(self, owner: Owner, request: Request, abort: Abort) -> Iterator[None]:
        """Waits while the user's other requests may yet spend what is left. Raises `ModelError` once it is spent."""
        most = most_usage(request)
        cost = counted_cost(most, price_of(request.model, most))
        while not self._admits(owner, cost):
            abort.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            with self._lock:
                self._under_way[owner.user].remove(cost)
                if not self._under_way[owner.user]:
                    del self._under_way[owner.user]

    def _admits(self, owner: Owner, cost: float) -> bool:
        user = self._store.users.named(owner.user)
        if user is None and owner.service:
            raise Aborted(cancelled=True)
        with self._lock:
            if user and user.daily_budget is not None:
                left = user.daily_budget - self._store.spending.today(owner.user)
                if left <= 0:
                    raise ModelError(self.refusal(owner.user))
                if left <= sum(self._under_way.get(owner.user, ())):
                    return False
            self._under_way[owner.user].append(cost)
            return True


class DailyBudget(Middleware, Struct, frozen=True):
    budgets: DailyBudgets
    owner: Owner

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        run.count_dropped_reply()
        run.until_counted.close()
        # The turn outlasts this layer, or another run would find the money neither promised nor spent.
        run.until_counted.enter_context(self.budgets.turn(self.owner, request, run.abort))
        return proceed(request)
