from typing import Annotated

from msgspec import Meta, Struct

from longrein.server.api import Routes
from longrein.service.service import Service

routes = Routes()
Limit = Annotated[int, Meta(ge=1, le=1000)]


class Health(Struct, omit_defaults=True):
    status: str
    problem: str = ""


class SessionId(Struct):
    id: str


class SessionSummary(Struct):
    id: str
    used_at: float
    runs: int
    status: str | None
    text: str
    title: str


class SessionList(Struct):
    sessions: list[SessionSummary]


@routes.add("GET /healthz")
def health(service: Service) -> Health:
    """Whether the service is up, and its schedules are in order. It needs no token, and so names none."""
    if service.stopping.is_set():
        return Health("stopping")
    problem = service.problem()
    return Health("degraded" if problem else "ok", problem)


@routes.add("POST /v1/sessions", status=201, errors=(413,))
def create_session(service: Service) -> SessionId:
    """Start an empty session."""
    return SessionId(service.new_session())


@routes.add("GET /v1/sessions")
def list_sessions(
    service: Service, q: Annotated[str, Meta(max_length=200)] = "", limit: Annotated[int, Meta(ge=1, le=100_000)] = 100
) -> SessionList:
    """This workspace's sessions, newest first; with `q`, those that hold each of its words."""
    found = service.store.sessions.listed(service.runner.folder, limit, q, not q.strip(), service.user, prefix="")
    return SessionList(
        [SessionSummary(each.id, each.used_at, each.runs, each.status, each.text, each.title) for each in found]
    )


@routes.add("DELETE /v1/sessions/<id>", errors=(409,))
def delete_session(service: Service, id: str) -> SessionId:
    """Erase a session."""
    service.delete_session(id)
    return SessionId(id)
