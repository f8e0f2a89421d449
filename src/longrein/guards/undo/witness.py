"""Tells one call's changes from those that other programs make meanwhile.

The tool names each path before it changes it, and again when it has finished. What happens to a path outside that
span, or to one that is never named, is somebody else's work.
"""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.core.events import Change, CopyKept, Entry
from longrein.core.run import Run
from longrein.core.tokens import first_of
from longrein.core.words import say
from longrein.guards.undo import snapshots
from longrein.guards.undo.entries import alike, entry_at, is_direct, path_named, size_in, stored_name
from longrein.guards.undo.snapshots import Manifest, Snapshots, may_be_copied
from longrein.machine.contents import digest_of


class CallWitness:
    def __init__(self, kept: Snapshots, manifest: Manifest, run: Run, sees_all: bool) -> None:
        self.sees_all = sees_all
        self.refused: dict[str, None] = {}  # the files that were left as they are, for want of a copy
        self._snapshots, self._workspace, self._run = kept, kept.workspace, run
        self._listed = manifest.entries
        self._copied = {entry.digest for entry in manifest.entries.values()} - {""}
        self._uncopied: set[int] = set()  # the inodes of files that the call has come to, and may only have moved
        self._room = snapshots.MAX_CALL_BYTES
        self._begun: dict[str, Entry | None] = {}  # each path that is being changed, as it was before
        self._changes: dict[str, list[Change]] = {}  # several for a path, if another program changed it in between
        self._marked: set[Path] = set()
        self._once_held = {each.path for event in run.state.changes for each in event.changes if each.before}

    def changing(self, path: Path, *, source: Path | None = None, writes: bool = False) -> Sequence[Path]:
        moves = {path: source} if source else {}
        if source and source.is_dir() and not source.is_symlink() and self._is_covered(source):
            inside = (Path(each) for each, _ in self._snapshots.paths_within(source, strict=False))
            moves |= {path / each.relative_to(source): each for each in inside}
        paths = [
            each for each in (*moves, *moves.values()) or [*self._other_names(path), path] if self._is_covered(each)
        ]
        names = {each: stored_name(self._workspace.root, each) for each in paths}
        found = {name: self._found(name, each) for each, name in names.items() if name not in self._begun}
        only_moved = {moved for target, moved in moves.items() if self._is_fresh(names.get(target), target)}
        for each in paths:
            if each not in only_moved and (copy := self._keep_copy(names[each], each)) and names[each] in found:
                found[names[each]] = copy
        self._begun |= found
        for target, moved in moves.items():
            if self._workspace.is_private(moved):
                self._mark_private(target, [self._workspace.name_of(moved)])
        if writes:
            self._mark_private(path, self._run.conversation.private_paths)
        return paths

    def changed(self, path: Path, data: bytes | None = None) -> None:
        if (name := stored_name(self._workspace.root, path)) not in self._begun:
            return
        before = self._begun.pop(name)
        if (latest := self._latest(name)) and alike(latest.after, before):
            before = self._changes[name].pop().before
        after = self._entry(name, path, most=math.inf if before and before.digest else None)
        if data is not None and after and after.digest not in ("", digest_of(data)):  # overwritten already
            after = replace(after, digest=digest_of(data), stamp="")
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

    def _other_names(self, path: Path) -> list[Path]:
        """Its hard links, which change with it."""
        with suppress(OSError):
            if (found := path.lstat()).st_nlink > 1:
                names = self._names_by_inode.get(found.st_ino % 2**63, ())
                return [each for name in names if (each := path_named(self._workspace.root, name)) != path]
        return []

    @cached_property
    def _names_by_inode(self) -> dict[int, list[str]]:
        names = defaultdict[int, list[str]](list)
        for name, entry in self._listed.items():
            if entry.kind == "file":
                names[entry.inode].append(name)
        return names

    def _latest(self, name: str) -> Change | None:
        return next(reversed(self._changes.get(name, [])), None)

    def _entry(self, name: str, path: Path, most: float | None = None) -> Entry | None:
        if not is_direct(path):
            return None
        return entry_at(path, read=may_be_copied(path.name), known=self._listed.get(name), most=most)

    def _found(self, name: str, path: Path) -> Entry | None:
        """What is there as the call comes to it. A file has a digest only if there is a copy of it."""
        entry = self._entry(name, path)
        if entry is None or entry.kind == "folder" or entry.digest in self._copied or not may_be_copied(path.name):
            return entry
        if (latest := self._latest(name)) and alike(latest.after, entry):
            return entry  # the call's own work, to which undo never goes back
        if entry.kind == "link":
            return entry if self._snapshots.keep(name, entry, self._run) else replace(entry, digest="")
        self._uncopied.add(entry.inode)
        return replace(entry, digest="")

    def _is_fresh(self, name: str | None, target: Path) -> bool:
        """Whether undo could simply move back what is moved there, since nothing else has been there."""
        if name is None or os.path.lexists(target):
            return False
        return name not in self._listed and name not in self._once_held

    def _keep_copy(self, name: str, path: Path) -> Entry | None:
        """Copies a file that has no copy yet. Raises `ToolError` if it cannot, so that the file is left alone."""
        entry = entry_at(path, read=False) if self._uncopied else None
        if entry is None or entry.inode not in self._uncopied:
            return None
        entry = entry_at(path, most=self._room)
        if not (entry and entry.digest and self._snapshots.keep(name, entry, self._run)):
            self.refused[name] = None
            raise ToolError(refusal([name]))
        self._run.record(CopyKept(entry))
        self._room -= size_in(entry)
        self._uncopied.remove(entry.inode)
        self._copied.add(entry.digest)
        return entry

    def _is_covered(self, path: Path) -> bool:
        root = self._workspace.root
        if root not in path.parents or self._workspace.boundary.keeps_out(str(path)):
            return False
        return all(map(may_be_copied, path.relative_to(root).parts[:-1]))

    def _mark_private(self, path: Path, sources: Sequence[str]) -> None:
        """Marks a file private before the data lands, so that not even a crash leaves it unmarked."""
        if sources and self._workspace.root in path.parents and path not in self._marked:
            self._marked.add(path)
            self._workspace.privacy.mark([path], sources, self._run.id)


def refusal(names: Sequence[str]) -> str:
    most = snapshots.MAX_CALL_BYTES / 1e9
    return say("left-for-lack-of-copy", first_of(names, 5), f"{most:g}")
