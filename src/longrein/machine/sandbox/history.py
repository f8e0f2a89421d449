"""A repository as the sandbox may see it: its history, with every version of a private or hidden file emptied.

Git's own settings could hold a token or start a program, so they are left out, here and in the sandbox.
"""

import hashlib
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from longrein.core.abort import Abort
from longrein.machine.encoding import os_text
from longrein.machine.sandbox.covers import Repository, Sight
from longrein.machine.turns import turn_at

# What git needs to show a history. The rest (submodules, LFS, patches of a rebase) may hold any file's text.
_PARTS = ("HEAD", "ORIG_HEAD", "MERGE_HEAD", "FETCH_HEAD", "index", "packed-refs", "shallow", "refs", "logs", "info")
_CHANGES = "log --all --reflog --topo-order -m --root --raw -z --no-abbrev -M --format="
_EMPTY_BLOB = zlib.compress(b"blob 0\0")

# Runs git in a sandbox that has the repository and may write to the folder. Raises `OSError`.
Git = Callable[[list[str], bytes], bytes]


def mounts_of(repository: Repository, objects: Path | None) -> list[str]:
    """A repository's mounts, read-only so that no hook can be planted. Without `objects`, there is no history."""
    mounts = ["--tmpfs", str(repository.folder)]
    parts = {part: part for part in _parts_of(repository)} | {repository.objects: objects}
    for target, source in parts.items():
        if source and not source.is_symlink():
            mounts += ["--ro-bind-try", str(source), str(target)]
    return [*mounts, "--remount-ro", str(repository.folder)]


def _parts_of(repository: Repository) -> list[Path]:
    if not repository.is_worktree:
        return [repository.folder / part for part in _PARTS]
    shared = [repository.folder / part for part in ("packed-refs", "shallow", "refs", "info")]
    return [*shared, *(repository.own / part for part in (*_PARTS, "commondir"))]


def visible_objects(repository: Repository, sight: Sight, has_covers: bool, view: Path, git: Git, abort: Abort) -> Path:
    """The folder of objects to show: the repository's own if nothing needs hiding, or else a copy in `view`."""
    with turn_at(view, abort):
        state = _state(repository, sight, has_covers)
        if not (view / state).exists():
            for old in view.glob("state-*"):
                old.unlink()
            forbidden = _forbidden(repository, sight, git)
            # A file that is there now may once have been staged, which leaves an object that nothing names.
            if forbidden or has_covers:
                _copy_without(forbidden, view, git)
            else:
                _clear(view)
            (view / state).touch()
        return view / "objects" if (view / "objects").exists() else repository.objects


def _state(repository: Repository, sight: Sight, has_covers: bool) -> str:
    files = _parts_of(repository) + sorted((repository.folder / "refs").rglob("*"))
    stamps = [(str(file), (found := file.stat()).st_size, found.st_mtime_ns) for file in files if file.exists()]
    return "state-" + hashlib.sha256(ascii((stamps, sight.rules, has_covers)).encode()).hexdigest()[:16]


def _forbidden(repository: Repository, sight: Sight, git: Git) -> set[str]:
    """The ids of every version of each withheld file, under its earlier names too."""
    prefix = "" if repository.top == sight.workspace.root else f"{sight.workspace.name_of(repository.top)}/"
    withheld: dict[str, bool] = {}
    versions = list(_versions(git))
    for _, *names in versions:  # newest first
        for name in names:
            if name not in withheld:
                withheld[name] = sight.is_withheld(prefix + name)
        if withheld[names[-1]]:
            withheld[names[0]] = True
    return {blob for blobs, *names in versions if withheld[names[-1]] for blob in blobs.split() if blob.strip("0")}


def _versions(git: Git) -> Iterator[list[str]]:
    """Blobs' ids and their file's name, after the name that it had before if it was renamed."""
    for line in filter(None, os.fsdecode(git(["ls-files", "--stage", "-z"], b"")).split("\0")):
        facts, _, name = line.partition("\t")
        yield [facts.split()[1], os_text(name)]
    fields = iter(os.fsdecode(git(_CHANGES.split(), b"")).split("\0"))
    for field in fields:
        if field.strip().startswith(":"):
            _, _, old, new, status = field.split()
            yield [f"{old} {new}", *(os_text(next(fields)) for _ in range(2 if status[0] in "RC" else 1))]


def _copy_without(forbidden: set[str], view: Path, git: Git) -> None:
    """Adds a pack of what is new. Each forbidden id gets an empty object, since git stops at a missing one."""
    listed = git(["rev-list", "--objects", "--no-object-names", "--all", "--reflog", "--indexed-objects"], b"")
    record = view / "packed"
    packed = set(record.read_text().split()) if record.exists() else set()
    if not packed or packed & forbidden:
        _clear(view)
        packed = set()
    record.unlink(missing_ok=True)  # until the packs are whole again
    for stand_in in (view / "objects").glob("??/*"):
        stand_in.unlink()
    (view / "objects/pack").mkdir(parents=True, exist_ok=True)
    if new := [each for each in listed.decode().split() if each not in packed and each not in forbidden]:
        git(["pack-objects", "--quiet", "--window=0", str(view / "objects/pack/pack")], "\n".join([*new, ""]).encode())
    for blob in forbidden:
        (view / "objects" / blob[:2]).mkdir(exist_ok=True)
        (view / "objects" / blob[:2] / blob[2:]).write_bytes(_EMPTY_BLOB)
    record.write_text("\n".join([*packed, *new]))


def _clear(view: Path) -> None:
    (view / "packed").unlink(missing_ok=True)
    shutil.rmtree(view / "objects", ignore_errors=True)
