"""A change to a file that a built-in tool works out first, shows for approval, and then makes."""

import getpass
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.run import Run
from longrein.core.words import say
from longrein.machine.paths import plain_path, stamp_of
from longrein.machine.secrets import MASK
from longrein.machine.settings import Setting
from longrein.machine.workspace import Workspace
from longrein.tools.effects import digest_at
from longrein.tools.kit import Host
from longrein.tools.saving import check_is_closed, save
from longrein.tools.traits import MAX_FILE_BYTES, Action

_MOST_SOURCE_BYTES, _MOST_PICTURE_BYTES = 100_000_000, 15_000_000
AUTHOR = Setting("LONGREIN_AUTHOR", "Your name on tracked changes and comments. Default: that of your account")


class Edit(NamedTuple):
    """A change that has been worked out, and not yet made."""

    file: Path
    name: str
    old: bytes | None
    data: bytes
    before: str  # the text that the person who approves it is shown
    after: str
    notes: Sequence[str] = ()


def saving_action(host: Host, tool: str, file: Path | None, preview: str, run: Run) -> Action:
    """For a tool that reads some files, and may save what it makes of them as `file`."""
    if file is None:
        return Action("", title=say("call-tool", tool), preview=preview, grant=tool)
    name, exists = host.workspace.name_of(file), os.path.lexists(file)
    title = say("replace-from-files" if exists else "create-from-files", name)
    asks = exists and not is_own(host.workspace, file, run)
    return Action(name, asks=asks, title=title, preview=preview, grant=f"changes to {file}")


def is_own(workspace: Workspace, file: Path, run: Run) -> bool:
    """Whether this session has made the file, and nobody else has touched it since."""
    for each in run.lineage:
        with suppress(KeyError, OSError):
            made = each.conversation.made[workspace.name_of(file)]
            if made.stamp == stamp_of(file.lstat()) and made.digest in ("", digest_at(file)):
                return True
    return False


def author_of(host: Host, run: Run | None) -> str:
    """The name that goes on a tracked change: the run's user, or else the owner."""
    name = (run.state.user if run else "") or host.settings.text(AUTHOR)
    with suppress(ImportError, KeyError):
        import pwd

        name = name or pwd.getpwuid(os.getuid()).pw_gecos.partition(",")[0]
    with suppress(OSError, KeyError):
        name = name or getpass.getuser()
    return "".join(filter(str.isprintable, name)) or "Author"


def source_file(host: Host, path: str, run: Run | None, most_bytes: int = _MOST_SOURCE_BYTES) -> Path:
    """A file that something is made from."""
    file = host.workspace.locate(plain_path(host.workspace, path))
    if not os.path.isfile(file):
        raise ToolError(f"There is no file {path} in the workspace.")
    if file.stat().st_size > most_bytes:
        raise ToolError(f"{file.name} is over {most_bytes // 10**6} MB, the most that a file can be made from.")
    host.admit(file, run)
    return file


def pictures_for(host: Host, document: Path, paths: Iterable[str], run: Run | None) -> dict[str, bytes]:
    """The content of each picture, which is looked for beside the document and then from the workspace's top."""
    pictures = {}
    for path in paths:
        beside = document.parent / path
        found = source_file(host, str(beside) if os.path.isfile(beside) else path, run, _MOST_PICTURE_BYTES)
        pictures[path] = found.read_bytes()
    return pictures


def content_of(host: Host, file: Path, name: str, run: Run | None) -> bytes:
    host.admit(file, run)
    check_is_closed(file, name)
    try:
        if not file.is_file():
            raise ToolError(f"{name} is not an ordinary file.")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ToolError(too_large(name))
        if not file.stat().st_mode & 0o222 or not os.access(file, os.W_OK):
            raise ToolError(f"{name} is read-only. Ask the user to make it writable.")
        return (run and run.drafts.get(file)) or file.read_bytes()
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
    done = " ".join([say("file-created" if plan.old is None else "file-changed", plan.name), *plan.notes])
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
