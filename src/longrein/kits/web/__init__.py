"""Searching the web, and reading its pages."""

from typing import Any

from longrein.guards.narrow.arguments import use
from longrein.host.settings import Setting, checked_key
from longrein.kits.web.addresses import FETCH_ALLOW, AddressGuard, fetchable_hosts
from longrein.kits.web.fetch import WebFetch
from longrein.kits.web.search import WebSearch
from longrein.tools.desk import Work
from longrein.tools.kit import Host, Kit
from longrein.tools.tool import Tool

TAVILY_KEY = Setting("TAVILY_API_KEY", "Search with Tavily")
BOCHA_KEY = Setting("BOCHA_API_KEY", "Search with Bocha")
SEARXNG_URL = Setting("SEARXNG_URL", "Search with a SearXNG server")


def _tools(host: Host) -> list[Tool[..., Any]]:
    settings = host.settings
    search = WebSearch(
        checked_key(settings.find(TAVILY_KEY)), checked_key(settings.find(BOCHA_KEY)), settings.url(SEARXNG_URL)
    )
    fetch = WebFetch(AddressGuard(fetchable_hosts(settings)))
    return [
        Tool(search.web_search, read_only=True, network=True),
        Tool(fetch.web_fetch, read_only=True, network=True, action=fetch.action),
    ]


_ONLINE = Work(
    "Search the web or open a link",
    [
        "上网查查最近有什么展览",
        "Find online how tall the Shard is, and double it",
        "What's on https://example.com/news ?",
    ],
    lambda desk: use(desk, "web_search", "web_fetch"),
    needs=["web_search", "web_fetch"],
    doubt="Does it ask to search online, or to open a link?",
)
kit = Kit("web", _tools, settings=[TAVILY_KEY, BOCHA_KEY, SEARXNG_URL, FETCH_ALLOW], work=[_ONLINE])
