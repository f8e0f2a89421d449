"""HTTP clients that follow the user's proxy settings, except for this machine."""

import ipaddress
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from longrein.core.errors import ConfigError
from longrein.core.words import say

if TYPE_CHECKING:
    import httpx2

CONNECT_SECONDS = 10


def is_loopback(url: str) -> bool:
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def checked_url(url: str, setting: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise ConfigError(say("not-an-address", setting))
    return url.rstrip("/")


def origin(url: str) -> str:
    """Scheme, host and port, without the password or query that the URL may hold."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def proxy_for(url: str) -> str | None:
    if is_loopback(url):
        return None
    from urllib.request import getproxies, proxy_bypass

    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    scheme, _, address = proxy.strip().rpartition("://")
    scheme = {"": "http", "socks": "socks5"}.get(scheme.lower(), scheme.lower())  # GNOME and Clash write socks://
    if scheme not in ("http", "https", "socks5", "socks5h"):
        raise ConfigError(f"The proxy setting uses {scheme}://. Change it to http://, https:// or socks5://.")
    checked_url(f"http://{address}", "The proxy setting (HTTPS_PROXY, HTTP_PROXY or ALL_PROXY)")
    return f"{scheme}://{address}"


def client_for(url: str) -> "httpx2.Client":
    return _client(proxy_for(url), url.startswith("https:"))


@cache
def _client(proxy: str | None, secure: bool) -> "httpx2.Client":
    import httpx2

    transport = httpx2.HTTPTransport(
        verify=secure,  # a plain-HTTP client never meets a certificate, and loading the roots is slow
        proxy=proxy,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=32),
    )
    client = httpx2.Client(transport=transport, trust_env=False, headers={"User-Agent": "longrein"})
    client.timeout = httpx2.Timeout(20, connect=CONNECT_SECONDS)
    return client
