"""Each user's own folder in Longrein's home. Deleting it erases all that is on disk of them outside the store."""

import hashlib
from pathlib import Path

USERS_FOLDER, FILES_PREFIX, DIGEST_CHARS = "users", "files-", 24


def home_of(home: Path, user: str) -> Path:
    """Named by a hash, since a name may hold anything, and two may differ only in case."""
    return home / USERS_FOLDER / digest_of(user) if user else home


def files_folder(served: str) -> str:
    """The name, within a user's home, of their workspace at the service of this folder."""
    return FILES_PREFIX + digest_of(served)


def is_guests(workspace: str, user: str) -> bool:
    """Whether it is this user's workspace at some service."""
    return bool(user) and Path(workspace).parent.name == digest_of(user)


def attachments_folder(user: str) -> str:
    """Within a workspace. Where users share that, each has a folder, so that theirs can be erased."""
    return f"attachments/{digest_of(user)[:8]}" if user else "attachments"


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:DIGEST_CHARS]
