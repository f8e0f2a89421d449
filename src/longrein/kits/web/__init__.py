"""Searching the web, and reading its pages."""

from typing import Any

from longrein.kits.web.addresses import FETCH_ALLOW, AddressGuard, fetchable_hosts
from longrein.kits.web.fetch import WebFetch
from longrein.kits.web.search import WebSearch
from longrein.machine.settings import Setting, checked_key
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


kit = Kit("web", _tools, settings=[TAVILY_KEY, BOCHA_KEY, SEARXNG_URL, FETCH_ALLOW])
