"""Folders, and what a user does to their files by hand."""

from contextlib import suppress
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from longrein.core.errors import NotFoundError
from longrein.core.words import say
from longrein.machine.text import folded
from longrein.machine.workspace import MOST_WALKED
from longrein.server.api import Body, Done, Routes
from longrein.server.routes.files import File, Paths, described
from longrein.service.filing import Filed, Filing
from longrein.service.service import Service

routes = Routes()
_MOST_LISTED = 20_000


class Folder(Struct):
    folders: list[File]
    files: list[File]
    truncated: bool


class NewFolder(Body):
    path: Annotated[str, Meta(pattern=r"\S", max_length=1000)]


class Moves(Body):
    moves: Annotated[dict[str, str], Meta(min_length=1, max_length=5000)]  # new paths, by old


@routes.add("GET /v1/folder", errors=(404,))
def list_folder(service: Service, path: str = "", q: Annotated[str, Meta(max_length=200)] = "") -> Folder:
    """What is in a folder; with `q`, the files at any depth below it whose paths hold each of its words."""
    workspace, words = service.runner.host.workspace, folded(q).split()
    if not (folder := workspace.locate(path)).is_dir():
        raise NotFoundError(say("no-such-folder", path))
    below = islice(workspace.files(folder), MOST_WALKED)
    matching = (file for file in below if all(word in folded(workspace.name_of(file)) for word in words))
    entries = list(islice(matching if words else workspace.entries(folder), _MOST_LISTED + 1))
    found = Folder([], [], truncated=len(entries) > _MOST_LISTED)
    for entry in entries[:_MOST_LISTED]:
        with suppress(OSError):  # it has gone meanwhile
            (found.folders if entry.is_dir() else found.files).append(described(service, entry))
    return found


@routes.add("POST /v1/folder", status=201, errors=(409, 413))
def make_folder(service: Service, body: NewFolder) -> Done:
    """Make an empty folder."""
    Filing(service).make_folder(body.path)
    return Done()


@routes.add("POST /v1/filing/move", errors=(404, 409))
def move_files(service: Service, body: Moves) -> Filed:
    """Move or rename files and folders. Nothing is replaced."""
    return Filing(service).move(body.moves)


@routes.add("POST /v1/filing/remove", errors=(404,))
def remove_files(service: Service, body: Paths) -> Filed:
    """Delete files and folders. Undoing the reply's run brings them back."""
    return Filing(service).remove(body.paths)


@routes.add("GET /v1/filing")
def list_filing(service: Service) -> list[Filed]:
    """The latest moves and deletions that have not been undone, newest first."""
    return Filing(service).recent()


@routes.add("DELETE /v1/filing")
def forget_filing(service: Service) -> Done:
    """Erase the copies of deleted files, for good."""
    Filing(service).forget_all()
    return Done()
