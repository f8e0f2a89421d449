"""A request that stays open while a run goes on. Each holds a thread, so their number is bounded."""

import threading
import time
from collections.abc import Callable, Iterator

from flask import request

from longrein.core.events import Event
from longrein.core.messages import Delta
from longrein.server.service import OverloadedError, Service

MAX_FOLLOWERS = 400
_PING_SECONDS = 10
_places = threading.BoundedSemaphore(MAX_FOLLOWERS)


class Follower:
    """Yields batches, and an empty one when it is time for a keep-alive. Close it, whether or not it was read."""

    def __init__(self, service: Service) -> None:
        if not _places.acquire(blocking=False):
            raise OverloadedError(f"{MAX_FOLLOWERS} streams are open already. Try again shortly.")
        self._service, self.close = service, _places.release
        self._has_left: Callable[[], bool] = request.environ.get("waitress.client_disconnected", bool)

    def batches(self, run_id: str, after: int = 0) -> Iterator[list[Event | Delta]]:
        service, quiet_since = self._service, -float("inf")
        for batch in service.hub.follow(service.store, run_id, after):
            if batch or time.monotonic() - quiet_since > _PING_SECONDS:
                quiet_since = time.monotonic()
                yield batch
            if self._has_left() or service.stopping.is_set():
                return
