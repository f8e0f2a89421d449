"""An agent inside an async web application. Run it with: uvicorn web_app:app"""

import asyncio

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from longrein import Agent, Context, tool


class Warehouse:
    """Stands for a connection pool, which works only on the event loop that made it."""

    async def count(self, item: str) -> int:
        await asyncio.sleep(0.01)
        return {"chair": 12, "desk": 3}.get(item, 0)


@tool(read_only=True)
async def stock(ctx: Context[Warehouse], item: str) -> int:
    """How many of an item are in stock."""
    return await ctx.deps.count(item)


agent = Agent(tools=[stock], deps=Warehouse())


async def chat(request: Request) -> JSONResponse:
    body = await request.json()
    user = request.headers["X-User"]  # as your own sign-in has set it
    result = await agent.arun(body["text"], session=body.get("session"), user=user)
    return JSONResponse({"answer": result.answer, "session": result.session_id})


app = Starlette(routes=[Route("/chat", chat, methods=["POST"])])
