"""Hands the pieces of a call to Temporal's workers."""

import time
from collections.abc import Callable
from contextlib import suppress

from longrein.core.abort import Abort
from longrein.core.errors import SessionBusyError
from longrein.engine.asking import Asked
from longrein.engine.runner import Runner
from longrein.service.dispatch.queued import enqueue
from longrein.store.log import OPEN

PATIENCE_SECONDS = 10  # for a piece that no worker holds
_POLL_SECONDS, _SLOWEST_POLL_SECONDS = 0.05, 0.5


class Workers:
    def __init__(self, submit: Callable[[str], None]) -> None:
        self._submit = submit
        self._heard_at = self._missed_at = -float("inf")

    def carry_out(self, runner: Runner, asked: Asked, session: str, abort: Abort) -> None:
        store = runner.store
        if not (run_id := store.latest_run(None, session_id=session)):
            if time.monotonic() < self._missed_at + 6 * PATIENCE_SECONDS:
                return
            self._submit(run_id := enqueue(runner, asked, session))
        since, poll, is_cancelled = time.monotonic(), _POLL_SECONDS, False
        while store.status_of(run_id) in OPEN:
            if abort.is_due and not is_cancelled:
                is_cancelled = runner.cancel(run_id)
            now = time.monotonic()
            if now > max(since, self._heard_at) + PATIENCE_SECONDS and self._takes_back(runner, session):
                self._missed_at = now  # every worker is gone or busy, so for a while none is asked
                return
            time.sleep(poll := min(poll * 1.2, _SLOWEST_POLL_SECONDS))
        self._heard_at = time.monotonic()

    def _takes_back(self, runner: Runner, session: str) -> bool:
        with suppress(SessionBusyError), runner.writing(session, Abort()):
            return True
        return False
