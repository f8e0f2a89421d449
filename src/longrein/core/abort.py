"""Ends any wait when a run is cancelled or out of time."""

import contextvars
import math
import queue
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from longrein.core.threads import spawn

T = TypeVar("T")

_POLL_SECONDS, _SLOWEST_POLL_SECONDS = 0.05, 0.3


class Aborted(BaseException):
    """The run was cancelled or is out of time. It is no `Exception`, so that a broad `except` cannot swallow it."""

    def __init__(self, cancelled: bool) -> None:
        self.cancelled = cancelled


class Parked(BaseException):
    """A call stays open until someone decides on it. The run stops, and holds no thread meanwhile."""


class Suspended(BaseException):
    """The process is stopping. The run stays as it is, for another to take up."""


class Abort:
    def __init__(self) -> None:
        self._cancelled = threading.Event()
        self._deadline = self._latest = math.inf

    def cancel(self) -> None:
        self._cancelled.set()

    def allow(self, seconds: float | None) -> None:
        self._deadline = min(self._latest, math.inf if seconds is None else time.monotonic() + seconds)

    def inner(self) -> "Abort":
        """An abort for a child run, which is cancelled with this one and can never be allowed more time."""
        inner = self.within(math.inf)
        inner._latest = inner._deadline
        return inner

    def within(self, seconds: float) -> "Abort":
        """One that ends when this does, or after `seconds`."""
        inner = Abort()
        inner._cancelled, inner._deadline = self._cancelled, min(self._deadline, time.monotonic() + seconds)
        return inner

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled.is_set()

    @property
    def is_due(self) -> bool:
        return self._cancelled.is_set() or self.seconds_left <= 0

    def check(self) -> None:
        if self.is_due:
            raise Aborted(self._cancelled.is_set())

    def sleep(self, seconds: float) -> None:
        self._cancelled.wait(max(0.0, min(seconds, self.seconds_left)))
        self.check()

    def take(self, source: "queue.SimpleQueue[T]", timeout: float = math.inf) -> T:
        """The queue's next item. Raises `queue.Empty` after `timeout` seconds."""
        give_up, poll = time.monotonic() + timeout, _POLL_SECONDS
        while True:
            try:
                return source.get(timeout=max(0.0, min(poll, give_up - time.monotonic())))
            except queue.Empty:
                poll = min(2 * poll, _SLOWEST_POLL_SECONDS)  # or a service's waiting runs would hold up its others
                self.check()
                if time.monotonic() >= give_up:
                    raise


class Background(Generic[T]):
    """Work on a daemon thread. Unlike an executor's, a hung one does not keep the process from exiting."""

    running: ClassVar[set["Background[Any]"]] = set()

    def __init__(self, work: Callable[[], T]) -> None:
        self._outcome: queue.SimpleQueue[tuple[T] | BaseException] = queue.SimpleQueue()
        self.running.add(self)
        spawn(partial(contextvars.copy_context().run, self._run, work))

    def _run(self, work: Callable[[], T]) -> None:
        try:
            outcome: tuple[T] | BaseException = (work(),)
        except BaseException as error:
            outcome = error
        self.running.remove(self)
        self._outcome.put(outcome)

    def result(self, abort: Abort | None = None, timeout: float = math.inf) -> T:
        """What the work returned or raised. Raises `StillRunningError` after `timeout` seconds."""
        try:
            outcome = (abort or Abort()).take(self._outcome, timeout)
        except queue.Empty:
            raise StillRunningError from None
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome[0]


class StillRunningError(Exception):
    """The wait ran out. It is no `TimeoutError`, since the work itself may raise that."""
