"""One server, kept connected on the shared event loop, and connected again if it has died or hangs."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, TextIO, TypeVar

import httpx2
import mcp
from mcp import types
from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.kits.mcp.config import Server
from longrein.machine import aio, net

CONNECT_SECONDS = 30
MOST_LISTED = 1000
_PROBE_SECONDS, _PROBES = 1.5, 3  # a restart loses whatever state the server has

T = TypeVar("T")


class Offer(Struct):
    tools: list[types.Tool]
    instructions: str
    resources: list[str]  # a line on each


class Connection:
    def __init__(self, name: str, server: Server) -> None:
        self.name, self.server = name, server
        self._keeper: asyncio.Task[None] | None = None
        self._leaving: set[asyncio.Task[None]] = set()
        self._client: asyncio.Future[mcp.Client] | None = None
        self._has_exited: Callable[[], bool] = bool
        self._waiting = 0  # how many requests are waiting for their answers
        self._may_hang = False  # one was given up
        self._checking = asyncio.Lock()

    async def offer(self) -> Offer:
        client = await self._connected()
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                has_only_resources = client.server_capabilities.resources and not client.server_capabilities.tools
                tools = [] if has_only_resources else await _listed(client.list_tools, "tools", "name")
                return Offer(tools, client.instructions or "", await _resources(client))
        except Exception as error:
            self._disconnect()
            raise ToolError(f"The MCP server {self.name} did not list its tools: {_cause(error)}.") from error

    async def call(self, tool: str, arguments: Json) -> types.CallToolResult:
        return await self._request(lambda client: client.call_tool(tool, arguments))

    async def resources(self) -> list[str]:
        return await self._request(_resources)

    async def read(self, uri: str) -> types.ReadResourceResult:
        return await self._request(lambda client: client.read_resource(uri))

    def close(self) -> None:
        async def leave() -> None:
            self._disconnect()
            await asyncio.gather(*self._leaving, return_exceptions=True)

        if self._keeper or self._leaving:
            with suppress(TimeoutError):
                aio.submit(leave()).result(10)

    async def _request(self, send: Callable[[mcp.Client], Awaitable[T]], is_first_try: bool = True) -> T:
        """A failed request is not sent again if it may have had its effect."""
        client = await self._responsive()
        self._waiting += 1
        try:
            return await send(client)
        except asyncio.CancelledError:
            self._may_hang = True
            raise
        except Exception as error:
            is_refusal = isinstance(error, mcp.MCPError) and error.code != types.CONNECTION_CLOSED
            is_forgotten = isinstance(error, mcp.SessionNotFoundError)  # it has restarted, and carried nothing out
            if not is_refusal or is_forgotten or "session" in str(error).lower():
                self._disconnect(client)
            if is_forgotten and is_first_try:
                return await self._request(send, is_first_try=False)
            if is_refusal:
                raise ToolError(f"The MCP server {self.name} refused the call: {_cause(error)}.") from error
            raise ToolError(
                f"The MCP server {self.name} went away ({_cause(error)}), so the call's outcome is unknown. "
                "The next call connects again."
            ) from error
        finally:
            self._waiting -= 1

    async def _responsive(self) -> mcp.Client:
        """The client of a server that is alive, and that still answers if a request to it was given up."""
        async with self._checking:
            if self._has_exited():
                self._disconnect()
            unanswered = 0
            while self._may_hang:
                if await _answers(await self._connected()):
                    self._may_hang = False
                elif (unanswered := 0 if self._waiting else unanswered + 1) == _PROBES:  # or it may be busy with those
                    self._may_hang = False
                    self._disconnect()
        return await self._connected()

    async def _connected(self) -> mcp.Client:
        if self._client is None or self._keeper is None or self._keeper.done():
            self._client = asyncio.get_running_loop().create_future()
            self._keeper = asyncio.create_task(self._keep(self._client))
        try:
            return await asyncio.wait_for(asyncio.shield(self._client), CONNECT_SECONDS)
        except TimeoutError:
            self._disconnect()
            raise ToolError(f"The MCP server {self.name} did not answer in {CONNECT_SECONDS} seconds.") from None

    def _disconnect(self, failed: mcp.Client | None = None) -> None:
        """Lets go of the server, unless it was an earlier connection that failed. One that hangs is slow to go."""
        ready = self._client
        if failed and not (ready and ready.done() and not ready.exception() and ready.result() is failed):
            return
        if keeper := self._keeper:
            self._keeper, self._has_exited, self._may_hang = None, bool, False
            self._leaving.add(keeper)
            keeper.add_done_callback(self._leaving.discard)
            keeper.cancel()

    async def _keep(self, ready: "asyncio.Future[mcp.Client]") -> None:
        """Connect, and stay so until cancelled. This is a task since the SDK's client must be left where it began."""
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with AsyncExitStack() as stack:
                    # The SDK's check would throw away the result of a call that has had its effect.
                    client = mcp.Client(await self._transport(stack, log), validate_tool_results=False)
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
            return self._watched(stdio_client(given, errlog=log))
        if server.type == "sse":
            raise ToolError("the old SSE transport is not supported; use its streamable HTTP address")
        from mcp.client.streamable_http import streamable_http_client

        timeout = httpx2.Timeout(None, connect=net.CONNECT_SECONDS)  # each call has its own
        http = httpx2.AsyncClient(
            headers=server.headers, proxy=net.proxy_for(server.url), trust_env=False, timeout=timeout
        )
        return streamable_http_client(server.url, http_client=await stack.enter_async_context(http))

    @asynccontextmanager
    async def _watched(self, transport: Any) -> AsyncIterator[Any]:
        """The SDK hides the process, but closes the stream of its output when that ends."""
        async with transport as (output, given):
            self._has_exited = lambda: not output.statistics().open_send_streams
            yield output, given


async def _answers(client: mcp.Client) -> bool:
    """A refusal is an answer too."""
    try:
        await asyncio.wait_for(client.list_tools(cache_mode="bypass"), _PROBE_SECONDS)
    except Exception as error:
        await asyncio.sleep(0.1)
        return isinstance(error, mcp.MCPError) and error.code != types.CONNECTION_CLOSED
    return True


async def _listed(page_at: Callable[..., Awaitable[Any]], field: str, key: str) -> list[Any]:
    """Every page of a list. Some servers give the same cursor, or the same items, again and again."""
    found, cursors = dict[str, Any](), [None]
    while len(found) < MOST_LISTED and len(cursors) < MOST_LISTED:
        page = await page_at(cursor=cursors[-1])
        found |= {getattr(each, key): each for each in getattr(page, field)}
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return list(found.values())


async def _resources(client: mcp.Client) -> list[str]:
    kinds = [
        (client.list_resources, "resources", "uri"),
        (client.list_resource_templates, "resource_templates", "uri_template"),
    ]
    lines = list[str]()
    for page_at, field, key in kinds if client.server_capabilities.resources else ():
        with suppress(mcp.MCPError):  # many have only one of the two lists
            lines += [
                " ".join(f"{getattr(each, key)} - {each.description or each.title or each.name}".split())
                for each in await _listed(page_at, field, key)
            ]
    return lines


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
