import os
import shutil
import tempfile
from itertools import islice
from pathlib import Path
from typing import Annotated

from flask import Response, request, send_file
from msgspec import Meta, Struct
from werkzeug.exceptions import BadRequest

from longrein.core.abort import Abort
from longrein.core.errors import ConflictError, NotFoundError
from longrein.core.words import say
from longrein.formats.documents import picture_of_page
from longrein.machine.atomic import write_atomically
from longrein.machine.disk import check_room
from longrein.machine.paths import writable_path
from longrein.machine.turns import turn_at
from longrein.server.api import Routes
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


@routes.add("GET /v1/files")
def list_files(service: Service) -> FileList:
    """The workspace's files, as the agent sees them."""
    found = list(islice(service.runner.host.workspace.files(), _MOST_LISTED + 1))
    return FileList(
        [_described(service, each) for each in found[:_MOST_LISTED] if each.exists()], len(found) > _MOST_LISTED
    )


@routes.add("GET /v1/files/<path:path>", content={"application/octet-stream": bytes})
def download(service: Service, path: str) -> Response:
    """A file's bytes, always as an attachment, so that no browser runs it as a page of this origin."""
    if not os.path.isfile(file := service.runner.host.workspace.locate(path)):
        raise NotFoundError(say("no-such-file", path))
    name = "".join(filter(str.isprintable, Path(path).name))
    return send_file(
        file, "application/octet-stream", as_attachment=True, download_name=name, conditional=False, etag=False
    )


@routes.add("GET /v1/pages/<path:path>", content={"image/png": bytes})
def show_page(service: Service, path: str, page: Annotated[int, Meta(ge=1, le=100_000)] = 1) -> Response:
    """One page of a PDF file, as a picture."""
    if not os.path.isfile(file := service.runner.host.workspace.locate(path)):
        raise NotFoundError(say("no-such-file", path))
    return Response(picture_of_page(file, page), content_type="image/png")


@routes.add("PUT /v1/files/<path:path>", status=201, errors=(409, 413), takes_bytes=True)
def upload(service: Service, path: str, overwrite: bool = False) -> File:
    """Save the body as a file. One that exists is replaced only with `overwrite`."""
    file = writable_path(service.runner.host.workspace, path)
    check_room(service.runner.host.workspace, file, request.content_length or 0)
    with tempfile.NamedTemporaryFile() as received:
        shutil.copyfileobj(request.stream, received)
        received.flush()
        with turn_at(service.runner.host.workspace.root, Abort()):
            if os.path.lexists(file) and not overwrite:
                raise ConflictError(f"{path} exists already. Choose another name, or pass overwrite=true.")
            check_room(service.runner.host.workspace, file, received.tell())
            try:
                write_atomically(file, Path(received.name))
            except OSError as error:
                raise BadRequest(f"Cannot write {path}: {error.strerror}.") from error
    return _described(service, file)


def _described(service: Service, file: Path) -> File:
    return File(service.runner.host.workspace.name_of(file), (found := file.stat()).st_size, found.st_mtime)
