"""HTTP requests whose address may be a secret. No error and no log line repeats it."""

import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

import httpx2
import msgspec

from longrein.core.messages import Json
from longrein.core.words import say
from longrein.machine import net
from longrein.machine.secrets import Secrets
from longrein.service.delivery.senders import ChannelError

_SECONDS, _UPLOAD_SECONDS = 30, 300
_MOST_REPLY_BYTES = 8_000_000
_PASSING_STATUSES = (408, 409, 429)

_is_asking = ContextVar("is_asking", default=False)
logging.getLogger("httpx2").addFilter(lambda _: not _is_asking.get())  # it logs each address


class Reply(msgspec.Struct, frozen=True):
    url: str
    status: int
    headers: httpx2.Headers
    data: bytes

    @property
    def json(self) -> Json:
        """Its object, or an empty one if it is none."""
        try:
            return msgspec.json.decode(self.data, type=Json)
        except (msgspec.DecodeError, UnicodeError):
            return {}

    def checked(self) -> "Reply":
        if not 200 <= self.status < 300:
            raise self.refusal(f"HTTP {self.status}")
        return self

    def unless_coded(self, field: str, passing: Collection[int] = ()) -> Json:
        """Its object, if that has 0 as its code. These services refuse with HTTP 200 too."""
        if (code := self.json.get(field)) not in (0, None):
            raise self.refusal(code, code in passing)
        if self.checked() and code is None:
            raise ChannelError(say("channel-odd-reply", urlsplit(self.url).hostname))
        return self.json

    def refusal(self, code: object, may_pass: bool = False, wait: float = 0) -> ChannelError:
        said = next(filter(None, map(self.json.get, ("errmsg", "msg", "description", "message", "error"))), "")
        cause = _without_secrets(f"{code} {said}", self.url)
        asked = self.headers.get("Retry-After", "")
        return ChannelError(
            say("channel-refused", urlsplit(self.url).hostname, cause),
            may_pass or self.status >= 500 or self.status in _PASSING_STATUSES,
            wait or (int(asked[:6]) if asked.isdecimal() else 0),
            code,
        )


def post(url: str, body: Json | None = None, **options: Any) -> Reply:
    """Posts JSON, or else the `files` and `data` of a form. Raises `ChannelError` only if there is no reply."""
    if body is not None:
        headers = {"Content-Type": "application/json; charset=utf-8", **options.get("headers", {})}
        options |= {"content": msgspec.json.encode(body), "headers": headers}
    seconds = _UPLOAD_SECONDS if "files" in options else _SECONDS
    return request("POST", url, _MOST_REPLY_BYTES, **{"timeout": seconds} | options)


def request(method: str, url: str, most_bytes: int, **options: Any) -> Reply:
    data = bytearray()
    with _asking(url), net.client_for(url).stream(method, url, **options) as response:
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) > most_bytes:
                raise ChannelError(say("channel-too-large", most_bytes // 10**6))
        return Reply(url, response.status_code, response.headers, bytes(data))


@contextmanager
def _asking(url: str) -> Iterator[None]:
    token = _is_asking.set(True)
    try:
        yield
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise unreachable(url, error) from None
    finally:
        _is_asking.reset(token)


def unreachable(url: str, error: Exception) -> ChannelError:
    cause = _without_secrets(str(error) or type(error).__name__, url)
    return ChannelError(say("channel-unreachable", urlsplit(url).hostname, cause), may_pass=True)


def _without_secrets(text: str, url: str) -> str:
    parts = urlsplit(url)
    words = re.findall(r"[\w%-]{8,}", f"{parts.password or ''} {parts.path} {parts.query}")
    return Secrets(words).redact(" ".join(text.replace(url, "…").split()))[:300].rstrip(".")
