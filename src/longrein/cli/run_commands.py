"""Commands on a stored run: `resume`, `approve`, `deny` and `undo`."""

import os
import sys
from contextlib import suppress
from functools import partial

from longrein.cli import ask, turn
from longrein.cli.output import note, one_line, write_json
from longrein.cli.wiring import build_agent, open_store, without_a_model, workspace_path
from longrein.cli.wording import undo_lines
from longrein.core.errors import ConfigError
from longrein.core.events import ApprovalDecided
from longrein.engine.spec import Spec
from longrein.store.log import OPEN, SqlStore


def resume(run_id: str | None, spec: Spec, form: ask.Format) -> int:
    store = open_store()
    if not run_id and (session := store.sessions.latest(folder := workspace_path(spec))):
        run_id = store.latest_run(folder, session_id=session)
    if not run_id:
        raise ConfigError("This workspace has no run to resume. See: longrein sessions --all")
    if store.status_of(run_id) not in (*OPEN, None):
        note(f"Run {run_id} had ended already. This is how.")
    agent = build_agent(spec_of_run(store, run_id, spec))
    return ask.ask(agent, partial(turn.resumed, agent, run_id), form)


def decide(decided: ApprovalDecided, spec: Spec, form: ask.Format) -> int:
    store = open_store()
    run_id = store.run_asking(decided.id)
    agent = build_agent(spec_of_run(store, run_id, spec))
    return ask.ask(agent, partial(turn.resumed, agent, run_id, decided), form)


def undo(run_id: str | None, spec: Spec, force: bool, as_json: bool) -> int:
    store = open_store()
    run_id = run_id or store.latest_run(workspace_path(spec), with_changes=True)
    if run_id is None:
        raise ConfigError("No run in this workspace has changes left to undo.")
    no_model = build_agent(without_a_model(Spec(workspace=store.start_of(run_id).workspace, only=())))
    done = no_model.undo(run_id, force=force)
    if as_json:
        write_json(done, sys.stdout)
    else:
        print("\n".join(one_line(line.text) for line in undo_lines(done)))
    return int(bool(done.lost))


def spec_of_run(store: SqlStore, run_id: str, spec: Spec) -> Spec:
    """The flags given now, on top of those that the run began with. It moves to the folder that the run began in."""
    started = store.start_of(run_id)
    spec = spec.over(started.setup | {"workspace": started.workspace})
    with suppress(OSError):
        os.chdir(spec.folder)  # for its .env, and for paths in the stored flags
    return spec
