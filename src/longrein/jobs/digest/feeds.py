"""The entries of an RSS or Atom feed, and which of them are new."""

import calendar
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from html import unescape
from typing import Any
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.host.text import decode, well_formed
from longrein.jobs.digest.items import Item, is_address, key_of
from longrein.store.digested import Digested

_MOST_CHARS = 200_000
_TELLING_CHARS = 80
_ROOT = r"(?:\s|<[?!][^>]*>)*<(?:rss|feed|rdf:RDF)[\s>]"
_AFTER_A_NOTICE = re.compile(rb"<\?xml[^>]*>" + _ROOT.encode() + rb"|<rss\s[^>]*version=|<feed\s[^>]*xmlns=")
_END = re.compile(rb"</(rss|feed|rdf:RDF)\s*>")
_TRACKING = re.compile(r"utm_\w+|mc_[ce]id|spm|[fg]b?clid|ref|from|source|src|via|rss|feed|cmpid|at_\w+", re.IGNORECASE)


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
    feed = feedparser.parse(io.BytesIO(body), response_headers=headers)  # given bytes, it might take them for a path
    if feed.bozo and not feed.entries and not isinstance(feed.bozo_exception, feedparser.ThingsNobodyCaresAboutButMe):
        raise ToolError(f"It is a broken feed: {feed.bozo_exception}.")
    origin = _plain(feed.feed.get("title", "")) or urlsplit(url).netloc or name
    items = [_item(entry, key_of(name), url, origin) for entry in feed.entries]
    # What several entries of one feed share, such as the link to a status page, names none of them.
    shared = {alias for alias, count in Counter(a for item in items for a in item.aliases).items() if count > 1}
    return [replace(item, aliases=tuple(each for each in item.aliases if each not in shared)) for item in items]


def new_entries(entries: Sequence[Item], digested: Digested, workspace: str) -> list[Item]:
    """Those that no digest has had, from this feed or as the same article from another."""
    names = {name for each in entries for name in (each.key, each.former_key, *each.aliases)}
    sources, new = digested.sources_of(workspace, names), dict[str, Item]()
    for entry in reversed(entries):
        if entry.key in new and new[entry.key].former_key != entry.former_key:  # the feed gives one id to several
            entry = replace(entry, key=key_of(entry.key + entry.former_key))
            sources |= digested.sources_of(workspace, [entry.key])
        if sources.get(entry.former_key) == "":  # it stands for the oldest entry with that link and title
            digested.set_source(workspace, entry.former_key, entry.key)
            sources[entry.former_key] = entry.key
        new[entry.key] = entry

    def is_known(entry: Item) -> bool:
        is_in_another = any(sources.get(alias, entry.source) != entry.source for alias in entry.aliases)
        return entry.key in sources or sources.get(entry.former_key) == entry.key or is_in_another

    return [entry for entry in reversed(new.values()) if not is_known(entry)]


def _item(entry: Any, source: str, url: str, origin: str) -> Item:
    link, title, given_id = _link(entry, url), _plain(entry.get("title", "")), entry.get("id", "")
    text = _plain(max([entry.get("summary", ""), *(each.value for each in entry.get("content", ()))], key=len))
    is_universal = re.match(r"https?://|urn:|tag:", given_id)
    aliases = [_article_at(link), is_universal and given_id, len(text) > _TELLING_CHARS and f"{title} {text}"]
    untracked = re.sub(r"^https?://|[?&](utm_\w+|spm|fbclid)=[^&#]*", "", link).rstrip("/")
    return Item(
        key=key_of(f"{source} {given_id or (untracked, title, entry.get('published') or text)}"),
        source=source,
        title=title or text[:60],
        link=link,
        origin=origin,
        text=text,
        date=_date(entry),
        aliases=tuple(key_of(f"alias {each}") for each in dict.fromkeys(aliases) if each),
        former_key=key_of(f"{untracked} {title}" if link else given_id or title + text),
    )


def _link(entry: Any, url: str) -> str:
    with suppress(ValueError):
        if entry.get("link") and is_address(link := urljoin(url, entry["link"])) and urlsplit(link):
            return str(link)
    return ""


def _article_at(link: str) -> str:
    """The address without what only tells where a reader came from. Empty for a site's front page."""
    parts = urlsplit(link)
    query = sorted(pair for pair in parse_qsl(parts.query) if not _TRACKING.fullmatch(pair[0]))
    place = [
        unquote(parts.path).strip("/"),
        query,
        "" if re.match("rss|feed|utm|xtor", parts.fragment) else parts.fragment,
    ]
    return f"{parts.netloc.lower().removeprefix('www.')} {place}" if any(place) else ""


def _date(entry: Any) -> str:
    with suppress(ValueError, OverflowError, OSError):
        if moment := entry.get("published_parsed") or ("updated_parsed" in entry and entry["updated_parsed"]):
            return str(date.fromtimestamp(calendar.timegm(moment)))
    return ""


def _plain(html: str) -> str:
    struck = re.sub(r"</?(s|del|strike)(\s[^<>]*)?>", "~~", html[:_MOST_CHARS], flags=re.IGNORECASE)
    return well_formed(" ".join(unescape(re.sub(r"<[A-Za-z/!][^<>]*>", " ", struck)).split()))
