"""Before a tool may change files, copies them. Afterwards, records what it did change."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.events import Change, FilesChanged, SnapshotTaken
from longrein.core.hooks import Middleware
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.run import Run
from longrein.core.tokens import first_of
from longrein.core.words import say
from longrein.guards.undo.entries import is_lost, moves_in, path_named, size_in, with_copies
from longrein.guards.undo.snapshots import REBUILDABLE, Manifest, Snapshots
from longrein.guards.undo.witness import CallWitness, refusal
from longrein.machine.atomic import remove_abandoned
from longrein.machine.turns import turn_at
from longrein.machine.workspace import Workspace, is_secret_name
from longrein.tools.registry import Registry


class Checkpoints(Middleware, Struct, frozen=True):
    phase = "act"
    registry: Registry
    snapshots: Snapshots

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        if not (reach := self._reach(call, run)):
            return proceed(call)
        tells_changes = self.registry.find(call.name).traits.tells_changes(call.arguments)
        digest, manifest = self.snapshots.take(reach, run, tells_changes)
        run.record(SnapshotTaken(call.id, digest))
        witness = run.witness = CallWitness(self.snapshots, manifest, run, tells_changes)
        try:
            result = proceed(call)
        finally:
            run.witness = None
            if witness.sees_all:
                event = FilesChanged(call.id, _worth_keeping(witness.changes()))
            else:
                found = _worth_keeping(self.snapshots.changes_since(manifest))
                event = FilesChanged(call.id, found, unwatched=self.snapshots.workspace.root in reach)
            self._record(event, manifest, run, witness.sees_all)
        if not witness.refused:
            return result
        run.warn("undo", note := refusal(list(witness.refused)))
        return replace(result, text=f"{result.text}\n[{note}]", parts=())

    def beyond_undo(self, call: ToolCall, run: Run) -> list[str]:
        """The files that the call could change with no copy kept, and with nothing to stop it."""
        if self.registry.find(call.name).traits.tells_changes(call.arguments):
            return []
        return self.snapshots.beyond_room(self._reach(call, run))

    def settle(self, run: Run) -> None:
        """Record what has changed since the snapshot that a crash left open, if there is one."""
        if (snapshot := run.state.snapshot) is None:
            return
        if not run.state.calls[snapshot.call_id].started:
            run.record(FilesChanged(snapshot.call_id, ()))
            return
        manifest, root = self.snapshots.read(snapshot.manifest), self.snapshots.workspace.root
        written = [
            manifest.reach,
            *manifest.further,
            *(change.path for change in self.snapshots.changes_since(manifest)),
        ]
        for folder in {path.parent for name in written if (path := path_named(root, name)) != root}:
            remove_abandoned(folder)
        found = _worth_keeping(self.snapshots.changes_since(manifest))
        self._record(FilesChanged(snapshot.call_id, found, late=True), manifest, run)

    def _reach(self, call: ToolCall, run: Run) -> Sequence[Path]:
        changes, workspace = self.registry.find(call.name).traits.changes_workspace, self.snapshots.workspace
        if not changes or run.rehearsed:
            return run.rehearsed.paths if run.rehearsed else ()
        reach = changes(call.arguments) if callable(changes) else workspace.root
        return () if reach is None else reach if isinstance(reach, list) else [workspace.locate(str(reach))]

    def _mark_private(self, event: FilesChanged, manifest: Manifest, run: Run, is_witnessed: bool) -> list[str]:
        """Gives the files that are private now for having been written by this session."""
        workspace, sources = self.snapshots.workspace, run.conversation.private_paths
        files = {
            path_named(workspace.root, c.path): c.after for c in event.changes if c.after and c.after.kind == "file"
        }
        written = [path for path in files if not workspace.privacy.is_named(str(path))]
        if not is_witnessed:
            workspace.privacy.mark(written, sources, run.id)
        there_before = {"", *(entry.digest for entry in manifest.entries.values())}
        contents = [(size_in(entry), entry.digest) for entry in files.values() if entry.digest not in there_before]
        workspace.privacy.mark_contents(contents, sources)
        return [workspace.name_of(path) for path in written if workspace.is_private(path)]

    def _record(self, event: FilesChanged, manifest: Manifest, run: Run, is_witnessed: bool = False) -> None:
        derived = self._mark_private(event, manifest, run, is_witnessed) if run.conversation.private_paths else []
        run.record(event)
        if derived:
            run.warn("derived", say("written-in-private", first_of(derived, 5)))
        moved = {name for move in moves_in(event.changes).items() for name in move}
        changes = [change for change in with_copies(event.changes, run.state.copies) if change.path not in moved]
        if lost := [change.path for change in changes if is_lost(change.before)]:
            run.warn("undo", say("undo-has-no-copy", ", ".join(lost[:5])))
        made = (change.path for change in changes if change.before is None)
        if hidden := next((name for name in made if is_secret_name(name.rpartition("/")[2])), None):
            run.warn("hidden", say("made-hidden-file", hidden))


def _worth_keeping(changes: list[Change]) -> tuple[Change, ...]:
    """Whether undo keeps a change. In a folder that can be built again, it keeps only a move."""
    moved = {name for move in moves_in(changes).items() for name in move}
    kept = [each for each in changes if each.path in moved or each.path.rpartition("/")[2] not in REBUILDABLE]
    return tuple(sorted(kept, key=lambda change: change.path))


class OneChangeAtATime(Middleware, Struct, frozen=True):
    """Has runs take turns at files, so that each change is judged, made and undone by the files as they really are."""

    phase = "permit"
    registry: Registry
    workspace: Workspace

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        traits = self.registry.find(call.name).traits
        if not traits.changes_workspace:
            return proceed(call)
        # A command may take long. One that tells its changes need not keep other sessions waiting.
        is_watched_command = traits.changes_workspace is True and traits.tells_changes(call.arguments)
        turn = nullcontext() if is_watched_command or traits.piece else turn_at(self.workspace.root, run.abort)
        with run.lineage[-1].changing_files, turn:
            run.abort.check()
            return proceed(call)
