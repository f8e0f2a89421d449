"""How a built-in tool puts a file in the workspace: whole, in undo's view, and never over a version it has not seen."""

from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.run import Run
from longrein.core.words import say
from longrein.machine.atomic import write_atomically
from longrein.machine.disk import check_room
from longrein.machine.paths import office_lock_of
from longrein.machine.workspace import Workspace
from longrein.tools.execution import ToolTimeoutError


def check_is_closed(file: Path, name: str) -> None:
    """Refuses a file that is open in Office, WPS or LibreOffice, whose next save would undo the change."""
    if owner := office_lock_of(file):
        raise ToolError(say("open-in-office", name, owner))


def save(
    workspace: Workspace,
    file: Path,
    data: bytes | Path,
    run: Run | None,
    abort: Abort,
    check: Callable[[], None] = lambda: None,
) -> None:
    """Puts the file in the workspace. `check` is called at the last moment, and may raise `ToolError`."""
    check_is_closed(file, workspace.name_of(file))
    check_room(workspace, file, len(data) if isinstance(data, bytes) else data.stat().st_size)
    witness = run.witness if run else None
    if witness:
        for folder in takewhile(lambda folder: not folder.exists(), file.parents):
            witness.changing(folder)

    def last_look() -> None:
        if run:
            run.abort.check()
        if abort.is_due:
            raise ToolTimeoutError(f"It timed out, so {workspace.name_of(file)} was not changed.")
        if witness:
            witness.changing(file, writes=True)
        try:
            check()
        except ToolError:
            if witness:
                witness.left_alone(file)
            raise

    try:
        write_atomically(file, data, last_look=last_look)
    except OSError as error:
        raise ToolError(f"Cannot write {workspace.name_of(file)}: {error.strerror}. Nothing was changed.") from error
    if witness:
        witness.changed(file, data if isinstance(data, bytes) else None)
