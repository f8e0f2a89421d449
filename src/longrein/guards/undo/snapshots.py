"""Lists what is in a tool's reach, and keeps a copy of each file. Only what has changed is read and copied again."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longrein.core.events import Change, Entry
from longrein.core.run import Run
from longrein.guards.undo.copies import copy_in
from longrein.guards.undo.entries import (
    alike,
    entry_at,
    entry_named,
    is_direct,
    is_lost,
    path_named,
    size_of,
    stored_name,
)
from longrein.machine.contents import digest_of
from longrein.machine.system import system
from longrein.machine.workspace import Workspace, is_secret_name
from longrein.store.copies import Copies

MAX_CALL_BYTES = 1_100_000_000  # the most that is copied for one call, which is over the sandbox's largest file
_AHEAD_BYTES = 200_000_000  # of a call that tells its changes, whose other files are copied only as it comes to them
REBUILDABLE = ("node_modules", "site-packages", "__pycache__")


class Manifest(Struct, omit_defaults=True):
    reach: str
    entries: dict[str, Entry]
    further: list[str] = []  # where the call reaches several paths


class Snapshots(Struct, frozen=True):
    workspace: Workspace
    copies: Copies

    def take(self, reach: Sequence[Path], run: Run, tells_changes: bool) -> tuple[str, Manifest]:
        """The manifest, with the digest that it is kept under."""
        root = self.workspace.root
        latest = self.copies.latest_manifest(str(root)) if root in reach else None
        known = msgspec.json.decode(latest, type=Manifest).entries if latest else {}
        first, *further = (stored_name(root, path) for path in reach)
        manifest = Manifest(first, self._listed(reach, known, run, tells_changes), further)
        while True:
            data = msgspec.json.encode(manifest)
            digest, digests = digest_of(data), {each.digest for each in manifest.entries.values() if each.digest}
            if root in reach:
                missing = self.copies.hold_as_latest(str(root), digest, digests)
            else:
                missing = self.copies.hold(run.session_id, {digest, *digests})
            if self._copy(manifest.entries, missing, run):
                self.copies.add([(digest, data)] if digest in missing else [])
                return digest, manifest

    def read(self, digest: str) -> Manifest:
        return msgspec.json.decode(self.copies.get(digest), type=Manifest)

    def keep(self, name: str, entry: Entry, run: Run) -> bool:
        """Copies one more file, unless it has changed meanwhile."""
        return self._copy({name: entry}, self.copies.hold(run.session_id, {entry.digest}), run)

    def beyond_room(self, reach: Sequence[Path]) -> list[str]:
        """The files that could not be copied ahead of a call that does not tell its changes."""
        return [
            stored_name(self.workspace.root, path)
            for path, is_open, room in self._by_size(reach, MAX_CALL_BYTES)
            if is_open and room < 0
        ]

    def changes_since(self, manifest: Manifest) -> list[Change]:
        """The changes since the snapshot, whoever made them."""
        root, before = self.workspace.root, manifest.entries
        after: dict[str, Entry | None] = {}
        reach = [path_named(root, name) for name in (manifest.reach, *manifest.further)]
        for path, is_open in self.paths(reach, strict=False):
            name = stored_name(root, path)
            old = before.get(name)
            is_untouched_and_uncopied = is_lost(old) and alike(old, entry_at(path, read=False))
            after[name] = (
                old
                if is_untouched_and_uncopied
                else entry_at(path, read=is_open, known=old, most=math.inf if old and old.digest else None)
            )
        after |= {name: entry_named(root, name) for name in before.keys() - after.keys()}
        return [Change(name, before.get(name), now) for name, now in after.items() if not alike(before.get(name), now)]

    def paths(self, reach: Sequence[Path], strict: bool) -> Iterator[tuple[str, bool]]:
        """Each path in reach, and whether it may be looked into. A file's folders count: writing may create them."""
        if (root := self.workspace.root) in reach:
            yield from self.paths_within(root, strict)
            return
        for path in dict.fromkeys(path for each in reach for path in (each, *each.parents) if root in path.parents):
            *above, name = path.relative_to(root).parts
            if is_direct(path) and all(map(may_be_copied, above)):
                yield str(path), may_be_copied(name)

    def paths_within(self, folder: Path, strict: bool) -> Iterator[tuple[str, bool]]:
        workspace = self.workspace
        for entry in workspace.walk(strict=strict, within=folder, closed=REBUILDABLE):
            if not workspace.boundary.keeps_out(entry.path):
                yield entry.path, not workspace.hides(entry) and entry.name not in REBUILDABLE

    def _by_size(self, reach: Sequence[Path], room: int) -> Iterator[tuple[str, bool, int]]:
        """`paths`, smallest first so that the most files fit, each with the room that is left after it."""
        found = [(size_of(path) if is_open else 0, path, is_open) for path, is_open in self.paths(reach, strict=True)]
        for size, path, is_open in sorted(found):
            if self.workspace.root in reach and system.is_in_the_cloud(path):  # to copy them all would download them
                yield path, is_open, -1
            else:
                room -= size
                yield path, is_open, room

    def _listed(
        self, reach: Sequence[Path], known: Mapping[str, Entry], run: Run, tells_changes: bool
    ) -> dict[str, Entry]:
        room, most = (_AHEAD_BYTES, None) if tells_changes else (MAX_CALL_BYTES, MAX_CALL_BYTES)
        listed: dict[str, Entry] = {}
        for path, is_open, left in self._by_size(reach, room):
            run.abort.check()
            name = stored_name(self.workspace.root, path)
            if entry := entry_at(path, read=is_open, known=known.get(name), most=most if left >= 0 else -1):
                listed[name] = entry
        return listed

    def _copy(self, entries: dict[str, Entry], missing: set[str], run: Run) -> bool:
        """Copies the files, and gives whether each still was as listed. If not, its entry loses its digest."""
        changed = copy_in(entries, missing, self.workspace.root, self.copies, run.abort.check)
        entries.update({name: replace(entries[name], digest="") for name in changed})
        return not changed


def may_be_copied(name: str) -> bool:
    return not is_secret_name(name) and name not in REBUILDABLE
