"""SQL over the workspace's tables and a PostgreSQL server, under fixed rules; changes to workbooks; and letters."""

from functools import partial
from typing import Any

from longrein.core.abort import Abort
from longrein.kits.tables.analyst import Analyst
from longrein.kits.tables.letters import SECONDS, Letters
from longrein.kits.tables.settings import DATES, MAX_ROWS, TABLES, URL, sql_policy
from longrein.kits.tables.sheets import Sheets
from longrein.kits.tables.tables import literal
from longrein.kits.tables.tools import Sql
from longrein.tools.kit import Host, Kit, rule_for
from longrein.tools.output import Output
from longrein.tools.tool import Tool
from longrein.tools.traits import always

_PREVIEW_SECONDS = 45
_IN_PYTHON = 'In python_run, if you have it, tables["NAME"] is a table as a pandas DataFrame.'


def first_rows(host: Host, name: str) -> Output:
    """The first rows of a workspace file's first table, for a person to look at. Raises `ToolError`."""
    return Sql(analyst_of(host)).sql_query(f"SELECT * FROM {literal(name)}", None, Abort().within(_PREVIEW_SECONDS))


def analyst_of(host: Host) -> Analyst:
    return Analyst(host.workspace, sql_policy(host.settings), host.settings.home, host.admit, host.secrets)


def _tools(host: Host) -> list[Tool[..., Any]]:
    sql = Sql(analyst_of(host))
    sheets, letters = Sheets(host, sql.analyst), Letters(host)
    on_data = partial(Tool, sees_workspace=True, is_relevant=sql.analyst.has_data)
    return [
        on_data(sql.sql_schema, read_only=True, description=f"{sql.sql_schema.__doc__} {_IN_PYTHON}"),
        on_data(
            sql.sql_query,
            read_only=True,
            in_python={"tables": f"{__name__}.frames:Tables"},
            limits_reading=bool(sql.analyst.policy.allowed or sql.analyst.policy.dates),
        ),
        on_data(sql.sql_export, changes_workspace=sql.export_target, tells_changes=always, action=sql.export_action),
        on_data(sql.chart, changes_workspace=sql.chart_target, tells_changes=always, action=sql.chart_action),
        Tool(
            sheets.sheet_edit,
            sees_workspace=True,
            is_relevant=sheets.has_workbook,
            changes_workspace=sheets.target,
            tells_changes=always,
            action=sheets.action,
        ),
        Tool(
            letters.docs_fill,
            sees_workspace=True,
            is_relevant=letters.has_table,
            changes_workspace=letters.target,
            tells_changes=always,
            action=letters.action,
            timeout=SECONDS,
        ),
    ]


_RULE = "For questions about data files, call sql_schema and then let sql_query do the sums."
kit = Kit(
    "tables",
    _tools,
    sections=[rule_for("sql_query", _RULE)],
    settings=[URL, TABLES, DATES, MAX_ROWS],
)
