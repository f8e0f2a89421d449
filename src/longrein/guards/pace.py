"""Has the pieces of a call back off together when a provider says that there are too many requests."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from longrein.core.abort import Abort
from longrein.core.errors import ModelError
from longrein.core.events import ModelFailed
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.words import say
from longrein.guards import retry

MOST_PAUSES = 7  # in a row, with no reply between. They add up to two minutes, and most quotas are by the minute
_POLL_SECONDS = 0.1


class Pace(Middleware):
    """One agent's, for all its runs, since they share a key."""

    phase = "act"

    def __init__(self) -> None:
        self._gates = defaultdict[str, _Gate](_Gate)

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if not run.state.piece:
            return proceed(request)
        gate = self._gates[request.model.name]
        while True:
            with gate.turn(run.abort) as round_of:
                try:
                    reply = proceed(request)
                except ModelError as error:
                    if not error.is_throttled:
                        raise
                    if (wait := gate.pause(round_of, error.retry_after)) is None:
                        raise ModelError(str(error), "account") from error  # no other file would fare better
                    run.record(ModelFailed(str(error), round(wait, 2), error.fault))
                    run.warn("throttled", say("slowing-down", request.model.name))
                else:
                    gate.widen()
                    return reply


class _Gate:
    """Lets requests through. Each refusal closes it for a while and halves its width, which replies then win back."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._width, self._under_way = math.inf, 0
        self._opens_at, self._round, self._pauses = 0.0, 0, 0

    @contextmanager
    def turn(self, abort: Abort) -> Iterator[int]:
        with self._changed:
            while time.monotonic() < self._opens_at or self._under_way + 1 > self._width:
                abort.check()
                self._changed.wait(_POLL_SECONDS)
            self._under_way += 1
            round_of = self._round
        try:
            yield round_of
        finally:
            with self._changed:
                self._under_way -= 1
                self._changed.notify_all()

    def widen(self) -> None:
        with self._changed:
            self._width, self._pauses = self._width + 1 / (4 * self._width), 0

    def pause(self, round_of: int, asked: float | None) -> float | None:
        """How long all now wait, or None if that is no use. Requests that were sent together count as one refusal."""
        with self._changed:
            now = time.monotonic()
            if round_of == self._round:
                self._round, self._pauses, self._width = round_of + 1, self._pauses + 1, max(1, self._under_way // 2)
            wait = retry.FIRST_WAIT_SECONDS * 2.0 ** max(0, self._pauses - 1) if asked is None else asked
            if self._pauses > MOST_PAUSES or wait > retry.LONGEST_WAIT_SECONDS:
                return None
            self._opens_at = max(self._opens_at, now + wait)
            return self._opens_at - now
