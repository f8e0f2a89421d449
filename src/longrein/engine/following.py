"""Carries a stored run on, or decides for it, whether or not another thread or process is working on it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from longrein.core import events as ev
from longrein.core.abort import Abort, Aborted
from longrein.core.errors import SessionBusyError
from longrein.core.messages import Delta
from longrein.core.run import Listener
from longrein.engine.result import Result, result_of
from longrein.engine.runner import Runner
from longrein.guards.approvals import check_arguments


def from_now(runner: Runner, run_id: str, output: Any) -> Callable[[Abort, Listener], Result]:
    """The work of following a run. It may start later, on another thread, and still misses no event after this call."""
    return partial(_follow, runner, run_id, output, runner.store.read_run(run_id)[-1].seq)


def _follow(runner: Runner, run_id: str, output: Any, told: int, abort: Abort, listener: Listener) -> Result:
    """Carries the run on. While another holds it, tells of its events, and takes it up should they die."""

    def catch_up(before: int = 2**62) -> None:
        nonlocal told
        for event in runner.store.read_run(run_id, told):
            if event.seq < before:
                told = event.seq
                listener(event)

    def tell(item: ev.Event | Delta) -> None:
        nonlocal told
        if isinstance(item, ev.RunResumed) and item.seq > told + 1:  # the last that the other wrote come first
            catch_up(item.seq)
        if isinstance(item, ev.Event):
            told = max(told, item.seq)
        listener(item)

    with suppress(Aborted):  # whoever only watches does not cancel it by leaving
        while True:
            try:
                return runner.resume(run_id, None, output, abort, tell)
            except SessionBusyError:
                pass
            finally:
                catch_up()
            abort.sleep(runner.store.poll_seconds)
    return result_of(runner.state_of(run_id), runner.store.session_of(run_id))


def decide(
    runner: Runner, run_id: str, decided: ev.ApprovalDecided, output: Any, abort: Abort, listener: Listener
) -> Result:
    """Carries the run on with a decision, or leaves that for whoever is working on it and follows them."""
    check_arguments(decided, runner.state_of(run_id), runner.host.tools)
    try:
        return runner.resume(run_id, decided, output, abort, listener)
    except SessionBusyError:
        if (state := runner.state_of(run_id)).status != "running":
            raise
    follow = from_now(runner, run_id, output)
    runner.store.decisions.post(runner.checked(decided, state))
    return follow(abort, listener)


def record_decision(runner: Runner, run_id: str, decided: ev.ApprovalDecided, *_: object) -> Result:
    """Stores a decision, and leaves the run where it is."""
    state = runner.state_of(run_id)
    check_arguments(decided, state, runner.host.tools)
    runner.store.decisions.post(runner.checked(decided, state))
    with suppress(SessionBusyError):  # whoever holds the run takes it in
        log_decisions(runner, run_id, may_queue=False)
    return result_of(runner.state_of(run_id), runner.store.session_of(run_id))


def log_decisions(runner: Runner, run_id: str, may_queue: bool) -> bool:
    """Takes posted decisions into the log. Raises `SessionBusyError`.

    Gives whether the run is now queued. It waits on while other approvals are open, so that they can still be taken.
    """
    with runner.writing(runner.store.session_of(run_id), Abort()) as journal:
        state = runner.state_of(run_id)
        if not (answers := runner.posted_decisions(state)) or not (state.waiting or may_queue):
            return False
        is_queued = may_queue and (len(answers) == len(state.undecided) or not state.waiting)
        journal.append(run_id, [*answers, ev.RunQueued() if is_queued else ev.RunWaiting()])
        return is_queued
