"""The user's folder for the shared server, and the record by which commands find it."""

import platform
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from longrein.machine.atomic import write_atomically
from longrein.models.local.engines import Launch


class Record(Struct, frozen=True):
    launch: Launch
    key: str
    keeper: str  # the process, as `holder` names it
    idle_seconds: float
    url: str = ""  # empty while it loads


class ServerFolder(Struct, frozen=True):
    """The server's files. The record's time is that of its last use, and deleting the record stops it."""

    root: Path

    @classmethod
    def of_user(cls) -> "ServerFolder":
        import platformdirs

        # Several machines may share a home folder, and none can reach another's loopback.
        return cls(platformdirs.user_cache_path("longrein", appauthor=False) / "server" / platform.node())

    @property
    def record(self) -> Path:
        return self.root / "record.json"

    @property
    def log(self) -> Path:
        return self.root / "server.log"

    @property
    def alive(self) -> Path:
        """The file that the keeper holds a lock on for as long as the server exists."""
        return self.root / "alive"

    @property
    def prefixes(self) -> Path:
        return self.root / "prefixes"

    @property
    def slot(self) -> Path:
        """Names the prefix that the server has in view."""
        return self.root / "slot.txt"

    @property
    def wanted(self) -> Path:
        """Its time is when a user's request last began or ended."""
        return self.root / "wanted"

    @property
    def chores(self) -> Path:
        """Holds what is to be done while idle. The process that does it has a lock on it."""
        return self.root / "chores"

    def make(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (self.alive, self.prefixes, self.chores):
            folder.mkdir(exist_ok=True)

    def read(self) -> Record | None:
        with suppress(OSError, msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(self.record.read_bytes(), type=Record)
        return None

    def write(self, record: Record) -> None:
        write_atomically(self.record, msgspec.json.encode(record), mode=0o600)
