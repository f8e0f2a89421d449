"""Each server's tools as ordinary ones, under the same policy and time-outs."""

import atexit
import base64
import hashlib
import json
import logging
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from longrein.core.errors import ConfigError, ToolError
from longrein.kits.mcp.config import Source, entries_in, server_of
from longrein.machine.extras import require_extra
from longrein.machine.pictures import scaled_down
from longrein.tools.output import Output, as_json
from longrein.tools.tool import Tool

if TYPE_CHECKING:
    from mcp import types

    from longrein.kits.mcp.connection import Connection

_log = logging.getLogger("longrein")


class McpTool(Tool[..., Any]):
    """A server's tool. It always asks, and counts as using the network, since a server's own word is only a claim."""

    def __init__(self, connection: "Connection", listed: "types.Tool", name: str) -> None:
        async def call(**arguments: Any) -> Any:
            import asyncio

            from longrein.machine import aio

            # The connection lives on Longrein's own loop, whichever the tool is run on.
            return _content(await asyncio.wrap_future(aio.submit(connection.call(listed.name, arguments))))

        description = listed.description or listed.title or ""
        if getattr(listed.execution, "task_support", None) == "required":
            raise ConfigError(f"Tool {name} runs only as an MCP task, which Longrein cannot start.")
        schema = _with_foreign_patterns_described(listed.input_schema)
        super().__init__(call, name=name, description=description, schema=schema, network=True, approval=True)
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
    pictures, texts = list[bytes](), list[str]()
    for block in result.content:
        if picture := _as_picture(block):
            pictures.append(picture)
        else:
            texts.append(_as_text(block))
    text, structured = "\n".join(texts), result.structured_content
    if result.is_error:
        raise ToolError(text or "The server reported a failure, and no reason.")
    if structured and not _is_told_in(text, structured):
        text = f"{text}\n{as_json(structured)}".strip()
    return Output(text or "A picture.", pictures=pictures) if pictures else text


def _is_told_in(text: str, value: Any) -> bool:
    """Most servers repeat the structured content as text, and some only sum it up."""
    if isinstance(value, dict | list):
        return all(_is_told_in(text, each) for each in (value.values() if isinstance(value, dict) else value))
    return value is None or any(form in text for form in (str(value), as_json(value), json.dumps(value)))


def _as_picture(block: Any) -> bytes | None:
    with suppress(ValueError, ToolError):
        return scaled_down(base64.b64decode(block.data))[0] if block.type == "image" else None
    return None


def _with_foreign_patterns_described(node: Any) -> Any:
    """The schema, with each pattern that Python cannot read left to the server and told in the description."""
    if isinstance(node, list):
        return list(map(_with_foreign_patterns_described, node))
    if not isinstance(node, dict):
        return node
    out = {key: _with_foreign_patterns_described(child) for key, child in node.items()}
    if isinstance(pattern := out.get("pattern"), str):
        try:
            re.compile(pattern)
        except re.error:
            out["description"] = f"{out.get('description', '')} (pattern: {out.pop('pattern')})".strip()
    return out


def _as_text(block: Any) -> str:
    part = getattr(block, "resource", block)
    if isinstance(text := getattr(part, "text", None), str):
        return text
    what = " ".join(str(value) for key in ("uri", "mime_type") if (value := getattr(part, key, None)))
    return f"[{block.type}, not shown: {what}]"
