"""A session as a whole: all that the console shows of it, in one request; its title; and its export."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal

from flask import Response
from msgspec import Meta, Struct
from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.errors import NotFoundError
from longrein.core.messages import Json
from longrein.core.state import RunState
from longrein.engine.result import result_of
from longrein.engine.runner import Runner
from longrein.engine.transcript import transcript
from longrein.guards.private_answers import note_export
from longrein.machine.language import in_chinese
from longrein.server.api import Routes
from longrein.service.handover import SENDS_A_FILE, files_left
from longrein.service.service import Service

routes = Routes()

_MOST_CHARS = 20_000  # of a result; the run's own events have all of it
_NOT_SHOWN = (
    ev.Configured,
    ev.SnapshotTaken,
    ev.CopyKept,
    ev.FilesChanged,
    ev.ChildSpent,
    ev.Recognised,
    ev.ToolRaised,
)
_BULKY = ("changes", "echo", "parts", "setup")


class ShownRun(Struct):
    result: Json
    can_undo: bool
    events: list[Json]
    children: dict[str, list[Json]]  # the events of its sub-agents at any depth, by session
    files: list[str]  # that it has made or changed
    unheard: list[Json]  # what the user has said to it that the model has yet to get


class History(Struct):
    id: str
    title: str
    seq: int
    runs: list[ShownRun]
    undone: list[Json]  # each undo, and each taking back of one


class Title(Struct):
    title: Annotated[str, Meta(max_length=200)]


@routes.add("GET /v1/sessions/<id>")
def get_session(service: Service, id: str, after: Annotated[int, Meta(ge=0, le=2**53)] = 0) -> History:
    """The session's runs, oldest first. With an earlier reply's `seq` as `after`, only what is new or still open."""
    store = service.store
    unfinished, events = store.unfinished_run(service.own_session(id)), store.read(id, after)
    by_run: dict[str, list[ev.Event]] = {}
    for event in events:
        by_run.setdefault(event.run_id, []).append(event)
    undone = _shown(each for each in by_run.pop("", ()) if isinstance(each, ev.Undone | ev.Redone))
    if unfinished:
        by_run.setdefault(unfinished, [])
    undoable = store.changes.undoable_in(id) if by_run else set()
    runs = [_run(service.runner, id, run_id, new, run_id in undoable) for run_id, new in by_run.items()]
    return History(id, store.sessions.title_of(id), events[-1].seq if events else after, runs, undone)


@routes.add("POST /v1/sessions/<id>/title")
def rename_session(service: Service, id: str, body: Title) -> Title:
    """Name a session. With an empty title it goes by its first request again."""
    service.store.sessions.rename(service.own_session(id), " ".join(body.title.split()))
    return Title(service.store.sessions.title_of(id))


@routes.add("GET /v1/sessions/<id>/export", content={"text/markdown": str})
def export_session(service: Service, id: str, language: Literal["en", "zh"] = "en") -> Response:
    """The session as a Markdown document."""
    events = service.store.read(service.own_session(id))
    text = note_export(
        transcript(id, events, in_chinese if language == "zh" else str), events, service.runner.host.workspace
    )
    return Response(text, content_type="text/markdown; charset=utf-8", headers={"Content-Disposition": "attachment"})


@routes.add("GET /v1/sessions/<id>/pictures/<digest>", content={"application/octet-stream": bytes})
def get_picture(service: Service, id: str, digest: str) -> Response:
    """A picture that was attached in the session, or a chart as it was drawn there."""
    if not (re.fullmatch(r"picture-\w+", digest) and service.store.copies.is_held(service.own_session(id), digest)):
        raise NotFoundError("There is no such picture in this session.")
    return Response(service.store.picture(digest), content_type="application/octet-stream")


def _run(runner: Runner, session: str, run_id: str, new: list[ev.Event], can_undo: bool) -> ShownRun:
    store, is_whole = runner.store, bool(new) and isinstance(new[0], ev.RunStarted)
    state = RunState.fold(new if is_whole else store.read_run(run_id))
    just_ended = {each.session for each in new if isinstance(each, ev.ChildEnded)}
    agents = {name: child for name, child in state.children.items() if not child.is_piece}
    changed = [name for name, child in agents.items() if name in just_ended or not child.status]
    children = {}
    for name in changed:
        events = store.read(name)
        children[name] = _shown(events)
        changed += [each.session for each in events if isinstance(each, ev.ChildStarted) and not each.is_piece]
    result = result_of(state, session)
    files = [*files_left(runner, run_id, result.answer)] if state.changes or state.children else []
    files += SENDS_A_FILE.findall(result.answer)
    result = replace(result, answer=SENDS_A_FILE.sub("", result.answer).strip())
    unheard = store.steering_for(run_id, state.steers) if result.status != "ok" else []
    waiting = _shown(each for each in unheard if isinstance(each, ev.Steered))
    return ShownRun(result.to_dict(), can_undo, _shown(new), children, list(dict.fromkeys(files)), waiting)


def _shown(events: Iterable[ev.Event]) -> list[Json]:
    shown = []
    for event in events:
        if not (isinstance(event, _NOT_SHOWN) or getattr(event, "is_piece", False)):  # the trace has the pieces
            shown.append({name: value for name, value in ev.in_full(event).items() if name not in _BULKY})
            if isinstance(event, ev.ToolFinished):
                shown[-1] |= {"text": event.text[:_MOST_CHARS], "length": len(event.text)}
    return shown
