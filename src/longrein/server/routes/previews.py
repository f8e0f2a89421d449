"""What Longrein makes of files and texts, for a person to look at: their text, tables, tokens and index."""

import os
from contextlib import suppress

from msgspec import Struct

from longrein.core.abort import Abort
from longrein.core.errors import ConfigError, NotFoundError, ToolError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.formats.documents import text_form
from longrein.formats.kinds import kind_of
from longrein.formats.lines import pieces
from longrein.formats.markdown import tokens_of
from longrein.kits.documents.index import Index, with_index
from longrein.kits.documents.upkeep import own_files, refresh
from longrein.kits.tables import first_rows
from longrein.server.api import Routes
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


class Indexed(Struct):
    files: dict[str, str]  # each with what kept it from being read in full, if anything did
    waiting: int


@routes.add("GET /v1/previews/<path:path>")
def preview(service: Service, path: str) -> Preview:
    """The start of a document's text, or of a file's first table, as the agent reads it."""
    host = service.runner.host
    if not os.path.isfile(file := host.workspace.locate(path)):
        raise NotFoundError(say("no-such-file", path))
    name, text = host.workspace.name_of(file), ""
    if kind_of(file):
        with suppress(ToolError):  # it holds no plain table, and its cells are shown as text
            found = first_rows(host, name)
            return Preview(table=found.data, notes=list(found.notes), is_cut=bool(found.data.get("more")))
    for _, _, piece in pieces(text_form(file, name, host.settings.home), name):
        if len(text := text + piece) > _MOST_CHARS:
            break
    return Preview(text[:_MOST_CHARS], is_cut=len(text) > _MOST_CHARS)


@routes.add("POST /v1/markdown")
def parse_markdown(service: Service, body: Texts) -> list[list[Json]]:
    """The markdown-it tokens of each text, as the console draws them."""
    if sum(map(len, body.texts)) > _MOST_MARKDOWN_CHARS:
        raise ConfigError(f"The texts may have {_MOST_MARKDOWN_CHARS:,} characters in all.")
    return [
        [dict(token.as_dict(as_upstream=False, filter=_is_drawn)) for token in tokens_of(text)] for text in body.texts
    ]


def _is_drawn(field: str, value: object) -> bool:
    return field in ("type", "tag", "nesting", "attrs", "children", "content", "hidden")


@routes.add("GET /v1/index")
def get_index(service: Service) -> Indexed:
    """Index for a few seconds, and tell what a search covers. Ask again while some files are `waiting`."""
    host = service.runner.host

    def covered(index: Index) -> Indexed:
        waiting = refresh(index, host, Abort().within(_INDEXING_SECONDS), "").waiting
        return Indexed({path: file.problem for path, file in own_files(index, host.workspace).items()}, len(waiting))

    return with_index(host, covered)
