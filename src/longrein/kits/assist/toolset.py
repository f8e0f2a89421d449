"""A few tools for one request. The others stay callable, and are named in the prompt."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longrein.core.messages import ToolSpec
from longrein.core.tokens import tools_tokens
from longrein.formats.kinds import kind_of
from longrein.guards.receipts.check import asks_for_a_calculation
from longrein.kits.assist.cues import CUES, demanded, suggested
from longrein.kits.assist.data import DATA_TOOLS, mentions
from longrein.kits.assist.files import named_files
from longrein.kits.assist.parts import Help
from longrein.kits.assist.words import terms
from longrein.tools.kit import Briefing
from longrein.tools.tool import Tool

MOST_TOOLS = 6
TOOL_TOKENS = 800  # by our estimate, which is about a third too high for schemas


def few_tools_for(briefing: Briefing) -> tuple[ToolSpec, ...] | None:
    run, tools = briefing.small_run, briefing.tools
    if run is None or not Help.of(briefing.host).gives("few_tools", run):
        return None
    request = run.state.input
    named = named_files(request, briefing.host.workspace) if "files_read" in tools else []
    first = ["files_read"] if named else []
    if mentions(request, briefing.sections["tables"]) and all(kind_of(Path(name), peek=False) for name in named):
        first = ["sql_query"]
    if terms(request) & terms(briefing.sections["skills"].partition("\n")[2]):
        first.append("skill_read")
    used = [message.calls[0].name for message in reversed(run.context.history) if message.role == "tool"]
    earlier = [*used, *(spec.name for spec in run.context.prefix.tools)]
    return few_tools(request, tools.values(), wanted_first=first, earlier=earlier)


def few_tools(
    request: str, tools: Collection[Tool[..., Any]], *, wanted_first: Sequence[str], earlier: Sequence[str]
) -> tuple[ToolSpec, ...]:
    """`earlier` are those that the session has been offered or has used: keeping them keeps the cached prefix."""
    specs = {tool.name: _brief(tool) for tool in tools}
    own = [tool for tool in tools if not _is_built_in(tool)]
    wanted = terms(request)
    about = {tool.name: terms(" ".join([tool.spec.description, *tool.traits.examples])) for tool in own}
    overlap = {name: len(wanted & words) + 2 * len(wanted & terms(name)) for name, words in about.items()}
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
        *([] if "sql_query" in cued else ["calculate"]),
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
