"""A request that stays open while a run goes on. Each holds a thread, so their number is bounded."""

import time
from collections.abc import Callable, Iterator

from flask import g, request

from longrein.core.events import Event
from longrein.core.messages import Delta
from longrein.service.service import Service

_PING_SECONDS = 10


def stream_place(service: Service) -> Callable[[], None]:
    """Counts this request among the long ones, in place of the short. Gives the function that ends that."""
    g.pop("end_request", bool)()
    return service.streams.take(service.user)


class Follower:
    """Yields batches, and an empty one when it is time for a keep-alive. Close it, whether or not it was read."""

    def __init__(self, service: Service) -> None:
        self._service, self.close = service, stream_place(service)
        self._has_left: Callable[[], bool] = request.environ.get("waitress.client_disconnected", bool)

    def batches(self, run_id: str, after: int = 0) -> Iterator[list[Event | Delta]]:
        service, quiet_since = self._service, -float("inf")
        for batch in service.hub.follow(service.store, run_id, after):
            if batch or time.monotonic() - quiet_since > _PING_SECONDS:
                quiet_since = time.monotonic()
                yield batch
            if self._has_left() or service.stopping.is_set():
                return
