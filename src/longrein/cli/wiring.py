"""From flags to an agent."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from longrein.agent import Agent, checked_session
from longrein.cli.downloads import download_progress
from longrein.cli.flags import Flags
from longrein.cli.output import note, secrets
from longrein.cli.tool_files import load_tools
from longrein.config.models import ModelChooser, NoModelError
from longrein.config.settings import Settings, split_list
from longrein.config.toolkit import ToolLike, choose_tools, open_workspace
from longrein.core.errors import ConfigError
from longrein.core.limits import Limits
from longrein.middleware.routing import Routing
from longrein.support.text import os_text
from longrein.tools.tool import Tool


def load_settings() -> Settings:
    settings = Settings.load()
    secrets.add(*settings.secrets())
    return settings


def limits_of(flags: Flags) -> Limits:
    given = {name: getattr(flags, name, None) for name in Limits.__struct_fields__}
    return Limits(**{name: value for name, value in given.items() if value is not None})


def tools_of(flags: Flags, settings: Settings) -> dict[str, str | Tool[..., Any]]:
    """Built-in tools by name, and the user's own, which replace built-in ones of the same name."""
    workspace = open_workspace(settings, flags.workspace)
    known: dict[str, str | Tool[..., Any]] = {
        tool.name: tool.name for tool in choose_tools(None, settings, workspace, may_read_private=False)
    }
    for tool in (tool for file in flags.tool_files for tool in load_tools(file)):
        if isinstance(known.get(tool.name), Tool):
            raise ConfigError(f"Two tools are named {tool.name}. Rename one with tool(name=...).")
        known[tool.name] = tool
    wanted = list(known) if flags.tools is None else split_list(flags.tools)
    for name in (*wanted, *flags.allow):
        if name not in known:
            raise ConfigError(f"There is no tool named {name!r}. The tools are: {', '.join(known)}.")
    return {name: known[name] for name in wanted}


def routing_of(flags: Flags, settings: Settings) -> Routing:
    fallback = [name for each in flags.fallback for name in split_list(each)] or None
    already_noted = len(settings.notes)
    with download_progress() as progress:
        chooser = ModelChooser(settings, flags.temperature, not flags.no_stream, progress)
        routing = chooser.route(flags.model, fallback, flags.escalate_to)
    for text in settings.notes[already_noted:]:
        note(f"warning: {text}")
    return routing


def build_agent(flags: Flags, *, may_ask: bool = False) -> Agent:
    settings = load_settings()
    limits_of(flags)  # checked, like the tools, before the model, which may be a long download
    tools = tools_of(flags, settings)
    try:
        routing = routing_of(flags, settings)
    except NoModelError:
        if not (may_ask and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        from longrein.cli.first_run import ask_for_model

        model = ask_for_model(str(settings.home / "config.toml"))
        routing = routing_of(replace(flags, model=model), load_settings())
    return agent_on(routing, tools.values(), flags)


def agent_on(routing: Routing, tools: Iterable[ToolLike], flags: Flags) -> Agent:
    return Agent(
        routing.first,
        fallback=routing.fallbacks,
        escalate_to=routing.stronger or "",
        tools=tools,
        instructions=os_text(flags.instructions),
        limits=limits_of(flags),
        workspace=flags.workspace,
        private=[pattern for each in flags.private for pattern in split_list(each)],
    )


def session_of(agent: Agent, session: str | None, latest: bool) -> str | None:
    runner = agent._runner
    if latest and session:
        raise ConfigError("Give -c or --session, not both.")
    if latest and not (session := runner.store.latest_session(str(runner.workspace.root))):
        note("This workspace has no earlier session, so a new one starts.")
    elif session and not runner.store.read(checked_session(session), limit=1):
        note(f"There is no session {session} yet, so it starts now.")
    return session
