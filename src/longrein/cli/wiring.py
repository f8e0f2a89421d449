"""Settings, the store and agents, for commands. Whatever keys they hold are kept off the terminal."""

from functools import partial
from itertools import chain

from longrein.cli.activity import activity
from longrein.cli.approval import can_ask
from longrein.cli.downloads import download_progress, sentence_model
from longrein.cli.output import note, secrets
from longrein.core.errors import ConfigError, NotFoundError
from longrein.core.words import say
from longrein.engine.asking import checked_session
from longrein.engine.assembly import assemble, open_workspace, store_location
from longrein.engine.definition import helpers_of
from longrein.engine.own_agent import with_own_agent
from longrein.engine.runner import Runner
from longrein.engine.spec import Spec
from longrein.engine.toolset import with_tools_loaded
from longrein.machine.boundary import Boundary
from longrein.machine.settings import TRIALS_FILE, Settings
from longrein.machine.workspace import Workspace
from longrein.models.choice import names_a_model
from longrein.store.log import SqlStore
from longrein.tools.routines import Routines


def load_settings() -> Settings:
    settings = Settings.load()
    secrets.add(*settings.secrets())
    return settings


def open_store(spec: Spec | None = None) -> SqlStore:
    """The usual store, or that of the agent which `--agent` names."""
    return SqlStore((spec and with_own_agent(spec).store) or store_location(load_settings()))


def runs_named(name: str, usual: SqlStore) -> tuple[SqlStore, list[str]]:
    """The run of that name or the runs of that session, with the store that has them."""
    of_trials = load_settings().home / TRIALS_FILE
    for store in chain([usual], map(SqlStore, [of_trials] if of_trials.is_file() else [])):
        if runs := [name] if store.status_of(name) else store.runs_of_session(name):
            return store, runs
    raise NotFoundError(say("no-such-run", name))


def workspace_of(spec: Spec, store: SqlStore | None = None) -> Workspace:
    return open_workspace(load_settings(), with_own_agent(spec), store)


def workspace_path(spec: Spec) -> str:
    return str(workspace_of(spec).root)


def tell_of_renamed(store: SqlStore, folder: str, *kinds: str) -> None:
    for line in store.workspaces.left_behind(folder, kinds):
        note(line)


def build_agent(spec: Spec) -> Runner:
    spec = with_tools_loaded(spec, load_settings())
    secrets.add(*(secret for tool in spec.added or () for secret in getattr(tool, "secrets", ())))
    fetched = set[str]()
    with download_progress() as show:

        def progress(task: str, done: int, total: int) -> None:
            fetched.add(task)
            show(task, done, total)

        agent = assemble(spec, progress)
    helpers_of(agent)  # so that one which cannot reach its model is refused now
    if fetched:  # the local model is being set up, and search by meaning comes with it
        sentence_model(load_settings())
    agent.host.progress, agent.host.routines.of = activity.update, partial(_routines_of, agent)
    return agent


def _routines_of(agent: Runner, boundary: Boundary) -> Routines:
    from longrein.service import routines

    return routines.Routines.of(agent, boundary)


def without_a_model(spec: Spec) -> Spec:
    """The spec with the demo model, for a command that asks none and so should need none."""
    return spec.changed(model="demo", no_fallback=True, escalate_to="")


def without_tools(spec: Spec) -> Spec:
    return spec.changed(only=(), added=(), tools=None)


def with_a_model(spec: Spec) -> Spec:
    """Asks for a model, if none is set and there is someone to ask."""
    if spec.model or spec.agent or not can_ask() or names_a_model(settings := load_settings()):
        return spec
    from longrein.cli.first_run import ask_for_model

    model, keys = ask_for_model(settings)
    return spec.changed(model=model, variables=keys)


def session_of(runner: Runner, session: str | None, latest: bool) -> str | None:
    if latest and session:
        raise ConfigError(say("continue-or-session"))
    if latest and not (session := runner.store.sessions.latest(runner.folder)):
        note(say("no-earlier-session"))
        tell_of_renamed(runner.store, runner.folder, "session")
    elif session and not runner.store.read(checked_session(session), limit=1):
        note(say("session-starts-now", session))
    return session
