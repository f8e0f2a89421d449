"""Grids. Each is a session, and is renamed, stopped and deleted as one."""

from typing import Annotated, Literal

from flask import Response
from msgspec import Meta, Struct

from longrein.core.events import Progressed
from longrein.server.api import Body, Done, Routes, attachment
from longrein.server.routes.sessions import SessionId
from longrein.service.grids import Grid, Plan
from longrein.service.service import Service
from longrein.store.grids import GridRow
from longrein.store.log import OPEN
from longrein.store.sessions import GRID_PREFIX

routes = Routes()
_OPENING_EVENTS = 30


class GridSummary(Struct):
    id: str
    title: str
    used_at: float
    status: str | None
    rows: int


class ShownGrid(Struct):
    title: str
    plan: Plan
    run_id: str  # its latest
    status: str
    outlook: str  # what that run said that it would take
    error: str
    count: int  # of all its rows
    rows: list[GridRow]


class Correction(Body):
    path: str
    column: str
    text: Annotated[str, Meta(max_length=10_000)] | None  # null takes a correction back


@routes.add("GET /v1/grids")
def list_grids(service: Service) -> list[GridSummary]:
    """The caller's grids, newest first."""
    found = service.store.sessions.listed(service.runner.folder, 1000, "", True, service.user, GRID_PREFIX)
    return [GridSummary(e.id, e.title, e.used_at, e.status, service.store.grids.count(e.id)) for e in found if e.runs]


@routes.add("POST /v1/grids", status=202, errors=(429,))
def start_grid(service: Service, body: Plan) -> SessionId:
    """Make a grid with a row for each file in a folder, and start to fill it."""
    return SessionId(Grid.started(service, body).id)


@routes.add("GET /v1/grids/<id>")
def get_grid(service: Service, id: str, after: Annotated[int, Meta(ge=0, le=2**53)] = 0) -> ShownGrid:
    """A grid and its rows. With the highest `version` that has been seen as `after`, only those that have changed."""
    grid, store = Grid.named(service, id), service.store
    status = store.status_of(run_id := grid.latest_run) or ""  # before the rows, so that none comes after the end
    opening = store.read_run(run_id, 0, _OPENING_EVENTS)
    outlook = next((each.text for each in opening if isinstance(each, Progressed)), "")
    error = "" if status in ("ok", *OPEN) else service.result(run_id).error or ""
    rows, title = store.grids.rows(id, after), store.sessions.title_of(id)
    return ShownGrid(title, grid.plan, run_id, status, outlook, error, store.grids.count(id), rows)


@routes.add("POST /v1/grids/<id>/runs", status=202, errors=(409, 429))
def run_grid(service: Service, id: str, body: Plan) -> Done:
    """Fill a grid again, with the same columns or others. Only what is new is asked, and corrections stay."""
    Grid.named(service, id).run(body)
    return Done()


@routes.add("POST /v1/grids/<id>/corrections")
def correct_cell(service: Service, id: str, body: Correction) -> Done:
    """Put a value of the user's over the one that was found."""
    Grid.named(service, id).correct(body.path, body.column, body.text)
    return Done()


@routes.add("GET /v1/grids/<id>/file", content={"application/octet-stream": bytes})
def download_grid(service: Service, id: str, format: Literal["xlsx", "csv"] = "xlsx") -> Response:
    """The whole grid with its corrections. A workbook also has a sheet of sources."""
    return attachment(Grid.named(service, id).as_file(format), f"grid.{format}")
