"""A run as a tree of what happened in it."""

import time
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from longrein.core import events as ev
from longrein.core.messages import HARNESS, Json, Usage
from longrein.core.state import RunState
from longrein.store.log import SqlStore

Kind = Literal["run", "model", "tool", "approval", "compaction", "repair", "nudge", "route", "recall", "limit"]

_MOST_CHARS = 4000  # of each text but reasoning and a traceback; the events have all of it


class Span(Struct):
    kind: Kind
    name: str
    run_id: str
    seq: int  # of the event that began it
    start: float
    seconds: float = 0
    status: str = "ok"
    usage: Usage | None = None
    cost: float | None = None
    details: Json = {}
    children: "list[Span]" = []

    def end(self, event: ev.Event, status: str = "ok", **details: object) -> None:
        self.seconds, self.status = round(max(0, event.at - self.start), 3), status
        self.details |= {name: _clipped(v) if isinstance(v, str) else v for name, v in details.items() if v}


def _clipped(text: str) -> str:
    left_out = len(text) - _MOST_CHARS
    return f"{text[:_MOST_CHARS]}\n[Cut here: {left_out:,} more characters are in the log.]" if left_out > 0 else text


def trace_of(store: SqlStore, run_id: str, with_bugs: bool = False) -> Span:
    """The run's tree. Only `with_bugs` does it hold tracebacks, which show the owner's code and paths."""
    store.session_of(run_id)
    return _Builder(store, store.read_run(run_id), with_bugs).root


class _Builder:
    def __init__(self, store: SqlStore, events: Sequence[ev.Event], with_bugs: bool) -> None:
        self._store, self._state, self._with_bugs = store, RunState(), with_bugs
        self._open: dict[str, Span] = {}  # by call id, approval id, or "model"
        first, last = events[0], events[-1]
        self.root = root = Span("run", "run", run_id=first.run_id, seq=first.seq, start=first.at)
        for event in events:
            self._state.apply(event)
            self._take(event)
        state = self._state
        root.end(last, state.status, input=state.input, answer=state.answer, error=state.ended and state.ended.error)
        root.usage, root.cost = state.usage, state.cost
        root.details["session_id"] = store.session_of(first.run_id)
        for span in self._open.values():
            span.status = "interrupted" if state.ended else "open"
            span.seconds = round((last.at if state.ended else time.time()) - span.start, 3)
            root.seconds = max(root.seconds, round(span.start + span.seconds - root.start, 3))

    def _take(self, event: ev.Event) -> None:
        match event:
            case ev.ModelRequested():
                if earlier := self._open.pop("model", None):
                    earlier.status = "ok" if earlier.details["purpose"] == "summary" else "interrupted"
                self._open["model"] = self._add("model", event.model, event, purpose=event.purpose, force=event.force)
            case ev.ModelFailed() if span := self._open.pop("model", None):
                span.end(event, "failed" if event.retry_in is None else "retried", error=event.error)
            case ev.ModelReplied() if event.model != HARNESS and (span := self._open.pop("model", None)):
                span.end(event, aside=event.aside, text=event.text, finish=event.finish)
                span.details |= {"reasoning": event.reasoning} if event.reasoning else {}
                span.usage, span.cost = event.usage, event.cost
                for call in (call for call in event.calls if call.repair):
                    self._add("repair", call.name, event, span, text=call.repair)
            case ev.CutOff() if span := self._open.pop("model", None):
                span.end(event, "interrupted", text=event.text)
                span.usage, span.cost = event.usage, event.cost
            case ev.Steered():
                self._add("nudge", "from the user", event, text=event.text)
            case ev.ToolStarted():
                self._tool(event.call_id, event)
            case ev.ToolRaised() if self._with_bugs and self._state.piece:
                self.root.details["traceback"] = event.traceback
            case ev.ToolRaised() if self._with_bugs:
                self._tool(event.call_id, event).details["traceback"] = event.traceback
            case ev.ToolFinished():
                arguments = self._state.calls[event.call_id].arguments
                self._tool(event.call_id, event).end(event, event.outcome, arguments=arguments, result=event.text)
                del self._open[event.call_id]
            case ev.ApprovalRequested() if not event.child:
                self._open[event.id] = self._add("approval", event.tool, event, text=event.title, preview=event.preview)
            case ev.ApprovalDecided() if span := self._open.pop(event.id, None):
                span.end(event, event.decision, reason=event.reason, arguments=event.arguments, by=event.by)
            case ev.ChildStarted() if child := self._store.latest_run(self._state.workspace, session_id=event.session):
                owner = self._tool(event.key, event) if event.key in self._state.calls else self.root
                owner.children.append(trace_of(self._store, child, self._with_bugs))
            case ev.Compacted():
                span = self._add("compaction", event.reason, event, tokens=event.tokens_before, text=event.summary)
                if summary := self._open.pop("model", None):
                    summary.end(event)
                span = summary or span
                span.usage, span.cost = event.usage, event.cost
            case ev.Nudged():
                self._add("nudge", event.kind, event, text=event.text)
            case ev.Routed():
                self._add("route", event.model, event, text=event.reason)
            case ev.Recalled():
                self._add("recall", "notes", event, text=event.text)
            case ev.LimitReached():
                self._add("limit", event.status, event, text=event.reason)

    def _tool(self, call_id: str, event: ev.Event) -> Span:
        if call_id not in self._open:
            self._open[call_id] = self._add("tool", self._state.calls[call_id].call.name, event, call_id=call_id)
        return self._open[call_id]

    def _add(self, kind: Kind, name: str, event: ev.Event, owner: Span | None = None, **details: object) -> Span:
        span = Span(kind, name, run_id=event.run_id, seq=event.seq, start=event.at)
        span.end(event, "ok", **details)
        (owner or self.root).children.append(span)
        return span
