"""Shell commands and Python, in the sandbox."""

from typing import Any

from longrein.kits.shell.running import Running
from longrein.kits.shell.work import WORK
from longrein.tools.kit import Host, Kit
from longrein.tools.tool import Tool


def _tools(host: Host) -> list[Tool[..., Any]]:
    running = Running(host.workspace)
    return [
        Tool(running.shell_run, changes_workspace=True, sees_workspace=True, action=running.shell_action),
        Tool(running.python_run, changes_workspace=True, sees_workspace=True, action=running.python_action),
    ]


kit = Kit("shell", _tools, work=WORK)
