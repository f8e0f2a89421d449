"""Advances runs on a bounded number of threads. The queue itself is the store, so a restart loses none."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from longrein.core.abort import Abort
from longrein.core.errors import SessionBusyError, StoreError
from longrein.core.events import Event
from longrein.core.messages import Delta, Reply, ToolCall, ToolResult
from longrein.core.protocols import Middleware, Request
from longrein.core.run import Run
from longrein.runner import Runner
from longrein.server.live import Hub

_log = logging.getLogger("longrein")
_RETRY_SECONDS = (0.02, 0.1, 0.5, 2, 5)


class _Suspended(BaseException):
    pass


class Pool(Middleware):
    """As middleware, it leaves each run at its next step once the service is stopping."""

    def __init__(self, runner: Runner, hub: Hub, workers: int) -> None:
        self._runner, self._hub, self._workers = replace(runner, middleware=[self, *runner.middleware]), hub, workers
        self._queue, self._busy, self._acting = deque[str](), 0, 0
        self._changed, self._is_stopping = threading.Condition(), False

    @property
    def backlog(self) -> int:
        return len(self._queue) + self._busy - self._workers

    def submit(self, run_id: str) -> None:
        with self._changed:
            self._queue.append(run_id)
            if self._busy < self._workers:
                self._busy += 1
                threading.Thread(target=self._work, args=(self._queue.popleft(),), daemon=True).start()

    def stop(self, seconds: float) -> None:
        """Waits for tools that are under way, whose outcome would otherwise be unknown."""
        with self._changed:
            self._is_stopping = True
            self._changed.wait_for(lambda: not self._acting, seconds)
            self._changed.wait_for(lambda: not self._busy, 0.5)  # for those outcomes to be committed

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if self._is_stopping:
            raise _Suspended
        return proceed(request)

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        with self._changed:
            if self._is_stopping:
                raise _Suspended
            self._acting += (acts := not self._runner.registry.is_read_only(call.name))
        try:
            return proceed(call)
        finally:
            with self._changed:
                self._acting -= acts
                self._changed.notify_all()

    def _work(self, run_id: str) -> None:
        while run_id:
            with self._hub.watching(run_id):
                self._advance(run_id)
            with self._changed:
                run_id = self._queue.popleft() if self._queue and not self._is_stopping else ""
                self._busy -= not run_id
                self._changed.notify_all()

    def _advance(self, run_id: str) -> None:
        def publish(item: Event | Delta) -> None:
            self._hub.publish(run_id, item if isinstance(item, Delta) else item.seq)

        waits = iter(_RETRY_SECONDS)
        while not self._is_stopping:
            try:
                self._runner.advance(run_id, Abort(), publish)
                return
            except _Suspended:
                return
            except (SessionBusyError, StoreError) as error:  # a lease that has yet to run out, or a full disk
                if (wait := next(waits, None)) is None:
                    _log.warning("Run %s is held up: %s", run_id, error)
                time.sleep(wait or 30)
