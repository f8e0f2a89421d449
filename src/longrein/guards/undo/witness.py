"""Tells one call's changes from those that other programs make meanwhile.

The tool names each path before it changes it, and again when it has finished. What happens to a path outside that
span, or to one that is never named, is somebody else's work.
"""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from longrein.core.events import Change, Entry
from longrein.core.run import Run
from longrein.guards.undo.entries import alike, digest_of, entry_at, is_direct, path_named, size_of, stored_name
from longrein.guards.undo.snapshots import MAX_TOTAL_BYTES, REBUILDABLE, Manifest, Snapshots
from longrein.host.workspace import is_secret_name


class CallWitness:
    def __init__(self, snapshots: Snapshots, manifest: Manifest, run: Run, sees_all: bool) -> None:
        self.sees_all = sees_all
        self._snapshots, self._workspace, self._run = snapshots, snapshots.workspace, run
        self._listed = manifest.entries
        self._copied = {entry.digest for entry in manifest.entries.values()}
        self._room = MAX_TOTAL_BYTES
        self._begun: dict[str, Entry | None] = {}  # each path that is being changed, as it was before
        self._changes: dict[str, list[Change]] = {}  # several for a path, if another program changed it in between
        self._marked: set[Path] = set()

    def changing(self, path: Path, *, source: Path | None = None, writes: bool = False) -> Sequence[Path]:
        moves = {path: source} if source else {}
        if source and source.is_dir() and not source.is_symlink() and self._is_covered(source):
            inside = (Path(each) for each, _ in self._snapshots.paths_within(source, strict=False))
            moves |= {path / each.relative_to(source): each for each in inside}
        for target, moved in moves.items():
            if self._workspace.is_private(moved):
                self._mark_private(target, [self._workspace.name_of(moved)])
        if writes:
            self._mark_private(path, self._run.context.private_paths)
        paths = [each for each in (*moves, *moves.values()) or [path] if self._is_covered(each)]
        for each in paths:
            if (name := stored_name(self._workspace.root, each)) not in self._begun:
                self._begun[name] = self._kept(name, each)
        return paths

    def changed(self, path: Path, data: bytes | None = None) -> None:
        if (name := stored_name(self._workspace.root, path)) not in self._begun:
            return
        before, after = self._begun.pop(name), self._entry(name, path)
        if data is not None and after and after.digest not in ("", digest_of(data)):  # overwritten already
            after = replace(after, digest=digest_of(data), stamp="")
        if (latest := self._latest(name)) and alike(latest.after, before):
            before = self._changes[name].pop().before
        if not alike(before, after):
            self._changes.setdefault(name, []).append(Change(name, before, after))

    def left_alone(self, path: Path) -> None:
        self._begun.pop(stored_name(self._workspace.root, path), None)

    def lose_track(self) -> None:
        self.sees_all = False

    def changes(self) -> list[Change]:
        for name in list(self._begun):
            self.changed(path_named(self._workspace.root, name))
        return [change for changes in self._changes.values() for change in changes]

    def _latest(self, name: str) -> Change | None:
        return next(reversed(self._changes.get(name, [])), None)

    def _entry(self, name: str, path: Path) -> Entry | None:
        if not is_direct(path):
            return None
        is_open = not is_secret_name(path.name) and path.name not in REBUILDABLE
        return entry_at(path, read=is_open, known=self._listed.get(name))

    def _kept(self, name: str, path: Path) -> Entry | None:
        """What is there now. If the snapshot has no copy of that, one is made."""
        entry = self._entry(name, path)
        if entry is None or not entry.digest or entry.digest in self._copied:
            return entry
        if (latest := self._latest(name)) and alike(latest.after, entry):
            return entry  # the call's own work, to which undo never goes back
        self._room -= size_of(path)
        if self._room < 0:
            return replace(entry, digest="")
        self._snapshots.keep(kept := {name: entry}, self._run)
        self._copied.add(kept[name].digest)
        return kept[name]

    def _is_covered(self, path: Path) -> bool:
        root = self._workspace.root
        if root not in path.parents or self._workspace.is_own(str(path)):
            return False
        return not any(is_secret_name(part) or part in REBUILDABLE for part in path.relative_to(root).parts[:-1])

    def _mark_private(self, path: Path, sources: Sequence[str]) -> None:
        """Before the data lands, so that not even a crash leaves it in an unmarked file."""
        if sources and self._workspace.root in path.parents and path not in self._marked:
            self._marked.add(path)
            self._workspace.mark_private([self._workspace.name_of(path)], sources, self._run.id)
