"""A real MCP server on the official SDK: on stdio, or on HTTP if given a port."""

import asyncio
import io
import os
import sys

import PIL.Image
from mcp import types
from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from mcp.server.mcpserver.exceptions import ToolError

app = MCPServer("shop")


@app.tool(name="stock.level")
def stock_level(item: str, boxes: int = 1) -> str:
    """How many there are."""
    if item == "ghost":
        raise ToolError("no such item")
    return f"{item}: {12 * boxes}"


@app.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@app.tool()
async def hang() -> str:
    await asyncio.sleep(600)
    return ""


@app.tool()
def shelf() -> Image:
    PIL.Image.new("RGB", (40, 20), "red").save(picture := io.BytesIO(), "PNG")
    return Image(data=picture.getvalue(), format="png")


@app.tool()
def order() -> types.CallToolResult:
    summary = types.TextContent(type="text", text="Found one order.")
    return types.CallToolResult(content=[summary], structured_content={"id": "A-17"})


@app.tool()
def die() -> str:
    os._exit(1)


if len(sys.argv) > 1:
    app.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    app.run()
