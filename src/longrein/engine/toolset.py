"""The kits and tools that a spec asks for."""

import fnmatch
import os
from collections.abc import Callable, Collection
from typing import Any

from longrein import assist
from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.engine.installed_kits import installed_kit, installed_kits
from longrein.engine.spec import Spec
from longrein.engine.tool_files import load_tools
from longrein.guards.rules import parse_rules
from longrein.kits import built_in_kits
from longrein.machine.settings import MCP_FILE, Settings, split_list
from longrein.tools.kit import Host, Kit, made_for
from longrein.tools.registry import Registry
from longrein.tools.tool import Tool

ToolLike = Kit | Callable[..., Any] | str


def own_kits() -> list[Kit]:
    """Longrein's own: the built-in kits, and the help for small models."""
    return [*built_in_kits(), assist.kit]


def with_tools_loaded(spec: Spec, settings: Settings) -> Spec:
    """Runs the spec's tool files and connects to its MCP servers, unless that has been done."""
    if spec.added is not None:
        return spec
    added = [each for file in spec.tool_files for each in load_tools(file)]
    added += [installed_kit(name, installed_kits()) for name in spec.kits]
    files = [os.path.expanduser(file) for file in spec.mcp]
    # Never a file in the current folder that nobody named, since that would start its programs.
    if spec.folder and not spec.agent and spec.only is None and (settings.home / MCP_FILE).is_file():
        files.insert(0, str(settings.home / MCP_FILE))
    if files:
        from longrein.kits.mcp.tools import tools_in_files

        added += tools_in_files(files)
    return spec.changed(added=added)


def choose_tools(spec: Spec, host: Host) -> tuple[list[Kit], Registry]:
    """Longrein's kits and the user's, and the tools that the spec chooses. An added tool replaces a built-in."""
    kits = own_kits()
    built_in = {tool.name: tool for kit in kits for tool in _tools_of(kit, host)}
    for tool in built_in.values():
        tool.is_built_in = True
    host.built_in = {name: tool.traits for name, tool in built_in.items()}
    wanted, given = [_named(each, built_in) for each in (*(spec.only or ()), *(spec.added or ()))], []
    for each in wanted:
        if isinstance(each, str):
            given.append(built_in[each])
        else:
            given += _tools_of(each if isinstance(each, Kit) else Kit("", [each]), host)
    known = Registry(given).tools
    if spec.only is None:
        known = built_in | known
    patterns = list(known) if spec.tools is None else split_list(spec.tools)
    if spec.folder and spec.only is None:
        _check_names([*patterns, *(rule.tool for rule in parse_rules([*spec.allow, *spec.ask, *spec.deny]))], known)
    chosen = known if spec.tools is None else {n: known[n] for each in patterns for n in fnmatch.filter(known, each)}
    named = [*(each for each in wanted if isinstance(each, str)), *split_list(spec.tools or "")]
    host.may_ask = any(tool.traits.asks_user and name in named for name, tool in chosen.items())
    return [*kits, *(each for each in wanted if isinstance(each, Kit))], Registry(chosen.values())


def _named(wanted: ToolLike, built_in: Collection[str]) -> ToolLike:
    """What was given; but for a name that is no built-in tool's, the installed kit that has it."""
    if not isinstance(wanted, str) or wanted in built_in:
        return wanted
    if wanted not in (offered := installed_kits()):
        kits = f" The installed kits are: {', '.join(offered)}." if offered else ""
        raise ConfigError(f"There is no tool named {wanted!r}. The built-in tools are: {', '.join(built_in)}.{kits}")
    return installed_kit(wanted, offered)


def _tools_of(kit: Kit, host: Host) -> list[Tool[..., Any]]:
    return [each if isinstance(each, Tool) else Tool(each) for each in made_for(host, kit.tools)]


def _check_names(patterns: list[str], known: Collection[str]) -> None:
    for pattern in patterns:
        # A name with __ is of an MCP tool, whose server may be down.
        if pattern not in known and not fnmatch.filter(known, pattern) and "__" not in pattern:
            raise ConfigError(say("no-such-tool", repr(pattern), ", ".join(known)))
