"""Daemon threads that are used again, since a step would otherwise start two. An executor's would be joined at exit."""

import os
import queue
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

_MOST_IDLE = 4

Work = Callable[[], object]
_idle: list[queue.SimpleQueue[Work]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class Waiter:
    """Whoever is waiting for a run. One that blocks its thread meanwhile has no loop to lend."""

    loop: Any = None


WAITER: ContextVar[Waiter] = ContextVar("waiter")


def spawn(work: Work) -> None:
    """Starts `work` at once, however many others are under way. It must raise nothing."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="longrein-background", daemon=True).start()
    inbox.put(work)


def _serve(inbox: queue.SimpleQueue[Work]) -> None:
    while True:
        inbox.get()()
        if len(_idle) >= _MOST_IDLE:
            return
        _idle.append(inbox)
