"""Turns a spec into an agent. Nothing else does."""

import dataclasses
import logging
import os
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longrein.core.errors import ConfigError
from longrein.core.hooks import PHASES
from longrein.core.limits import Limits
from longrein.core.protocols import Model
from longrein.core.words import say
from longrein.engine.children import Delegation
from longrein.engine.flow import carry_out
from longrein.engine.own_agent import with_own_agent
from longrein.engine.patterns import plan_and_execute
from longrein.engine.runner import Runner, Variants
from longrein.engine.spec import PathLike, Spec
from longrein.engine.toolset import choose_tools, with_tools_loaded
from longrein.guards.daily_budget import DailyBudgets
from longrein.guards.rules import Rules, parse_rules
from longrein.guards.typed_output import typed_output
from longrein.machine import own_code
from longrein.machine.boundary import Boundary
from longrein.machine.disk import DEFAULT_SHARE_MB, DISK_SHARE, cache_shares
from longrein.machine.encoding import os_text
from longrein.machine.private_patterns import PRIVATE
from longrein.machine.secrets import Secrets
from longrein.machine.settings import CACHE_FOLDER, OWN_FILES, STORE_FILE, Setting, Settings, split_list
from longrein.machine.workspace import Workspace
from longrein.models.agreed import servers_to_agree_to
from longrein.models.choice import ModelChooser, Models, log_progress, names_a_model
from longrein.models.connection import Connection
from longrein.models.local.download import Progress
from longrein.models.no_model import NoModel
from longrein.store.database import is_postgres
from longrein.store.log import SqlStore
from longrein.tools.kit import Host, made_for
from longrein.tools.plain_functions import require_plain
from longrein.tools.routines import RoutinesSlot

WORKSPACE = Setting("AGENT_WORKSPACE", "Default: `./workspace` if it exists, else the current folder")
ALLOW = Setting("LONGREIN_ALLOW", "[Rules](acting.md#rules) for calls that run without asking", in_dotenv=False)
ASK = Setting("LONGREIN_ASK", "Rules for calls that wait for approval")
DENY = Setting("LONGREIN_DENY", "Rules for calls that never run")
PROFILE = Setting(
    "LONGREIN_PROFILE", "Who gets the help for [small models](small-models.md): `auto`, `compact` or `full`"
)
DATABASE = Setting(
    "LONGREIN_DATABASE_URL", "A PostgreSQL store, for [several machines](deployment.md)", in_dotenv=False
)

_USERS_KEPT = 1000
_MODEL_FIELDS = ("model", "connection", "fallback", "no_fallback", "escalate_to")


def assemble(given: Spec, progress: Progress = log_progress, base: Runner | None = None) -> Runner:
    """Turns a spec into an agent, its models last since one may be a long download. Raises `ConfigError`.

    Args:
        base: The agent that the spec is a variant of. Its settings stand, as does whatever the spec has left alone.
    """
    spec = with_own_agent(given)

    def is_as_in_base(*fields: str) -> bool:
        return base is not None and all(getattr(spec, name) == getattr(base.spec, name) for name in fields)

    settings = base.host.settings if base else Settings.load().with_values(spec.variables)
    bounds = {name: getattr(spec, name, None) for name in Limits.__struct_fields__}
    limits = spec.limits or Limits(**{name: value for name, value in bounds.items() if value is not None})
    rules = Rules(  # every source can add a rule that asks or denies
        allow=parse_rules([*spec.allow, settings.text(ALLOW)]),
        ask=parse_rules([*spec.ask, *(found.value for found in settings.everywhere(ASK))]),
        deny=parse_rules([*spec.deny, *(found.value for found in settings.everywhere(DENY))]),
    )
    store = base.store if base and is_as_in_base("store") else SqlStore(spec.store or store_location(settings))
    folder = base.host.workspace.root if base and is_as_in_base("workspace") else spec.workspace
    host = Host(
        settings=settings,
        workspace=open_workspace(settings, spec.changed(workspace=folder), store),
        notes=spec.notes or store.notes,
        secrets=base.secrets if base else Secrets(settings.secrets()),
        instructions=os_text(spec.instructions),
        instructions_for=spec.instructions_for,
        system=spec.system,
        profile=settings.choice(PROFILE, ("auto", "compact", "full")),
        grids=store.grids,
        routines=base.host.routines if base else RoutinesSlot(),
    )
    spec = with_tools_loaded(spec, settings)
    _equip(host, spec)
    _check_parts(spec, host)
    fallback = [] if spec.no_fallback else _items(spec, spec.fallback) or None
    connection = spec.connection or Connection()
    host.secrets.add(*connection.secrets())
    chooser = ModelChooser(settings, spec.temperature, not spec.no_stream, progress, spec.thinking, connection)
    if base and is_as_in_base(*_MODEL_FIELDS):
        models = base.models
    elif spec.may_lack_model and not (spec.model or connection.base_url or names_a_model(settings)):
        models = Models(NoModel())
    else:
        models = chooser.route(spec.model, fallback, spec.escalate_to)
    require_plain("A model's `complete`", *(getattr(model, "complete", None) for model in models.all))
    host.has_local_model = any(model.is_local for model in models.all)
    host_within = lru_cache(_USERS_KEPT)(partial(_host_within, host, spec))
    if servers_to_agree_to(models, settings.home):
        host = host_within(replace(host.boundary, withholds_personal=True))
    workflow = plan_and_execute() if spec.plan else spec.workflow
    for note in () if base else settings.notes:
        logging.getLogger("longrein").warning(note)
    runner: Runner = Runner(
        spec=spec,
        variants=Variants(lambda name: on_other_model(runner, other_model(runner, name), is_alone=True)),
        output=typed_output(spec.output),
        host=host,
        host_within=host_within,
        store=store,
        daily_budgets=DailyBudgets(store),
        models=models,
        secrets=host.secrets,
        limits=limits,
        delegation=Delegation,
        middleware=spec.middleware,
        rules=rules,
        workflow=partial(carry_out, workflow) if workflow else None,
        # The flags, and every bound that is in force.
        setup=base.setup if base else given.setup() | spec.changed(folder="").setup(),
        deps=spec.deps,
    )
    return runner


