"""A record of every query, as JSON Lines. Unlike a session's log, it also has those run by hand, and is never cut."""

import os
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from longrein.core.errors import ToolError
from longrein.core.run import Run
from longrein.host.text import well_formed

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
