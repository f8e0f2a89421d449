"""The tool that compares two versions of a document."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from msgspec import Struct

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.messages import Json, Source, table_data
from longrein.core.run import Run
from longrein.core.words import say
from longrein.formats.documents import Documents
from longrein.formats.kinds import document_kind
from longrein.formats.worker_client import Worker
from longrein.machine.paths import writable_path
from longrein.tools.edits import author_of, saving_action, source_file
from longrein.tools.execution import in_time
from longrein.tools.kit import Host
from longrein.tools.output import Output
from longrein.tools.saving import save
from longrein.tools.traits import Action

if TYPE_CHECKING:
    from longrein.formats.comparing import Difference
    from longrein.kits.documents.versions import Version

_MOST_SHOWN = 200  # in the user's table, and as sources


class Comparer(Struct, frozen=True):
    host: Host

    def docs_compare(
        self,
        old: str,
        new: str,
        run: Run | None,
        abort: Abort,
        out: Annotated[str, "A .docx to save, with the differences as tracked changes"] = "",
    ) -> Output:
        """List what differs between two versions of a document, by clause, with changed figures and dates first."""
        from longrein.kits.documents.versions import Comparison

        target = self.target({"old": old, "new": new, "out": out})
        with in_time(run, "Comparing them takes too long. Compare a part at a time."), Worker(abort) as worker:
            first, second = (self._version(path, run, abort) for path in (old, new))
            arguments = {"old": first, "new": second, "author": author_of(self.host, run), "marks": bool(target)}
            reply = worker.call(f"{__package__}.versions:compare", **arguments)
        compared = msgspec.convert(reply, Comparison)
        found, counts = compared.differences, Counter(each.kind for each in compared.differences)
        lines = [say("same-text", first.name, second.name)]
        if found:
            kinds = (counts[kind] for kind in ("changed", "added", "removed", "moved", "renumbered"))
            lines = [say("differences", first.name, second.name, *kinds, sum(bool(each.figures) for each in found))]
        rows = [[_place(each), each.kind, each.figures, each.marked] for each in found]
        data = table_data(["where", "change", "figures", "text"], rows[:_MOST_SHOWN]) | {"summary": lines}
        if target:
            save(self.host.workspace, target, compared.marked, run, abort)
            data["path"] = self.host.workspace.name_of(target)
            lines.append(say("saved-as-tracked", data["path"]))
        listing = [f"- {', '.join(filter(None, row[:3]))}: {row[3]}" for row in rows]
        sources = [
            Source(first.name, each.old_place, each.before, each.old_page)
            for each in found[:_MOST_SHOWN]
            if each.before
        ]
        sources += [
            Source(second.name, each.new_place, each.after, each.new_page) for each in found[:_MOST_SHOWN] if each.after
        ]
        return Output(
            "\n".join([*lines, *compared.notes, *listing]),
            kind="table" if found else "text",
            data=data,
            sources=sources or [first.name, second.name],
            notes=compared.notes,
        )

    def target(self, arguments: Json) -> Path | None:
        if not arguments.get("out"):
            return None
        file = writable_path(self.host.workspace, arguments["out"])
        if file.suffix.lower() != ".docx":
            raise ToolError("out must end in .docx.")
        if file in (source_file(self.host, arguments[each], None) for each in ("old", "new")):
            raise ToolError("out would replace one of the two versions. Give it a new name.")
        return file

    def action(self, arguments: Json, run: Run) -> Action:
        preview = f"{arguments['old']} → {arguments['new']}"
        return saving_action(self.host, "docs_compare", self.target(arguments), preview, run)

    def _version(self, path: str, run: Run | None, abort: Abort) -> "Version":
        from longrein.formats.word.package import Package
        from longrein.kits.documents.versions import Version

        file = source_file(self.host, path, run)
        name = self.host.workspace.name_of(file)
        try:
            if document_kind(name) == "word" and (content := file.read_bytes()).startswith(b"PK"):
                Package(content)
                return Version(name, content)
            with Documents(self.host.settings.home) as documents:
                document = documents.read(file, abort)
            if not document.blocks:
                raise ToolError(" ".join(document.gaps).rstrip(".") or "it has no text")
        except ToolError as error:
            raise ToolError(say("cannot-read", name, error)) from None
        return Version(name, document=document)


def _place(difference: "Difference") -> str:
    page = difference.new_page or difference.old_page
    place = difference.new_place if difference.after else difference.old_place
    return place or (f"page {page}" if page else "")
