"""One budget for a run and all its children. Each call of a model reserves its share first, since they run at once."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from longrein.core.abort import Abort
from longrein.core.state import RunState

_POLL_SECONDS = 0.05


class Share(Struct, frozen=True, eq=False):
    """The most that one call is expected to take, from each of these runs' budgets."""

    runs: Sequence[RunState]
    tokens: int
    cost: float


class Reservations:
    def __init__(self) -> None:
        self._shares: list[Share] = []
        self._changed = threading.Condition()

    @contextmanager
    def of(self, share: Share, abort: Abort) -> Iterator[None]:
        """Waits until the share fits beside the calls under way, or there is none."""
        with self._changed:
            while not all(self._fits(share, run) for run in share.runs):
                abort.check()
                self._changed.wait(_POLL_SECONDS)
            self._shares.append(share)
        try:
            yield
        finally:
            with self._changed:
                self._shares.remove(share)
                self._changed.notify_all()

    def _fits(self, share: Share, run: RunState) -> bool:
        others = [each for each in self._shares if any(run is payer for payer in each.runs)]
        if not others:
            return True
        tokens = run.usage.total_tokens + sum(each.tokens for each in (share, *others))
        cost = run.counted_cost + sum(each.cost for each in (share, *others))
        return tokens <= (run.limits.max_tokens or tokens) and cost <= (run.limits.max_cost or cost)
