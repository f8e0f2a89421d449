"""What the tool for routines needs of the service, which lies above it."""

from collections.abc import Callable, Mapping
from typing import Protocol

from msgspec import Struct

from longrein.core.abort import Abort
from longrein.core.messages import Json
from longrein.machine.boundary import Boundary
from longrein.store.schedules import Job

IN_A_ROUTINE = "routine"  # in the context of a routine's run: its name


class Routines(Protocol):
    """One user's. Each method may raise a `LongreinError` that names the cause."""

    def jobs(self) -> Mapping[str, Job | None]: ...
    def listed(self) -> Json: ...
    def local_zone(self) -> str: ...
    def chat_of(self, session: str) -> str: ...
    def save(self, name: str, job: Job) -> None: ...
    def remove(self, name: str) -> None: ...
    def run_now(self, name: str, abort: Abort) -> str: ...

    def place_for(self, written: str, session: str) -> str:
        """The place that a model means, if the user has named it."""

    def coming(self, name: str, job: Job, after: float) -> list[str]:
        """Checks a routine before it is saved, and gives its next three times."""

    def caveats(self, job: Job) -> list[str]:
        """What has yet to be done for it to run and to arrive."""


class RoutinesSlot(Struct):
    """Filled in by a front end that has routines. Every user's host shares the one."""

    of: Callable[[Boundary], Routines] | None = None
