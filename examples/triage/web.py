"""The agent inside a Starlette application, which streams each run as JSON Lines."""

import json
from collections.abc import AsyncIterator

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from triage import Triage, agent

from longrein import ConfigError, FromSubagent, Stream
from longrein.events import ToolFinished


async def lines(stream: Stream[Triage]) -> AsyncIterator[str]:
    async with stream:  # a client that hangs up cancels its run
        async for item in stream:
            by, event = (item.tool, item.item) if isinstance(item, FromSubagent) else ("triage", item)
            if isinstance(event, ToolFinished):
                yield json.dumps({"by": by, "tool": event.tool, "outcome": event.outcome}) + "\n"
    yield json.dumps(stream.result.to_dict()) + "\n"


async def alert(request: Request) -> Response:
    user = request.headers["X-User"]  # as your sign-in proxy sets it
    return StreamingResponse(lines(agent.astream((await request.json())["text"], user=user)))


async def decide(request: Request) -> Response:
    approval, decision = request.path_params["id"], (await request.json())["decision"]
    decided = await agent.adecide(approval, decision, by=request.headers["X-User"], resume=False)
    return StreamingResponse(lines(agent.afollow(decided.run_id)))


def refuse(request: Request, error: Exception) -> Response:
    return JSONResponse({"error": str(error)}, 400)


routes = [Route("/alerts", alert, methods=["POST"]), Route("/approvals/{id}", decide, methods=["POST"])]
app = Starlette(routes=routes, exception_handlers={ConfigError: refuse})
