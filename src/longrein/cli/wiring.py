"""From flags to an agent."""

import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import filter as matching
from typing import Any

from longrein.cli.downloads import download_progress
from longrein.cli.flags import Flags
from longrein.cli.output import note, secrets
from longrein.cli.tool_files import load_tools
from longrein.core.errors import ConfigError
from longrein.core.limits import Limits
from longrein.engine.agent import Agent, checked_session
from longrein.engine.toolkit import MCP_FILE, ToolLike, choose_tools, open_workspace, store_location
from longrein.guards.routing import Routing
from longrein.guards.rules import parse_rules
from longrein.host.settings import Settings, split_list
from longrein.host.text import os_text
from longrein.models.choosing import ModelChooser, NoModelError
from longrein.store.log import SqlStore
from longrein.tools.tool import Tool
from longrein.workflows import plan_and_execute


def load_settings() -> Settings:
    settings = Settings.load()
    secrets.add(*settings.secrets())
    return settings


def open_store() -> SqlStore:
    return SqlStore(store_location(load_settings()))


def workspace_path(flags: Flags) -> str:
    return str(open_workspace(load_settings(), flags.workspace).root)


def limits_of(flags: Flags) -> Limits:
    given = {name: getattr(flags, name, None) for name in Limits.__struct_fields__}
    return Limits(**{name: value for name, value in given.items() if value is not None})


def tools_of(flags: Flags, settings: Settings) -> dict[str, str | Tool[..., Any]]:
    """Built-in tools by name, and the user's own, which replace built-in ones of the same name."""
    workspace = open_workspace(settings, flags.workspace)
    known: dict[str, str | Tool[..., Any]] = {
        tool.name: tool.name for tool in choose_tools(None, settings, workspace, may_read_private=False)
    }
    for tool in (*(tool for file in flags.tool_files for tool in load_tools(file)), *_from_servers(flags, settings)):
        if isinstance(known.get(tool.name), Tool):
            raise ConfigError(f"Two tools are named {tool.name}. Rename one with tool(name=...).")
        known[tool.name] = tool
    wanted = list(known) if flags.tools is None else split_list(flags.tools)
    ruled = [rule.tool for rule in parse_rules([*flags.allow, *flags.ask, *flags.deny])]
    for name in (*wanted, *ruled):
        if not matching(known, name) and "__" not in name:  # an MCP server may be down
            raise ConfigError(f"There is no tool named {name!r}. The tools are: {', '.join(known)}.")
    return {name: known[name] for pattern in wanted for name in matching(known, pattern)}


def _from_servers(flags: Flags, settings: Settings) -> list[Tool[..., Any]]:
    """Never from a file in the current folder that nobody named, since that would start its programs."""
    usual = settings.home / MCP_FILE
    files = dict.fromkeys(map(os.path.realpath, [*[str(usual)] * usual.is_file(), *map(os.path.expanduser, flags.mcp)]))
    if not files:
        return []
    from longrein.kits.mcp.config import entries_in
    from longrein.kits.mcp.tools import mcp_tools

    tools = mcp_tools({"mcpServers": {name: entry for file in files for name, entry in entries_in(file).items()}})
    secrets.add(*(secret for tool in tools for secret in tool.secrets))
    return tools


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

        flags = replace(flags, model=ask_for_model(str(settings.home / "config.toml")))
        routing = routing_of(flags, load_settings())
    return agent_on(routing, tools.values(), flags)


def agent_on(routing: Routing, tools: Iterable[ToolLike], flags: Flags) -> Agent:
    agent = Agent(
        routing.first,
        fallback=routing.fallbacks,
        escalate_to=routing.stronger or "",
        tools=tools,
        instructions=os_text(flags.instructions),
        limits=limits_of(flags),
        workspace=flags.workspace,
        private=[pattern for each in flags.private for pattern in split_list(each)],
        allow=flags.allow,
        ask=flags.ask,
        deny=flags.deny,
        workflow=plan_and_execute() if flags.plan else None,
    )
    agent._runner.setup = flags.with_absolute_paths().given() | {"folder": os.getcwd()}
    return agent


def session_of(agent: Agent, session: str | None, latest: bool) -> str | None:
    runner = agent._runner
    if latest and session:
        raise ConfigError("Give -c or --session, not both.")
    if latest and not (session := runner.store.sessions.latest(runner.folder)):
        note("This workspace has no earlier session, so a new one starts.")
    elif session and not runner.store.read(checked_session(session), limit=1):
        note(f"There is no session {session} yet, so it starts now.")
    return session
