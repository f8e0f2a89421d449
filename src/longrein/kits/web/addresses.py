"""Keeps fetches on the public internet."""

import ipaddress
import socket
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.machine.settings import Setting, Settings, split_list

FETCH_ALLOW = Setting("LONGREIN_FETCH_ALLOW", "Private hosts that `web_fetch` may reach", in_dotenv=False)
FAKE_IP = "fake-ip"

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

# What Clash, Surge and sing-box hand out for every name, and then tunnel.
_FAKE_RANGES = tuple(map(ipaddress.ip_network, ("198.18.0.0/15", "fdfe:dcba:9876::/48")))
_HOLDING_IPV4 = tuple(map(ipaddress.ip_network, ("::/96", "::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")))


def fetchable_hosts(settings: Settings) -> list[str]:
    return [host.rpartition("://")[2].partition("/")[0] for host in split_list(settings.text(FETCH_ALLOW))]


def resolve(host: str) -> list[str]:
    return list(dict.fromkeys(str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)))


class AddressGuard(Struct, frozen=True):
    allowed: Sequence[str] = ()  # hosts, with or without a port or a *; and FAKE_IP
    resolver: Callable[[str], list[str]] = resolve

    def allows(self, host: str, port: int) -> bool:
        spellings = (host, f"{host}:{port}", f"({host})", f"({host}):{port}")
        patterns = [each.lower().replace("[", "(").replace("]", ")") for each in self.allowed]
        return any(fnmatchcase(spelling, pattern) for spelling in spellings for pattern in patterns)

    def addresses(self, host: str, port: int) -> list[str]:
        """Where to connect. Use these and not the name, which could resolve differently a second time."""
        literal = _literal(host)
        try:
            found = [str(literal)] if literal else self.resolver(host)
        except (OSError, UnicodeError):
            found = []
        if not found:
            raise ToolError(f"The name {host} could not be resolved. Check the address.")
        if self.allows(host, port):
            return found
        for address in map(ipaddress.ip_address, found):
            if not literal and any(address in network for network in _FAKE_RANGES):
                if FAKE_IP not in self.allowed:
                    raise ToolError(
                        f"{host} resolves to {address}, a fake IP such as a proxy like Clash gives in TUN mode, so it "
                        f"is refused. The user can allow such names by setting {FETCH_ALLOW.name}={FAKE_IP}."
                    )
            elif not _is_public(address):
                raise ToolError(
                    f"{host} is a private or loopback address ({address}), so it is refused. "
                    f"The user can allow it by setting {FETCH_ALLOW.name}={host}."
                )
        return found


def _literal(host: str) -> Address | None:
    """The address that a host spells out, if any. The C library reads 2130706433, 0x7f.1 and 127.1 as ones too."""
    try:
        return ipaddress.ip_address(host if ":" in host else socket.inet_aton(host.rstrip(".")))
    except (ValueError, OSError):
        return None


def _is_public(address: Address) -> bool:
    if isinstance(address, ipaddress.IPv6Address):
        if any(address in network for network in _HOLDING_IPV4):
            return _is_public(ipaddress.IPv4Address(address.packed[-4:]))
        if address.is_site_local or address.sixtofour or address.teredo:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)
