"""Who the caller is, and what waits for them."""

from msgspec import Struct

from longrein.machine.homes import digest_of
from longrein.server.api import Body, Routes
from longrein.service.schedules.timetable import trouble_with
from longrein.service.service import Service
from longrein.service.warming import warm
from longrein.tools.routines import IN_A_ROUTINE

routes = Routes()


class Me(Struct):
    name: str  # empty for the owner
    id: str  # differs from that of an earlier user of the same name
    models: list[str]  # that they may choose from, the usual one first


class Ask(Struct):
    session_id: str
    title: str  # of the session
    routine: str  # whose run it is, if any
    text: str
    is_question: bool


class Waiting(Struct):
    asks: list[Ask]
    troubled_routines: list[str]


class Warming(Body):
    model: str = ""


class Warmed(Struct):
    has_begun: bool


@routes.add("GET /v1/me")
def get_me(service: Service) -> Me:
    """Whose token this is."""
    if user := service.store.users.named(service.user):
        return Me(user.name, digest_of(f"{user.name} {user.added_at}"), list(filter(None, [service.models.usual])))
    return Me("", "", service.models.names() if service.models.usual else [])


@routes.add("GET /v1/waiting")
def list_waiting(service: Service) -> Waiting:
    """The approvals and questions that wait for the caller in any session, and their routines that are in trouble."""
    asks = []
    for session, state, request in service.open_requests():
        is_question, title = request.kind == "question", service.store.sessions.title_of(session)
        text = request.preview if is_question else request.title
        asks.append(Ask(session, title, str(state.data.get(IN_A_ROUTINE, "")), text[:300], is_question))
    schedules = service.routines.schedules()
    return Waiting(asks, [name for name, each in schedules.items() if trouble_with(each, service.store)])


@routes.add("POST /v1/warm")
def warm_model(service: Service, body: Warming) -> Warmed:
    """Start to load the local model, if it is the one in use and no local model is loaded."""
    return Warmed(warm(service.runner.on_model("" if service.user else service.models.checked(body.model))))