def other_model(agent: Runner, name: str, settings: Settings | None = None, progress: Progress = log_progress) -> Model:
    """A model that is not the agent's main one, and so has none of the settings that describe that."""
    spec = agent.spec
    chooser = ModelChooser(
        settings or agent.host.settings, spec.temperature, not spec.no_stream, progress, spec.thinking
    )
    return chooser.other(name)


def on_other_model(agent: Runner, model: Model, is_alone: bool) -> Runner:
    """A variant of the agent. One that `is_alone` has no model to fall back on or to escalate to."""
    spec = agent.spec
    return assemble(spec.with_only_model(model) if is_alone else spec.varied(model=model, connection=None), base=agent)


def _equip(host: Host, spec: Spec) -> None:
    host.kits, host.tools = choose_tools(spec, host)
    host.secrets.add(*(secret for tool in host.tools.tools.values() for secret in tool.secrets))


def _host_within(owners: Host, spec: Spec, boundary: Boundary) -> Host:
    """The same agent, with tools that reach only what one user may. A guest has caches and an index of their own."""
    host = replace(
        owners,
        settings=dataclasses.replace(owners.settings, home=boundary.own_folder)
        if boundary.is_guest
        else owners.settings,
        workspace=owners.workspace.within(boundary),
        notes=replace(owners.notes, user=boundary.user, withholds_personal=boundary.withholds_personal),
    )
    if boundary.is_guest:
        cache_shares[boundary.own_folder / CACHE_FOLDER] = boundary.disk_share
    _equip(host, spec)
    return host


def open_workspace(settings: Settings, spec: Spec, store: SqlStore | None = None) -> Workspace:
    folder, private = spec.workspace, _items(spec, spec.private)
    if folder is None and (found := settings.find(WORKSPACE)):
        folder = os.path.expanduser(found.value)
        if not found.trusted and not _is_within(folder, "."):
            raise ConfigError(f"{found} points outside this folder, which a .env may not do. Pass it with -w instead.")
    if folder is None:  # a link named workspace is the folder's choice, not the user's
        folder = "workspace" if os.path.isdir("workspace") and _is_within("workspace", ".") else "."
    hidden = [settings.home / name for name in OWN_FILES]
    if not _is_within(os.path.expanduser(folder), settings.home):
        hidden.append(settings.home)  # whole, so that no command can create a settings file in it
    if spec.store:
        hidden.append(Path(spec.store))
    # Every source adds to the private paths, and none can take one away.
    standing = [pattern for found in settings.everywhere(PRIVATE) for pattern in split_list(found.value)]
    boundary = Boundary(
        home=Path(os.path.realpath(settings.home)),
        hidden=tuple(Path(os.path.realpath(path)) for path in hidden),
        disk_share=int(10**6 * (settings.number(DISK_SHARE, least=1) or DEFAULT_SHARE_MB)),
    )
    derivations = store.derived if store else None
    workspace = Workspace(Path(folder), boundary=boundary, private=[*private, *standing], derivations=derivations)
    own_code.note_workspace(str(workspace.root))
    for pattern in workspace.idle_private_patterns():
        if pattern in private:  # one from the settings covers every workspace, and need not match in each
            settings.note(say("private-pattern-unmatched", pattern, workspace.root))
    return workspace


def store_location(settings: Settings) -> PathLike:
    url = settings.text(DATABASE)
    if url and not is_postgres(url):
        raise ConfigError(f"{DATABASE.name} must look like postgresql://USER:PASSWORD@HOST/DATABASE.")
    return url or settings.home / STORE_FILE


def _check_parts(spec: Spec, host: Host) -> None:
    """Makes the kits' layers and reviews once now, so that a wrong one is refused before any run."""
    require_plain("A workflow", spec.workflow)
    layers = list(spec.middleware)
    for kit in host.kits:
        require_plain(f"A review of kit {kit.name}", *made_for(host, kit.reviews))
        for layer in made_for(host, kit.layers):
            layers.append(layer)
            if layer.phase not in PHASES:
                raise ConfigError(
                    f"Kit {kit.name} has a layer in the phase {layer.phase!r}. Use one of {', '.join(PHASES)}."
                )
    for layer in layers:
        for name in ("on_model", "on_tool"):
            require_plain(f"{type(layer).__name__}.{name}", getattr(layer, name, None))


def _items(spec: Spec, values: Sequence[Any]) -> list[Any]:
    """The values of a flag, one of which may list several on the command line."""
    return [item for each in values for item in (split_list(each) if spec.folder and isinstance(each, str) else [each])]


def _is_within(folder: PathLike, outer: PathLike) -> bool:
    return Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(outer))
