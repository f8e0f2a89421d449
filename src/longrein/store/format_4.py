"""Stores as fields what format 3 left to be read from paths and events."""

import json
from contextlib import suppress
from pathlib import Path

from longrein.machine import attachment_owners
from longrein.machine.homes import digest_of
from longrein.store.database import Transaction
from longrein.store.private_answers import add_answer


def fill_in(db: Transaction) -> None:
    owned = "SELECT owner, workspace FROM sessions UNION SELECT owner, workspace FROM spending"
    for owner, workspace in db.execute(owned).fetchall():
        if owner:
            _record_owner(db, owner, workspace)
    paths = [path for (path,) in db.execute("SELECT DISTINCT path FROM private_files")]
    db.execute("CREATE INDEX private_files_by_path ON private_files (path)")
    db.executemany("UPDATE private_files SET name = ? WHERE path = ?", [(p.rpartition("/")[2], p) for p in paths])
    db.execute("DROP INDEX private_files_by_path")
    marked = "SELECT DISTINCT key, owner FROM sessions JOIN events ON session = key WHERE body LIKE ?"
    for key, owner in db.execute(marked, ('{"type":"marked_private"%',)).fetchall():
        _record_private_answers(db, key, owner)


def _record_owner(db: Transaction, owner: str, workspace: str) -> None:
    folder = Path(workspace)
    if folder.parent.name == digest_of(owner) and folder.name.startswith("files-"):
        db.execute(
            "UPDATE sessions SET service = ?, size = (SELECT coalesce(sum(length(body)), 0) FROM events"
            " WHERE session = sessions.key) WHERE owner = ? AND workspace = ?",
            (folder.name.removeprefix("files-"), owner, workspace),
        )
        return
    with suppress(OSError):
        if (attached := folder / attachment_owners.FOLDER / digest_of(owner)[:8]).is_dir():
            attachment_owners.claim(attached, owner)


def _record_private_answers(db: Transaction, session: int, owner: str) -> None:
    origin = question = read = ""
    for (body,) in db.execute("SELECT body FROM events WHERE session = ? ORDER BY seq", (session,)).fetchall():
        with suppress(ValueError):  # damage stays within its event
            match json.loads(body):
                case {"type": "marked_private", "path": str(path)}:
                    origin = origin or path
                case {"type": "run_started", "input": str(text)}:
                    question = text
                case {"type": "tool_finished"}:
                    read += body
                case {"type": "model_replied", "text": str(text), **others} if origin and "aside" not in others:
                    add_answer(db, owner, origin, question, text, read)
