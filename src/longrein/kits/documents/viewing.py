"""The tool that shows how a document's pages look."""

import tempfile
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.messages import Json, Source
from longrein.core.run import Run
from longrein.core.words import say
from longrein.formats.worker_client import Worker
from longrein.machine.paths import writable_path
from longrein.tools.edits import saving_action, source_file
from longrein.tools.execution import in_time
from longrein.tools.kit import Host
from longrein.tools.output import Output
from longrein.tools.saving import save
from longrein.tools.traits import Action


class Viewer(Struct, frozen=True):
    host: Host

    def docs_view(
        self,
        path: str,
        run: Run | None,
        abort: Abort,
        page: Annotated[int, Meta(ge=1)] = 1,
        out: Annotated[str, "A .png to keep them in"] = "",
    ) -> Output:
        """Show pictures of four pages of a PDF or Office file, to check how it looks."""
        file, target = source_file(self.host, path, run), self.target({"out": out})
        name = self.host.workspace.name_of(file)
        with tempfile.TemporaryDirectory() as folder, in_time(run, f"Drawing {name} takes too long."):
            Path(folder, source := f"source{file.suffix.lower()}").write_bytes(file.read_bytes())
            try:
                with Worker(abort, folder) as worker:
                    drawn = worker.call("longrein.formats.page_pictures:draw", folder=folder, name=source, first=page)
            except ToolError as error:
                raise ToolError(say("cannot-show", name, error)) from None
            pages = range(page, drawn["last"] + 1)
            *pictures, together = (Path(folder, f"{each}.png").read_bytes() for each in (*pages, "all"))
        said, data = [say("pages-shown", page, drawn["last"], drawn["count"], name), *drawn["notes"]], {"path": name}
        if target:
            save(self.host.workspace, target, together, run, abort)
            said.append(say("file-created", self.host.workspace.name_of(target)))
        if run:
            data["picture"] = run.journal.store.keep_picture(run.session_id, name, together, "image/png").digest
        sees = run and run.model.profile(abort).sees
        return Output(
            " ".join([*said, *([] if sees or not run else ["The user can see them; you cannot."])]),
            kind="image",
            data=data,
            sources=[Source(name, f"page {each}", page=each) for each in pages],
            notes=drawn["notes"],
            pictures=pictures if sees else (),
        )

    def target(self, arguments: Json) -> Path | None:
        file = writable_path(self.host.workspace, arguments["out"]) if arguments.get("out") else None
        if file and file.suffix.lower() != ".png":
            raise ToolError("out must end in .png.")
        return file

    def action(self, arguments: Json, run: Run) -> Action:
        return saving_action(self.host, "docs_view", self.target(arguments), arguments["path"], run)
