"""What is at a path, in a form that can be stored and compared."""

import hashlib
import os
import re
import stat
from pathlib import Path
from urllib.parse import unquote_to_bytes

from longrein.core.events import Entry
from longrein.tools.traits import MAX_FILE_BYTES


def entry_at(path: Path, *, read: bool = True) -> Entry | None:
    """What is at the path, or None. A file that is too large, or is not to be read, is known by its size and time."""
    try:
        found = path.lstat()
    except OSError:
        return None
    mode = stat.S_IMODE(found.st_mode)
    if stat.S_ISDIR(found.st_mode):
        return Entry("folder", mode)
    if stat.S_ISLNK(found.st_mode):
        return Entry("link", digest=digest_of(content_at(path) or b""))
    data = content_at(path) if read and stat.S_ISREG(found.st_mode) and found.st_size <= MAX_FILE_BYTES else None
    return Entry("file", mode, "" if data is None else digest_of(data), f"{found.st_size} {found.st_mtime_ns}")


def content_at(path: Path) -> bytes | None:
    try:
        return os.fsencode(os.readlink(path)) if path.is_symlink() else path.read_bytes()
    except OSError:
        return None


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def alike(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one is other
    same_content = one.digest == other.digest if one.digest and other.digest else one.stamp == other.stamp
    return (one.kind, one.mode) == (other.kind, other.mode) and same_content


def is_lost(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == "file" and not entry.digest


def stored_name(root: Path, path: Path) -> str:
    """The path's name in the log. Bytes that are not Unicode are written as in a URL, since JSON cannot hold them."""
    name = path.relative_to(root).as_posix()
    return re.sub("%(?=[0-9A-Fa-f]{2})|[\udc80-\udcff]", lambda found: f"%{os.fsencode(found[0])[0]:02X}", name)


def path_named(root: Path, name: str) -> Path:
    return root / os.fsdecode(unquote_to_bytes(name))


def entry_named(root: Path, name: str) -> Entry | None:
    """What is at a stored name. None if the way to it is through a link, which could lead out of the workspace."""
    path = path_named(root, name)
    return entry_at(path) if is_direct(path) else None


def is_direct(path: Path) -> bool:
    return os.path.realpath(path.parent) == str(path.parent)
