"""Each server's tools as ordinary ones, under the same policy and time-outs."""

import atexit
import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from longrein.core.errors import ConfigError, ToolError
from longrein.core.messages import Json
from longrein.core.tokens import clip
from longrein.kits.mcp.config import Source, entries_in, server_of
from longrein.kits.mcp.content import result_of_resource, result_of_tool
from longrein.machine.extras import require_extra
from longrein.tools.given_schema import with_foreign_patterns_described
from longrein.tools.tool import Tool

if TYPE_CHECKING:
    from mcp import types

    from longrein.kits.mcp.connection import Connection, Offer

_GUIDE_TOKENS = 1000
_log = logging.getLogger("longrein")


class McpTool(Tool[..., Any]):
    """A server's tool. It always asks, and counts as using the network, since a server's own word is only a claim."""

    def __init__(self, connection: "Connection", function: Callable[..., Any], name: str, **options: Any) -> None:
        async def call(**arguments: Any) -> Any:
            import asyncio

            from longrein.machine import aio

            # The connection lives on Longrein's own loop, whichever the tool is run on.
            return await asyncio.wrap_future(aio.submit(function(arguments)))

        super().__init__(call, name=name, network=True, approval=True, **options)
        self._connection, self.secrets = connection, connection.server.secrets()

    def release(self) -> None:
        self._connection.close()


def mcp_tools(config: Source) -> list[Tool[..., Any]]:
    """Connect to the servers in a `mcpServers` file or dictionary. Each tool is named SERVER__TOOL.

    A server that cannot be used is left out, with a warning on the "longrein" logger. If it is `required`, that
    raises `ConfigError`.
    """
    if not (entries := entries_in(config)):
        return []
    require_extra("mcp", "An MCP server")
    from longrein.kits.mcp.connection import Connection
    from longrein.machine import aio

    logging.getLogger("mcp").addHandler(logging.NullHandler())  # or its tracebacks reach the terminal
    connections = []
    for name, entry in entries.items():
        try:
            if not (server := server_of(entry)).disabled:
                connections.append(Connection(name, server))
                atexit.register(connections[-1].close)
        except ConfigError as error:
            is_required = isinstance(entry, Mapping) and bool(entry.get("required")) and not entry.get("disabled")
            _go_without(f"The MCP server {name} cannot be used: {str(error).rstrip('.')}.", is_required)
    tools: dict[str, Tool[..., Any]] = {}
    with ExitStack() as if_refused:
        for connection in connections:
            if_refused.callback(connection.close)
        for connection, offer in [(each, aio.submit(each.offer())) for each in connections]:
            try:
                _add_tools(connection, offer.result(), tools)
            except ToolError as error:
                _go_without(str(error), connection.server.required)
        if_refused.pop_all()
    return list(tools.values())


def _go_without(cause: str, is_required: bool) -> None:
    if is_required:
        raise ConfigError(f"{cause} It is required.") from None
    _log.warning("%s Going on without it.", cause)


def _add_tools(connection: "Connection", offer: "Offer", tools: dict[str, Tool[..., Any]]) -> None:
    guide = clip(offer.instructions.strip(), _GUIDE_TOKENS)
    for listed in offer.tools:
        name = _name(connection.name, listed.name, taken=tools)
        try:
            tools[name] = tool_for(connection, listed, name, guide)
        except ConfigError as error:
            _log.warning("%s It is left out.", error)
    if offer.resources:
        name = _name(connection.name, "read_resource", taken=tools)
        tools[name] = _reader_for(connection, offer.resources, name, guide)


def tool_for(connection: "Connection", listed: "types.Tool", name: str, guide: str = "") -> McpTool:
    async def call(arguments: Json) -> Any:
        return result_of_tool(await connection.call(listed.name, arguments))

    if getattr(listed.execution, "task_support", None) == "required":
        raise ConfigError(f"Tool {name} runs only as an MCP task, which Longrein cannot start.")
    description = listed.description or listed.title or ""
    if not (written := f"{connection.name} {listed.name}").isascii():  # its name has only their sound
        description = f"{written}: {description}".removesuffix(": ")
    schema = with_foreign_patterns_described(listed.input_schema)
    return McpTool(connection, call, name, description=description, schema=schema, guide=guide)


def _reader_for(connection: "Connection", resources: list[str], name: str, guide: str) -> McpTool:
    async def read(arguments: Json) -> Any:
        if uri := arguments.get("uri"):
            return result_of_resource(await connection.read(uri))
        return "\n".join(await connection.resources())

    some = clip("\n".join(resources), _GUIDE_TOKENS // 2)
    description = f"Read a resource of the server {connection.name}. With no uri, list them all. It has:\n{some}"
    schema = {"type": "object", "properties": {"uri": {"type": "string"}}}
    return McpTool(connection, read, name, description=description, schema=schema, guide=guide, read_only=True)


def tools_in_files(files: Iterable[str]) -> list[Tool[..., Any]]:
    """The tools of several files' servers. Where two servers have one name, the later file's is used."""
    real = dict.fromkeys(map(os.path.realpath, files))
    return mcp_tools({"mcpServers": {name: entry for file in real for name, entry in entries_in(file).items()}})


def _name(server: str, tool: str, taken: dict[str, Any]) -> str:
    """A name that providers accept. They refuse dots, long names, and Chinese, which becomes pinyin."""
    from anyascii import anyascii

    written = f"{server}__{tool}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", anyascii(written))
    if len(name) <= 64 and name not in taken:
        return name
    return f"{name[:57]}_{hashlib.sha256(written.encode(errors='replace')).hexdigest()[:6]}"
