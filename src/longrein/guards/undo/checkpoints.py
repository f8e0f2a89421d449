"""Before a tool may change files, copies them. Afterwards, records what it did change."""

from collections.abc import Callable
from contextlib import nullcontext

from msgspec import Struct

from longrein.core.events import Change, FilesChanged, SnapshotTaken
from longrein.core.hooks import Middleware
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.run import Run
from longrein.core.tokens import first_of
from longrein.guards.undo.entries import is_lost, moves_in, path_named
from longrein.guards.undo.snapshots import REBUILDABLE, Snapshots
from longrein.guards.undo.witness import CallWitness
from longrein.host.turns import turn_at
from longrein.host.workspace import Workspace, is_secret_name
from longrein.tools.registry import Registry


class Checkpoints(Middleware, Struct, frozen=True):
    phase = "act"
    registry: Registry
    snapshots: Snapshots

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        traits, workspace = self.registry.find(call.name).traits, self.snapshots.workspace
        if not (changes := traits.changes_workspace):
            return proceed(call)
        reach = workspace.root if changes is True else workspace.locate(str(changes(call.arguments)))
        digest, manifest = self.snapshots.take(reach, run)
        run.record(SnapshotTaken(call.id, digest))
        witness = run.witness = CallWitness(self.snapshots, manifest, run, traits.tells_changes(call.arguments))
        try:
            return proceed(call)
        finally:
            run.witness = None
            if witness.sees_all:
                self._record(FilesChanged(call.id, _worth_keeping(witness.changes())), run, is_witnessed=True)
            else:
                found = _worth_keeping(self.snapshots.changes_since(manifest))
                self._record(FilesChanged(call.id, found, unwatched=reach == workspace.root), run)

    def settle(self, run: Run) -> None:
        """Record what has changed since the snapshot that a crash left open, if there is one."""
        if (snapshot := run.state.snapshot) is None:
            return
        if not run.state.calls[snapshot.call_id].started:
            run.record(FilesChanged(snapshot.call_id, ()))
            return
        found = self.snapshots.changes_since(self.snapshots.read(snapshot.manifest))
        self._record(FilesChanged(snapshot.call_id, _worth_keeping(found), late=True), run)

    def _record(self, event: FilesChanged, run: Run, is_witnessed: bool = False) -> None:
        workspace, private = self.snapshots.workspace, run.context.private_paths
        files = [each.path for each in event.changes if private and each.after and each.after.kind == "file"]
        written = [workspace.name_of(path_named(workspace.root, name)) for name in files]
        written = [name for name in written if not workspace.is_named_private(name)]
        if not is_witnessed:
            workspace.mark_private(written, private, run.id)
        run.record(event)
        if derived := [name for name in written if workspace.origins_of([name])]:
            run.warn("derived", f"Written with private data in view, and so private too: {first_of(derived, 5)}.")
        moved = {name for move in moves_in(event.changes).items() for name in move}
        changes = [change for change in event.changes if change.path not in moved]
        if lost := [change.path for change in changes if is_lost(change.before)]:
            run.warn("undo", f"Undo has no copy of {', '.join(lost[:5])}, which this run has changed.")
        made = (change.path for change in changes if change.before is None)
        if hidden := next((name for name in made if is_secret_name(name.rpartition("/")[2])), None):
            run.warn("hidden", f"A command made {hidden}, a kind of file that programs take settings from. Check it.")


def _worth_keeping(changes: list[Change]) -> tuple[Change, ...]:
    """A folder that can be built again counts only where it has moved."""
    moved = {name for move in moves_in(changes).items() for name in move}
    kept = [each for each in changes if each.path in moved or each.path.rpartition("/")[2] not in REBUILDABLE]
    return tuple(sorted(kept, key=lambda change: change.path))


class OneChangeAtATime(Middleware, Struct, frozen=True):
    """Runs take turns at files, so that each change is judged, made and undone by the files as they really are."""

    phase = "permit"
    registry: Registry
    workspace: Workspace

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        traits = self.registry.find(call.name).traits
        if not traits.changes_workspace:
            return proceed(call)
        # A command may take long. One that tells its changes need not keep other sessions waiting.
        is_watched_command = traits.changes_workspace is True and traits.tells_changes(call.arguments)
        turn = nullcontext() if is_watched_command else turn_at(self.workspace.root, run.abort)
        with run.lineage[-1].changing_files, turn:
            run.abort.check()
            return proceed(call)
