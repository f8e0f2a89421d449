import os
import shutil
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from flask import Response, request
from msgspec import Meta, Struct
from werkzeug.exceptions import BadRequest

from longrein.core.abort import Abort
from longrein.core.errors import ConflictError, NotFoundError, ToolError
from longrein.core.words import say
from longrein.machine.atomic import write_atomically
from longrein.machine.disk import check_room
from longrein.machine.paths import exact_writable_path
from longrein.machine.system import system
from longrein.machine.turns import turn_at
from longrein.server.api import Body, Routes, attachment
from longrein.service.files import keep_upload
from longrein.service.service import Service

routes = Routes()
_MOST_LISTED = 2000


class File(Struct):
    path: str
    size: int
    modified_at: float


class FileList(Struct):
    files: list[File]
    truncated: bool


class Paths(Body):
    paths: Annotated[list[str], Meta(min_length=1, max_length=5000)]


@routes.add("GET /v1/files")
def list_files(service: Service) -> FileList:
    """The workspace's files, as the agent sees them."""
    found = list(islice(service.runner.host.workspace.files(), _MOST_LISTED + 1))
    return FileList(
        [described(service, each) for each in found[:_MOST_LISTED] if each.exists()], len(found) > _MOST_LISTED
    )


@routes.add("GET /v1/files/<path:path>", content={"application/octet-stream": bytes})
def download(service: Service, path: str) -> Response:
    """A file's bytes, always as an attachment."""
    return attachment(existing_file(service, path), Path(path).name)


@routes.add("PUT /v1/files/<path:path>", status=201, errors=(409, 413), takes_bytes=True)
def upload(service: Service, path: str, overwrite: bool = False, keep_both: bool = False) -> File:
    """Save the body as a file. One that exists is replaced only with `overwrite`. `keep_both` numbers the name."""
    workspace = service.runner.host.workspace
    check_room(workspace, file := exact_writable_path(workspace, path), request.content_length or 0)
    with tempfile.TemporaryDirectory() as scratch:
        with (received := Path(scratch, "received")).open("wb") as body:
            shutil.copyfileobj(request.stream, body)
        if keep_both:
            return described(service, keep_upload(workspace, path, received))
        with turn_at(workspace.root, Abort()):
            if os.path.lexists(file) and not overwrite:
                raise ConflictError(f"{path} exists already. Choose another name, or pass overwrite=true.")
            check_room(workspace, file, received.stat().st_size)
            try:
                write_atomically(file, received)
            except OSError as error:
                raise BadRequest(f"Cannot write {path}: {error.strerror}.") from error
    return described(service, file)


@routes.add("POST /v1/versions")
def get_versions(service: Service, body: Paths) -> list[float | None]:
    """When each of these files last changed, or took the place of another. Null for one that is not there."""

    def changed_at(path: str) -> float | None:
        with suppress(ToolError, OSError):
            return system.changed_ns(service.runner.host.workspace.locate(path).stat()) / 1e9
        return None

    return list(map(changed_at, body.paths))


def existing_file(service: Service, path: str) -> Path:
    if not os.path.isfile(file := service.runner.host.workspace.locate(path)):
        raise NotFoundError(say("no-such-file", path))
    return file


def described(service: Service, file: Path) -> File:
    return File(service.runner.host.workspace.name_of(file), (found := file.stat()).st_size, found.st_mtime)
