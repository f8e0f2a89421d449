"""Lists what is in a tool's reach, and keeps a copy of each file. Only what has changed is read and copied again."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longrein.core.events import Change, Entry
from longrein.core.run import Run
from longrein.guards.undo.entries import (
    alike,
    content_at,
    digest_of,
    entry_at,
    entry_named,
    is_lost,
    path_named,
    size_of,
    stored_name,
)
from longrein.host.workspace import Workspace
from longrein.store.copies import Copies

MAX_TOTAL_BYTES = 200_000_000
REBUILDABLE = ("node_modules", "site-packages", "__pycache__")


class Manifest(Struct):
    reach: str
    entries: dict[str, Entry]


class Snapshots(Struct, frozen=True):
    workspace: Workspace
    copies: Copies

    def take(self, reach: Path, run: Run) -> tuple[str, Manifest]:
        """The manifest, with the digest that it is kept under."""
        root = self.workspace.root
        latest = self.copies.latest_manifest(str(root)) if reach == root else None
        known = msgspec.json.decode(latest, type=Manifest).entries if latest else {}
        manifest = Manifest(stored_name(root, reach), self._listed(reach, known, run))
        while True:
            data = msgspec.json.encode(manifest)
            digest, digests = digest_of(data), {each.digest for each in manifest.entries.values() if each.digest}
            if reach == root:
                missing = self.copies.hold_as_latest(str(root), digest, digests)
            else:
                missing = self.copies.hold(run.session_id, {digest, *digests})
            if self._copy(manifest.entries, missing, run):
                self.copies.add([(digest, data)] if digest in missing else [])
                return digest, manifest

    def read(self, digest: str) -> Manifest:
        return msgspec.json.decode(self.copies.get(digest), type=Manifest)

    def keep(self, entries: dict[str, Entry], run: Run) -> None:
        """Copies more files. An entry whose file has changed meanwhile loses its digest."""
        self._copy(entries, self.copies.hold(run.session_id, {each.digest for each in entries.values()}), run)

    def changes_since(self, manifest: Manifest) -> list[Change]:
        """Whoever made them."""
        root, before = self.workspace.root, manifest.entries
        after: dict[str, Entry | None] = {}
        for path, is_open in self.paths(path_named(root, manifest.reach), strict=False):
            name = stored_name(root, path)
            old = before.get(name)
            is_untouched_and_uncopied = is_lost(old) and alike(old, entry_at(path, read=False))
            after[name] = old if is_untouched_and_uncopied else entry_at(path, read=is_open, known=old)
        after |= {name: entry_named(root, name) for name in before.keys() - after.keys()}
        return [Change(name, before.get(name), now) for name, now in after.items() if not alike(before.get(name), now)]

    def paths(self, reach: Path, strict: bool) -> Iterator[tuple[str, bool]]:
        """Each path in reach, and whether it may be looked into. A file's folders count: writing may create them."""
        if reach == self.workspace.root:
            yield from self.paths_within(reach, strict)
        else:
            yield from ((str(path), True) for path in (reach, *reach.parents) if self.workspace.root in path.parents)

    def paths_within(self, folder: Path, strict: bool) -> Iterator[tuple[str, bool]]:
        workspace = self.workspace
        for entry in workspace.walk(strict=strict, within=folder, closed=REBUILDABLE):
            if not workspace.is_own(entry.path):
                yield entry.path, not workspace.hides(entry) and entry.name not in REBUILDABLE

    def _listed(self, reach: Path, known: Mapping[str, Entry], run: Run) -> dict[str, Entry]:
        root, room = self.workspace.root, MAX_TOTAL_BYTES
        found = [(size_of(path), path, is_open) for path, is_open in self.paths(reach, strict=True)]
        listed: dict[str, Entry] = {}
        for size, path, is_open in sorted(found):  # smallest first, so that the most files fit
            run.abort.check()
            room -= size
            name = stored_name(root, path)
            if entry := entry_at(path, read=is_open and room >= 0, known=known.get(name)):
                listed[name] = entry
        return listed

    def _copy(self, entries: dict[str, Entry], missing: set[str], run: Run) -> bool:
        """Whether each file still was as listed."""
        uncopied, changed = set(missing), list[str]()

        def contents() -> Iterator[tuple[str, bytes]]:
            for name, entry in entries.items():
                if entry.digest and entry.digest in uncopied:
                    run.abort.check()
                    data = content_at(path_named(self.workspace.root, name))
                    if data is not None and digest_of(data) == entry.digest:
                        uncopied.remove(entry.digest)
                        yield entry.digest, data
                    else:  # another program is writing it
                        changed.append(name)

        self.copies.add(contents())
        entries.update({name: replace(entries[name], digest="") for name in changed})
        return not changed
