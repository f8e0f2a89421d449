"""A run on its own thread, watched from the caller's: by `for`, by `async for`, or by waiting for its result."""

import contextvars
import queue
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Generic, Self

from longrein.core.abort import Abort
from longrein.core.events import Event
from longrein.core.messages import Delta
from longrein.core.run import Listener
from longrein.core.threads import WAITER, Waiter
from longrein.core.typevars import Typed
from longrein.core.writers import WIND_DOWN_SECONDS
from longrein.engine.result import Result

Work = Callable[[Abort, Listener], Result]

_GATHERING_SECONDS = 0.01  # To wake the reader for each item of a burst would be a quarter of a step's cost.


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
                if self._items.empty():
                    self._done.wait(_GATHERING_SECONDS)
            self._finished()
        finally:
            self._wind_down()

    def __aiter__(self) -> AsyncIterator[Event | Delta]:
        return _Reader(self._arriving(), self.cancel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._wind_down()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        import asyncio

        if not self._done.is_set():
            self.cancel()
            await asyncio.to_thread(self._wind_down)

    async def _arriving(self) -> AsyncGenerator[Event | Delta, None]:
        import asyncio

        loop, arrived = asyncio.get_running_loop(), asyncio.Event()
        self._waiter.loop = loop
        self._wake = lambda: loop.call_soon_threadsafe(arrived.set)
        async with self:
            while True:
                arrived.clear()
                if self._items.empty():
                    await arrived.wait()
                elif (item := self._items.get()) is None:
                    break
                else:
                    yield item
            self._finished()

    async def awaited(self) -> Result[Typed]:
        """`result`, without blocking the event loop."""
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
        self._done.wait(WIND_DOWN_SECONDS)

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


class _Reader:
    """Cancels the run the moment that `async for` is left. A generator alone would hear of it only some time later."""

    def __init__(self, items: AsyncGenerator[Event | Delta, None], cancel: Callable[[], None]) -> None:
        self._items, self._cancel, self.aclose = items, cancel, items.aclose

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event | Delta:
        return await anext(self._items)

    def __del__(self) -> None:
        self._cancel()
