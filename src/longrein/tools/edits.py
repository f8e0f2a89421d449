"""A change to a file that a built-in tool works out first, shows for approval, and then makes."""

import os
from pathlib import Path
from typing import NamedTuple

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.run import Run
from longrein.core.words import say
from longrein.machine.paths import stamp_of
from longrein.machine.secrets import MASK
from longrein.tools.kit import Host
from longrein.tools.saving import save
from longrein.tools.traits import MAX_FILE_BYTES


class Edit(NamedTuple):
    """A change that has been worked out, and not yet made."""

    file: Path
    name: str
    old: bytes | None
    data: bytes
    before: str  # the text that the person who approves it is shown
    after: str


def content_of(host: Host, file: Path, name: str, run: Run | None) -> bytes:
    host.admit(file, run)
    try:
        if not file.is_file():
            raise ToolError(f"{name} is not an ordinary file.")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ToolError(too_large(name))
        if not file.stat().st_mode & 0o222 or not os.access(file, os.W_OK):
            raise ToolError(f"{name} is read-only. Ask the user to make it writable.")
        return file.read_bytes()
    except OSError as error:
        raise ToolError(say("cannot-read", name, error.strerror)) from error


def check_unchanged_since_seen(file: Path, name: str, run: Run | None) -> None:
    seen = run.conversation.stamps.get(name) if run else None
    if seen is not None and seen != stamp_of(file.stat()):
        raise ToolError(_changed_meanwhile(name))


def carry_out(host: Host, plan: Edit, run: Run | None, abort: Abort) -> str:
    if plan.old == plan.data:
        return f"{plan.name} already reads that way, so nothing changed."

    def check_unchanged() -> None:
        if plan.old != (plan.file.read_bytes() if plan.file.is_file() else None):
            raise ToolError(_changed_meanwhile(plan.name))

    save(host.workspace, plan.file, plan.data, run, abort, check_unchanged)
    done = say("file-created" if plan.old is None else "file-changed", plan.name)
    if plan.after.count(MASK) > plan.before.count(MASK):
        return f"{done} It holds {MASK} as you wrote it. If that stood for a key, tell the user to put the key in."
    return done


def within_limit(plan: Edit) -> Edit:
    if len(plan.data) > MAX_FILE_BYTES:
        raise ToolError(too_large(plan.name))
    return plan


def mask_over_key(name: str) -> ToolError:
    return ToolError(f"{MASK} stands for a key in {name}, and would replace it. Leave each line that has it as it is.")


def _changed_meanwhile(name: str) -> str:
    return f"Someone else has changed {name} since you saw it, so nothing was written. Read it again."


def too_large(name: str) -> str:
    return (
        f"{name} is, or would be, over {MAX_FILE_BYTES // 10**6} MB, the most that file tools change. Use python_run."
    )
