"""The workspace and the tools that an agent's arguments and the settings describe."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from longrein.core.errors import ConfigError
from longrein.engine.catalog import Services, builtin_tools
from longrein.guards.rules import Rules, parse_rules
from longrein.host.settings import Settings, checked_key, split_list
from longrein.host.workspace import Workspace
from longrein.kits.assist.parts import PARTS, PROFILES, Help
from longrein.kits.memory.memory import Memory
from longrein.kits.memory.settings import open_memory
from longrein.kits.memory.tools import MemoryTools
from longrein.kits.tables.analyst import AUDIT_FILE, CACHE_FOLDER
from longrein.kits.tables.settings import sql_policy
from longrein.kits.weather.forecast import OpenMeteo
from longrein.kits.web import addresses
from longrein.kits.web.search import SearchServices
from longrein.store.database import is_postgres
from longrein.store.log import SqlStore
from longrein.tools.tool import Tool

STORE_FILE = "longrein.db"
MCP_FILE = "mcp.json"

ToolLike = Tool[..., Any] | Callable[..., Any] | str
PathLike = str | os.PathLike[str]


def open_workspace(
    settings: Settings, folder: PathLike | None, private: Sequence[str] = (), store: PathLike | None = None
) -> Workspace:
    if folder is None and (found := settings.find("AGENT_WORKSPACE")):
        folder = os.path.expanduser(found.value)
        if not found.trusted and not _is_below_here(folder):
            raise ConfigError(f"{found} points outside this folder, which a .env may not do. Pass it with -w instead.")
    if folder is None:  # a link named workspace is the folder's choice, not the user's
        folder = "workspace" if os.path.isdir("workspace") and _is_below_here("workspace") else "."
    # Every source adds to the private paths, and none can take one away.
    patterns = [pattern for found in settings.everywhere("LONGREIN_PRIVATE") for pattern in split_list(found.value)]
    own_files = [
        settings.home / name for name in ("config.toml", MCP_FILE, "history", STORE_FILE, AUDIT_FILE, CACHE_FOLDER)
    ]
    if not Path(os.path.realpath(os.path.expanduser(folder))).is_relative_to(os.path.realpath(settings.home)):
        own_files.append(settings.home)  # whole, so that no command can create a settings file in it
    own_files += [Path(store)] if store else []
    workspace = Workspace(Path(folder), hidden=own_files, private=[*private, *patterns])
    settings.notes += [
        f"The private pattern {pattern} matches no file in {workspace.root}."
        for pattern in workspace.idle_private_patterns()
        if pattern in private  # one from the settings covers every workspace, and need not match in each
    ]
    return workspace


def store_location(settings: Settings) -> PathLike:
    url = settings.trusted_text("LONGREIN_DATABASE_URL")
    if url and not is_postgres(url):
        raise ConfigError("LONGREIN_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE.")
    return url or settings.home / STORE_FILE


def choose_tools(
    wanted: Iterable[ToolLike] | None,
    settings: Settings,
    workspace: Workspace,
    *,
    may_read_private: bool,
    memory: Memory | None = None,
) -> list[Tool[..., Any]]:
    """A string names a built-in tool, and None means all of them."""
    if isinstance(wanted, str) or callable(wanted):
        raise ConfigError("tools must be a list, even of one tool.")
    guard = addresses.AddressGuard(fetchable_hosts(settings))
    services = Services(_open_meteo(settings), _search(settings), guard, sql_policy(settings), settings.home)
    available = builtin_tools(workspace, services, may_read_private=may_read_private)
    memory = memory or open_memory(settings, workspace, lambda: SqlStore(store_location(settings)).notes)
    available |= {tool.name: tool for tool in MemoryTools(memory).tools()}
    tools = []
    for each in available if wanted is None else wanted:
        if isinstance(each, str) and each not in available:
            raise ConfigError(f"There is no tool named {each!r}. The built-in tools are: {', '.join(available)}.")
        tools.append(available[each] if isinstance(each, str) else each if isinstance(each, Tool) else Tool(each))
    return tools


def choose_rules(settings: Settings, allow: Sequence[str], ask: Sequence[str], deny: Sequence[str]) -> Rules:
    """Every source can add a rule that asks or denies. A `.env` cannot allow anything."""
    return Rules(
        allow=parse_rules([*allow, settings.trusted_text("LONGREIN_ALLOW")]),
        ask=parse_rules([*ask, *(found.value for found in settings.everywhere("LONGREIN_ASK"))]),
        deny=parse_rules([*deny, *(found.value for found in settings.everywhere("LONGREIN_DENY"))]),
    )


def choose_help(settings: Settings) -> Help:
    without = frozenset(split_list(settings.text("LONGREIN_WITHOUT")))
    if unknown := without - set(PARTS):
        raise ConfigError(f"LONGREIN_WITHOUT (--without) names {min(unknown)!r}. The parts are: {', '.join(PARTS)}.")
    return Help(settings.choice("LONGREIN_PROFILE", PROFILES), without)


def _is_below_here(folder: PathLike) -> bool:
    return Path(os.path.realpath(folder)).is_relative_to(os.path.realpath("."))


def fetchable_hosts(settings: Settings) -> list[str]:
    written = split_list(settings.trusted_text(addresses.SETTING))
    return [host.rpartition("://")[2].partition("/")[0] for host in written]


def _open_meteo(settings: Settings) -> OpenMeteo:
    geocoding, forecast = settings.url("LONGREIN_GEOCODING_URL"), settings.url("LONGREIN_FORECAST_URL")
    return OpenMeteo(geocoding or OpenMeteo.geocoding_url, forecast or OpenMeteo.forecast_url)


def _search(settings: Settings) -> SearchServices:
    tavily, bocha = (checked_key(settings.find(name)) for name in ("TAVILY_API_KEY", "BOCHA_API_KEY"))
    return SearchServices(tavily, bocha, settings.url("SEARXNG_URL"))
