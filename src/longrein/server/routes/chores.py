"""A chat app's own requests, for a title, tags or follow-ups. They go straight to the model, with no run or tools."""

from werkzeug.exceptions import BadGateway

from longrein.core.abort import Abort, Aborted
from longrein.core.errors import ModelError
from longrein.core.ids import new_id
from longrein.core.messages import Message, Reply
from longrein.core.protocols import Request
from longrein.guards.retry import ask_once
from longrein.server.service import Service

CHORE = "### Task:"  # how Open WebUI starts each of them
_SECONDS = 300


def do_chore(service: Service, text: str) -> Reply:
    runner, abort = service.runner, Abort()
    abort.allow(_SECONDS)
    messages = [Message("user", runner.secrets.redact(text))]
    request = Request(model=runner.models.first, instructions="Do the task exactly as it is given.", messages=messages)
    try:
        reply = ask_once(request, lambda kind, text: None, abort)
    except (ModelError, Aborted) as error:
        raise BadGateway(str(error) or "The model took too long.") from None
    service.store.spending.add(new_id(), service.user, runner.folder, reply.usage, reply.cost)
    return reply
