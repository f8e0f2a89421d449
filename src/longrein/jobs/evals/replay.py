"""Runs today's loop, prompt and tool definitions on a recording, and finds where they first depart from it."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import zip_longest
from typing import Any

import msgspec
from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.core.context import Context
from longrein.core.errors import ConfigError
from longrein.core.hooks import Middleware
from longrein.core.messages import HARNESS, ToolSpec
from longrein.core.state import RunState
from longrein.engine.asking import Asked
from longrein.engine.result import Result
from longrein.engine.runner import Runner, unheard
from longrein.jobs.evals.playback import (
    RecordedModel,
    RecordedNotes,
    RecordedOutput,
    RecordedResults,
    RecordedTool,
    RetiredHelp,
    model_steps,
)
from longrein.kits import built_in_kits
from longrein.models.choosing import Models
from longrein.store.completion import completed
from longrein.store.database import IN_MEMORY
from longrein.store.log import SqlStore
from longrein.tools.kit import Kit
from longrein.tools.paging import result_read
from longrein.tools.registry import Registry
from longrein.tools.tool import Tool

_SESSION = "replay"
_VARYING = re.compile(r'(?<=Today is )\w+, [\d-]+|(?<=with id ")\w{9}')
_SNIPPET_CHARS = 80


def first_difference(agent: Runner, recording: Sequence[ev.Event]) -> tuple[Result, str | None]:
    run_id = recording[-1].run_id
    recording = [completed(event) for event in recording]
    earlier = [event for event in recording if event.run_id != run_id]
    events = [event for event in recording if event.run_id == run_id]
    if not isinstance(events[0], ev.RunStarted) or not isinstance(events[-1], ev.RunEnded):
        raise ConfigError("A recording must end with one whole run. Make it again with: longrein eval record")
    recorded = RunState.fold(events)
    runner = _replaying(agent, earlier, events, recorded)
    output = RecordedOutput(recorded.output_schema, events) if recorded.output_schema is not None else None
    result = runner.start(
        Asked(recorded.input, user=recorded.user, context=recorded.data, can_answer=recorded.can_answer),
        _SESSION,
        output,
        Abort(),
        unheard,
    )
    built_in = {name for name, tool in agent.host.tools.tools.items() if tool.is_built_in}
    then, now = _facts(recording, run_id, built_in), _facts(runner.store.read(_SESSION), result.run_id, built_in)
    for (where, old), (where_now, new) in zip_longest(then, now, fillvalue=("the end", "")):
        if where != where_now:
            return (
                result,
                f"the recording has {where} ({_snippet(old)}), but now there is {where_now} ({_snippet(new)})",
            )
        if old != new:
            alike = next(index for index, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1])
            start = max(0, alike - _SNIPPET_CHARS // 4)
            return result, f"{where} differs: it was {_snippet(old, start)}, and is now {_snippet(new, start)}"
    return result, None


def _replaying(runner: Runner, earlier: list[ev.Event], events: list[ev.Event], recorded: RunState) -> Runner:
    """The runner with recorded models and results, the run's own limits, and the session as it stood before."""
    store = SqlStore(IN_MEMORY)
    lease = store.acquire(_SESSION, "", recorded.user)
    store.append(lease, earlier)
    store.release(lease)

    first_request = next((event.seq for event in events if isinstance(event, ev.ModelRequested)), events[-1].seq)
    prefixes = [event for event in (*earlier, *events) if isinstance(event, ev.Configured)] or [ev.Configured("", ())]
    prefix = next((each for each in reversed(prefixes) if each.seq < first_request), prefixes[0])
    name = next((event.model for event in events if isinstance(event, ev.ModelRequested)), "recorded")
    steps = deque(model_steps(events))
    handover = next((event for event in events if isinstance(event, ev.Routed) and event.escalated), None)
    stronger = RecordedModel(handover.model, prefixes[-1], steps) if handover else None

    specs = {spec.name: spec for each in prefixes for spec in each.tools}
    names = [name for name in prefix.callable or [spec.name for spec in prefix.tools] if name != result_read.name]
    stand_ins = (RecordedTool(specs.get(name, ToolSpec(name, "", {"properties": {}})), recorded) for name in names)
    host = replace(
        runner.host,
        notes=store.notes,
        instructions=runner.host.instructions or _users_part(prefix, runner.host.kits),
        profile="auto",
        tools=Registry(_as_then(runner.host.tools.tools.get(tool.name, tool), prefix) for tool in stand_ins),
    )
    layers: list[Middleware] = [RecordedNotes(events)]
    retired = None
    if prefix.compact and prefix.tools and not any(getattr(event, "aside", "") for event in events):
        retired = RetiredHelp(prefix, events)
        host.kits = [Kit("recording", layers=[*layers, retired], reviews=[retired.review])]
    else:
        host.kits = [*host.kits, Kit("recording", layers=layers)]
    return Runner(
        host=host,
        host_within=runner.host_within,
        store=store,
        daily_budgets=runner.daily_budgets,
        models=Models(RecordedModel(name, prefix, steps), stronger=stronger),
        secrets=runner.secrets,
        limits=recorded.limits,
        delegation=runner.delegation,
        middleware=[RecordedResults(recorded)],
        prefix=retired.prefix if retired else None,
    )


