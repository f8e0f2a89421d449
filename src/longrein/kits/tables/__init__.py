"""SQL over the workspace's data files and a PostgreSQL server. The model chooses queries; fixed rules decide."""

from functools import partial
from typing import Any

from longrein.kits.tables.analyst import Analyst
from longrein.kits.tables.settings import DATES, MAX_ROWS, TABLES, URL, sql_policy
from longrein.kits.tables.tools import Sql
from longrein.kits.tables.work import WORK
from longrein.tools.kit import Host, Kit, rule_for
from longrein.tools.tool import Tool
from longrein.tools.traits import always


def _tools(host: Host) -> list[Tool[..., Any]]:
    sql = Sql(Analyst(host.workspace, sql_policy(host.settings), host.settings.home, host.admit, host.secrets))
    on_data = partial(Tool, sees_workspace=True, is_relevant=sql.analyst.has_data)
    return [
        on_data(sql.sql_schema, read_only=True),
        on_data(sql.sql_query, read_only=True, works_on=sql.analyst),
        on_data(sql.sql_export, changes_workspace=sql.export_target, tells_changes=always, action=sql.export_action),
        on_data(sql.chart, changes_workspace=sql.chart_target, tells_changes=always, action=sql.chart_action),
    ]


_RULE = "For questions about data files, call sql_schema and then let sql_query do the sums."
kit = Kit("tables", _tools, sections=[rule_for("sql_query", _RULE)], settings=[URL, TABLES, DATES, MAX_ROWS], work=WORK)
