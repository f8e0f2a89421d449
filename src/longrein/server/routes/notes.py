from msgspec import Struct

from longrein.core.errors import NotFoundError
from longrein.core.words import say
from longrein.kits.memory.erasure import forget
from longrein.server.api import Routes
from longrein.server.routes.sessions import Limit
from longrein.service.service import Service
from longrein.store.notes import Notes

routes = Routes()


class NoteSummary(Struct):
    id: str
    text: str
    at: float


class NoteList(Struct):
    notes: list[NoteSummary]


@routes.add("GET /v1/notes")
def list_notes(service: Service, limit: Limit = 1000) -> NoteList:
    """What the agent remembers of the caller, newest first."""
    found = Notes(service.store.database, service.user).latest(service.runner.folder, limit)
    return NoteList([NoteSummary(each.id, each.text, each.at) for each in found])


@routes.add("DELETE /v1/notes/<id>")
def delete_note(service: Service, id: str) -> NoteSummary:
    """Forget a note, and those that it replaced."""
    notes = Notes(service.store.database, service.user)
    if not (note := notes.with_id(service.runner.folder, id)):
        raise NotFoundError(say("no-such-note"))
    forget(service.store, service.user, note.id)
    return NoteSummary(note.id, note.text, note.at)
