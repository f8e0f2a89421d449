"""Every built-in tool, bound to one workspace and one set of services."""

from collections.abc import Callable
from typing import Annotated, Any

from longrein.safety.addresses import AddressGuard
from longrein.safety.workspace import Workspace
from longrein.tools.action import Conduct
from longrein.tools.builtin.clock import time_now
from longrein.tools.builtin.editing import Editing
from longrein.tools.builtin.fetch import WebFetch
from longrein.tools.builtin.files import Files
from longrein.tools.builtin.running import Running
from longrein.tools.builtin.search import SearchServices, WebSearch
from longrein.tools.builtin.weather import OpenMeteo, Weather
from longrein.tools.tool import Tool, tool


@tool(read_only=True)
def calculate(expression: Annotated[str, "Such as (1250 + 80.5) * 3 / 4"]) -> dict[str, Any]:
    """Work out an arithmetic expression exactly."""
    from longrein.tools.builtin.arithmetic import evaluate

    return {"result": evaluate(expression)}


def builtin_tools(
    workspace: Workspace, open_meteo: OpenMeteo, search: SearchServices, guard: AddressGuard, *, may_read_private: bool
) -> dict[str, Tool[..., Any]]:
    files, weather = Files(workspace, may_read_private), Weather(open_meteo)
    editing, running, fetch = Editing(files), Running(workspace), WebFetch(guard)
    tools: list[Tool[..., Any]] = [
        calculate,
        tool(files.files_list, read_only=True),
        _with(Conduct(files.read_action), files.files_read, read_only=True),
        tool(files.files_search, read_only=True),
        _with(Conduct(editing.write_action, editing.reach), editing.files_write),
        _with(Conduct(editing.edit_action, editing.reach), editing.files_edit),
        tool(weather.weather_now, read_only=True, network=True),
        tool(weather.weather_forecast, read_only=True, network=True),
        time_now,
        tool(WebSearch(search).web_search, read_only=True, network=True),
        _with(Conduct(fetch.action), fetch.web_fetch, read_only=True, network=True),
        _with(Conduct(running.shell_action, running.reach), running.shell_run),
        _with(Conduct(running.python_action, running.reach), running.python_run),
    ]
    return {each.name: each for each in tools}


def _with(conduct: Conduct, function: Callable[..., Any], **options: Any) -> Tool[..., Any]:
    made = Tool(function, **options)
    made.conduct = conduct
    return made
