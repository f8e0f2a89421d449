"""Which files a run hands over."""

import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from longrein.core.errors import ToolError
from longrein.core.events import Entry
from longrein.engine.runner import Runner
from longrein.machine.paths import plain_path

SENDS_A_FILE = re.compile(r"(?im)^[ \t]*\[file:[ \t]*([^\n]+?)\][ \t]*$")


def files_made(runner: Runner, run_id: str, answer: str) -> list[Path]:
    """Those that it has made, and those that it has changed and that its answer names."""
    names = [
        name
        for name, is_new in files_left(runner, run_id, answer).items()
        if is_new or PurePosixPath(name).name in answer
    ]
    return [file for name in names if (file := file_named(runner, name))]


def files_left(runner: Runner, run_id: str, answer: str) -> dict[str, bool]:
    """The names of those that it has made or changed, each with whether it is new. A moved file is neither."""
    were_there: dict[str, bool] = {}
    is_certain: dict[str, bool] = {}
    gone: list[Entry] = []
    left: dict[str, Entry | None] = {}
    for member in runner.store.family_of(run_id):
        for event in runner.state_of(member).changes:
            for change in event.changes:
                were_there.setdefault(change.path, change.before is not None)
                is_certain[change.path], left[change.path] = not (event.late or event.unwatched), change.after
                gone += [change.before] if change.before and not change.after and were_there[change.path] else []
    moved = {each.digest or each.stamp for each in gone}
    return {
        name: not were_there[name]
        for name, entry in left.items()
        if entry and entry.kind == "file" and (entry.digest or entry.stamp) not in moved
        if is_certain[name] or PurePosixPath(name).name in answer
        if not any(part.startswith((".", "__pycache__")) for part in name.split("/"))
    }


def file_named(runner: Runner, name: str) -> Path | None:
    """The workspace's file, if it is there and within bounds."""
    with suppress(ToolError, OSError):
        if (file := runner.host.workspace.locate(plain_path(runner.host.workspace, name))).is_file():
            return file
    return None
