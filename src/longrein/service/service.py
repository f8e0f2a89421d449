"""What the routes ask for, with no HTTP in it."""

import copy
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.core.errors import ConflictError, DamagedError, NotFoundError, SessionBusyError, ShareError, StoreError
from longrein.core.ids import new_id
from longrein.core.state import RunState
from longrein.core.words import say
from longrein.engine import undoing
from longrein.engine.asking import Asked, checked_input
from longrein.engine.erasure import erase_session
from longrein.engine.result import Result, result_of
from longrein.engine.runner import Runner
from longrein.guards.approvals import check_arguments
from longrein.guards.undo.restore import Undo
from longrein.machine.boundary import Boundary
from longrein.service.delivery.courier import Courier
from longrein.service.dispatch.live import Hub, Publisher
from longrein.service.dispatch.pool import Pool
from longrein.service.dispatch.queued import enqueue, enqueue_decisions, keeps_the_bounds, started_before
from longrein.service.model_shelf import ModelShelf
from longrein.service.presence import announce
from longrein.service.routines import Routines
from longrein.service.schedules.timetable import Timetable, trouble_with
from longrein.service.settings import TEMPORAL_ADDRESS
from longrein.service.shares import OverloadedError, Places

T = TypeVar("T")

OWNER = "owner"  # as who decided
STREAMS = 400  # at once, of all users. Each holds a thread
_GUESTS_STREAMS, _GUESTS_REQUESTS, _GUESTS_RUNS = 40, 16, 32
_HANDOVER_SECONDS = 3  # a run's last event can be seen a moment before its lease is given up


class Dispatcher(Protocol):
    @property
    def backlog(self) -> int:
        """Runs that wait for a worker; below zero while some are free."""

    def submit(self, run_id: str) -> None: ...
    def withdraw(self, run_id: str) -> None: ...
    def stop(self) -> None: ...


