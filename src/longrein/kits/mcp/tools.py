"""Each server's tools as ordinary ones, under the same policy and time-outs."""

import atexit
import hashlib
import logging
import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from longrein.core.errors import ConfigError, ToolError
from longrein.host.extras import require_extra
from longrein.kits.mcp.config import Source, entries_in, server_of
from longrein.tools.tool import Tool

if TYPE_CHECKING:
    from mcp import types

    from longrein.kits.mcp.connection import Connection

_log = logging.getLogger("longrein")


class McpTool(Tool[..., Any]):
    """A server's tool. It always asks, and counts as using the network, since a server's own word is only a claim."""

    def __init__(self, connection: "Connection", listed: "types.Tool", name: str) -> None:
        async def call(**arguments: Any) -> Any:
            return _content(await connection.call(listed.name, arguments))

        description = listed.description or listed.title or ""
        super().__init__(
            call, name=name, description=description, schema=listed.input_schema, network=True, approval=True
        )
        self._connection, self.secrets = connection, connection.server.secrets()

    def release(self) -> None:
        self._connection.close()


def mcp_tools(config: Source) -> list[Tool[..., Any]]:
    """Connect to the servers in a `mcpServers` file or dictionary. Each tool is named SERVER__TOOL.

    A server that cannot be used is left out, with a warning on the "longrein" logger.
    """
    if not (entries := entries_in(config)):
        return []
    require_extra("mcp", "An MCP server")
    from longrein.host import aio
    from longrein.kits.mcp.connection import Connection

    logging.getLogger("mcp").addHandler(logging.NullHandler())  # or its tracebacks reach the terminal
    connections = []
    for name, entry in entries.items():
        try:
            if not (server := server_of(entry)).disabled:
                connections.append(Connection(name, server))
                atexit.register(connections[-1].close)
        except ConfigError as error:
            _log.warning("The MCP server %s is left out: %s.", name, str(error).rstrip("."))
    tools: dict[str, Tool[..., Any]] = {}
    for connection, listing in [(each, aio.submit(each.tools())) for each in connections]:
        try:
            listed = listing.result()
        except ToolError as error:
            _log.warning("%s Going on without it.", error)
            continue
        for each in listed:
            name = _name(connection.name, each.name, taken=tools)
            try:
                tools[name] = McpTool(connection, each, name)
            except ConfigError as error:
                _log.warning("%s It is left out.", error)
    return list(tools.values())


def tools_in_files(files: Iterable[str]) -> list[Tool[..., Any]]:
    """The tools of several files' servers. Where two servers have one name, the later file's is used."""
    real = dict.fromkeys(map(os.path.realpath, files))
    return mcp_tools({"mcpServers": {name: entry for file in real for name, entry in entries_in(file).items()}})


def _name(server: str, tool: str, taken: dict[str, Any]) -> str:
    """A name that providers accept. MCP allows dots and 128 characters, which they do not."""
    written = f"{server}__{tool}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", written)
    if len(name) <= 64 and name not in taken:
        return name
    return f"{name[:57]}_{hashlib.sha256(written.encode(errors='replace')).hexdigest()[:6]}"


def _content(result: "types.CallToolResult") -> Any:
    text = "\n".join(map(_as_text, result.content))
    if result.is_error:
        raise ToolError(text or "The server reported a failure, and no reason.")
    return text or result.structured_content


def _as_text(block: Any) -> str:
    part = getattr(block, "resource", block)
    if isinstance(text := getattr(part, "text", None), str):
        return text
    what = " ".join(str(value) for key in ("uri", "mime_type") if (value := getattr(part, key, None)))
    return f"[{block.type}, not shown: {what}]"
