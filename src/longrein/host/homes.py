"""Each user's own folder in Longrein's home. Deleting it erases all that is on disk of them outside the store."""

import hashlib
from pathlib import Path

USERS_FOLDER = "users"


def home_of(home: Path, user: str) -> Path:
    """Named by a hash, since a name may hold anything, and two may differ only in case."""
    return home / USERS_FOLDER / _digest(user) if user else home


def files_folder(served: str) -> str:
    """The name, within a user's home, of their workspace at the service of this folder."""
    return f"files-{_digest(served)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:24]
