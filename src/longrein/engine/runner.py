"""Puts the parts together for each piece of work on a session: a new run, a resumed one, or upkeep between runs."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.core.errors import ConfigError, ConflictError, SessionBusyError
from longrein.core.hooks import Ending, Middleware
from longrein.core.ids import new_id
from longrein.core.journal import Journal
from longrein.core.limits import Limits
from longrein.core.loop import Loop
from longrein.core.messages import Delta, Json, Picture
from longrein.core.protocols import Request
from longrein.core.run import Listener, Run
from longrein.core.state import RunState
from longrein.core.words import say
from longrein.core.writers import as_writer
from longrein.engine.asking import Asked
from longrein.engine.attachments import Attached, Given, read_attachments
from longrein.engine.layers import Parts, checkpoints_of, layers_of, reviews_of
from longrein.engine.outputs import output_for, typed_result
from longrein.engine.pieces import carry_out_piece
from longrein.engine.prompt import Prompt
from longrein.engine.result import Result, result_of
from longrein.engine.spec import Spec
from longrein.guards.approvals import checked_decision
from longrein.guards.compaction import compact
from longrein.guards.private_answers import marks_for, note_answer
from longrein.guards.typed_output import TypedOutput
from longrein.machine.boundary import Boundary
from longrein.machine.places import with_handles
from longrein.machine.sandbox.overlay import Overlay
from longrein.machine.secrets import Secrets
from longrein.store.database import storable
from longrein.store.log import OPEN
from longrein.store.tracing import otel
from longrein.tools.kit import Host
from longrein.tools.tool import Tool

_FOLDS_KEPT = 64
_ATTACHED_TOKENS = 30_000


def unheard(item: object) -> None:
    pass


class Fleet(Protocol):
    """Workers in other processes, which can take pieces."""

    def carry_out(self, runner: "Runner", asked: Asked, session: str, abort: Abort) -> None:
        """Has a worker take the piece, and waits for its end. One that none takes is left for the caller to resume."""


class Variants(Struct):
    """The same agent on other models. Every copy of a runner shares them."""

    make: Callable[[str], "Runner"]  # on the model of that name alone
    usual: "Runner | None" = None  # once the owner has put another model in place of the agent's own
    made: dict[str, "Runner"] = {}

    def on(self, model: str) -> "Runner | None":
        if model and model not in self.made:
            self.made[model] = self.make(model)
        return self.made[model] if model else self.usual


class Runner(Parts, kw_only=True):
    """An assembled agent."""

    spec: Spec
    host_within: Callable[[Boundary], Host]  # the same agent's, for another user
    variants: Variants
    chosen_model: str = ""  # for one conversation
    secrets: Secrets
    limits: Limits
    delegation: Callable[["Runner"], Middleware]  # makes the layer that starts this agent's children
    workflow: Callable[["Runner", Loop, TypedOutput | None], Any] | None = None  # takes the steps in place of the loop
    fleet: "Fleet | None" = None
    output: TypedOutput | None = None
    setup: Json = {}
    deps: Any = None
    has_own_deps: bool = False  # they were given for one run, in place of the agent's
    replaced_deps: Any = None  # the agent's, then
    _idle: OrderedDict[str, Journal] = field(default_factory=OrderedDict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def within(self, boundary: Boundary) -> "Runner":
        if boundary.is_guest and not boundary.guests_workspace.is_dir():
            boundary.guests_workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self if boundary == self.host.boundary else replace(self, host=self.host_within(boundary))

    def on_model(self, name: str = "") -> "Runner":
        """This agent on the model of that name or, with none, on the one that is usual now. Raises `ConfigError`."""
        if (variant := self.variants.on(name)) is None or variant.models is self.models:
            return self
        host = variant.host_within(self.host.boundary)
        changes = {"spec": variant.spec, "models": variant.models, "host_within": variant.host_within, "host": host}
        return replace(self, **changes, chosen_model=name)

    def for_user(self, user: str) -> "Runner":
        """This agent as a program's user has it, who shares its workspace."""
        return self.within(self.host.boundary.of_user(user))

    def for_guest(self, user: str) -> "Runner":
        """This agent as the service's user has it."""
        return self.within(self.host.boundary.of_guest(user, self.folder))

    def for_session(self, session: str, user: str) -> "Runner":
        """This agent as the user has it in that session: as a guest, if it is one of theirs at this service."""
        as_a_guest = self.host.boundary.of_guest(user, self.folder)
        is_a_guests = user and as_a_guest.owns(self.store.sessions.owner_of(session))
        return self.within(as_a_guest) if is_a_guests else self.for_user(user)

    def for_run(self, run_id: str) -> "Runner":
        return self.for_session(self.store.session_of(run_id), self.store.start_of(run_id).user)

    def start(self, asked: Asked, session: str, abort: Abort, listener: Listener, parent: Run | None = None) -> Result:
        attached, output = self.attached(asked, abort), asked.output or self.output
        with self.writing(session, abort, asked.user) as journal:
            self.abandon_open_run(journal)
            state = RunState(new_id(), own_call=asked.call, piece=asked.piece)
            loop = self._loop(journal, state, abort, listener, output, parent)
            loop.run.record(self.opening(asked, attached, journal), *dict.fromkeys(attached.events))
            result = self._advanced(loop, output)
        return self._unless_overtaken(result, output, abort, listener, parent)

    def attached(self, asked: Asked, abort: Abort) -> Attached:
        attached = Attached() if asked.piece else self._brought_with(asked, abort)
        attached.events += map(ev.MarkedPrivate, asked.private_paths)
        return attached

    def _brought_with(self, asked: Asked, abort: Abort) -> Attached:
        self.host.workspace.privacy.look_again()
        attached = Attached()
        if asked.attachments:
            window = self.models.first.profile(abort).window or _ATTACHED_TOKENS
            attached = read_attachments(asked.attachments, self.host, min(_ATTACHED_TOKENS, window // 3))
        texts = [*(turn.text for turn in asked.history), asked.text, asked.instructions]
        attached.events += marks_for(
            asked.user, texts + [each.text for each in attached.texts], self.store.private_answers
        )
        return attached

    def opening(self, asked: Asked, attached: Attached, journal: Journal) -> ev.RunStarted:
        """The event that starts the run. What has to be in the store before it is put there now."""
        if asked.history and journal.conversation.history:
            raise ConfigError(f"Session {journal.session_id} has its own history. Give history or session, not both.")
        if asked.history:
            turns = tuple(replace(turn, text=self.heard(turn.text, journal.session_id)) for turn in asked.history)
            journal.append("", [ev.Seeded(turns)])
        output = None if asked.call else asked.output or self.output
        return ev.RunStarted(
            asked.text if asked.parent else self.heard(asked.text, journal.session_id),
            asked.limits or self.limits,
            output_schema=output.schema if output else None,
            has_agents_output=output is not None and output is self.output,
            workspace=self.folder,
            setup=self.setup,
            workflow=bool(self.workflow and not asked.call),
            parent=asked.parent,
            call=asked.call,
            piece=asked.piece,
            model=self.chosen_model,
            key=asked.key,
            user=asked.user,
            context=asked.context,
            instructions=asked.instructions,
            can_answer=asked.can_answer,
            has_own_deps=self.has_own_deps,
            instead_of=asked.instead_of,
            forgets_from=self._harmless_start(asked.instead_of) if asked.instead_of else 0,
            attachments=tuple(attached.texts),
            pictures=self._kept_pictures(attached, journal.session_id),
        )

    def _kept_pictures(self, attached: Attached, session: str) -> tuple[Picture, ...]:
        return tuple(self.store.keep_picture(session, *each) for each in attached.pictures)

    def heard(self, text: str, session: str) -> str:
        """A person's words as the log may have them. A webhook's address is set aside, and its handle stands for it."""
        text, places = with_handles(text)
        if places:
            self.store.places.add(session, places)
        return text

    def checked(self, decided: ev.ApprovalDecided, state: RunState) -> ev.ApprovalDecided:
        """A decision as it may be stored. Raises if the run is not open to it."""
        decided, session = checked_decision(decided, state, self.host.tools), self.store.session_of(state.run_id)
        answer, reason = (self.heard(text, session) for text in (decided.answer, decided.reason))
        scrubbed: ev.ApprovalDecided = self.secrets.scrubbed(replace(decided, answer=answer, reason=reason))
        return scrubbed

    def has_acted(self, run_id: str) -> bool:
        """Whether the run may have changed something."""
        calls = self.state_of(run_id).calls.values()
        return any(each.started and self.host.tools.may_change_things(each.call.name) for each in calls)

    def _harmless_start(self, run_id: str) -> int:
        """Where the run began; 0 if it has acted, which the model must not forget."""
        return 0 if self.has_acted(run_id) else self.store.start_of(run_id).seq

    def posted_decisions(self, state: RunState) -> list[ev.ApprovalDecided]:
        return [decided for request in state.undecided if (decided := self.store.decisions.on(request.id))]

    def resume(
        self,
        run_id: str,
        decided: ev.ApprovalDecided | None,
        kind: Any,
        abort: Abort,
        listener: Listener,
        parent: Run | None = None,
    ) -> Result:
        """Carries a run on, with `kind` as its output's type if that is given. Raises `SessionBusyError`."""
        is_open = self.store.status_of(run_id) in OPEN
        sees_files = any(tool.traits.sees_workspace for tool in self.host.tools.all_within())
        session = self.own_session_of(run_id) if is_open and sees_files else self.store.session_of(run_id)
        started = self.store.start_of(run_id)
        output = output_for(started, kind, self.output)
        if not (is_open or decided):
            return typed_result(self.state_of(run_id), session, output, self.spec.workflow)
        if not parent and (runner := self.on_model(started.model)) is not self:
            return runner.resume(run_id, decided, kind, abort, listener)
        if started.parent and not (parent or (started.piece and self.fleet)):
            raise ConfigError(f"Run {run_id} is a child of run {started.parent}. Resume that one.")
        if started.workflow and not self.workflow:
            raise ConfigError(f"Run {run_id} is a workflow's. Carry it on with the command or program that began it.")
        with self.writing(session, abort) as journal:
            loop = self._loop(journal, self.state_of(run_id), abort, listener, output, parent)
            state = loop.run.state
            if state.has_own_deps and not (self.has_own_deps or state.ended or parent):
                raise ConfigError(say("needs-own-deps", run_id))
            answers = [] if parent else self.posted_decisions(state)
            if decided:
                if any(each.id == decided.id for each in answers):
                    raise ConflictError(say("approval-decided", decided.id))
                answers.append(self.checked(decided, state))
            if not state.ended:
                loop.run.record(ev.RunResumed(self.has_own_deps), *answers)
                self._settle_files(loop.run)
            if self.store.cancels.has(run_id):
                abort.cancel()
            result = self._advanced(loop, output)
        return self._unless_overtaken(result, output, abort, listener, parent)

    def cancel(self, run_id: str) -> bool:
        """Asks a run to stop. One that no process holds cannot hear that, so it is ended here."""
        if posted := self.store.cancels.post(run_id):
            with suppress(SessionBusyError), self.writing(self.store.session_of(run_id), Abort()) as journal:
                if journal.conversation.open_run == run_id:
                    self.for_run(run_id).abandon_open_run(journal)
        return posted

    def steer(self, run_id: str, text: str, attachments: Sequence[Given] = (), key: str = "") -> bool:
        """Gives False if the run has ended. What it has been told before under the same `key` is not told again."""
        if (started := self.store.start_of(run_id)).parent:
            raise ConflictError(f"Run {run_id} is a child of run {started.parent}. Steer that one.")
        if started.workflow:
            raise ConflictError(say("workflow-not-steerable", run_id))
        if key and self.store.steering.has_key(run_id, key):
            return True
        session, asked = self.store.session_of(run_id), Asked(text, attachments, user=started.user)
        attached = self.on_model(started.model).attached(asked, Abort()) if attachments else Attached()
        said = ev.Steered(self.heard(text, session), tuple(attached.texts), self._kept_pictures(attached, session), key)
        return self.store.steering.post(run_id, self.secrets.scrubbed(said), attached.events)

    def fork(self, session: str) -> str:
        """Copies a session, up to the last point at which no run was open."""
        with self.reading(session) as journal:
            unfinished = journal.conversation.open_run
            through = self.store.read_run(unfinished)[0].seq - 1 if unfinished else journal.seq
        if not through:
            raise ConfigError(f"Session {session} has no finished turn to fork from.")
        self.store.sessions.copy(session, fork := new_id(), ev.Forked(session, seq=through + 1, at=time.time()))
        return fork

    def compact(self, session: str, abort: Abort) -> ev.Compacted | None:
        recorded: list[object] = []
        with self.writing(session, abort) as journal:
            loop = self._loop(journal, RunState(), abort, recorded.append)
            with loop.run.until_counted:
                compact(self.next_request(journal), loop.run, loop.call_model, "asked")
        return next((event for event in recorded if isinstance(event, ev.Compacted)), None)

    def drop_results(self, session: str) -> int:
        """Hide the newest step's results that are still in view from every later request. Returns how many."""
        with self.writing(session, Abort()) as journal:
            if latest := journal.conversation.latest_results():
                journal.append("", [ev.Withdrawn(latest)])
            return len(latest)

    def close(self) -> None:
        self.store.close()
        for model in self.models.all:
            getattr(model, "close", lambda: None)()
        for tool in self.host.tools.all_within():
            tool.release()

    @property
    def folder(self) -> str:
        return storable(str(self.host.workspace.root))

    @property
    def tools(self) -> Collection[Tool[..., Any]]:
        return self.host.tools.tools.values()

    def state_of(self, run_id: str) -> RunState:
        return RunState.fold(self.store.read_run(run_id))

    def next_request(self, journal: Journal) -> Request:
        conversation = journal.conversation
        prefix = conversation.prefix if conversation.prefix.instructions else Prompt(self.host).written()
        return Request(
            model=self.models.first,
            instructions=prefix.instructions,
            messages=conversation.messages(),
            tools=prefix.tools,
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
    def writing(self, session: str, abort: Abort, user: str | None = None) -> Iterator[Journal]:
        root, service = str(self.host.workspace.root), self.host.boundary.owner.service
        with as_writer(session, abort), self.reading(session) as journal, journal.writing(root, abort, user, service):
            yield journal

    def own_session_of(self, run_id: str) -> str:
        """The run's session, if it is of this workspace. In another, its paths would mean something else."""
        session, folder = self.store.session_of(run_id), self.store.workspace_of_run(run_id)
        if folder != self.folder:
            raise ConfigError(f"Run {run_id} belongs to the workspace {folder}, and this one is {self.folder}.")
        return session

    def abandon_open_run(self, journal: Journal, ending: Ending | None = None) -> None:
        """Ends a run that was waiting, or whose process died, since the user has moved on."""
        if unfinished := journal.conversation.open_run:
            loop = self._loop(journal, self.state_of(unfinished), Abort(), unheard)
            loop.run.record(ev.RunResumed())
            self._settle_files(loop.run)
            loop.end(ending or Ending("cancelled"))
            self._export(loop.run)

    def _settle_files(self, run: Run) -> None:
        if run.state.workspace == self.folder or self.store.workspace_of_run(run.id) == self.folder:
            checkpoints_of(self).settle(run)

    def _tidy_up(self, run: Run) -> None:
        """Drops the changes that the run has not landed, and ends its children."""
        Overlay.of_run(self.host.settings.home, run.id).drop()
        for session in [session for session, child in run.state.children.items() if not child.status]:
            if self.store.unfinished_run(session):
                with self.writing(session, Abort()) as journal:
                    self.abandon_open_run(journal)

    def _advanced(self, loop: Loop, output: TypedOutput | None) -> Result:
        run = loop.run
        if self.workflow and run.state.is_workflow and not run.state.ended:
            value = self.workflow(self, loop, output)
            result = replace(result_of(run.state, run.session_id), output=value)
        elif run.state.piece:
            carry_out_piece(run.state.piece, self, loop)
            result = result_of(run.state, run.session_id)
        else:
            loop.advance()
            result = typed_result(run.state, run.session_id, output, self.spec.workflow)
        self._export(run)
        return result

    def _unless_overtaken(
        self, result: Result, output: TypedOutput | None, abort: Abort, listener: Listener, parent: Run | None
    ) -> Result:
        """Carries out a cancel or a decision that came just as the run began to wait, with nobody there to hear it."""
        if result.status != "waiting":
            return result
        if self.store.cancels.has(result.run_id) and self.cancel(result.run_id):
            return result_of(self.state_of(result.run_id), result.session_id)
        if not parent and self.posted_decisions(self.state_of(result.run_id)):
            with suppress(SessionBusyError):
                return self.resume(result.run_id, None, output, abort, listener)
        return result

    def _export(self, run: Run) -> None:
        if run.state.ended and otel.is_wanted() and not self.store.start_of(run.id).parent:
            otel.export(self.store, run.id, bool(run.conversation.private_paths))

    def _loop(
        self,
        journal: Journal,
        state: RunState,
        abort: Abort,
        listener: Listener,
        output: TypedOutput | None = None,
        parent: Run | None = None,
    ) -> Loop:
        def heard(item: ev.Event | Delta) -> None:
            if run.conversation.private_paths:
                note_answer(item, run, self.store.private_answers)
            listener(item)

        if not state.piece:  # its call has looked, and each look may walk the whole workspace
            self.host.workspace.privacy.look_again()
        run = Run(journal, state, self.models.first, abort, heard, parent)
        run.deps = parent.deps if parent and self.deps is None else self.deps
        return Loop(
            run=run,
            prefix=Prompt(self.host),
            tools=self.host.tools,
            middleware=layers_of(self, self.delegation(self)),
            reviews=[] if state.own_call or state.piece else reviews_of(self, output),
            before_end=self._tidy_up,
            json_of=output.json_of if output else None,
        )
