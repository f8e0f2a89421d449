"""A chat app's own requests, for a title, tags or follow-ups. They go straight to the model, with no run or tools."""

from werkzeug.exceptions import BadGateway

from longrein.core.abort import Abort, Aborted
from longrein.core.cost import billed, estimated_usage, price_of
from longrein.core.errors import ModelError
from longrein.core.ids import new_id
from longrein.core.messages import Message, Reply
from longrein.core.protocols import Model, Request
from longrein.guards.retry import ask_once
from longrein.server.routes.open_requests import stream_place
from longrein.service.service import Service
from longrein.service.shares import OverloadedError

CHORE = "### Task:"  # how Open WebUI starts each of them
_INSTRUCTIONS = "Do the task exactly as it is given."
_SECONDS = 300


def do_chore(service: Service, text: str) -> Reply:
    runner, abort, free_place = service.runner, Abort().within(_SECONDS), stream_place(service)
    try:
        model, messages = _model_for(service, text), [Message("user", runner.secrets.redact(text))]
        request = Request(model=model, instructions=_INSTRUCTIONS, messages=messages)
        with runner.daily_budgets.turn(runner.host.boundary.owner, request, abort):
            return _asked_and_counted(service, request, abort)
    except (ModelError, Aborted) as error:
        if spent := runner.daily_budgets.refusal(service.user):
            raise OverloadedError(spent) from None
        raise BadGateway(str(error) if isinstance(error, ModelError) else "The model took too long.") from None
    finally:
        free_place()


def _model_for(service: Service, text: str) -> Model:
    """The model for a chore: one on this machine if the user has had a private chat, which the app may quote."""
    models, answers = service.runner.models, service.store.private_answers
    if local := next((model for model in models.all if model.is_local), None):
        return local if answers.exist_for(service.user) else models.first
    if origins := answers.origins_in(service.user, text):
        raise ModelError(f"This quotes an answer from the private file {origins[0]}. Use a local model.")
    return models.first


def _asked_and_counted(service: Service, request: Request, abort: Abort) -> Reply:
    said: list[str] = []
    try:
        reply = billed(request, ask_once(request, lambda kind, text: said.append(text), abort))
    except (ModelError, Aborted) as error:
        if said or isinstance(error, Aborted):
            usage = estimated_usage(request, "".join(said))
            service.store.spending.add(
                new_id(), service.user, service.runner.folder, usage, price_of(request.model, usage)
            )
        raise
    service.store.spending.add(new_id(), service.user, service.runner.folder, reply.usage, reply.cost)
    if origin := next(iter(service.store.private_answers.origins_in(service.user, request.messages[0].text)), ""):
        service.store.private_answers.add(service.user, origin, "", reply.text, request.messages[0].text)
    return reply
