"""GETs of an address that a model chose: guarded at every redirect, and bounded in size and time."""

import time
import zlib
from collections.abc import Callable
from typing import NamedTuple

import httpx2

from longrein.core.errors import ConfigError, ToolError
from longrein.kits.web.addresses import AddressGuard
from longrein.machine import net

MAX_BYTES = 5_000_000
MAX_SECONDS = 30
MAX_REDIRECTS = 5

_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; longrein)",
    "Accept": "text/html, text/*;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip",
}

Transports = Callable[[str | None, bool], httpx2.BaseTransport]


class Download(NamedTuple):
    url: str
    content_type: str
    body: bytes
    refresh: str = ""  # the header of that name
    sets_a_cookie: bool = False


def real_transport(proxy: str | None, secure: bool) -> httpx2.BaseTransport:
    return httpx2.HTTPTransport(proxy=proxy, verify=secure)


class Visit:
    """The requests that lead to one page. They share their time, their redirects and their cookies."""

    def __init__(
        self, guard: AddressGuard, seconds: float = MAX_SECONDS, transports: Transports = real_transport
    ) -> None:
        self.guard, self._seconds, self._transports = guard, seconds, transports
        self._deadline, self._cookies, self.requests = time.monotonic() + seconds, httpx2.Cookies(), 0

    def get(self, address: str) -> Download:
        try:
            url = httpx2.URL(address)
            while self.requests <= MAX_REDIRECTS:
                self.requests += 1
                if isinstance(found := self._get_once(url), Download):
                    return found
                url = url.join(found)
        except (httpx2.TimeoutException, TimeoutError):
            raise ToolError(f"{address} did not arrive within {self._seconds} seconds.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, ConfigError, zlib.error, UnicodeError) as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise ToolError(f"{address} could not be fetched: {cause}.") from error
        raise ToolError(f"{address} redirects more than {MAX_REDIRECTS} times.")

    def _get_once(self, url: httpx2.URL) -> Download | str:
        """The page, or where it has moved to."""
        if url.scheme not in ("http", "https") or not url.host:
            raise ToolError(f"Only http and https addresses can be fetched, not {str(url)[:200]}.")
        host, secure = url.raw_host.decode().lower(), url.scheme == "https"
        port, proxy = url.port or (443 if secure else 80), net.proxy_for(str(url))
        addresses = [] if proxy and self.guard.allows(host, port) else self.guard.addresses(host, port)
        targets = [url] if proxy else [url.copy_with(host=each) for each in addresses[:4]]  # a proxy routes by name
        by_name = httpx2.Request("GET", url, headers=_HEADERS, cookies=self._cookies)  # two sites may share an address
        for target in targets:
            if (left := self._deadline - time.monotonic()) <= 0:
                break
            timeout = httpx2.Timeout(left, connect=min(left, net.CONNECT_SECONDS))
            extensions = {} if proxy else {"sni_hostname": host}
            try:
                with (
                    httpx2.Client(
                        transport=self._transports(proxy, secure), trust_env=False, timeout=timeout
                    ) as client,
                    client.stream("GET", target, headers=by_name.headers, extensions=extensions) as response,
                ):
                    response.request = by_name
                    return self._received(url, response)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if target is targets[-1]:
                    raise
        raise TimeoutError

    def _received(self, url: httpx2.URL, response: httpx2.Response) -> Download | str:
        self._cookies.extract_cookies(response)
        if response.has_redirect_location:
            return response.headers["Location"]
        if not response.is_success:
            raise ToolError(f"{url} answered HTTP {response.status_code} {response.reason_phrase}.")
        kind, refresh = (response.headers.get(name, "") for name in ("Content-Type", "Refresh"))
        return Download(str(url), kind, _body(url, response, self._deadline), refresh, "Set-Cookie" in response.headers)


def _body(url: httpx2.URL, response: httpx2.Response, deadline: float) -> bytes:
    """The body, unpacked here within a limit, since a few kilobytes of gzip can hold gigabytes."""
    too_large = ToolError(f"{url} is over {MAX_BYTES // 10**6} MB, the most that is fetched.")
    length, packing = response.headers.get("Content-Length", ""), response.headers.get("Content-Encoding", "").lower()
    if length.isdecimal() and int(length[:20]) > MAX_BYTES:
        raise too_large
    unpacker, body = zlib.decompressobj(47) if packing in ("gzip", "x-gzip", "deflate") else None, bytearray()
    for chunk in response.iter_raw():
        body += unpacker.decompress(chunk, MAX_BYTES + 1) if unpacker else chunk
        if max(len(body), response.num_bytes_downloaded) > MAX_BYTES:
            raise too_large
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body)
