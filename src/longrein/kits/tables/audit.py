"""A record of every query, as JSON Lines. Unlike a session's log, it also has those run by hand."""

import os
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from longrein.core.errors import ToolError
from longrein.core.run import Run
from longrein.machine.homes import home_of
from longrein.machine.settings import AUDIT_FILE
from longrein.machine.text import well_formed

_MOST_CHARS = 20_000


def audit(path: Path, run: Run | None, sql: str, outcome: str, **details: object) -> None:
    who = {"session_id": run.session_id, "run_id": run.id} if run else {}
    at = datetime.now(UTC).isoformat(timespec="milliseconds")
    record = {"at": at, **who, "sql": well_formed(sql[:_MOST_CHARS]), "outcome": outcome, **details}
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(msgspec.json.encode(record) + b"\n")
    except OSError as error:
        raise ToolError(
            f"No query is answered while its record cannot be written to {path}: {error.strerror}."
        ) from error


def erase_queries(home: Path, user: str, sessions: Collection[str]) -> None:
    """Keeps only when these sessions' queries ran, and how they ended."""
    own = home_of(home, user)
    for path in {own / AUDIT_FILE, home_of(own, user) / AUDIT_FILE}:  # the second is where format 3 had a guest's
        if not path.is_file():
            continue
        # Each line is overwritten where it stands, so that none which is being added meanwhile is lost.
        with path.open("rb") as lines, path.open("r+b") as file:
            for line in lines:
                with suppress(msgspec.DecodeError):
                    if (record := msgspec.json.decode(line, type=dict)).get("session_id") in sessions:
                        kept = {name: record.get(name) for name in ("at", "run_id", "outcome")} | {"sql": ""}
                        file.seek(lines.tell() - len(line))
                        file.write(msgspec.json.encode(kept).ljust(len(line) - 1))
