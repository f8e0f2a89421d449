"""Puts the parts together for each piece of work on a session: a new run, a resumed one, or upkeep between runs."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from msgspec import Struct, field

from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.core.errors import ConfigError, SessionBusyError
from longrein.core.ids import new_id
from longrein.core.journal import Journal
from longrein.core.limits import Limits
from longrein.core.loop import Loop
from longrein.core.messages import Json
from longrein.core.protocols import Ending, Middleware, Request
from longrein.core.run import Listener, Run
from longrein.core.state import RunState
from longrein.engine.flow import Step, carry_out
from longrein.engine.layers import middleware_of, reviews_of
from longrein.engine.prompt import Prompt
from longrein.engine.result import Result, result_of
from longrein.guards.answers import TypedOutput
from longrein.guards.approvals import checked_decision
from longrein.guards.compaction import compact
from longrein.guards.routing import Routing
from longrein.guards.rules import Rules
from longrein.guards.undo.checkpoints import Checkpoints
from longrein.guards.undo.restore import Undo, restore
from longrein.host.secrets import Secrets
from longrein.host.workspace import Workspace
from longrein.kits.assist.parts import Help
from longrein.kits.memory.memory import Memory
from longrein.store.database import storable
from longrein.store.log import OPEN, SqlStore
from longrein.store.tracing import otel
from longrein.tools.registry import Registry

_FOLDS_KEPT = 64


def unheard(item: object) -> None:
    pass


class Runner(Struct):
    store: SqlStore
    workspace: Workspace
    routing: Routing
    registry: Registry
    secrets: Secrets
    limits: Limits
    instructions: str
    help: Help
    middleware: Sequence[Middleware]
    rules: Rules = field(default_factory=Rules)
    memory: Memory | None = None
    workflow: Step[str, Any] | None = None
    setup: Json = {}
    _idle: OrderedDict[str, Journal] = field(default_factory=OrderedDict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def start(
        self,
        text: str,
        session: str,
        output: TypedOutput | None,
        abort: Abort,
        listener: Listener,
        parent: Run | None = None,
    ) -> Result:
        with self.writing(session, abort) as journal:
            self.abandon_open_run(journal)
            loop = self._loop(journal, RunState(new_id()), abort, listener, output, parent)
            schema, origin = output.schema if output else None, parent.id if parent else ""
            inherited = map(ev.MarkedPrivate, parent.context.private_paths if parent else ())
            started = ev.RunStarted(text, self.limits, schema, self.folder, self.setup, origin, bool(self.workflow))
            loop.run.record(started, *inherited)
            result = self._advanced(loop, output)
        return self._unless_cancelled(result)

    def resume(
        self,
        run_id: str,
        decided: ev.ApprovalDecided | None,
        output: TypedOutput | None,
        abort: Abort,
        listener: Listener,
        parent: Run | None = None,
    ) -> Result:
        is_open = self.store.status_of(run_id) in OPEN
        session = self._own_session_of(run_id) if is_open else self.store.session_of(run_id)
        if not (is_open or decided):
            return _result(self.state_of(run_id), session, output)
        started = self.store.start_of(run_id)
        if started.parent and not parent:
            raise ConfigError(f"Run {run_id} is a child of run {started.parent}. Resume that one.")
        if started.workflow and not self.workflow:
            raise ConfigError(f"Run {run_id} is a workflow's. Carry it on with the command or program that began it.")
        with self.writing(session, abort) as journal:
            loop = self._loop(journal, self.state_of(run_id), abort, listener, output, parent)
            state = loop.run.state
            answer = [checked_decision(decided, state, self.registry)] if decided else []
            if not state.ended:
                loop.run.record(ev.RunResumed(), *answer)
                self._checkpoints().settle(loop.run)
            if self.store.cancel_requested(run_id):
                abort.cancel()
            result = self._advanced(loop, output)
        return self._unless_cancelled(result)

    def cancel(self, run_id: str) -> bool:
        """A run that no process holds cannot hear the command, so it is ended here."""
        if posted := self.store.request_cancel(run_id):
            with suppress(SessionBusyError), self.writing(self.store.session_of(run_id), Abort()) as journal:
                if journal.context.open_run == run_id:
                    self.abandon_open_run(journal)
        return posted

    def undo(self, run_id: str, force: bool) -> Undo:
        with self.writing(self._own_session_of(run_id), Abort()) as journal:
            self.abandon_open_run(journal)
            if not self.store.has_changes(run_id):
                return Undo(run_id)
            changes = [each for run in self.store.family_of(run_id) for each in self.state_of(run).changes]
            done = restore(
                run_id, sorted(changes, key=lambda each: each.at), self.workspace.root, self.store.copies, force
            )
            journal.append("", [ev.Undone(run_id, done.restored + done.removed)])
            return done

    def fork(self, session: str) -> str:
        """From the last point at which no run was open."""
        with self.reading(session) as journal:
            unfinished = journal.context.open_run
            through = self.store.read_run(unfinished)[0].seq - 1 if unfinished else journal.seq
        if not through:
            raise ConfigError(f"Session {session} has no finished turn to fork from.")
        self.store.sessions.copy(session, fork := new_id(), ev.Forked(session, seq=through + 1, at=time.time()))
        return fork

    def compact(self, session: str, abort: Abort) -> ev.Compacted | None:
        recorded: list[object] = []
        with self.writing(session, abort) as journal:
            loop = self._loop(journal, RunState(), abort, recorded.append)
            compact(self.next_request(journal), loop.run, loop.call_model, "asked")
        return next((event for event in recorded if isinstance(event, ev.Compacted)), None)

    def drop_results(self, session: str) -> int:
        """Hide the newest step's results that are still in view from every later request. Returns how many."""
        with self.writing(session, Abort()) as journal:
            if latest := journal.context.latest_results():
                journal.append("", [ev.Withdrawn(latest)])
            return len(latest)

    @property
    def folder(self) -> str:
        return storable(str(self.workspace.root))

    def state_of(self, run_id: str) -> RunState:
        return RunState.fold(self.store.read_run(run_id))

    def next_request(self, journal: Journal) -> Request:
        context, (instructions, tools) = journal.context, self._prompt().in_full()
        return Request(
            model=self.routing.first,
            instructions=context.prefix.instructions or instructions,
            messages=context.messages(),
            tools=context.prefix.tools or tools,
        )

    @contextmanager
    def reading(self, session: str) -> Iterator[Journal]:
        """A journal that no other thread has. It is kept afterwards, so that the next turn need not fold it again."""
        with self._lock:
            journal = self._idle.pop(session, None) or Journal(self.store, session, self.secrets)
        journal.catch_up()
        yield journal
        with self._lock:
            self._idle[session] = journal
            if len(self._idle) > _FOLDS_KEPT:
                self._idle.popitem(last=False)

    @contextmanager
    def writing(self, session: str, abort: Abort) -> Iterator[Journal]:
        with self.reading(session) as journal, journal.writing(str(self.workspace.root), abort):
            yield journal

    def _own_session_of(self, run_id: str) -> str:
        """A path in a call means nothing, or something else, in another workspace."""
        session, folder = self.store.session_of(run_id), self.store.start_of(run_id).workspace
        if folder != self.folder:
            raise ConfigError(f"Run {run_id} belongs to the workspace {folder}, and this one is {self.folder}.")
        return session

    def abandon_open_run(self, journal: Journal, ending: Ending | None = None) -> None:
        """It was waiting, or its process died, and the user has moved on."""
        if unfinished := journal.context.open_run:
            loop = self._loop(journal, self.state_of(unfinished), Abort(), unheard)
            loop.run.record(ev.RunResumed())
            if loop.run.state.workspace == self.folder:
                self._checkpoints().settle(loop.run)
            loop.end(ending or Ending("cancelled"))
            self._export(loop.run)

    def _abandon_children(self, run: Run) -> None:
        for session in [session for session, child in run.state.children.items() if not child.status]:
            if self.store.unfinished_run(session):
                with self.writing(session, Abort()) as journal:
                    self.abandon_open_run(journal)

    def _advanced(self, loop: Loop, output: TypedOutput | None) -> Result:
        run = loop.run
        if self.workflow and run.state.is_workflow and not run.state.ended:
            value = carry_out(self.workflow, self, loop)
            result = result_of(run.state, run.session_id, value)
        else:
            loop.advance()
            result = _result(run.state, run.session_id, output)
        self._export(run)
        return result

    def _unless_cancelled(self, result: Result) -> Result:
        """A cancel that came just as the run began to wait found its lease held, and was heard by nobody."""
        if result.status == "waiting" and self.store.cancel_requested(result.run_id) and self.cancel(result.run_id):
            return result_of(self.state_of(result.run_id), result.session_id)
        return result

    def _export(self, run: Run) -> None:
        if run.state.ended and otel.is_wanted() and not self.store.start_of(run.id).parent:
            otel.export(self.store, run.id, bool(run.context.private_paths))

    def _checkpoints(self) -> Checkpoints:
        return Checkpoints(self.registry, self.workspace, self.store.copies)

    def _prompt(self) -> Prompt:
        return Prompt(self.registry, self.workspace, self.help, self.instructions)

    def _loop(
        self,
        journal: Journal,
        state: RunState,
        abort: Abort,
        listener: Listener,
        output: TypedOutput | None = None,
        parent: Run | None = None,
    ) -> Loop:
        return Loop(
            run=Run(journal, state, self.routing.first, abort, listener, parent),
            prefix=self._prompt(),
            tools=self.registry,
            middleware=middleware_of(self, self._checkpoints()),
            reviews=reviews_of(self, output),
            before_end=self._abandon_children,
        )


def _result(state: RunState, session: str, output: TypedOutput | None) -> Result:
    value = output.parse(state.answer) if output and state.ended and state.ended.status == "ok" else None
    return result_of(state, session, value)
