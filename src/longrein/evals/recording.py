"""Turns a stored run into a case that needs no model, network or files."""

from typing import cast

from longrein.core import events as ev
from longrein.core.errors import ConfigError
from longrein.core.state import RunState
from longrein.evals.checks import subagent_calls
from longrein.evals.suite import Case, Expect, Suite
from longrein.store.log import SqlStore


def recorded_suite(store: SqlStore, run_id: str) -> Suite:
    session = store.session_of(run_id)
    state = RunState.fold(store.read_run(run_id))
    if state.ended is None:
        raise ConfigError(f"Run {run_id} has not ended, so it cannot be recorded yet.")
    if state.is_workflow:
        raise ConfigError(f"Run {run_id} is a workflow's. Record one of its steps, which `longrein trace` lists.")
    log = store.read(session, limit=state.ended.seq)
    if private := next((event.path for event in log if isinstance(event, ev.MarkedPrivate)), None):
        raise ConfigError(
            f"Run {run_id} is in a session that read the private file {private}, so it is not copied out."
        )
    case = Case(
        id=run_id,
        turns=[state.input],
        expect=Expect(status=state.ended.status),
        recording=cast(list[ev.AnyEvent], log),
        subagent_calls=list(subagent_calls(store, run_id)),
    )
    return Suite([case], name=f"run-{run_id}")
