"""One HTTP exchange with a model server, which a cancel, a deadline or a stall can end at any moment."""

import json
import time
from collections.abc import Generator, Mapping
from contextlib import suppress

from longrein.core.abort import Abort
from longrein.core.errors import ConfigError, ModelError
from longrein.core.words import say
from longrein.machine import net
from longrein.models.faults import ServerError

MAX_REPLY_BYTES = 256 * 1024 * 1024
_MAX_ERROR_BYTES = 64 * 1024


class SilenceError(Exception):
    """The server has sent nothing for as long as the reader would wait."""


class Exchange:
    """Sends a request when it is first read from."""

    def __init__(self, url: str, headers: Mapping[str, str], body: bytes) -> None:
        self._url, self._chunks = url, self._reply_to(headers, body)
        self._abort, self._give_up = Abort(), 0.0

    def read(self, abort: Abort, timeout: float) -> bytes:
        """The next bytes, or none at the end. Raises `SilenceError` after `timeout` seconds, and hangs up."""
        abort.check()
        self._abort, self._give_up = abort, time.monotonic() + timeout
        try:
            return next(self._chunks, b"")
        except (ServerError, ModelError, SilenceError):
            raise
        except Exception as error:
            raise self._explained(error) from None

    def abandon(self) -> None:
        """Hang up, so that the server stops writing a reply that nobody will read or pay for."""
        self._chunks.close()

    def _check(self) -> None:
        self._abort.check()
        if time.monotonic() >= self._give_up:
            raise SilenceError

    def _reply_to(self, headers: Mapping[str, str], body: bytes) -> Generator[bytes, None, None]:
        from longrein.models.connections import post

        size, failure = 0, bytearray()
        with post(self._url, headers, body, self._check) as response:
            is_success = 200 <= response.status < 300
            for chunk in iter(response.read1, b""):
                size += len(chunk)
                if size > MAX_REPLY_BYTES:
                    raise ModelError(say("reply-has-no-end"))
                if not is_success:
                    failure += chunk
                    if size > _MAX_ERROR_BYTES:
                        break
                else:
                    yield chunk
        if not is_success:
            said = failure.decode(errors="replace")
            with suppress(ValueError):
                said = json.loads(said.strip().removeprefix("data:"))
            told = {name.lower(): value for name, value in response.getheaders()}
            raise ServerError(said, response.status, told)

    def _explained(self, error: Exception) -> ModelError:
        from longrein.models.connections import ConnectError

        if isinstance(error, ConfigError):
            return ModelError(str(error))
        where = net.origin(self._url)
        if proxy := net.proxy_for(self._url):
            where += f" through the proxy {net.origin(proxy)}"
        if isinstance(error, ConnectError) and "SSL" in str(error) and "EOF" not in str(error):
            return ModelError(say("tls-failed", where, error))
        if isinstance(error, ConnectError):
            return ModelError(say("cannot-connect", where), "passing")
        return ModelError(say("connection-broke", where, type(error).__name__), "passing")
