"""Who owns each thing in a workspace's `attachments` folder.

The record lies beside the files, so that it holds with any store, and wherever the folder is moved or opened from.
"""

import os
from pathlib import Path

from longrein.machine.atomic import write_atomically
from longrein.machine.homes import digest_of

FOLDER, _RECORD = "attachments", ".longrein-owners"


def claim(entry: Path, user: str) -> None:
    """Records the owner of a file or a folder that lies directly in `attachments`. Raises `OSError`."""
    write_atomically(entry.parent / _RECORD / entry.name, digest_of(user).encode())


def release(entry: Path) -> None:
    record = entry.parent / _RECORD
    (record / entry.name).unlink(missing_ok=True)
    if record.is_dir() and not any(record.iterdir()):
        record.rmdir()


def claimed_by(user: str, root: Path) -> list[Path]:
    records = (root / FOLDER / _RECORD).glob("*")
    return [root / FOLDER / each.name for each in records if _owner_in(str(each)) == digest_of(user)]


def has_named_users(root: Path) -> bool:
    return any(_owner_in(str(each)) != digest_of("") for each in (root / FOLDER / _RECORD).glob("*"))


def is_anothers(path: str, user: str) -> bool:
    """Whether the path is, or lies in, what someone else has attached. The record itself is nobody's to read."""
    if FOLDER not in path.lower():
        return False
    parts = path.split(os.sep)
    for index, name in enumerate(parts[1:], 1):
        if parts[index - 1].lower() == FOLDER:
            owner = _owner_in(os.sep.join([*parts[:index], _RECORD, name]))
            if name.lower() == _RECORD or owner not in (None, digest_of(user)):
                return True
    return False


def _owner_in(record: str) -> str | None:
    if not os.path.isfile(record):
        return None
    try:
        with open(record, encoding="ascii", errors="replace") as file:
            return file.read(100)
    except OSError:
        return ""  # someone's, though it cannot be told whose
