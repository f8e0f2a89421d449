"""Each user's own folder in Longrein's home. Deleting it erases all that is on disk of them there."""

import hashlib
from pathlib import Path

USERS_FOLDER = "users"


def home_of(home: Path, user: str) -> Path:
    """The user's folder, named by a hash since a name may hold anything, and two may differ only in case."""
    return home / USERS_FOLDER / digest_of(user) if user else home


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:24]
