"""What a user does to their files by hand. Each change is a run of its own, with no model, so that it can be undone."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.errors import ConflictError, DamagedError, NotFoundError, ToolError
from longrein.core.ids import new_id
from longrein.core.messages import Json, ToolCall
from longrein.core.words import say
from longrein.engine.asking import Asked
from longrein.engine.runner import unheard
from longrein.guards.rules import Rules
from longrein.kits.files import kit
from longrein.machine.disk import check_room
from longrein.machine.paths import exact_writable_path
from longrein.service.service import Service
from longrein.store.sessions import FILING_PREFIX
from longrein.tools.kit import made_for
from longrein.tools.registry import Registry
from longrein.tools.tool import Tool

_MOST_LISTED = 200


class Filed(Struct):
    """A change that can be undone as a run's can."""

    run_id: str
    at: float
    moves: dict[str, str] = {}
    removed: list[str] = []


class Filing(Struct, frozen=True):
    service: Service

    def make_folder(self, path: str) -> None:
        workspace = self.service.runner.host.workspace
        if os.path.lexists(workspace.locate(path)):
            raise ConflictError(say("name-is-taken", path))
        check_room(workspace, folder := exact_writable_path(workspace, path), 0)
        try:
            folder.mkdir(parents=True)
        except OSError as error:
            raise ToolError(say("cannot-save", path, error.strerror)) from error

    def move(self, moves: Mapping[str, str]) -> Filed:
        for new in moves.values():
            if (target := self.service.runner.host.workspace.locate(new)).is_dir() and not any(
                target.samefile(self._existing(old)) for old in moves
            ):  # which the tool would take for the folder to move into
                raise ConflictError(say("move-name-taken", new))
        whole = {self._existing(old): self._whole(new) for old, new in moves.items()}
        return self._carry_out(ToolCall("files_move", {"moves": whole}), {"moves": dict(moves)})

    def remove(self, paths: Sequence[str]) -> Filed:
        call = ToolCall("files_remove", {"paths": list(map(self._existing, paths))})
        return self._carry_out(call, {"removed": list(paths)})

    def recent(self) -> list[Filed]:
        """Those that have not been undone, newest first."""
        store, found = self.service.store, list[Filed]()
        for session in self._sessions(_MOST_LISTED):
            with suppress(DamagedError):
                found += map(self._filed, store.changes.undoable_in(session))
        return found

    def forget_all(self) -> None:
        """Erases the copies of what was deleted, for good."""
        for session in self._sessions(1_000_000):
            self.service.runner.cancel(self.service.store.unfinished_run(session) or "")  # one that a crash has left
            self.service.delete_session(session)

    def _sessions(self, limit: int) -> Iterator[str]:
        service = self.service
        listed = service.store.sessions.listed(service.runner.folder, limit, "", True, service.user, FILING_PREFIX)
        return (each.id for each in listed)

    def _whole(self, path: str) -> str:
        """The path in a form that the tools take as it is. From a model's, they would strip quotes and the like."""
        workspace = self.service.runner.host.workspace
        return str(workspace.locate(os.path.dirname(path)) / os.path.basename(path))

    def _existing(self, path: str) -> str:
        if not os.path.lexists(self.service.runner.host.workspace.locate(path)):
            raise NotFoundError(say("no-such-file", path))
        return self._whole(path)

    def _carry_out(self, call: ToolCall, described: Json) -> Filed:
        # The agent's rules and its choice of tools do not bind the user, and no model sees a private file here.
        runner = self.service.runner
        host = replace(runner.host, has_local_model=True, kits=())
        host.tools = Registry([tool for tool in made_for(host, kit.tools) if isinstance(tool, Tool)])
        runner = replace(runner, host=host, rules=Rules(), middleware=(), workflow=None, output=None)
        asked = Asked(call.name, call=call, user=self.service.user, context=described)
        result = runner.start(asked, FILING_PREFIX + new_id(), Abort(), unheard)
        if result.status != "ok":
            if not runner.store.changes.stand(result.run_id):
                self.service.delete_session(result.session_id)
            raise ToolError((result.error or result.status).replace(f"{host.workspace.root}{os.sep}", ""))
        return self._filed(result.run_id)

    def _filed(self, run_id: str) -> Filed:
        started = self.service.store.start_of(run_id)
        return Filed(run_id, started.at, **started.context)
