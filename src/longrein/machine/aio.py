"""Where async tools run: on the caller's event loop, or else on one that lives as long as the process."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from longrein.core.threads import WAITER

T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


class _DaemonExecutor(ThreadPoolExecutor):
    """Runs each call on a daemon thread. A real pool's are joined at exit, so a hung one would hold the process."""

    def submit(self, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def settle() -> None:
            try:
                future.set_result(work(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=settle, daemon=True).start()
        return future


def submit(work: Awaitable[T]) -> Future[T]:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            _loop.set_default_executor(_DaemonExecutor())
            threading.Thread(target=_loop.run_forever, name="longrein-async", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(_contained(work), _loop)


def submit_for_caller(work: Awaitable[T]) -> Future[T]:
    """Runs a coroutine on the caller's own loop, where alone its connection pools work."""
    waiter = WAITER.get(None)
    loop = waiter and waiter.loop
    return asyncio.run_coroutine_threadsafe(_contained(work), loop) if loop and loop.is_running() else submit(work)


async def _contained(work: Awaitable[T]) -> T:
    try:
        return await work
    except SystemExit as stop:  # it would end the loop for every other tool
        raise RuntimeError(f"it called sys.exit({stop.code!r})") from stop
