"""Shell commands and Python, in the sandbox."""

from functools import partial
from typing import Any

from longrein.kits.shell.tools import Running
from longrein.machine.system import system
from longrein.tools.kit import Host, Kit
from longrein.tools.tool import Tool

_IN_OTHER_SHELLS = {
    "cmd.exe": "Run one line in Windows's cmd.exe, in the workspace: dir, del and move, not ls, rm or mv."
}


def _tools(host: Host) -> list[Tool[..., Any]]:
    running = Running(host)
    command = partial(Tool, changes_workspace=True, sees_workspace=True, runs_code=True, can_finish=running.can_finish)
    return [
        command(
            running.shell_run,
            description=_IN_OTHER_SHELLS.get(system.SHELL),
            action=running.shell_action,
            tells_changes=running.shell_tells_changes,
        ),
        command(running.python_run, action=running.python_action, tells_changes=running.python_tells_changes),
    ]


kit = Kit("shell", _tools)
