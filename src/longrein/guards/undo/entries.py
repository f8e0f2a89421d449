"""What is at a path, in a form that can be stored and compared."""

import os
import re
import stat
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_to_bytes

from msgspec.structs import replace

from longrein.core.events import Change, Entry
from longrein.machine.contents import digest_of, digest_of_file
from longrein.machine.paths import stamp_of
from longrein.machine.system import system
from longrein.tools.traits import MAX_FILE_BYTES

_COARSEST_CLOCK_NS = 2 * 10**9  # FAT's


def entry_at(
    path: str | Path, *, read: bool = True, known: Entry | None = None, most: float | None = None
) -> Entry | None:
    """What is at the path, or None. A file of over `most` bytes, or one not to be read, is known by its size and time.

    One that has not been touched since it was `known` is not read again.
    """
    try:
        found = os.lstat(path)
    except OSError:
        return None
    mode, inode = stat.S_IMODE(found.st_mode), found.st_ino % 2**63
    if stat.S_ISDIR(found.st_mode):
        return Entry("folder", mode, inode=0 if read else inode, closed=not read)
    if stat.S_ISLNK(found.st_mode):
        return Entry("link", digest=digest_of(content_at(Path(path)) or b""))
    changed = system.changed_ns(found)
    touched = changed if time.time_ns() - changed > _COARSEST_CLOCK_NS else 0
    entry = Entry("file", mode, stamp=stamp_of(found), inode=inode, touched=touched)
    if not read or not stat.S_ISREG(found.st_mode):
        return entry
    if known and known.digest and touched and known == replace(entry, digest=known.digest):
        return known
    if found.st_size <= (MAX_FILE_BYTES if most is None else most):
        with suppress(OSError), open(path, "rb") as file:
            return replace(entry, digest=digest_of_file(file))
    return entry


def size_in(entry: Entry) -> int:
    return int(entry.stamp.partition(" ")[0] or 0)


def is_large(entry: Entry) -> bool:
    return size_in(entry) > MAX_FILE_BYTES


def content_at(path: Path) -> bytes | None:
    try:
        return os.fsencode(os.readlink(path)) if path.is_symlink() else path.read_bytes()
    except OSError:
        return None


def alike(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one is other
    same_content = one.digest == other.digest if one.digest and other.digest else one.stamp == other.stamp
    return (one.kind, one.mode) == (other.kind, other.mode) and same_content


def is_lost(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == "file" and not entry.digest


def stored_name(root: Path, path: str | Path) -> str:
    """The path's name in the log. Bytes that are not Unicode are written as in a URL, since JSON cannot hold them."""
    name = str(path)[len(str(root)) :].lstrip(os.sep).replace(os.sep, "/") or "."
    return re.sub("%(?=[0-9A-Fa-f]{2})|[\udc80-\udcff]", lambda found: f"%{os.fsencode(found[0])[0]:02X}", name)


def path_named(root: Path, name: str) -> Path:
    return root / os.fsdecode(unquote_to_bytes(name))


def entry_named(root: Path, name: str, *, read: bool = True, most: float | None = None) -> Entry | None:
    """What is at a stored name. None if the way to it is through a link, which could lead out of the workspace."""
    path = path_named(root, name)
    return entry_at(path, read=read, most=most) if is_direct(path) else None


def is_direct(path: Path) -> bool:
    return os.path.realpath(path.parent) == str(path.parent)


def size_of(path: str | Path) -> int:
    """The size of a file, or 0 for anything else."""
    try:
        found = os.lstat(path)
    except OSError:
        return 0
    return found.st_size if stat.S_ISREG(found.st_mode) else 0


def with_copies(changes: Iterable[Change], copies: Iterable[Entry]) -> tuple[Change, ...]:
    """The changes, with the digest of each file that was copied only later, perhaps under another name."""
    digests = {(each.inode, each.stamp): each.digest for each in copies}

    def filled(change: Change) -> Change:
        if (was := change.before) and is_lost(was):
            return replace(change, before=replace(was, digest=digests.get((was.inode, was.stamp), "")))
        return change

    return tuple(map(filled, changes))


def moves_in(changes: Sequence[Change]) -> dict[str, str]:
    """Where each thing went that has no copy: a large or hidden file, or a closed folder such as .git."""

    def identity(name: str, entry: Entry) -> tuple[int, str]:
        return entry.inode, name.rpartition("/")[2] if entry.closed else entry.stamp  # inodes alone are used again

    arrived = {identity(each.path, each.after): each.path for each in changes if each.after and not each.before}
    moves = {}
    for change in changes:
        was = change.before
        if was and was.inode and not was.digest and (target := arrived.get(identity(change.path, was))):
            moves[change.path] = target
    return moves
