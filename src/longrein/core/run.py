"""A run in progress, as the loop, middleware and built-in tools see it."""

import copy
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from longrein.core.abort import Abort
from longrein.core.budget import Reservations
from longrein.core.caller import Context
from longrein.core.conversation import Conversation
from longrein.core.events import Compacted, CutOff, Event, FromSubagent, ModelReplied, ModelRequested, Warned
from longrein.core.journal import Journal
from longrein.core.messages import Delta, LiveKind
from longrein.core.protocols import Crew, Model, Rehearsed, Witness
from longrein.core.state import RunState

Listener = Callable[[Event | Delta], None]


class Run:
    def __init__(
        self, journal: Journal, state: RunState, model: Model, abort: Abort, listener: Listener, parent: "Run | None"
    ) -> None:
        self.lineage: list[Run] = [self, *(parent.lineage if parent else ())]
        state.outer = parent.state if parent else None
        self.id = state.run_id
        self.session_id = journal.session_id
        self.journal = journal
        self.state: RunState = state
        self.model = model  # the one that was last asked
        self.abort = abort
        self.changing_files = threading.Lock()  # shared by its children
        self.reservations: Reservations = parent.reservations if parent else Reservations()
        self.working_children: set[str] = set()  # the sessions of those that are not waiting for a person
        self.witness: Witness | None = None  # while a tool that changes the workspace runs
        self.rehearsed: Rehearsed | None = None  # while a call that was judged by its effects is carried out
        self.drafts: dict[Path, bytes | None] = {}  # for a preview: files as the changes before it will leave them
        self.crew: Crew | None = None  # while a tool that works in pieces runs
        self.deps: Any = None
        self._listener = listener
        self._attempt = 0
        self.streamed: dict[str, list[str]] = {}  # of the reply that is under way, by kind
        self.uncounted: CutOff | None = None  # what the latest reply cost, until some event has that
        self.until_counted = ExitStack()  # what a layer holds until the request under way is in the log
        self._held: dict[str, str] = {}
        self._lock = threading.RLock()  # parallel tools record from their own threads

    @property
    def conversation(self) -> Conversation:
        return self.journal.conversation

    @property
    def ctx(self) -> Context:
        """Who is asking. Each reader gets its own copy of the data, so that none can change what another sees."""
        data = copy.deepcopy(self.state.data)
        return Context(user=self.state.user, data=data, deps=self.deps, session_id=self.session_id, run_id=self.id)

    def start_clock(self) -> None:
        """Allows the run what is left of its time."""
        most = self.state.limits.max_seconds
        self.abort.allow(most and most - self.state.timed_seconds)

    def record(self, *events: Event) -> None:
        """Commit events, then fold and announce them."""
        with self._lock:
            for event in self.journal.append(self.id, events):
                self.state.apply(event)
                if isinstance(event, ModelRequested):
                    self._attempt, self._held, self.streamed = event.seq, {}, {}
                elif isinstance(event, ModelReplied | Compacted | CutOff):
                    self.uncounted = None
                self._listener(event)

    def count_dropped_reply(self) -> None:
        """Records the cost of a reply that a layer did not pass on."""
        if self.uncounted:
            self.record(self.uncounted)

    def pass_on(self, item: FromSubagent) -> None:
        self._listener(item)

    def warn(self, kind: str, text: str) -> None:
        """Tell the user, once a run for each kind."""
        with self._lock:
            if all(warning.kind != kind for warning in self.state.warnings):
                self.record(Warned(kind, text))

    def emit(self, kind: LiveKind, text: str) -> None:
        if kind == "reset":
            self._held, self.streamed = {}, {}
        elif kind != "wait":
            self.streamed.setdefault(kind, []).append(text)
            text, self._held[kind] = self.journal.redactor.split(self._held.get(kind, "") + text)
        if text or kind == "reset":
            self._listener(Delta(kind, text, self._attempt))

    def flush(self) -> None:
        """Emits the live text that was held back in case it started a secret."""
        if tail := self._held.pop("text", ""):
            self._listener(Delta("text", tail, self._attempt))

    @property
    def window(self) -> int | None:
        return self.conversation.window_of(self.model.name, self.model.profile(self.abort).window)
