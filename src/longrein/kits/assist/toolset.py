"""A few tools for one request. The others stay callable, and are named in the prompt."""

from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import replace

from longrein.core.messages import ToolSpec
from longrein.core.tokens import tools_tokens
from longrein.guards.receipts.check import asks_for_a_calculation
from longrein.kits.assist.cues import CUES, demanded, suggested
from longrein.kits.assist.data import DATA_TOOLS
from longrein.kits.assist.words import terms
from longrein.tools.tool import Tool

MOST_TOOLS = 6
TOOL_TOKENS = 800  # by our estimate, which is about a third too high for schemas


def few_tools(
    request: str, tools: Collection[Tool[..., Any]], *, wanted_first: Sequence[str], earlier: Sequence[str]
) -> tuple[ToolSpec, ...]:
    """`earlier` are those that the session has been offered or has used: keeping them keeps the cached prefix."""
    specs = {tool.name: _brief(tool) for tool in tools}
    own = [tool for tool in tools if not _is_built_in(tool)]
    wanted = terms(request)
    overlap = {t.name: len(wanted & terms(t.spec.description)) + 2 * len(wanted & terms(t.name)) for t in own}
    ranked = sorted(overlap, key=overlap.__getitem__, reverse=True)
    cued = [*wanted_first, *(name for name in suggested(request) if name not in overlap)]
    unsure = []
    if not (cued or earlier or any(overlap.values())):
        unsure = ["files_read"] if asks_for_a_calculation(request, has_results=False) else ["files_read", "web_search"]
    if "sql_query" in wanted_first:  # the tables take the room of all but what the request plainly asks for
        cued = ["sql_query", *(name for name in cued if name in (*DATA_TOOLS, *demanded(request)))]
        earlier = [name for name in earlier if name in DATA_TOOLS]
    candidates = [
        *ranked[:1],
        *cued,
        *["calculate"] * ("sql_query" not in cued),
        *filter(overlap.get, ranked),
        *earlier,
        *unsure,
        *ranked,
    ]
    chosen: list[ToolSpec] = []
    for spec in (specs[name] for name in dict.fromkeys(candidates) if name in specs):
        if not chosen or (len(chosen) < MOST_TOOLS and tools_tokens((*chosen, spec)) <= TOOL_TOKENS):
            chosen.append(spec)
    return tuple(spec for spec in specs.values() if spec in chosen)


def _is_built_in(tool: Tool[..., Any]) -> bool:
    return tool.name in CUES and tool.is_built_in


def _brief(tool: Tool[..., Any]) -> ToolSpec:
    if not _is_built_in(tool):
        return tool.spec
    schema, hidden = tool.spec.parameters, CUES[tool.name].hidden
    properties = {name: child for name, child in schema["properties"].items() if name not in hidden}
    return replace(tool.spec, parameters=schema | {"properties": properties})
