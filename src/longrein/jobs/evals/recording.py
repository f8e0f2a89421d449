"""Turns a stored run into a case that needs no model, network or files."""

from itertools import islice
from pathlib import Path
from typing import cast

from longrein.core import events as ev
from longrein.core.errors import ConfigError
from longrein.core.state import RunState
from longrein.host.workspace import Workspace
from longrein.jobs.evals.suite import Case, Expect, Suite
from longrein.kits.assist.files import FIRST_REQUEST_TOKENS, title_of
from longrein.store.log import SqlStore

_MOST_FILES = 200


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
    compact = any(isinstance(event, ev.Configured) and event.compact for event in log)
    case = Case(
        id=run_id,
        turns=[state.input],
        files=_outline(Path(state.workspace)) if compact else {},
        expect=Expect(status=state.ended.status),
        recording=cast(list[ev.AnyEvent], log),
    )
    return Suite([case], name=f"run-{run_id}")


def _outline(folder: Path) -> dict[str, str]:
    """Help for small models looks at files' names, titles and sizes. These stand-ins have those, and no content."""
    if not folder.is_dir():
        return {}
    workspace, outline = Workspace(folder), {}
    for file in islice(workspace.files(), _MOST_FILES):
        name = workspace.name_of(file)
        heading = f"# {title}\n" if (title := title_of(workspace, name)) else ""
        outline[name] = heading + " " * (min(file.stat().st_size, 2 * FIRST_REQUEST_TOKENS) - len(heading.encode()))
    return outline
