"""`longrein tool`: one tool, run by hand."""

import json
import sys
from contextlib import nullcontext, redirect_stdout
from functools import partial
from typing import Any

import click
from msgspec.structs import replace

from longrein.cli.ask import EXIT_CODES
from longrein.cli.flags import agent_options, command
from longrein.cli.output import write_json
from longrein.cli.piped import piped_text
from longrein.cli.signals import ctrl_c_calls
from longrein.cli.wiring import build_agent, without_a_model
from longrein.cli.wording import call_text
from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.ids import new_id
from longrein.core.messages import ToolCall
from longrein.engine.asking import Asked
from longrein.engine.spec import Spec
from longrein.engine.stream import Stream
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
        if found.traits.piece:
            return _as_a_run(spec, ToolCall(name, checked))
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


def _as_a_run(spec: Spec, call: ToolCall) -> int:
    """A tool that works in pieces asks the model, so its call is a run, with a budget and a trace."""
    agent = replace(build_agent(spec), workflow=None, output=None)
    stream = Stream(partial(agent.start, Asked(call_text(call), call=call), new_id()))
    with ctrl_c_calls(stream.cancel):
        result = stream.result
    write_json({"result": result.answer} if result.answer else {"error": result.error or result.status}, sys.stdout)
    return EXIT_CODES[result.status]


def _parsed(text: str) -> dict[str, Any]:
    try:
        arguments = json.loads(text or "{}")
    except (ValueError, RecursionError) as error:
        raise ToolError(f'The arguments are not valid JSON: {error}. Write them as \'{{"name": "value"}}\'.') from None
    if not isinstance(arguments, dict):
        raise ToolError('The arguments must be a JSON object, such as \'{"name": "value"}\'.')
    return arguments
