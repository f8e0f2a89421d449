"""Leaves each run at its next step when the process is stopping, for another to take up."""

import threading
from collections.abc import Callable

from longrein.core.abort import Suspended
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply, ToolCall, ToolResult
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.tools.registry import Registry

STOP_SECONDS = 10
_COMMIT_SECONDS = 0.5


class Draining(Middleware):
    def __init__(self, registry: Registry) -> None:
        self._registry, self._changed, self._acting = registry, threading.Condition(), 0
        self.is_stopping = False

    def stop(self) -> None:
        """Waits for tools with effects that are under way, whose outcome would otherwise be unknown."""
        with self._changed:
            self.is_stopping = True
            if self._acting and self._changed.wait_for(lambda: not self._acting, STOP_SECONDS):
                self._changed.wait_for(bool, _COMMIT_SECONDS)

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if self.is_stopping:
            raise Suspended
        return proceed(request)

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        acts = call.name not in self._registry.tools or not self._registry.is_read_only(call.name)
        with self._changed:
            if self.is_stopping:
                raise Suspended
            self._acting += acts
        try:
            return proceed(call)
        finally:
            with self._changed:
                self._acting -= acts
                self._changed.notify_all()
