"""What each channel's bot has to do: listen, fetch a file, and send."""

import logging
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from longrein.core.messages import Json
from longrein.machine.net import CONNECT_SECONDS, proxy_for
from longrein.machine.places import CHAT
from longrein.service.delivery.requests import Reply, request, unreachable
from longrein.service.delivery.senders import ChatSender
from longrein.store.inbox import Incoming
from longrein.store.outbox import File

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

Take = Callable[[Callable[[], Incoming | None]], None]  # is given what reads one message, and has stored it on return

_MOST_FILE_BYTES = 100_000_000
_DOWNLOAD_SECONDS = 120
_EARLY_SECONDS = 120
_SILENT = logging.Logger("websockets", logging.CRITICAL + 1)  # it would log tickets and secrets


class Bot(ChatSender):
    name: str  # of its channel
    id: str  # of the bot there, and no secret
    sends_on_its_socket = False

    @property
    def kind(self) -> str:
        return CHAT + self.name

    @abstractmethod
    def check(self) -> str:
        """Tries its settings, without disturbing a bot that is running, and says what was found."""

    @abstractmethod
    def listen(self, take: Take, connected: Callable[[], None]) -> None:
        """Listens on one connection, and acknowledges what `take` has stored. It returns to be given another."""

    @abstractmethod
    def fetch(self, file: Json) -> File: ...

    def hang_up(self) -> None:
        """Closes its connection, so that `listen` ends. One that polls ends at its next message."""
        for close in list(self._hang_ups):
            close()

    @cached_property
    def _hang_ups(self) -> list[Callable[[], None]]:
        return []

    @contextmanager
    def socket_to(self, url: str) -> Iterator["ClientConnection"]:
        """An open WebSocket. Whatever breaks it is raised as a `ChannelError` that may pass."""
        from websockets import WebSocketException
        from websockets.sync.client import connect

        try:
            with connect(
                url,
                proxy=proxy_for(url.replace("ws", "http", 1)),
                open_timeout=CONNECT_SECONDS,
                close_timeout=1,
                ping_timeout=None,  # pings keep a router from forgetting it, but no channel promises to answer them
                max_size=8_000_000,
                logger=_SILENT,
            ) as socket:
                self._hang_ups.append(socket.close)
                try:
                    yield socket
                finally:
                    self._hang_ups.remove(socket.close)
        except (WebSocketException, OSError) as error:
            raise unreachable(url, error) from None


class AccessToken:
    """Is renewed shortly before it runs out. `issue` gives a new one, and its seconds."""

    def __init__(self, issue: Callable[[], tuple[str, float]]) -> None:
        self._issue, self._lock, self._token, self._until = issue, threading.Lock(), "", 0.0

    def get(self, is_refused: bool = False) -> str:
        with self._lock:
            if is_refused or time.time() > self._until:
                self._token, seconds = self._issue()
                self._until = time.time() + seconds - _EARLY_SECONDS
            return self._token


def download(url: str, headers: dict[str, str] | None = None) -> Reply:
    return request("GET", url, _MOST_FILE_BYTES, headers=headers, timeout=_DOWNLOAD_SECONDS)
