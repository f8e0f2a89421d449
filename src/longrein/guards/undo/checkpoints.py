"""Before a tool may change files, copies them. Afterwards, records what it did change."""

from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from longrein.core.events import Change, Entry, FilesChanged, SnapshotTaken
from longrein.core.hooks import Middleware
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.run import Run
from longrein.guards.undo import entries
from longrein.guards.undo.entries import alike, content_at, digest_of, entry_at, is_lost, path_named, stored_name
from longrein.host.workspace import Workspace, is_secret_name
from longrein.store.copies import Copies
from longrein.tools.registry import Registry

MAX_TOTAL_BYTES = 200_000_000
REBUILDABLE = ("node_modules", "site-packages", "__pycache__")


class Manifest(Struct):
    reach: str
    entries: dict[str, Entry]


class Checkpoints(Middleware, Struct, frozen=True):
    phase = "act"
    registry: Registry
    workspace: Workspace
    copies: Copies

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        if not (changes := self.registry.find(call.name).traits.changes_workspace):
            return proceed(call)
        reach = self.workspace.root if changes is True else self.workspace.locate(str(changes(call.arguments)))
        run.record(SnapshotTaken(call.id, self._snapshot(reach, run)))
        try:
            return proceed(call)
        finally:
            self.settle(run, late=False)

    def settle(self, run: Run, late: bool = True) -> None:
        """Record what has changed since the run's open snapshot, if it has one."""
        if (snapshot := run.state.snapshot) is None:
            return
        if not run.state.calls[snapshot.call_id].started:
            run.record(FilesChanged(snapshot.call_id, ()))
            return
        root, manifest = self.workspace.root, msgspec.json.decode(self.copies.get(snapshot.manifest), type=Manifest)
        before, after = manifest.entries, dict[str, Entry | None]()
        for path, is_hidden in self._paths(path_named(root, manifest.reach), strict=False):
            name = stored_name(root, path)
            old = before.get(name)
            cheap = entry_at(path, read=False)
            is_untouched_and_uncopied = is_lost(old) and alike(old, cheap)
            after[name] = cheap if is_hidden or is_untouched_and_uncopied else entry_at(path)
        after |= {name: entries.entry_named(root, name) for name in before.keys() - after.keys()}
        changes = [Change(name, before.get(name), after[name]) for name in sorted(after)]
        changes = [change for change in changes if not alike(change.before, change.after)]
        run.record(FilesChanged(snapshot.call_id, tuple(changes), late))
        if lost := [change.path for change in changes if is_lost(change.before)]:
            run.warn("undo", f"Undo has no copy of {', '.join(lost[:5])}, which this run has changed.")
        made = (change.path for change in changes if change.before is None)
        if hidden := next((name for name in made if is_secret_name(name.rpartition("/")[2])), None):
            run.warn("hidden", f"A command made {hidden}, a kind of file that programs take settings from. Check it.")

    def _snapshot(self, reach: Path, run: Run) -> str:
        root, room = self.workspace.root, MAX_TOTAL_BYTES
        found = [(_size(path), path, is_hidden) for path, is_hidden in self._paths(reach, strict=True)]
        listed: dict[str, Entry] = {}
        for size, path, is_hidden in sorted(found):  # smallest first, so that the most files fit
            run.abort.check()
            room -= size
            if entry := entry_at(path, read=room >= 0 and not is_hidden):
                listed[stored_name(root, path)] = entry
        missing = self.copies.hold(run.session_id, {entry.digest for entry in listed.values() if entry.digest})
        self.copies.add(self._contents(listed, missing, run))
        manifest = msgspec.json.encode(Manifest(stored_name(root, reach), listed))
        self.copies.hold(run.session_id, [digest_of(manifest)])
        self.copies.add([(digest_of(manifest), manifest)])
        return digest_of(manifest)

    def _contents(self, listed: dict[str, Entry], missing: set[str], run: Run) -> Iterator[tuple[str, bytes]]:
        for name, entry in listed.items():
            if entry.digest in missing:
                run.abort.check()
                data = content_at(path_named(self.workspace.root, name))
                if data is not None and digest_of(data) == entry.digest:
                    missing.remove(entry.digest)
                    yield entry.digest, data
                else:  # another program is writing it
                    listed[name] = msgspec.structs.replace(entry, digest="")

    def _paths(self, reach: Path, strict: bool) -> Iterator[tuple[Path, bool]]:
        """The paths in reach, and whether each is hidden. A file's folders count, since writing it may create them."""
        workspace = self.workspace
        if reach != workspace.root:
            yield from ((path, False) for path in (reach, *reach.parents) if workspace.root in path.parents)
            return
        for entry in workspace.walk(skipping=REBUILDABLE.__contains__, strict=strict):
            if not workspace.is_own(entry.path):
                yield Path(entry.path), workspace.hides(entry)


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return 0


class OneChangeAtATime(Middleware, Struct, frozen=True):
    """Children take turns at files, so that each is judged, and undone, by the files as they really were."""

    phase = "permit"
    registry: Registry

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        if not self.registry.find(call.name).traits.changes_workspace:
            return proceed(call)
        with run.lineage[-1].changing_files:
            run.abort.check()
            return proceed(call)
