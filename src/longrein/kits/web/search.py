"""Web search through whichever service is set up."""

from dataclasses import dataclass, field
from typing import Any

from longrein.core.errors import ToolError
from longrein.core.messages import Source
from longrein.machine.json_parts import items
from longrein.machine.json_service import fetch_json
from longrein.machine.text import has_chinese
from longrein.tools.output import Output

MAX_QUERY_CHARS = 400
MOST_RESULTS = 20
_SNIPPET_CHARS = 500

Hit = tuple[Any, Any, Any]  # title, address, snippet


@dataclass(frozen=True)
class WebSearch:
    tavily_key: str = field(default="", repr=False)
    bocha_key: str = field(default="", repr=False)
    searxng_url: str = ""
    tavily_url: str = "https://api.tavily.com"
    bocha_url: str = "https://api.bochaai.com"

    def web_search(self, query: str, max_results: int = 5) -> Output:
        """Search the web."""
        query, count = " ".join(query.split()), min(max(max_results, 1), MOST_RESULTS)
        if not 0 < len(query) <= MAX_QUERY_CHARS:
            raise ToolError(f"Give a query of 1 to {MAX_QUERY_CHARS} characters.")
        results = [
            {"title": _tidy(title), "url": url, "snippet": _tidy(snippet)}
            for title, url, snippet in self._search(query, count)
            if isinstance(url, str) and url
        ]
        if not results:
            return Output({"results": [], "note": "Nothing found. Try other words."})
        return Output({"results": results[:count]}, sources=[Source(hit["url"]) for hit in results[:count]])

    def _search(self, query: str, count: int) -> list[Hit]:
        if self.tavily_key:
            return self._tavily(query, count)
        if self.bocha_key:
            return self._bocha(query, count)
        return self._searxng(query) if self.searxng_url else _ddgs(query, count)

    def _tavily(self, query: str, count: int) -> list[Hit]:
        reply = fetch_json(
            "Tavily",
            f"{self.tavily_url}/search",
            body={"query": query, "max_results": count},
            key=self.tavily_key,
            advice={401: "it refused TAVILY_API_KEY", 432: "the plan is used up", 433: "the spending limit is reached"},
        )
        return [(hit.get("title"), hit.get("url"), hit.get("content")) for hit in items(reply, "results")]

    def _bocha(self, query: str, count: int) -> list[Hit]:
        reply = fetch_json(
            "Bocha",
            f"{self.bocha_url}/v1/web-search",
            body={"query": query, "count": count, "summary": True},
            key=self.bocha_key,
            advice={401: "it refused BOCHA_API_KEY"},
        )
        hits = items(reply, "data", "webPages", "value")
        if not hits and str(reply.get("code", 200)) != "200":
            raise ToolError(f"Bocha refused the search: {_tidy(reply.get('msg') or reply['code'])}.")
        return [(hit.get("name"), hit.get("url"), hit.get("summary") or hit.get("snippet")) for hit in hits]

    def _searxng(self, query: str) -> list[Hit]:
        reply = fetch_json(
            "SearXNG",
            f"{self.searxng_url.removesuffix('/search')}/search",
            params={"q": query, "format": "json"},
            advice={403: "its JSON output is off, so add json to search.formats in its settings"},
        )
        hits = items(reply, "results")
        if not hits and reply.get("unresponsive_engines"):
            raise ToolError("SearXNG found nothing, because its search engines are not answering.")
        return [(hit.get("title"), hit.get("url"), hit.get("content")) for hit in hits]


def _ddgs(query: str, count: int) -> list[Hit]:
    from ddgs import DDGS

    region = "cn-zh" if has_chinese(query) else "us-en"
    try:
        hits = DDGS(timeout=8).text(query, region=region, max_results=count)
    except Exception as error:  # it raises alike for no results, a block and a dead network
        raise ToolError(
            "The keyless search found nothing or was blocked; set TAVILY_API_KEY, BOCHA_API_KEY or SEARXNG_URL "
            "for a reliable one."
        ) from error
    return [(hit.get("title"), hit.get("href"), hit.get("body")) for hit in hits]


def _tidy(text: Any) -> str:
    return " ".join(str(text or "").split())[:_SNIPPET_CHARS]
