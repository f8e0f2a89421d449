"""Kept-alive connections to models' servers, in which any wait can be ended by the thread that waits.

They use the standard library's HTTP, since httpx2, with a second thread to read on, would be a third of a step's cost.
"""

import base64
import http.client
import io
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, cast
from urllib.parse import SplitResult, quote, unquote, urlsplit

from longrein.core.abort import Background, StillRunningError
from longrein.machine import net

Check = Callable[[], None]  # raises if the caller is to wait no longer

_POLL_SECONDS, _IDLE_SECONDS = 0.1, 5
_MOST_IDLE = 32
_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class ConnectError(Exception):
    pass


class _Line(io.RawIOBase):
    """A socket as http.client uses one. A reply that is closed leaves it open."""

    def __init__(self, connected: socket.socket, check: Check) -> None:
        self.socket, self.check, self.idle_since = connected, check, 0.0
        connected.settimeout(_POLL_SECONDS)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._patiently(partial(self.socket.recv_into, buffer))

    def sendall(self, data: bytes) -> None:
        left = memoryview(data)
        while left:
            left = left[self._patiently(partial(self.socket.send, left)) :]

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self, 65536)

    def close(self) -> None:
        pass

    def is_usable(self) -> bool:
        """Whether it is fresh, and the server has not hung up."""
        with _Selector() as selector:
            selector.register(self.socket, selectors.EVENT_READ)
            return time.monotonic() - self.idle_since < _IDLE_SECONDS and not selector.select(0)

    def _patiently(self, step: Callable[[], int]) -> int:
        while True:
            with suppress(TimeoutError):
                return step()
            self.check()


class _Pool:
    """The lines that are idle, of all servers together, so that their number is bounded however many are called."""

    def __init__(self) -> None:
        self._idle: list[tuple[object, _Line]] = []
        self._lock = threading.Lock()

    def take(self, server: object) -> _Line | None:
        with self._lock:
            for entry in [each for each in reversed(self._idle) if each[0] == server]:
                self._idle.remove(entry)
                if entry[1].is_usable():
                    return entry[1]
                entry[1].socket.close()
        return None

    def keep(self, server: object, line: _Line) -> None:
        line.idle_since = time.monotonic()
        with self._lock:
            self._idle.append((server, line))
            if len(self._idle) > _MOST_IDLE:
                self._idle.pop(0)[1].socket.close()


_pool = _Pool()


@contextmanager
def post(url: str, headers: Mapping[str, str], body: bytes, check: Check) -> Iterator[http.client.HTTPResponse]:
    """Gives the reply once its headers have come. Leaving before its end hangs up."""
    parts, proxy = urlsplit(url), net.proxy_for(url)
    host, colon, port = parts.netloc.rpartition("@")[2].partition(":")
    host = (host if host.isascii() else host.encode("idna").decode()) + colon + port
    target = quote(f"{parts.path or '/'}{'?' * bool(parts.query)}{parts.query}", "%/:?&=[]@!$'()*+,;")
    sent = {"Host": host, "User-Agent": "longrein", "Accept": "*/*", **headers, **_login(parts, "Authorization")}
    if proxy and _is_relayed(parts, proxy):
        target, sent = f"http://{host}{target}", sent | _login(urlsplit(proxy), "Proxy-Authorization")
    server = parts.scheme, host, proxy

    def response_on(line: _Line) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection(host)
        connection.sock, line.check = line, check
        connection.request("POST", target, body, {name: value.encode() for name, value in sent.items()})
        return connection.getresponse()

    line, is_kept = _pool.take(server) or _opened(parts, proxy, check), False
    try:
        try:
            response = response_on(line)
        except ConnectionError:
            if not line.idle_since:
                raise
            line.socket.close()  # the server was closing it as it was taken, as llama.cpp does after each stream
            response = response_on(line := _opened(parts, proxy, check))
        yield response
        is_kept = (response.isclosed() or response.length == 0) and not response.will_close
    finally:
        _pool.keep(server, line) if is_kept else line.socket.close()


def _login(address: SplitResult, header: str) -> dict[str, str]:
    login = ":".join(unquote(each or "") for each in (address.username, address.password))
    return {} if login == ":" else {header: f"Basic {base64.b64encode(login.encode()).decode()}"}


def _is_relayed(address: SplitResult, proxy: str) -> bool:
    """Whether the proxy is sent the request itself, and not asked for a tunnel, which many give only to port 443."""
    return address.scheme == "http" and proxy.startswith("http")


def _opened(address: SplitResult, proxy: str | None, check: Check) -> _Line:
    connecting = Background(partial(_connected, address, proxy))  # looking a name up cannot be interrupted
    while True:
        with suppress(StillRunningError):
            return _Line(connecting.result(timeout=_POLL_SECONDS), check)
        check()


def _connected(address: SplitResult, proxy: str | None) -> socket.socket:
    try:
        if proxy and not _is_relayed(address, proxy):
            connected = _tunnel(address, urlsplit(proxy))
        else:
            address = urlsplit(proxy) if proxy else address
            connected = socket.create_connection(_place(address), net.CONNECT_SECONDS)
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if address.scheme == "https":
                connected = _tls().wrap_socket(connected, server_hostname=address.hostname)
    except Exception as error:
        raise ConnectError(error) from None
    return connected


def _tunnel(address: SplitResult, proxy: SplitResult) -> socket.socket:
    from python_socks import ProxyType
    from python_socks.sync.v2 import Proxy

    kind = ProxyType.HTTP if proxy.scheme.startswith("http") else ProxyType.SOCKS5
    name, password = (unquote(each or "") for each in (proxy.username, proxy.password))
    outer, inner = (_tls() if each.scheme == "https" else None for each in (proxy, address))
    way = Proxy(kind, *_place(proxy), name, password, rdns=True, proxy_ssl=outer)
    return cast(socket.socket, way.connect(*_place(address), inner, net.CONNECT_SECONDS).socket)


def _place(address: SplitResult) -> tuple[str, int]:
    return (address.hostname or "").encode("idna").decode(), address.port or _PORTS[address.scheme]


@cache
def _tls() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()
