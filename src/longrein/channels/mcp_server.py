"""Offers the tools that read to another agent. Each call is a run, so the rules, the masks and the trace all hold."""

import asyncio
import base64
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from msgspec.structs import replace

from longrein import __version__
from longrein.core.abort import Abort
from longrein.core.errors import LongreinError, ToolError
from longrein.core.ids import new_id
from longrein.core.messages import Json, ToolCall, ToolResult
from longrein.core.words import say
from longrein.engine.asking import Asked
from longrein.engine.runner import Runner, unheard
from longrein.machine.text import paragraphs
from longrein.store.sessions import MCP_PREFIX
from longrein.tools.output import as_json

TOOLS = ("files_list", "files_search", "files_read", "docs_search", "sql_schema", "sql_query", "docs_extract")
_CALLS_A_SESSION = 200


class Offered:
    """`with_a_model` makes the agent that extracts. It is called only when needed, since it may download one."""

    def __init__(self, runner: Runner, with_a_model: Callable[[], Runner]) -> None:
        self._runner, self._with_a_model = _for_a_stranger(runner), cache(lambda: _for_a_stranger(with_a_model()))
        self.tools = {name: tool for name, tool in runner.host.tools.tools.items() if name in TOOLS}
        self._idle: list[tuple[str, int]] = []  # sessions, each with its count of calls

    def call(self, name: str, arguments: Json, abort: Abort) -> ToolResult:
        if not (tool := self.tools.get(name)):
            raise ToolError(say("no-such-tool", repr(name), ", ".join(self.tools)))
        call = ToolCall(name, tool.checked(arguments))
        target = tool.traits.changes_workspace
        if callable(target) and (file := target(call.arguments)) and os.path.lexists(str(file)):
            raise ToolError(
                f"{call.arguments['out']} exists, and nobody is there to approve replacing it. Choose a new name."
            )
        runner = self._with_a_model() if tool.traits.piece else self._runner
        session, count = f"{MCP_PREFIX}{new_id()}", 0
        with suppress(IndexError):
            session, count = self._idle.pop()
        result = runner.start(Asked(f"{name} {as_json(call.arguments)}", call=call), session, abort, unheard)
        if result.status == "waiting":
            runner.cancel(result.run_id)
        if count < _CALLS_A_SESSION:
            self._idle.append((session, count + 1))
        made = runner.state_of(result.run_id).calls.get(call.id)
        if result.status == "waiting":
            raise ToolError("Not run: the user's rules ask first, and nobody is there to ask.")
        if not (made and made.finished):
            raise ToolError(result.error or result.status)
        return made.result

    def content_of(self, result: ToolResult) -> list[Any]:
        notes = [note for note in result.notes if note not in result.text]
        content: list[Any] = [types.TextContent(type="text", text=paragraphs(result.text, "\n".join(notes)))]
        for picture in result.pictures:
            data = base64.b64encode(self._runner.store.picture(picture.digest)).decode()
            content.append(types.ImageContent(type="image", data=data, mime_type=picture.media_type))
        return content


def serve(offered: Offered) -> None:
    async def list_tools(*_: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=name,
                description=tool.spec.description,
                input_schema=tool.spec.parameters,
                annotations=types.ToolAnnotations(read_only_hint=tool.traits.read_only, destructive_hint=False),
            )
            for name, tool in offered.tools.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: object, asked: types.CallToolRequestParams) -> types.CallToolResult:
        abort = Abort()
        try:
            result = await asyncio.to_thread(offered.call, asked.name, asked.arguments or {}, abort)
        except LongreinError as error:
            result = ToolResult(f"Error: {error}", "error")
        finally:
            abort.cancel()  # if the caller has given up
        return types.CallToolResult(content=offered.content_of(result), is_error=result.outcome != "ok")

    async def run() -> None:
        server = Server("longrein", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(run())


def _for_a_stranger(runner: Runner) -> Runner:
    """The agent with its private files closed, since the caller's model may be anywhere."""
    runner.host.has_local_model = False
    return replace(runner, workflow=None, output=None)
