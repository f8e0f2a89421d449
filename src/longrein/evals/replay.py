"""Steps through a recording, and finds where the user's own prompt, tools and kits first depart from it.

All that is Longrein's own (its rules, its tools, its guards and its help for small models) is taken from the recording,
so no upgrade can fail one.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import takewhile
from operator import eq
from typing import Any

import msgspec
from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.core.errors import ConfigError, ToolError
from longrein.core.hooks import PHASES, Ending, Middleware
from longrein.core.loop import layered
from longrein.core.messages import ToolCall, ToolResult, ToolSpec
from longrein.core.run import Run
from longrein.core.state import CallState, RunState
from longrein.engine.prompt import Prompt
from longrein.engine.result import Result, result_of
from longrein.engine.runner import Runner, unheard
from longrein.engine.toolset import own_kits
from longrein.store.completion import completed
from longrein.store.database import IN_MEMORY
from longrein.store.log import SqlStore
from longrein.tools.guides import without_guide
from longrein.tools.kit import Host, made_for
from longrein.tools.registry import Registry
from longrein.tools.tool import Tool

_SESSION = "replay"
_SNIPPET_CHARS = 80
# The keywords of a schema that come from what the user wrote. How the others are derived may change.
_WRITTEN = ("type", "description", "enum", "default", "required", "properties", "items", "anyOf")

Comparison = tuple[str, str, str]  # what is compared, as it was, and as it is now


def first_difference(agent: Runner, recording: Sequence[ev.Event]) -> tuple[Result, str | None]:
    """The recorded run's result, and the first thing that the agent would now do otherwise. No tool or model runs."""
    recording, run_id = [completed(event) for event in recording], recording[-1].run_id
    events = [event for event in recording if event.run_id == run_id]
    if not isinstance(events[0], ev.RunStarted) or not isinstance(events[-1], ev.RunEnded):
        raise ConfigError("A recording must end with one whole run. Make it again with: longrein eval record")
    store = SqlStore(IN_MEMORY)
    lease = store.acquire(_SESSION, "", events[0].user)
    store.append(lease, [event for event in recording if event.run_id != run_id])
    store.release(lease)
    recorded, own = RunState.fold(events), own_kits()
    host = replace(agent.host, kits=[kit for kit in agent.host.kits if kit not in own], notes=store.notes)
    with replace(agent, store=store).writing(_SESSION, Abort()) as journal:
        run = Run(journal, RunState(run_id), agent.models.first, Abort(), unheard, None)
        run.deps = agent.deps
        found = (_described(*each) for each in _comparisons(host, run, events, recorded) if each[1] != each[2])
        return result_of(recorded, _SESSION), next(found, None)


def _comparisons(host: Host, run: Run, events: Sequence[ev.Event], recorded: RunState) -> Iterator[Comparison]:
    requests, compared = 0, None
    for event in events:
        match event:
            case ev.ModelRequested():
                requests += 1
                if (prefix := run.conversation.prefix) is not compared:
                    compared = prefix
                    for what, then, now in _of_prompt(host, run):
                        yield f"{what} in request {requests}", then, now
            case ev.ToolStarted():
                yield _of_call(host, run, recorded.calls[event.call_id])
            case ev.RunEnded():
                yield "the status", event.status, _reviewed(host, run, Ending(event.status, event.error or ""))
                return
        run.record(event)


def _of_prompt(host: Host, run: Run) -> Iterator[Comparison]:
    """Compares the instructions and the tools that the user gives now. Any that they leave out stand as recorded."""
    then = run.conversation.prefix
    if run.state.has_own_deps and host.instructions_for:  # the deps that it made them from are not recorded
        host = replace(host, instructions="", instructions_for=None)
    tools = Registry(_as_then(tool, then) for tool in host.tools.tools.values())
    now = Prompt(replace(host, tools=tools)).written(then.compact, run).sections
    names = [name for kit in host.kits for name in (f"kit {kit.name}", *(each.name for each in kit.sections))]
    if host.instructions or host.instructions_for:
        names.insert(0, "user")
    if host.system is not None:
        names.insert(0, "system")
    for name in names:
        yield (
            "the system prompt",
            then.sections.get(name, ""),
            now.get(name, "").replace(str(host.workspace.root), run.state.workspace),
        )
    for spec in then.tools:
        if (tool := tools.tools.get(spec.name)) and not tool.is_built_in:
            yield f"the definition of {spec.name}", _definition(spec), _definition(tool.spec)


def _as_then(tool: Tool[..., Any], prefix: ev.Configured) -> Tool[..., Any]:
    """The tool, on offer only if it was then, since the data that made it relevant need not be here."""
    tool, was_offered = copy(tool), any(spec.name == tool.name for spec in prefix.tools)
    tool.traits = replace(tool.traits, is_relevant=lambda: was_offered)
    return tool


def _definition(spec: ToolSpec) -> str:
    description = without_guide(spec.description)
    return msgspec.json.encode([description, _as_written(spec.parameters)], order="sorted").decode()


def _as_written(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return list(map(_as_written, schema)) if isinstance(schema, list) else schema
    kept = {key: _as_written(schema[key]) for key in _WRITTEN if schema.get(key, []) != []}
    return kept | {"properties": {name: _as_written(each) for name, each in schema.get("properties", {}).items()}}


def _of_call(host: Host, run: Run, recorded: CallState) -> Comparison:
    """Compares whether the user's tool and layers let a call through. What they do to its result is recorded."""
    reached: list[ToolCall] = []

    def reach(call: ToolCall) -> ToolResult:
        reached.append(call)
        return recorded.result if recorded.finished else ToolResult("")

    tool, arguments = host.tools.tools.get(recorded.call.name), run.state.amended(recorded.call.id)
    layers: list[Middleware] = [host.tools] if tool and not tool.is_built_in else []  # it checks the arguments
    layers += [layer for kit in host.kits for layer in made_for(host, kit.layers)]
    hooks = [layer.on_tool for layer in sorted(layers, key=lambda layer: PHASES.index(layer.phase))]
    call = recorded.call if arguments is None else replace(recorded.call, arguments=arguments)
    try:
        said = layered(hooks, run, reach, call).text
    except ToolError as error:
        said = str(error)
    return f"the call of {recorded.call.name}", "made", "made" if reached else f"stopped: {said}"


def _reviewed(host: Host, run: Run, ending: Ending) -> str:
    for review in (each for kit in host.kits for each in made_for(host, kit.reviews)):
        ending = review(ending, run) or ending
    return ending.status


def _described(what: str, then: str, now: str) -> str:
    start = max(0, sum(takewhile(bool, map(eq, then, now))) - _SNIPPET_CHARS // 4)
    return f"{what} differs: it was {_snippet(then, start)}, and is now {_snippet(now, start)}"


def _snippet(text: str, start: int) -> str:
    before, after = "…" if start else "", "…" if len(text) > start + _SNIPPET_CHARS else ""
    return repr(before + text[start : start + _SNIPPET_CHARS] + after)
