"""Advances runs on a bounded number of threads. The store knows which are queued, so a restart loses none."""

import logging
import threading
import time
from collections import deque
from contextlib import suppress

from msgspec.structs import replace

from longrein.core.abort import Suspended
from longrein.core.errors import DamagedError, SessionBusyError, StoreError
from longrein.engine.runner import Runner
from longrein.service.dispatch.drain import Draining
from longrein.service.dispatch.live import Publisher
from longrein.service.dispatch.queued import advance
from longrein.store.log import LEASE_SECONDS

_RETRY_SECONDS = (0.02, 0.1, 0.5, 2, 5)


class Pool:
    def __init__(self, runner: Runner, publisher: Publisher, workers: int) -> None:
        self._draining = Draining(runner.host.tools)
        self._runner = replace(runner, middleware=[self._draining, *runner.middleware])
        self._publisher, self._workers, self.stop = publisher, workers, self._draining.stop
        self._queue, self._busy, self._lock = deque[str](), 0, threading.Lock()
        self._taken: set[str] = set()
        self._sweep()
        if runner.store.database.dialect == "postgres":  # where another replica may die, and never start again
            threading.Thread(target=self._keep_sweeping, daemon=True).start()

    @property
    def backlog(self) -> int:
        return len(self._queue) + self._busy - self._workers

    def submit(self, run_id: str) -> None:
        with self._lock:
            self._taken.add(run_id)
            self._queue.append(run_id)
            if self._busy < self._workers:
                self._busy += 1
                threading.Thread(target=self._work, args=(self._queue.popleft(),), daemon=True).start()

    def withdraw(self, run_id: str) -> None:
        with self._lock, suppress(ValueError):
            self._queue.remove(run_id)
            self._taken.discard(run_id)

    def _sweep(self, held_too: bool = True) -> None:
        for run_id in self._runner.store.to_advance(self._runner.folder, held_too):
            if run_id not in self._taken:
                self.submit(run_id)

    def _keep_sweeping(self) -> None:
        while not self._draining.is_stopping:
            time.sleep(LEASE_SECONDS)
            with suppress(StoreError):
                self._sweep(held_too=False)

    def _work(self, run_id: str) -> None:
        while run_id:
            self._advance(run_id)
            with self._lock:
                self._taken.discard(run_id)
                run_id = self._queue.popleft() if self._queue else ""
                self._busy -= not run_id

    def _advance(self, run_id: str) -> None:
        waits = iter(_RETRY_SECONDS)
        while not self._draining.is_stopping:
            try:
                with self._publisher.publishing(run_id) as listener:
                    return advance(self._runner, run_id, listener)
            except Suspended:
                break
            except DamagedError as error:  # waiting would not help, and would take a worker from the others
                logging.getLogger("longrein").warning("Run %s cannot go on: %s", run_id, error)
                break
            except (SessionBusyError, StoreError) as error:  # a lease that has yet to run out, or a full disk
                if (wait := next(waits, None)) is None and isinstance(error, StoreError):
                    logging.getLogger("longrein").warning("Run %s is held up: %s", run_id, error)
                time.sleep(wait or 15)
        return None
