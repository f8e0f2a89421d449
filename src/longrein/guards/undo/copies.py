"""Copies files into the store and out of it, however large they are."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from longrein.core.errors import UndoError
from longrein.core.events import Entry
from longrein.core.words import say
from longrein.guards.undo.entries import content_at, is_large, path_named
from longrein.machine.atomic import write_atomically
from longrein.machine.contents import digest_of
from longrein.store.copies import Copies

_PART_BYTES = 8_000_000


class _ChangedError(Exception):
    pass


def copy_in(
    entries: Mapping[str, Entry],
    missing: set[str],
    root: Path,
    copies: Copies,
    check: Callable[[], None] = lambda: None,
) -> list[str]:
    """Copies the files whose digests are missing, and names those that no longer are as listed."""
    uncopied, changed = set(missing), list[str]()

    def small_ones() -> Iterator[tuple[str, bytes]]:
        for name, entry in entries.items():
            if entry.digest and entry.digest in uncopied and not is_large(entry):
                check()
                data = content_at(path_named(root, name))
                if data is not None and digest_of(data) == entry.digest:
                    uncopied.remove(entry.digest)
                    yield entry.digest, data
                else:  # another program is writing it
                    changed.append(name)

    copies.add(small_ones())
    for name, entry in entries.items():
        if entry.digest and entry.digest in uncopied and is_large(entry):
            try:
                with path_named(root, name).open("rb") as file:
                    parts = iter(partial(file.read, _PART_BYTES), b"")
                    copies.add_in_parts(entry.digest, _verified(parts, entry.digest, check))
                uncopied.remove(entry.digest)
            except (OSError, _ChangedError):
                changed.append(name)
    return changed


def copy_out(entry: Entry, path: Path, copies: Copies) -> None:
    try:
        write_atomically(path, _verified(copies.parts(entry.digest), entry.digest), entry.mode)
    except _ChangedError:
        raise UndoError(say("undo-copy-damaged", path)) from None
    if is_large(entry):  # earlier turns know it by its size and time
        modified = int(entry.stamp.partition(" ")[2])
        os.utime(path, ns=(modified, modified))


def _verified(parts: Iterable[bytes], digest: str, check: Callable[[], None] = lambda: None) -> Iterator[bytes]:
    hashed = hashlib.sha256()
    for part in parts:
        check()
        hashed.update(part)
        yield part
    if not hashed.hexdigest().startswith(digest):
        raise _ChangedError
