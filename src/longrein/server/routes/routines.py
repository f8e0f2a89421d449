"""The caller's routines."""

import time
from contextlib import suppress
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.errors import ConfigError, ConflictError, DamagedError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.engine.asking import MAX_REASON_CHARS, checked_input
from longrein.machine.places import handle_of, with_handles
from longrein.server.api import Body, Done, Routes
from longrein.service.scheduler import listed
from longrein.service.schedules.reports import RESULT, about
from longrein.service.schedules.times import coming_times
from longrein.service.service import Service
from longrein.store.schedules import Firing, Job, Schedule

routes = Routes()
_FIRINGS, _ANSWER_CHARS = 5, 300


class Delivery(Struct):
    to: str
    state: str
    error: str


class ShownFiring(Struct):
    due: float
    status: str
    session_id: str  # empty for a digest, and once the session is deleted
    answer: str  # its start
    error: str
    deliveries: list[Delivery]


class Routine(Struct):
    name: str
    settings: Json  # as `longrein schedule --json` has them
    caveats: list[str]
    firings: list[ShownFiring]  # its latest, newest first


class Times(Body):
    cron: Annotated[str, Meta(max_length=200)]
    zone: Annotated[str, Meta(max_length=100)]


class NewRoutine(Times):
    prompt: Annotated[str, Meta(max_length=MAX_REASON_CHARS)] = ""
    to: list[Annotated[str, Meta(max_length=2000)]] = []  # each an address, or the handle of a known place
    quiet: bool = False


class Pause(Body):
    paused: bool


@routes.add("GET /v1/routines")
def list_routines(service: Service) -> list[Routine]:
    """Each routine, with its latest results and what became of their deliveries."""
    routines, store = service.routines, service.store
    return [
        Routine(
            name,
            listed(schedule, store),
            routines.caveats(schedule.job) if schedule.job else [],
            [_shown(service, schedule, each) for each in store.schedules.firings(schedule, _FIRINGS)],
        )
        for name, schedule in routines.schedules().items()
    ]


@routes.add("POST /v1/times")
def preview_times(service: Service, body: Times) -> list[str]:
    """The next three times of a cron line, in its zone."""
    return coming_times(Job(body.cron, body.zone), time.time())


@routes.add("POST /v1/routines/<id>", status=201, errors=(409,))
def add_routine(service: Service, id: str, body: NewRoutine) -> Done:
    """Add a routine by that name."""
    if id in service.routines.schedules():
        raise ConflictError(say("name-is-taken", id))
    return _saved(service, id, Job("", ""), body)


@routes.add("PUT /v1/routines/<id>")
def change_routine(service: Service, id: str, body: NewRoutine) -> Done:
    """Change a routine. Its results stay."""
    return _saved(service, id, service.routines.named(id).job or Job("", ""), body)


@routes.add("POST /v1/routines/<id>/pause")
def pause_routine(service: Service, id: str, body: Pause) -> Done:
    """Pause or resume a routine."""
    if not (job := service.routines.named(id).job):
        raise ConfigError(say("schedule-damaged"))
    service.routines.save(id, replace(job, paused=body.paused))
    return Done()


@routes.add("POST /v1/routines/<id>/run", status=202, errors=(409, 429))
def run_routine(service: Service, id: str) -> Done:
    """Run a routine now, beside its times."""
    service.check_room()
    service.routines.run_now(id, Abort())
    return Done()


@routes.add("DELETE /v1/routines/<id>")
def remove_routine(service: Service, id: str) -> Done:
    """Remove a routine. The sessions of its runs stay."""
    service.routines.remove(id)
    return Done()


def _saved(service: Service, name: str, old: Job, body: NewRoutine) -> Done:
    routines = service.routines
    prompt = "" if old.sources else service.runner.secrets.redact(with_handles(checked_input(body.prompt))[0])
    places = tuple(dict.fromkeys(routines.place_written(each.strip()) for each in body.to))
    job = replace(old, cron=body.cron.strip(), zone=body.zone, prompt=prompt, to=places, quiet=body.quiet)
    routines.coming(name, job, time.time())
    routines.save(name, job)
    return Done()


def _shown(service: Service, schedule: Schedule, firing: Firing) -> ShownFiring:
    store, session, answer = service.store, "", ""
    status = store.status_of(firing.run_id)
    with suppress(DamagedError):
        if status:
            session, answer = store.session_of(firing.run_id), service.runner.state_of(firing.run_id).answer
    parcels = [each for each in store.outbox.about(about(schedule, firing.due)) if each.name.startswith(RESULT)]
    deliveries = [Delivery(handle_of(each.place), each.state, each.error) for each in parcels]
    status = "failed" if firing.error else status or firing.state
    return ShownFiring(firing.due, status, session, answer[:_ANSWER_CHARS], firing.error, deliveries)
