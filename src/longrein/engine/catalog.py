"""Every built-in tool, bound to one workspace and one set of services."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from msgspec import Struct

from longrein.formats.cache import Cache
from longrein.formats.documents import Documents
from longrein.host.workspace import Workspace
from longrein.kits.basics.clock import time_now
from longrein.kits.basics.plan import plan
from longrein.kits.files.editing import Editing
from longrein.kits.files.reading import Files
from longrein.kits.guidance.skills import Skills
from longrein.kits.shell.running import Running
from longrein.kits.tables.analyst import CACHE_FOLDER, Analyst
from longrein.kits.tables.policy import SqlPolicy
from longrein.kits.tables.tools import Sql, SqlQuery
from longrein.kits.weather.forecast import OpenMeteo, Weather
from longrein.kits.web.addresses import AddressGuard
from longrein.kits.web.fetch import WebFetch
from longrein.kits.web.search import SearchServices, WebSearch
from longrein.tools.action import Conduct
from longrein.tools.subagent import Subagent
from longrein.tools.tool import Tool, tool


@tool(read_only=True)
def calculate(expression: Annotated[str, "Such as (1250 + 80.5) * 3 / 4"]) -> dict[str, Any]:
    """Work out an arithmetic expression exactly."""
    from longrein.guards.receipts.arithmetic import evaluate

    return {"result": evaluate(expression)}


class Services(Struct, frozen=True):
    open_meteo: OpenMeteo
    search: SearchServices
    guard: AddressGuard
    sql: SqlPolicy
    home: Path


def builtin_tools(workspace: Workspace, services: Services, *, may_read_private: bool) -> dict[str, Tool[..., Any]]:
    files = Files(workspace, may_read_private, Documents(Cache(services.home / CACHE_FOLDER)).as_text)
    weather, fetch = Weather(services.open_meteo), WebFetch(services.guard)
    editing, running = Editing(files), Running(workspace)
    sql = Sql(Analyst(workspace, services.sql, services.home, files.admit))
    skills, has_data = Skills(workspace), sql.analyst.has_data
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
        tool(WebSearch(services.search).web_search, read_only=True, network=True),
        _with(Conduct(fetch.action), fetch.web_fetch, read_only=True, network=True),
        _with(Conduct(running.shell_action, running.reach), running.shell_run),
        _with(Conduct(running.python_action, running.reach), running.python_run),
        _with(Conduct(is_relevant=has_data), sql.sql_schema, read_only=True),
        SqlQuery(sql),
        _with(Conduct(sql.export_action, sql.export_reach, has_data), sql.sql_export),
        _with(Conduct(sql.chart_action, sql.chart_reach, has_data), sql.chart),
        _with(Conduct(is_relevant=lambda: bool(skills.found())), skills.skill_read, read_only=True),
        plan,
        Subagent(),
    ]
    return {each.name: each for each in tools}


def _with(conduct: Conduct, function: Callable[..., Any], **options: Any) -> Tool[..., Any]:
    made = Tool(function, **options)
    made.conduct = conduct
    return made
