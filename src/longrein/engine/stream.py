"""A run on its own thread, watched from the caller's: by `for`, by `async for`, or by waiting for its result."""

import contextvars
import queue
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Generic

from longrein.core.abort import Abort
from longrein.core.events import Event
from longrein.core.messages import Delta
from longrein.core.run import Listener
from longrein.core.threads import WAITER, Waiter
from longrein.engine.result import Result, Typed

Work = Callable[[Abort, Listener], Result]

_WIND_DOWN_SECONDS = 5


class Stream(Generic[Typed]):
    """Yields a run's events and live text. Leaving the loop early, Ctrl-C and a cancelled task all cancel the run.

    The run never waits for its reader, and a KeyboardInterrupt cannot land in the middle of a commit.
    """

    def __init__(self, work: Work, with_waits: bool = False, is_awaited: bool = False) -> None:
        self._abort, self._with_waits = Abort(), with_waits
        self._items: queue.SimpleQueue[Event | Delta | None] = queue.SimpleQueue()
        self._outcome: Result | BaseException | None = None
        self._done = threading.Event()
        self._wake: Callable[[], object] = lambda: None
        self._waiter = Waiter()
        if is_awaited:
            import asyncio

            with suppress(RuntimeError):  # no loop is running yet
                self._waiter.loop = asyncio.get_running_loop()
        threading.Thread(target=contextvars.copy_context().run, args=(self._run, work), daemon=True).start()

    @property
    def result(self) -> Result[Typed]:
        """Waits for the run to end."""
        if not self._done.is_set():
            for _ in self:
                pass
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        assert self._outcome is not None
        return self._outcome

    def cancel(self) -> None:
        """Safe to call from any thread, and from a signal handler."""
        self._abort.cancel()

    def __iter__(self) -> Iterator[Event | Delta]:
        self._waiter.loop = None
        try:
            while (item := self._items.get()) is not None:
                yield item
            self._finished()
        finally:
            self._wind_down()

    async def __aiter__(self) -> AsyncIterator[Event | Delta]:
        import asyncio

        loop, arrived = asyncio.get_running_loop(), asyncio.Event()
        self._waiter.loop = loop
        self._wake = lambda: loop.call_soon_threadsafe(arrived.set)
        try:
            while True:
                arrived.clear()
                if self._items.empty():
                    await arrived.wait()
                elif (item := self._items.get()) is None:
                    break
                else:
                    yield item
            self._finished()
        finally:
            if not self._done.is_set():
                self.cancel()
                await asyncio.to_thread(self._wind_down)

    async def awaited(self) -> Result[Typed]:
        async for _ in self:
            pass
        return self.result

    def _finished(self) -> None:
        self._items.put(None)  # so that a second reader ends too
        if isinstance(self._outcome, BaseException):
            raise self._outcome

    def _wind_down(self) -> None:
        """Cancels the run and waits for it, so that the session is free again by the time the caller goes on."""
        self.cancel()
        self._done.wait(_WIND_DOWN_SECONDS)

    def _run(self, work: Work) -> None:
        WAITER.set(self._waiter)
        try:
            self._outcome = work(self._abort, self._put)
        except BaseException as error:
            self._outcome = error
        self._done.set()
        self._put(None)

    def _put(self, item: Event | Delta | None) -> None:
        if isinstance(item, Delta) and item.kind == "wait" and not self._with_waits:
            return
        self._items.put(item)
        with suppress(RuntimeError):  # the reader's event loop has closed
            self._wake()
