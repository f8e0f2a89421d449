"""`longrein tool`: one tool, run by hand."""

import json
import sys
from contextlib import nullcontext, redirect_stdout
from typing import Any

import click

from longrein.cli.flags import agent_options, command
from longrein.cli.output import write_json
from longrein.cli.piped import piped_text
from longrein.cli.wiring import build_agent, without_a_model
from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.engine.spec import Spec
from longrein.machine.encoding import os_text
from longrein.machine.turns import turn_at
from longrein.tools.execution import execute
from longrein.tools.output import Output, as_json


@command()
@click.argument("name", required=False)
@click.argument("arguments", default="{}")
@agent_options
def tool(spec: Spec, name: str | None, arguments: str) -> int:
    """Run the tool NAME with ARGUMENTS (a JSON object, or - to read one), and print JSON. Alone, list the tools."""
    agent = build_agent(without_a_model(spec))
    registry = agent.host.tools
    if name is None:
        write_json({"tools": registry.specs}, sys.stdout)
        return 0
    try:
        found = registry.find(name)
        checked = found.checked(_parsed(piped_text() if arguments == "-" else os_text(arguments)))
        turn = (
            turn_at(agent.host.workspace.root, Abort()) if callable(found.traits.changes_workspace) else nullcontext()
        )
        with turn, redirect_stdout(sys.stderr):
            value = execute(found, checked, agent.limits.tool_timeout)
    except ToolError as error:
        write_json({"error": str(error)}, sys.stdout)
        return 1
    value = value.content if isinstance(value, Output) else value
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
