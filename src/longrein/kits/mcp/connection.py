"""One server, kept connected on the shared event loop, and connected again if it has died."""

import asyncio
import tempfile
from contextlib import AsyncExitStack, suppress
from typing import Any, TextIO

import httpx2
import mcp
from mcp import types

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.kits.mcp.config import Server
from longrein.machine import aio, net

CONNECT_SECONDS = 30
MOST_TOOLS = 1000


class Connection:
    def __init__(self, name: str, server: Server) -> None:
        self.name, self.server = name, server
        self._keeper: asyncio.Task[None] | None = None
        self._client: asyncio.Future[mcp.Client] | None = None

    async def tools(self) -> list[types.Tool]:
        client, tools, cursor = await self._connected(), list[types.Tool](), None
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                while len(tools) < MOST_TOOLS:
                    page = await client.list_tools(cursor=cursor)
                    tools += page.tools
                    if (cursor := page.next_cursor) is None:
                        break
        except Exception as error:
            await self._disconnect()
            raise ToolError(f"The MCP server {self.name} did not list its tools: {_cause(error)}.") from error
        return tools

    async def call(self, tool: str, arguments: Json) -> types.CallToolResult:
        """Call one of the server's tools. A failed call is not sent again, since it may have had its effect."""
        client = await self._connected()
        try:
            return await client.call_tool(tool, arguments)
        except Exception as error:
            if isinstance(error, mcp.MCPError) and error.code != types.CONNECTION_CLOSED:
                if "session" in str(error).lower():  # the server has restarted, and forgotten it
                    await self._disconnect()
                raise ToolError(f"The MCP server {self.name} refused the call: {_cause(error)}.") from error
            await self._disconnect()
            raise ToolError(
                f"The MCP server {self.name} went away ({_cause(error)}), so the call's outcome is unknown. "
                "The next call connects again."
            ) from error

    def close(self) -> None:
        if self._keeper:
            with suppress(TimeoutError):
                aio.submit(self._disconnect()).result(10)

    async def _connected(self) -> mcp.Client:
        if self._client is None or self._keeper is None or self._keeper.done():
            self._client = asyncio.get_running_loop().create_future()
            self._keeper = asyncio.create_task(self._keep(self._client))
        try:
            return await asyncio.wait_for(asyncio.shield(self._client), CONNECT_SECONDS)
        except TimeoutError:
            await self._disconnect()
            raise ToolError(f"The MCP server {self.name} did not answer in {CONNECT_SECONDS} seconds.") from None

    async def _disconnect(self) -> None:
        if keeper := self._keeper:
            self._keeper = None
            keeper.cancel()
            await asyncio.wait([keeper])

    async def _keep(self, ready: "asyncio.Future[mcp.Client]") -> None:
        """Connect, and stay so until cancelled. This is a task since the SDK's client must be left where it began."""
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with AsyncExitStack() as stack:
                    client = mcp.Client(await self._transport(stack, log))
                    ready.set_result(await stack.enter_async_context(client))
                    await asyncio.Event().wait()
            except Exception as error:
                if not ready.done():
                    log.seek(0)
                    said = "".join(f" It said: {line[:200]}" for line in log.read(100_000).strip().splitlines()[-1:])
                    ready.set_exception(ToolError(f"The MCP server {self.name} did not start: {_cause(error)}.{said}"))

    async def _transport(self, stack: AsyncExitStack, log: TextIO | Any) -> Any:
        server = self.server
        if server.command:
            from mcp.client.stdio import stdio_client

            given = mcp.StdioServerParameters(command=server.command, args=server.args, env=server.env, cwd=server.cwd)
            return stdio_client(given, errlog=log)
        if server.type == "sse":
            raise ToolError("the old SSE transport is not supported; use its streamable HTTP address")
        from mcp.client.streamable_http import streamable_http_client

        timeout = httpx2.Timeout(None, connect=net.CONNECT_SECONDS)  # each call has its own
        http = httpx2.AsyncClient(
            headers=server.headers, proxy=net.proxy_for(server.url), trust_env=False, timeout=timeout
        )
        return streamable_http_client(server.url, http_client=await stack.enter_async_context(http))


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
