"""Commands on a stored run: `resume`, `approve`, `deny`, `answer`, `undo` and `redo`."""

import os
import sys
from contextlib import suppress
from functools import partial

import click

from longrein.cli import ask, turn
from longrein.cli.flags import Format, agent_options, command, events_option, json_option, output_format, store_options
from longrein.cli.output import note, one_line, write_json
from longrein.cli.wiring import build_agent, open_store, without_a_model, workspace_path
from longrein.cli.wording import undo_lines
from longrein.core.errors import ConfigError
from longrein.core.events import ApprovalDecided
from longrein.core.words import say
from longrein.engine import undoing
from longrein.engine.asking import answer_to, decision_on
from longrein.engine.own_agent import with_own_agent
from longrein.engine.runner import Runner
from longrein.engine.spec import Spec
from longrein.guards.undo.restore import Undo
from longrein.machine.encoding import os_text
from longrein.machine.language import spoken
from longrein.store.log import OPEN, SqlStore


@command()
@click.argument("run", required=False)
@json_option
@events_option
@agent_options
def resume(run: str | None, as_json: bool, events: bool, spec: Spec) -> int:
    """Go on with RUN (by default, this workspace's latest), with the options that it was started with."""
    return resume_run(run, spec, output_format(as_json, events))


def resume_run(run_id: str | None, spec: Spec, form: Format) -> int:
    store = open_store(spec)
    if not run_id and (session := store.sessions.latest(folder := workspace_path(spec))):
        run_id = store.latest_run(folder, session_id=session)
    if not run_id:
        raise ConfigError(say("no-run-to-resume"))
    if store.status_of(run_id) not in (*OPEN, None):
        note(f"Run {run_id} had ended already. This is how.")
    agent = build_agent(spec_of_run(store, run_id, spec)).for_run(run_id)
    return ask.ask(agent, partial(turn.resumed, agent, run_id), form)


@command()
@click.argument("approval", metavar="ID")
@click.option("--for-session", is_flag=True, help="Approve the same again for the rest of the session.")
@json_option
@events_option
@agent_options
def approve(approval: str, for_session: bool, as_json: bool, events: bool, spec: Spec) -> int:
    """Let the call that is waiting run, and go on with its run."""

    return _decide(decision_on(approval, "approve", for_session, ""), spec, output_format(as_json, events))


@command()
@click.argument("approval", metavar="ID")
@click.argument("words", nargs=-1, metavar="[REASON]")
@click.option("--reason", default="", metavar="TEXT", help="Another way to give REASON.")
@json_option
@events_option
@agent_options
def deny(approval: str, words: tuple[str, ...], reason: str, as_json: bool, events: bool, spec: Spec) -> int:
    """Refuse the call that is waiting, tell the model REASON, and go on with its run."""

    decided = decision_on(approval, "deny", False, os_text(" ".join([*words, reason])))
    return _decide(decided, spec, output_format(as_json, events))


@command()
@click.argument("question", metavar="ID")
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@json_option
@events_option
@agent_options
def answer(question: str, words: tuple[str, ...], as_json: bool, events: bool, spec: Spec) -> int:
    """Answer the question that is waiting, and go on with its run."""
    return _decide(answer_to(question, os_text(" ".join(words))), spec, output_format(as_json, events))


def _decide(decided: ApprovalDecided, spec: Spec, form: Format) -> int:
    store = open_store(spec)
    run_id = store.run_asking(decided.id)
    agent = build_agent(spec_of_run(store, run_id, spec)).for_run(run_id)
    return ask.ask(agent, partial(turn.resumed, agent, run_id, decided), form)


@command()
@click.argument("run", required=False)
@click.option("--force", is_flag=True, help="Where you have changed a file since, keep yours as NAME.before-undo.")
@store_options
def undo(run: str | None, spec: Spec, force: bool, as_json: bool) -> int:
    """Put back the files that RUN changed. By default, it is this workspace's latest run with changes left."""
    store = open_store(spec)
    if (run_id := run or store.changes.latest_standing(workspace_path(spec))) is None:
        raise ConfigError(say("workspace-has-no-undo"))
    return _show_undo(undoing.undo(_in_its_workspace(store, run_id, spec), run_id, force), as_json)


@command()
@click.argument("run", required=False)
@click.option("--force", is_flag=True, help="Where you have changed a file since, keep yours as NAME.before-undo.")
@store_options
def redo(run: str | None, spec: Spec, force: bool, as_json: bool) -> int:
    """Take back the undo of RUN. By default, it is this workspace's latest undo."""
    store = open_store(spec)
    if (run_id := run or store.changes.latest_undone(workspace_path(spec))) is None:
        raise ConfigError(say("workspace-has-no-redo"))
    return _show_undo(undoing.redo(_in_its_workspace(store, run_id, spec), run_id, force), as_json)


def _in_its_workspace(store: SqlStore, run_id: str, spec: Spec) -> Runner:
    store.session_of(run_id)  # which refuses an unknown run
    own = Spec(workspace=store.workspace_of_run(run_id), only=(), store=with_own_agent(spec).store)
    return build_agent(without_a_model(own))


def _show_undo(done: Undo, as_json: bool) -> int:
    if as_json:
        write_json(done, sys.stdout)
    else:
        print("\n".join(spoken(one_line(line.text)) for line in undo_lines(done)))
    return int(bool(done.lost))


def spec_of_run(store: SqlStore, run_id: str, spec: Spec) -> Spec:
    """The flags given now, on top of those that the run began with. It moves to the folder that the run began in."""
    started = store.start_of(run_id)
    owner = store.sessions.owner_of(store.session_of(run_id))
    own_folder = {} if owner and owner.service else {"workspace": store.workspace_of_run(run_id)}
    spec = spec.over(started.setup | own_folder)  # a guest's folder follows from the one that is served
    with suppress(OSError):
        os.chdir(spec.folder)  # for its .env, and for paths in the stored flags
    return spec
