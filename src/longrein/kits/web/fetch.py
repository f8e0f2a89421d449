"""The tool that reads a web page, and which addresses it asks about."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.run import Run
from longrein.core.words import say
from longrein.kits.web.addresses import AddressGuard
from longrein.machine.patterns import lazy_pattern
from longrein.tools.paging import page_length
from longrein.tools.traits import Action

PAGE_CHARS = 12_000
MAX_URL_CHARS = 4000
_KEPT_SECONDS = 600

_ADDRESS_IN_PROSE = lazy_pattern(r"(?:https?://)?[A-Za-z0-9\[][^\s<>\"'`，。；！？、）（“”]*")


class WebFetch(Struct):
    guard: AddressGuard
    _last: tuple[str, float, str, str] = ("", 0, "", "")  # so that paging reads one version

    def web_fetch(self, url: str, run: Run | None, offset: int = 0) -> str:
        """Read the text of a web page."""
        url = _whole(url)
        kept_url, kept_at, text, menus = self._last
        if not (offset and kept_url == url and time.monotonic() - kept_at < _KEPT_SECONDS):
            from longrein.kits.web.pages import page_at

            text, menus, _ = page_at(url, self.guard)
            self._last = (url, time.monotonic(), text, menus)
        if not 0 <= offset < len(whole := text + menus):
            raise ToolError(f"The page has {len(whole)} characters. Give an offset from 0 to {len(whole) - 1}.")
        part = text if offset < len(text) else whole
        end = offset + page_length(part[offset:], run, PAGE_CHARS)
        if end < len(part):
            return f"{part[offset:end]}\n[{len(part) - end:,} characters follow. Continue with offset={end}.]"
        return part[offset:] + (f"\n[The site's menus and footer are at offset={end}.]" if end < len(whole) else "")

    def action(self, arguments: Json, run: Run) -> Action:
        """Asks about an address that the model made up or copied from a page, since it can carry data out."""
        url = _whole(arguments["url"])
        is_known = _key(url) in map(_key, _known_addresses(run))
        return Action(
            url,
            asks=not is_known,
            title=say("fetch-address"),
            preview=url,
            grant=say("grant-site", urlsplit(url).netloc),
        )


def _whole(url: str) -> str:
    url = url.strip()
    url = url if re.match(r"[A-Za-z][\w+.-]*:(?!\d)", url) else f"https://{url}"
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            if "@" in parts.netloc or "\\" in parts.netloc:
                raise ToolError("An address with a user name or a password is not fetched.")
            if url.isprintable() and len(url) <= MAX_URL_CHARS:
                return parts._replace(netloc=parts.netloc.lower(), path=parts.path or "/", fragment="").geturl()
    raise ToolError(
        f"Give an http or https address of up to {MAX_URL_CHARS:,} characters, such as https://a.example/b."
    )


def _known_addresses(run: Run) -> Iterator[str]:
    """The addresses that the user wrote, that a search gave, or that have been fetched already."""
    top = run.lineage[-1].conversation  # a child's request is a model's words
    for conversation in (each.conversation for each in run.lineage):
        in_view = [result for result in conversation.results.values() if result.shown]
        yield from (source.path for result in in_view for source in result.sources if "://" in source.path)
    results = [message for each in run.lineage[:-1] for message in each.conversation.history if message.role == "tool"]
    for message in (*top.history, *filter(None, [top.request]), *results):
        if message.role == "user" and not message.nudge:
            for found in _ADDRESS_IN_PROSE.findall(message.text):
                ascii_part = re.split(r"[^!-~]", found)[0]  # Chinese puts no space after an address
                for each in (found, ascii_part):
                    yield from (each, each.rstrip(".,;:!?"), each.rstrip(".,;:!?)]*"))
        elif message.role == "tool" and message.ok and message.calls[0].name == "web_fetch":
            yield str(message.calls[0].arguments.get("url"))


def _key(url: str) -> str:
    host, _, rest = re.sub(r"^https?://|#.*", "", url, flags=re.IGNORECASE).replace("?", "/?", 1).partition("/")
    return f"{host.lower()}/{unquote(rest).replace('/?', '?').strip('/')}"