def _users_part(prefix: ev.Configured, kits: Sequence[Kit]) -> str:
    """The recorded instructions, less those of the user's kits that are here to give them again."""
    own = [kit for kit in kits if kit not in built_in_kits()]
    again = {f"kit {kit.name}" for kit in own} | {section.name for kit in own for section in kit.sections}
    return replace(
        prefix, sections={name: text for name, text in prefix.sections.items() if name not in again}
    ).users_part


def _as_then(tool: Tool[..., Any], prefix: ev.Configured) -> Tool[..., Any]:
    """On offer if it was then, since the data or the skills that made it relevant need not be here."""
    if tool.traits.is_relevant:
        tool, was_relevant = copy(tool), tool.name not in prefix.idle
        tool.traits = replace(tool.traits, is_relevant=lambda: was_relevant)
    return tool


def _facts(log: Sequence[ev.Event], run_id: str, built_in: set[str]) -> Iterator[tuple[str, str]]:
    """What the model was sent at each step of one run, the calls' final arguments, and how the run ended."""
    context, state, step = Context(), RunState(), 0
    seen: set[tuple[int, str]] = set()
    for event in log:
        if event.run_id == run_id:
            if isinstance(event, ev.ModelReplied) and event.model != HARNESS:
                step += 1
                for where, text in _sent(context, seen, built_in):
                    yield f"{where} in request {step}", _VARYING.sub("…", text)
            state.apply(event)
        context.apply(event)
    if state.reply is None and state.calls:  # it ended with results that no request carried
        yield "the last result", list(state.calls.values())[-1].text
    yield "the status", state.ended.status if state.ended else ""
    yield "the answer", state.answer


def _sent(context: Context, seen: set[tuple[int, str]], built_in: set[str]) -> Iterator[tuple[str, str]]:
    yield "the system prompt", context.prefix.instructions
    for spec in context.prefix.tools:
        # A release may reword its own tools, and that must not fail the user's recordings.
        definition = "" if spec.name in built_in else msgspec.json.encode(spec, order="sorted").decode()
        yield f"the definition of {spec.name}", definition
    for position, message in enumerate(context.messages()):
        calls = "".join(f"{call.name}{msgspec.json.encode(call.arguments).decode()}" for call in message.calls)
        text = message.text + calls if message.role == "assistant" else message.text
        if (position, text) not in seen:
            seen.add((position, text))
            yield (
                f"the result of {message.calls[0].name}" if message.role == "tool" else f"the {message.role}'s message",
                text,
            )


def _snippet(text: str, start: int = 0) -> str:
    before, after = "…" if start else "", "…" if len(text) > start + _SNIPPET_CHARS else ""
    return repr(before + text[start : start + _SNIPPET_CHARS] + after)
