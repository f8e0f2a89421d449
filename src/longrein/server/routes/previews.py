"""What Longrein makes of files and texts, for a person to look at: their text, tables, tokens and index."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

from flask import Response
from msgspec import Meta, Struct

from longrein.core.abort import Abort
from longrein.core.errors import ConfigError, ToolError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.formats.documents import text_form
from longrein.formats.kinds import kind_of
from longrein.formats.layouts import Layout, Layouts, Marks
from longrein.formats.lines import pieces
from longrein.formats.markdown import FORMULA, tokens_of
from longrein.kits.documents.index import Index, with_index
from longrein.kits.documents.upkeep import own_files, refresh
from longrein.kits.tables import first_rows
from longrein.server.api import Body, Routes
from longrein.server.routes.files import existing_file
from longrein.service.service import Service

routes = Routes()
_MOST_CHARS = 30_000
_MOST_MARKDOWN_CHARS = 100_000
_INDEXING_SECONDS = 5


class Preview(Struct):
    text: str = ""
    table: Json | None = None  # as in a result of that kind
    notes: list[str] = []
    is_cut: bool = False


class Texts(Struct):
    texts: list[str]


class Words(Body):
    words: Annotated[list[Annotated[str, Meta(max_length=2000)]], Meta(max_length=10)]
    page: Annotated[int, Meta(ge=0, le=100_000)] = 0  # where they start, if that is known


class Indexed(Struct):
    files: dict[str, str]  # each with what kept it from being read in full, if anything did
    waiting: int


@routes.add("GET /v1/previews/<path:path>")
def preview(service: Service, path: str) -> Preview:
    """The start of a document's text, or of a file's first table, as the agent reads it."""
    host, file = service.runner.host, existing_file(service, path)
    name, text = host.workspace.name_of(file), ""
    if kind_of(file):
        with suppress(ToolError):  # it holds no plain table, and its cells are shown as text
            found = first_rows(host, name)
            return Preview(table=found.data, notes=list(found.notes), is_cut=bool(found.data.get("more")))
    for _, _, piece in pieces(text_form(file, name, host.settings.home), name):
        if len(text := text + piece) > _MOST_CHARS:
            break
    return Preview(text[:_MOST_CHARS], is_cut=len(text) > _MOST_CHARS)


@routes.add("GET /v1/layouts/<path:path>")
def get_layout(service: Service, path: str) -> Layout:
    """The size of each page of a PDF or Office file."""
    with _layouts(service, path) as layouts:
        return layouts.of(existing_file(service, path))


@routes.add("GET /v1/pages/<path:path>", content={"image/png": bytes})
def show_page(service: Service, path: str, page: Annotated[int, Meta(ge=1, le=100_000)] = 1) -> Response:
    """One page of a PDF or Office file, as a picture."""
    with _layouts(service, path) as layouts:
        return Response(layouts.picture(existing_file(service, path), page), content_type="image/png")


@routes.add("POST /v1/marks/<path:path>")
def find_marks(service: Service, path: str, body: Words) -> Marks:
    """The page of a PDF or Office file that has these words, and where they stand on it."""
    with _layouts(service, path) as layouts:
        return layouts.marks(existing_file(service, path), body.words, body.page)


@routes.add("GET /v1/sheets/<path:path>")
def get_sheets(service: Service, path: str) -> list[Json]:
    """The top of each sheet of a workbook, with its merges and its cells' formats."""
    with _layouts(service, path) as layouts:
        return layouts.sheets(existing_file(service, path))


@contextmanager
def _layouts(service: Service, path: str) -> Iterator[Layouts]:
    try:
        yield Layouts(service.runner.host.settings.home)
    except ToolError as error:
        raise ToolError(say("cannot-show", path, str(error).rstrip("."))) from None


@routes.add("POST /v1/markdown")
def parse_markdown(service: Service, body: Texts) -> list[list[Json]]:
    """The markdown-it tokens of each text, as the console draws them."""
    if sum(map(len, body.texts)) > _MOST_MARKDOWN_CHARS:
        raise ConfigError(f"The texts may have {_MOST_MARKDOWN_CHARS:,} characters in all.")
    return [
        [dict(token.as_dict(as_upstream=False, filter=_is_drawn)) for token in tokens_of(text)] for text in body.texts
    ]


def _is_drawn(field: str, value: object) -> bool:
    return field in ("type", "tag", "nesting", "attrs", "children", "content", "hidden", "info") or value == FORMULA


@routes.add("GET /v1/index")
def get_index(service: Service) -> Indexed:
    """Index for a few seconds, and tell what a search covers. Ask again while some files are `waiting`."""
    host = service.runner.host

    def covered(index: Index) -> Indexed:
        waiting = refresh(index, host, Abort().within(_INDEXING_SECONDS), "").waiting
        return Indexed({path: file.problem for path, file in own_files(index, host.workspace).items()}, len(waiting))

    return with_index(host, covered)
