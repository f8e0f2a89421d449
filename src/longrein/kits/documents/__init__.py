"""Searches documents, giving the page that each passage came from; compares two; and shows their pages."""

from functools import partial
from typing import Annotated, Any

from msgspec import Meta, Struct

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.messages import Json, Source
from longrein.core.run import Run
from longrein.kits.documents.comparison import Comparer
from longrein.kits.documents.viewing import Viewer
from longrein.tools.kit import Host, Kit, rule_for
from longrein.tools.output import Output
from longrein.tools.tool import Tool
from longrein.tools.traits import always

MOST_PASSAGES = 20
PATIENCE_SECONDS = 25  # how long a question waits for files to be indexed
_MOST_NAMED = 5


class Library(Struct, frozen=True):
    host: Host

    def docs_search(
        self,
        query: Annotated[str, "A whole question, or its key words"],
        run: Run | None,
        abort: Abort,
        limit: Annotated[int, Meta(ge=1)] = 5,
    ) -> Output:
        """Find the passages of the user's documents that answer a question, each with its file and page.

        It gives only the best few, so never count with it.
        """
        from longrein.kits.documents.ranks import find

        if not query.strip():
            raise ToolError("The query is empty. Give a question, or some words to look for.")
        patience = abort.within(min(PATIENCE_SECONDS, abort.seconds_left / 2))
        hits, coverage = find(self.host, query, min(limit, MOST_PASSAGES), patience)
        for hit in hits:
            self.host.admit(self.host.workspace.root / hit.path, run)
        remarks = coverage.remarks(_MOST_NAMED)
        found: Json = {"passages": [hit.for_model() for hit in hits]}
        if remarks:
            found["not_searched"] = remarks
        return Output(
            found,
            kind="passages",
            data={"strengths": [round(hit.strength, 2) for hit in hits]},
            sources=[Source(hit.path, hit.passage.where, hit.passage.text, hit.passage.page) for hit in hits],
            notes=remarks,
        )


def _tools(host: Host) -> list[Tool[..., Any]]:
    library, comparer, viewer = Library(host), Comparer(host), Viewer(host)
    saving = partial(Tool, sees_workspace=True, tells_changes=always)
    return [
        Tool(library.docs_search, read_only=True, sees_workspace=True, is_relevant=host.workspace.has_files),
        saving(
            comparer.docs_compare,
            changes_workspace=comparer.target,
            action=comparer.action,
            is_relevant=host.workspace.has_several_files,
        ),
        saving(viewer.docs_view, changes_workspace=viewer.target, action=viewer.action),
    ]


_RULE = "To answer from their documents, call docs_search, and name the file and place that you used."
kit = Kit("documents", _tools, sections=[rule_for("docs_search", _RULE)])
