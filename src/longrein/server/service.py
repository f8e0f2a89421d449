"""What the routes ask for, with no HTTP in it."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol, TypeVar, cast

from longrein.agent import Agent, checked_input
from longrein.config.settings import Settings
from longrein.core import events as ev
from longrein.core.errors import ConflictError, LongreinError, NotFoundError, SessionBusyError
from longrein.core.ids import new_id
from longrein.dispatch.live import Hub, Publisher
from longrein.dispatch.pool import Pool
from longrein.result import Result, result_of
from longrein.runner import SERVED, Runner

T = TypeVar("T")

_HANDOVER_SECONDS = 3  # a run's last event can be seen a moment before its lease is given up


class OverloadedError(LongreinError):
    pass


class Dispatcher(Protocol):
    @property
    def backlog(self) -> int:
        """Runs that wait for a worker; below zero while some are free."""

    def submit(self, run_id: str) -> None: ...
    def stop(self) -> None: ...


class Service:
    def __init__(self, agent: Agent, workers: int, queue: int) -> None:
        self.runner = runner = replace(agent._runner, setup=agent._runner.setup | {SERVED: True})
        self.store, self.hub, self.stopping = runner.store, Hub(), threading.Event()
        self._dispatcher = _dispatcher(runner, self.hub, workers)
        self._queue, self._admission = queue, threading.Lock()

    def new_session(self) -> str:
        self.store.release(self.store.acquire(session := new_id(), self.runner.folder))
        return session

    def delete_session(self, session: str) -> None:
        if run_id := self.store.unfinished_run(self.own_session(session)):
            raise ConflictError(f"Run {run_id} of that session has not ended. Cancel it first.")
        self.store.sessions.delete(patiently(lambda: self.store.acquire(session, self.runner.folder)))

    def start(self, session: str, text: str, key: str = "", history: tuple[ev.Turn, ...] = ()) -> str:
        """`key` makes it safe to ask again: the run that it first started is the answer."""
        self.own_session(session)
        checked_input(text)

        def admit() -> str:
            with self._admission:
                if key and (earlier := self.store.run_keyed(session, key)):
                    if self.store.start_of(earlier).input != self.runner.secrets.redact(text):
                        raise ConflictError("That Idempotency-Key was used for another input.")
                    return earlier
                if busy := self.store.unfinished_run(session):
                    raise ConflictError(f"Run {busy} of this session has not ended. Wait for it, or cancel it.")
                self.check_room()
                self._dispatcher.submit(run_id := self.runner.enqueue(text, session, key, history))
                return run_id

        return patiently(admit)

    def check_room(self) -> None:
        if self.stopping.is_set() or self._dispatcher.backlog >= self._queue:
            raise OverloadedError("The queue of runs is full. Try again shortly.")

    def decide(self, decided: ev.ApprovalDecided) -> str:
        run_id = self.own_run(self.store.run_asking(decided.id))
        if not self.runner.keeps_the_bounds_of(run_id):
            raise ConflictError("That run began elsewhere, under other rules. Answer it with: longrein approve")
        patiently(lambda: self.runner.enqueue_decision(run_id, decided))
        self._dispatcher.submit(run_id)
        return run_id

    def result(self, run_id: str) -> Result:
        return result_of(self.runner.state_of(self.own_run(run_id)), self.store.session_of(run_id))

    def own_session(self, session: str) -> str:
        """The store may be shared with other workspaces, which this service's token does not open."""
        if self.store.sessions.workspace_of(session) != self.runner.folder:
            raise NotFoundError("There is no such session in this workspace.")
        return session

    def own_run(self, run_id: str) -> str:
        if self.store.status_of(run_id) is None or self.store.start_of(run_id).workspace != self.runner.folder:
            raise NotFoundError("There is no such run in this workspace.")
        return run_id

    def stop(self) -> None:
        self.stopping.set()
        self._dispatcher.stop()


def _dispatcher(runner: Runner, hub: Hub, workers: int) -> Dispatcher:
    settings, database, publisher = Settings.load(), runner.store.database, cast(Publisher, hub)
    if database.dialect == "postgres":
        from longrein.dispatch.broadcast import Broadcast

        publisher = broadcast = Broadcast(cast(Any, database))
        broadcast.feed(hub)
    if not settings.trusted_text("LONGREIN_TEMPORAL_ADDRESS"):
        return Pool(runner, publisher, workers)
    from longrein.fleet.temporal import Temporal

    temporal = Temporal(settings, runner.store, runner.folder)
    temporal.keep_sweeping()
    return temporal


def patiently(attempt: Callable[[], T]) -> T:
    give_up = time.monotonic() + _HANDOVER_SECONDS
    while True:
        try:
            return attempt()
        except SessionBusyError:
            if time.monotonic() > give_up:
                raise
            time.sleep(0.02)
