"""Turns a feed, a page, a file or a folder into its new items."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from html import unescape
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.documents import is_converted, text_form
from longrein.formats.kinds import document_kind
from longrein.formats.lines import pieces
from longrein.formats.sheets.grid import listed
from longrein.kits.web.addresses import AddressGuard
from longrein.kits.web.download import MAX_BYTES, Visit
from longrein.kits.web.pages import followed, page_at
from longrein.machine.encoding import read_text
from longrein.machine.homes import digest_of
from longrein.service.digest import feeds, growth
from longrein.service.digest.items import Item, is_address
from longrein.store.digested import Digested
from longrein.tools.kit import Host

_MOST_FILES = 5000
_MOST_LIST_BYTES = 5_000_000
_MOST_TEXT_BYTES = 20_000_000
_ANNOUNCEMENT_CHARS = 80


class Reader(Struct, frozen=True):
    host: Host
    guard: AddressGuard
    digested: Digested
    tokens: int  # that the model reads of one item
    unread: dict[str, str] = {}  # the parts of sources that could not be read, and why

    @property
    def workspace(self) -> str:
        """The workspace's path, as the store knows it."""
        return str(self.host.workspace.root)

    def new_items(self, source: str, is_a_report: Callable[[Path], bool]) -> list[Item]:
        """The source's items that no digest has had. Raises `ToolError`."""
        if is_address(source):
            return self._at_address(source)
        place = self.host.workspace.locate(source)
        return self._in_folder(source, place, is_a_report) if place.is_dir() else self._in_file(place)

    def full_text(self, item: Item) -> str:
        """The item's text, with the page behind it if its feed only announces it."""
        if item.former_key and len(item.text) < _ANNOUNCEMENT_CHARS and item.link:
            with suppress(ToolError):
                return f"{item.text}\n{page_at(item.link, self.guard).text}".strip()
        return item.text

    def _at_address(self, address: str) -> list[Item]:
        visit = Visit(self.guard)
        got = visit.get(address)
        if not (feed := feeds.feed_in(got.body)):
            got, page = followed(got, visit)
            if not (feed := feeds.feed_in(got.body)):
                return self._on_page(page.text, address)
        return self._in_feed(feed, address, got.url, got.content_type)

    def _on_page(self, text: str, address: str) -> list[Item]:
        place = (self.workspace, digest_of(address))
        if self.digested.sums_of(*place) is None and self.digested.has_items_of(*place):
            raise ToolError(say("feed-became-page"))
        return self._grown(text, address, urlsplit(address).netloc, date.today())

    def _in_folder(self, name: str, folder: Path, is_a_report: Callable[[Path], bool]) -> list[Item]:
        workspace, found, pictures, private = self.host.workspace, list[Item](), list[str](), 0
        if len(files := list(islice(workspace.files(folder), _MOST_FILES + 1))) > _MOST_FILES:
            raise ToolError(f"It has over {_MOST_FILES:,} files. Name a smaller folder.")
        for file in files:
            if workspace.is_private(file):
                private += 1
            elif document_kind(file.name) == "picture":
                pictures.append(workspace.name_of(file))
            elif not is_a_report(file):
                try:
                    found += self._in_file(file)
                except ToolError as error:
                    self.unread[workspace.name_of(file)] = str(error)
        if pictures:
            self.unread[listed(pictures, 20)] = say("picture-not-a-source")
        if private:
            self.unread[f"{name.rstrip('/')}/*"] = say("private-left-out", private)
        return found

    def _in_file(self, file: Path) -> list[Item]:
        name = self.host.workspace.name_of(file)
        if not file.is_file():
            raise ToolError(say("no-such-file", name))
        if self.host.workspace.is_private(file):
            raise ToolError(f"{name} is private, and a report is not.")
        text_file = text_form(file, name, self.host.settings.home)
        if text_file.stat().st_size > _MOST_TEXT_BYTES:
            raise ToolError(f"{name} has over {_MOST_TEXT_BYTES // 10**6} MB of text, the most that a digest reads.")
        text = "".join(piece for _, _, piece in pieces(text_file, name))
        if not is_converted(file) and (feed := feeds.feed_in(text.encode(errors="replace"))):
            if len(feed) > MAX_BYTES:
                raise ToolError(f"{name} is a feed of over {MAX_BYTES // 10**6} MB, the most that a digest reads.")
            return self._in_feed(feed, name, "", "application/xml; charset=utf-8")
        return self._grown(text, name, name, date.fromtimestamp(file.stat().st_mtime))

    def _in_feed(self, feed: bytes, name: str, url: str, content_type: str) -> list[Item]:
        entries = feeds.entries_of(feed, name, url, content_type)
        if feeds.is_cut_short(feed):
            self.unread[f"{name} …"] = say("feed-breaks-off")
        return feeds.new_entries(entries, self.digested, self.workspace)

    def _grown(self, text: str, link: str, origin: str, day: date) -> list[Item]:
        whole = growth.whole(text, link, origin, str(day))
        return growth.new_parts(whole, self.digested, self.workspace, self.tokens)


def listed_in(path: Path) -> list[str]:
    """One source a line, or the OPML that feed readers export."""
    text = read_text(path, _MOST_LIST_BYTES)
    if "<opml" in text[:2000]:
        return [unescape(found[1]) for found in re.findall(r"""xmlUrl\s*=\s*(["'])(.*?)\1""", text)]
    lines = (line.strip(" \t\xa0\u3000\u200b\ufeff") for line in text.split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def guard_for(sources: Sequence[str], allowed: Sequence[str]) -> AddressGuard:
    """A guard that allows private hosts which the user named, but not those that a feed links to."""
    hosts = [re.split("[/?#]", each.partition("://")[2])[0].rpartition("@")[2] for each in sources if is_address(each)]
    return AddressGuard([*allowed, *hosts])
