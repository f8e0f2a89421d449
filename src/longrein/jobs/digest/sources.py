"""Turns a feed, a page, a file or a folder into items."""

import hashlib
import io
import re
from collections.abc import Callable, Sequence
from html import unescape
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.formats.documents import text_form
from longrein.formats.kinds import document_kind
from longrein.formats.lines import pieces
from longrein.host.text import decode, read_text, well_formed
from longrein.kits.web.addresses import AddressGuard
from longrein.kits.web.download import download
from longrein.kits.web.fetch import main_text
from longrein.tools.kit import Host

_MOST_FILES = 5000
_MOST_LIST_BYTES = 5_000_000
_MOST_CHARS = 200_000
_FEED = re.compile(r"\A(\s|<[?!][^>]*>)*<(rss|feed|rdf:RDF)[\s>]")


class Item(Struct, frozen=True):
    key: str  # the same wherever and whenever the item turns up
    title: str
    link: str  # a web address, or a path in the workspace
    origin: str
    text: str


class Reader(Struct, frozen=True):
    host: Host
    guard: AddressGuard

    def items(self, source: str, is_a_report: Callable[[Path], bool]) -> list[Item]:
        """Raises `ToolError`."""
        if is_address(source):
            url, kind, body = download(source, self.guard)
            if _FEED.search((decode(body[:4096]) or "")[:2000]):
                return _entries(body, url, kind)
            return [_whole(main_text(url, kind, body), source, urlsplit(source).netloc)]
        workspace = self.host.workspace
        place = workspace.locate(source)
        if not place.is_dir():
            return self._of_file(place)
        found = []
        if len(files := list(islice(workspace.files(place), _MOST_FILES + 1))) > _MOST_FILES:
            raise ToolError(f"It has over {_MOST_FILES:,} files. Name a smaller folder.")
        for file in files:
            try:
                found += self._of_file(file) if not is_a_report(file) and document_kind(file.name) != "picture" else []
            except ToolError:  # a folder holds pictures too
                continue
        return found

    def full_text(self, item: Item) -> str:
        """The page behind an entry that its feed only announces."""
        if len(item.text) < 80 and is_address(item.link):
            try:
                return main_text(*download(item.link, self.guard))
            except ToolError:
                pass
        return item.text

    def _of_file(self, file: Path) -> list[Item]:
        name = self.host.workspace.name_of(file)
        if not file.is_file():
            raise ToolError(f"The workspace has no file {name}.")
        if self.host.workspace.is_private(file):
            raise ToolError(f"{name} is private, and a report is not.")
        text = ""
        for _, _, piece in pieces(text_form(file, name, self.host.settings.home), name):
            if len(text := text + piece) > _MOST_CHARS:
                break
        if _FEED.search(text[:2000]):
            return _entries(file.read_bytes(), "", "")
        return [_whole(text, name, name)] if text.strip() else []


def is_address(source: str) -> bool:
    return bool(re.match(r"https?://[^\s/]", source, re.IGNORECASE))


def listed_in(path: Path) -> list[str]:
    """One source a line, or the OPML that feed readers export."""
    text = read_text(path, _MOST_LIST_BYTES)
    if "<opml" in text[:2000]:
        return [unescape(found[1]) for found in re.findall(r"""xmlUrl\s*=\s*(["'])(.*?)\1""", text)]
    lines = (line.strip(" \t\xa0\u3000\u200b\ufeff") for line in text.split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def guard_for(sources: Sequence[str], allowed: Sequence[str]) -> AddressGuard:
    """The user named these hosts, so they may be private ones. What a feed links to elsewhere may not."""
    hosts = [re.split("[/?#]", each.partition("://")[2])[0].rpartition("@")[2] for each in sources if is_address(each)]
    return AddressGuard([*allowed, *hosts])


def _entries(body: bytes, url: str, content_type: str) -> list[Item]:
    import feedparser

    headers = {"content-type": content_type or "application/xml"}
    feed = feedparser.parse(io.BytesIO(body), response_headers=headers)  # given bytes, it might take them for a path
    if feed.bozo and not feed.entries and not isinstance(feed.bozo_exception, feedparser.ThingsNobodyCaresAboutButMe):
        raise ToolError(f"It is a broken feed: {feed.bozo_exception}.")
    origin = _plain(feed.feed.get("title", "")) or urlsplit(url).netloc
    return [_entry(entry, url, origin) for entry in feed.entries]


def _entry(entry: Any, url: str, origin: str) -> Item:
    try:
        link = urljoin(url, entry["link"]) if entry.get("link") else ""
    except ValueError:
        link = ""
    link, title = link if is_address(link) else "", _plain(entry.get("title", ""))
    text = _plain(max([entry.get("summary", ""), *(each.value for each in entry.get("content", ()))], key=len))
    untracked = re.sub(r"^https?://|[?&](utm_\w+|spm|fbclid)=[^&#]*", "", link).rstrip("/")
    return Item(
        _key(f"{untracked} {title}" if link else entry.get("id") or title + text),
        title or text[:60],
        link,
        origin,
        text,
    )


def _whole(text: str, link: str, origin: str) -> Item:
    """Known by its content, so it comes again when that changes."""
    title = text.strip().partition("\n")[0].lstrip("# ")[:80]
    return Item(_key(" ".join(text.split())), title, link, origin, text)


def _plain(html: str) -> str:
    return well_formed(" ".join(unescape(re.sub(r"<[A-Za-z/!][^<>]*>", " ", html[:_MOST_CHARS])).split()))


def _key(identity: str) -> str:
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:24]
