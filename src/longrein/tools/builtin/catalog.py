"""Every built-in tool, bound to one workspace and one set of services."""

from typing import Annotated, Any

from longrein.safety.workspace import Workspace
from longrein.tools.builtin.clock import time_now
from longrein.tools.builtin.files import Files
from longrein.tools.builtin.search import SearchServices, WebSearch
from longrein.tools.builtin.weather import OpenMeteo, Weather
from longrein.tools.tool import Tool, tool


@tool(read_only=True)
def calculate(expression: Annotated[str, "Such as (1250 + 80.5) * 3 / 4"]) -> dict[str, Any]:
    """Work out an arithmetic expression exactly."""
    from longrein.tools.builtin.arithmetic import evaluate

    return {"result": evaluate(expression)}


def builtin_tools(
    workspace: Workspace, open_meteo: OpenMeteo, search: SearchServices, *, may_read_private: bool
) -> dict[str, Tool[..., Any]]:
    files, weather = Files(workspace, may_read_private), Weather(open_meteo)
    tools: list[Tool[..., Any]] = [
        calculate,
        tool(files.files_list, read_only=True),
        tool(files.files_read, read_only=True),
        tool(files.files_search, read_only=True),
        tool(weather.weather_now, read_only=True, network=True),
        tool(weather.weather_forecast, read_only=True, network=True),
        time_now,
        tool(WebSearch(search).web_search, read_only=True, network=True),
    ]
    return {each.name: each for each in tools}