class Service:
    """The service as one user has it. Each user has a workspace, and nothing of another workspace is ever given."""

    def __init__(self, runner: Runner, workers: int, queue: int) -> None:
        self._runner, self.user, self.models = runner, "", ModelShelf(runner)
        self.store, self.hub, self.stopping = runner.store, Hub(), threading.Event()
        self._dispatcher = _dispatcher(runner, self.hub, workers)
        self._workers, self._queue, self._admission = workers, queue, threading.Lock()
        self.streams = Places("streams", STREAMS, _GUESTS_STREAMS)
        self.requests = Places("requests", STREAMS, _GUESTS_REQUESTS)
        self.courier = Courier(runner)
        self._timetable = Timetable(runner, self._dispatcher.submit, self.courier)
        self.channel_faults: dict[str, str] = {}  # why a bot is not connected, by its channel
        runner.host.routines.of = self._routines_of
        announce(runner.host.settings.home, runner.folder)
        threading.Thread(target=self.courier.keep, args=(self.stopping,), daemon=True).start()
        if not runner.host.settings.text(TEMPORAL_ADDRESS):
            threading.Thread(target=self._timetable.keep, args=(self.stopping,), daemon=True).start()

    @property
    def runner(self) -> Runner:
        """The user's agent, on the model that is usual now."""
        return self._runner.on_model()

    @property
    def routines(self) -> Routines:
        return Routines(self.runner, self._timetable, self._dispatcher.submit)

    def _routines_of(self, boundary: Boundary) -> Routines:
        return replace(self.routines, runner=self.runner.within(boundary))

    def for_user(self, name: str) -> "Service":
        theirs = copy.copy(self)
        theirs._runner, theirs.user = self.runner.for_guest(name), name
        return theirs

    def problem(self) -> str:
        """What is wrong, in words that anyone may read."""
        try:
            schedules = self.store.schedules.all(self.runner.folder).values()
            count = sum(bool(trouble_with(each, self.store)) for each in schedules)
        except StoreError:
            return "The store cannot be read."
        if self.channel_faults:
            return f"Bots that are not connected: {', '.join(self.channel_faults)}. See: longrein doctor"
        return f"Schedules that are damaged, have failed or wait: {count}. See: longrein schedule list" if count else ""

    def new_session(self, name: str = "") -> str:
        self._check_disk()
        owner = self.runner.host.boundary.owner
        self.store.release(self.store.acquire(session := name or new_id(), self.runner.folder, *owner))
        return session

    def delete_session(self, session: str) -> None:
        if run_id := self.store.unfinished_run(self.own_session(session)):
            raise ConflictError(say("session-busy-for-delete", run_id))
        _patiently(lambda: erase_session(self.store, self.runner.host.workspace, session))

    def start(self, session: str, asked: Asked, model: str = "") -> str:
        """Queues a run. Asking again with the same `key` gives the run that it first started."""
        self.own_session(session)
        checked_input(asked.text)
        asked, runner = replace(asked, user=self.user), self.runner.on_model(self.models.checked(model))
        attached = runner.attached(asked, Abort())

        def admit() -> str:
            with self._admission:
                if earlier := started_before(self.runner, asked, session):
                    return earlier
                self.check_room()
                self._check_disk()
                self._dispatcher.submit(run_id := enqueue(runner, asked, session, attached))
                return run_id

        return _patiently(admit)

    def check_room(self) -> None:
        if self.stopping.is_set() or self._dispatcher.backlog >= self._queue:
            raise OverloadedError(say("queue-full"))
        self._check_share_of_runs()
        if self.user and (reason := self.runner.daily_budgets.refusal(self.user)):
            raise OverloadedError(reason)

    def _check_share_of_runs(self) -> None:
        """Refuses a run beyond the user's share. An owner who has no users has every worker, and the queue."""
        share = min(_GUESTS_RUNS, self._workers // 2) if self.user else self._workers * 7 // 8
        count = self.store.count_under_way(self.runner.folder)
        if count >= max(1, share) and (self.user or self.store.users.exist()):
            raise OverloadedError(say("share-of-runs", count))

    def _check_disk(self) -> None:
        share = self.runner.host.boundary.disk_share
        if self.user and self.store.sessions.size_of(self.user) >= share:
            raise ShareError(say("sessions-fill-disk", f"{share // 10**6:,}"))

    def open_requests(self) -> Iterator[tuple[str, RunState, ev.ApprovalRequested]]:
        """Each approval and question that waits for the user, with its session and its run."""
        for run_id in self.store.runs_asking(self.runner.folder, self.user):
            with suppress(DamagedError):  # the list of runs reports it
                state, session = self.runner.state_of(run_id), self.store.session_of(run_id)
                yield from ((session, state, each) for each in state.undecided if not self.store.decisions.on(each.id))

    def decide(self, decided: ev.ApprovalDecided) -> str:
        try:
            run_id = self.own_run(self.store.run_asking(decided.id))
        except NotFoundError:
            raise NotFoundError(say("no-such-approval-or-question")) from None
        decided = replace(decided, by=self.user or OWNER)
        check_arguments(decided, self.runner.state_of(run_id), self.runner.host.tools)
        if not keeps_the_bounds(self.runner, run_id):
            raise ConflictError(say("began-elsewhere"))
        if (state := self.runner.state_of(run_id)).has_own_deps:
            raise ConflictError(say("needs-own-deps", run_id))
        if state.waiting:
            self._check_share_of_runs()
        self.store.decisions.post(self.runner.checked(decided, state))
        if _patiently(lambda: enqueue_decisions(self.runner, run_id)):
            self._dispatcher.submit(run_id)
        return run_id

    def steer(self, run_id: str, text: str, attachments: Sequence[Path] = (), key: str = "") -> None:
        self._check_disk()
        if not self.runner.steer(self.own_run(run_id), checked_input(text), attachments, key):
            raise ConflictError(say("run-has-ended"))

    def cancel(self, run_id: str) -> None:
        self.runner.cancel(self.own_run(run_id))
        if self.store.status_of(run_id) == "cancelled":
            self._dispatcher.withdraw(run_id)

    def undo(self, run_id: str, force: bool) -> Undo:
        return self._reverse(undoing.undo, run_id, force)

    def redo(self, run_id: str, force: bool) -> Undo:
        return self._reverse(undoing.redo, run_id, force)

    def _reverse(self, how: Callable[[Runner, str, bool], Undo], run_id: str, force: bool) -> Undo:
        busy = self.store.unfinished_run(self.store.session_of(self.own_run(run_id)))
        if busy not in (None, run_id):
            raise ConflictError(say("session-busy", busy))
        return _patiently(lambda: how(self.runner, run_id, force))

    def result(self, run_id: str) -> Result:
        return result_of(self.runner.state_of(self.own_run(run_id)), self.store.session_of(run_id))

    def own_session(self, session: str) -> str:
        """Refuses another user's, and one of another workspace, which may share the store but not this token."""
        if self.store.sessions.workspace_of(session) != self.runner.folder or not self._owns(session):
            raise NotFoundError(say("no-session-here"))
        return session

    def own_run(self, run_id: str) -> str:
        if self.store.workspace_of_run(run_id) != self.runner.folder or not self._owns(self.store.session_of(run_id)):
            raise NotFoundError(say("no-run-here"))
        return run_id

    def _owns(self, session: str) -> bool:
        return self.runner.host.boundary.owns(self.store.sessions.owner_of(session))

    def stop(self) -> None:
        self.stopping.set()
        self._dispatcher.stop()


def _dispatcher(runner: Runner, hub: Hub, workers: int) -> Dispatcher:
    settings, database, publisher = runner.host.settings, runner.store.database, cast(Publisher, hub)
    if database.dialect == "postgres":
        from longrein.service.dispatch.broadcast import Broadcast

        publisher = broadcast = Broadcast(cast(Any, database))
        broadcast.feed(hub)
    if not settings.text(TEMPORAL_ADDRESS):
        return Pool(runner, publisher, workers)
    from longrein.service.fleet.temporal import Temporal

    temporal = Temporal(settings, runner.store, runner.folder)
    temporal.keep_sweeping()
    return temporal


def _patiently(attempt: Callable[[], T]) -> T:
    give_up = time.monotonic() + _HANDOVER_SECONDS
    while True:
        try:
            return attempt()
        except SessionBusyError:
            if time.monotonic() > give_up:
                raise
            time.sleep(0.02)
