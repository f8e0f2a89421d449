"""`longrein tool`: one tool, run by hand."""

import json
import sys
from contextlib import redirect_stdout
from typing import Any

from longrein.cli.flags import Flags
from longrein.cli.output import note, write_json
from longrein.cli.piped import piped_text
from longrein.cli.wiring import limits_of, load_settings, tools_of
from longrein.core.errors import ToolError
from longrein.engine.toolkit import choose_tools, open_workspace
from longrein.host.text import os_text
from longrein.tools.execution import as_json, execute
from longrein.tools.registry import Registry


def run_tool(flags: Flags, name: str | None, arguments: str) -> int:
    settings = load_settings()
    workspace = open_workspace(settings, flags.workspace)
    registry = Registry(choose_tools(tools_of(flags, settings).values(), settings, workspace, may_read_private=True))
    for text in settings.notes:
        note(f"warning: {text}")
    if name is None:
        write_json({"tools": registry.specs}, sys.stdout)
        return 0
    try:
        tool = registry.find(name)
        checked = tool.checked(_parsed(piped_text() if arguments == "-" else os_text(arguments)))
        with redirect_stdout(sys.stderr):
            value = execute(tool, checked, limits_of(flags).tool_timeout)
    except ToolError as error:
        write_json({"error": str(error)}, sys.stdout)
        return 1
    write_json(value if as_json(value).startswith("{") else {"result": value}, sys.stdout)
    return 0


def _parsed(text: str) -> dict[str, Any]:
    try:
        arguments = json.loads(text or "{}")
    except (ValueError, RecursionError) as error:
        raise ToolError(f'The arguments are not valid JSON: {error}. Write them as \'{{"name": "value"}}\'.') from None
    if not isinstance(arguments, dict):
        raise ToolError('The arguments must be a JSON object, such as \'{"name": "value"}\'.')
    return arguments
