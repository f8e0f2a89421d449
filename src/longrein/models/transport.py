"""One HTTP exchange with a model server, which a cancel, a deadline or a stall can end at any moment."""

import json
import queue
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from longrein.core.abort import Abort
from longrein.core.errors import ConfigError, ModelError
from longrein.core.threads import spawn
from longrein.core.words import say
from longrein.machine import net
from longrein.models.faults import ServerError

if TYPE_CHECKING:
    import httpx2

MAX_REPLY_BYTES = 256 * 1024 * 1024
_MAX_ERROR_BYTES = 64 * 1024


class Exchange:
    """Sends a request, and reads the reply on a thread of its own, since a blocking read cannot be interrupted."""

    def __init__(self, url: str, headers: Mapping[str, str], body: bytes) -> None:
        self._url = url
        self._chunks: queue.SimpleQueue[bytes | Exception] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._response: httpx2.Response | None = None
        self._abandoned = False
        spawn(lambda: self._pump(headers, body))

    def read(self, abort: Abort, timeout: float) -> bytes:
        """The next bytes, or none at the end. Raises `queue.Empty` after `timeout` seconds."""
        abort.check()
        chunk = abort.take(self._chunks, timeout)
        if isinstance(chunk, Exception):
            raise chunk
        return chunk

    def abandon(self) -> None:
        """Hang up, so that the server stops writing a reply that nobody will read or pay for."""
        with self._lock, suppress(OSError):
            self._abandoned = True
            if self._response and not self._response.is_closed:  # once closed, the socket may serve another request
                self._response.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)

    def _pump(self, headers: Mapping[str, str], body: bytes) -> None:
        try:
            import httpx2

            timeout = httpx2.Timeout(3600, connect=net.CONNECT_SECONDS)
            client = net.client_for(self._url)
            with client.stream("POST", self._url, headers=headers, content=body, timeout=timeout) as response:
                self._read_body(response)
            self._chunks.put(b"")
        except (ServerError, ModelError) as error:
            self._chunks.put(error)
        except Exception as error:
            self._chunks.put(self._explained(error))

    def _read_body(self, response: "httpx2.Response") -> None:
        size, failure = 0, bytearray()
        with self._lock:
            if self._abandoned:
                return
            self._response = response
        for chunk in response.iter_bytes():
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                raise ModelError("The server's reply has no end.")
            if not response.is_success:
                failure += chunk
                if size > _MAX_ERROR_BYTES:
                    break
            elif chunk:
                self._chunks.put(chunk)
        if not response.is_success:
            said = failure.decode(errors="replace")
            with suppress(ValueError):
                said = json.loads(said.strip().removeprefix("data:"))
            raise ServerError(said, response.status_code, response.headers)

    def _explained(self, error: Exception) -> ModelError:
        import httpx2

        if isinstance(error, ConfigError):
            return ModelError(str(error))
        where = net.origin(self._url)
        if proxy := net.proxy_for(self._url):
            where += f" through the proxy {net.origin(proxy)}"
        if isinstance(error, httpx2.ConnectError) and "SSL" in str(error) and "EOF" not in str(error):
            return ModelError(say("tls-failed", where, error))
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            return ModelError(say("cannot-connect", where), "passing")
        return ModelError(say("connection-broke", where, type(error).__name__), "passing")
