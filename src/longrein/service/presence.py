"""Which workspaces a service is running in on this machine, so that a schedule is not added where none will run it."""

from contextlib import suppress
from pathlib import Path

from longrein.machine import holder
from longrein.machine.homes import digest_of

_FOLDER = "serving"


def announce(home: Path, workspace: str) -> None:
    with suppress(OSError):  # it only costs a hint
        (home / _FOLDER).mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / _FOLDER / digest_of(workspace)).write_text(f"{holder.this_process()}\n{workspace}", "utf-8")


def served_workspaces(home: Path) -> list[str]:
    found = []
    for file in sorted(home.glob(f"{_FOLDER}/*")):
        with suppress(OSError, ValueError):
            process, workspace = file.read_text("utf-8").split("\n", 1)
            found += [] if holder.is_dead(process) else [workspace]
    return found
