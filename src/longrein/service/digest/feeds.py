"""The entries of an RSS or Atom feed, and which of them are new."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from email.utils import parsedate
from html import unescape
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.formats.html.visible import visible_page
from longrein.machine.encoding import decode
from longrein.machine.homes import digest_of
from longrein.machine.terms import telling_terms
from longrein.machine.text import well_formed
from longrein.service.digest.items import Item, is_address
from longrein.store.digested import Digested

_MOST_CHARS = 200_000
_TELLING_CHARS = 80
_ROOT = r"(?:\s|<[?!][^>]*>)*<(?:\w+:)?(?:rss|feed|RDF)[\s>]"
_AFTER_A_NOTICE = re.compile(rb"<\?xml[^>]*>" + _ROOT.encode() + rb"|<rss\s[^>]*version=|<feed\s[^>]*xmlns=")
_END = re.compile(rb"</(\w+:)?(rss|feed|RDF)\s*>")
_TRACKING = re.compile(r"(utm_\w+|mc_[ce]id|spm|[fg]b?clid|cmpid|at_\w+)=.*|(ref|from|source|src|via|rss|feed)=\D*")
_INLINE_TAG = re.compile(r"</?(a|b|i|u|em|strong|span|font|br|p|code)(\s[^<>]*|/)?>", re.IGNORECASE)


def feed_in(body: bytes) -> bytes | None:
    """The feed, without any notice that its server wrote in front of it; or None if it is no feed."""
    if re.match(_ROOT, decode(body[:4096]) or ""):
        return body
    found = _AFTER_A_NOTICE.search(body[:8192])
    return body[found.start() :] if found and not is_cut_short(body) and b"```" not in body[: found.start()] else None


def is_cut_short(feed: bytes) -> bool:
    return not _END.search(feed[-4096:].replace(b"\0", b""))


def entries_of(body: bytes, name: str, url: str = "", content_type: str = "") -> list[Item]:
    import feedparser

    headers = {"content-type": content_type or "application/xml"}
    # Given bytes, it might take them for a path. Its cleaning would drop the styles that hide and strike text.
    feed = feedparser.parse(io.BytesIO(body), response_headers=headers, sanitize_html=False)
    if feed.bozo and not feed.entries and not isinstance(feed.bozo_exception, feedparser.ThingsNobodyCaresAboutButMe):
        raise ToolError(f"It is a broken feed: {feed.bozo_exception}.")
    origin = _title(feed.feed.get("title", "")) or urlsplit(url).netloc or name
    items = [_item(entry, digest_of(name), url, origin) for entry in feed.entries]
    # What several entries of one feed share, such as the link to a status page, names none of them.
    shared = {alias for alias, count in Counter(a for item in items for a in item.aliases).items() if count > 1}
    return [replace(item, aliases=tuple(each for each in item.aliases if each not in shared)) for item in items]


def new_entries(entries: Sequence[Item], digested: Digested, workspace: str) -> list[Item]:
    """Those that no digest has had, from this feed or as the same article from another."""
    entries = list(_told_apart(entries, digested, workspace))
    names = {name for each in entries for name in (each.key, each.former_key, *each.aliases)}
    sources, new = digested.sources_of(workspace, names), dict[str, Item]()
    for entry in reversed(entries):
        if sources.get(entry.former_key) == "":  # it stands for the oldest entry with that link and title
            sources[entry.former_key] = f"{entry.source} {entry.key}"
            digested.set_source(workspace, entry.former_key, sources[entry.former_key])
        new[entry.key] = entry

    def is_known(entry: Item) -> bool:
        former_feed, _, former_entry = sources.get(entry.former_key, entry.source).partition(" ")
        feeds = {former_feed, *(sources.get(alias, entry.source) for alias in entry.aliases)}
        return entry.key in sources or former_entry == entry.key or feeds != {entry.source}

    return [entry for entry in reversed(new.values()) if not is_known(entry)]


def _told_apart(entries: Sequence[Item], digested: Digested, workspace: str) -> Iterator[Item]:
    """The entries' names. Where the feed gives one id to several, or once did, their links and titles count too."""
    marks = {entry.key: digest_of(f"shared {entry.key}") for entry in entries}
    counts = Counter(key for key, _ in {(entry.key, entry.former_key) for entry in entries})
    earlier = digested.sources_of(workspace, list(marks.values()))
    for entry in entries:
        if counts[entry.key] > 1 or marks[entry.key] in earlier:
            entry = replace(
                entry, key=digest_of(entry.key + entry.former_key), aliases=(*entry.aliases, marks[entry.key])
            )
        yield entry


def _item(entry: Any, source: str, url: str, origin: str) -> Item:
    link, title, given_id = _link(entry, url), _title(entry.get("title", "")), entry.get("id", "")
    text = _plain(max([entry.get("summary", ""), *(each.value for each in entry.get("content", ()))], key=len))
    is_universal = re.match(r"https?://|urn:|tag:", given_id)
    aliases = [
        *_names_by_link(link, title, text),
        is_universal and given_id,
        len(text) > _TELLING_CHARS and f"{title} {text}",
    ]
    untracked = re.sub(r"^https?://|[?&](utm_\w+|spm|fbclid)=[^&#]*", "", link).rstrip("/")
    return Item(
        key=digest_of(f"{source} {given_id or (untracked, title, entry.get('published') or text)}"),
        source=source,
        title=title or text[:60],
        link=link,
        origin=origin,
        text=text,
        date=_date(entry),
        aliases=tuple(digest_of(f"alias {each}") for each in dict.fromkeys(aliases) if each),
        former_key=digest_of(f"{untracked} {title}" if link else given_id or title + text),
    )


def _link(entry: Any, url: str) -> str:
    with suppress(ValueError):
        if entry.get("link") and is_address(link := urljoin(url, entry["link"])) and urlsplit(link):
            return str(link)
    return ""


def _names_by_link(link: str, title: str, text: str) -> list[str]:
    """An entry's names by its link. A front page or /status is no one article's, so there the words count too."""
    parts = urlsplit(link)
    query = sorted(pair for pair in parts.query.split("&") if pair and not _TRACKING.fullmatch(pair))
    fragment = "" if re.match("rss|feed|utm|xtor", parts.fragment) else parts.fragment
    place = "/".join(filter(None, [unquote(parts.path).strip("/"), *query, fragment]))
    address = f"{parts.netloc.lower().removeprefix('www.')}/{place}"
    if re.search(r"[\d/_-]|[^ -~]", place):
        return [address]
    return [f"{address} {each}" for each in (*sorted(telling_terms(title))[:8], text) if each] if place else []


def _date(entry: Any) -> str:
    """The day as the feed writes it. feedparser takes 2027年3月5日 for 1 January, and CST for Chicago's."""
    written = entry.get("published") or dict(entry).get("updated", "")
    numbers = re.match(r"\s*(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)", written)
    parts = numbers.groups() if numbers else parsedate(written) or parsedate(f"{written} 00:00")
    with suppress(ValueError, OverflowError):
        return str(date(*map(int, parts[:3]))) if parts else ""
    return ""


def _title(written: str) -> str:
    return well_formed(" ".join(unescape(_INLINE_TAG.sub(" ", written[:_MOST_CHARS])).split()))


def _plain(html: str) -> str:
    """An entry's text as a person sees it, without the addresses of its links."""
    if "<" not in html:
        return _title(html)
    page = visible_page(html[:_MOST_CHARS], "", lambda _: [])
    return re.sub(r"\[([^][]*)\]\(\w+:\S*?\)", r"\1", f"{page.text}\n{page.menus}").strip()
