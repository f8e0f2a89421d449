"""A small model's way to a chart or an export. It writes the query as any other, and then says what to make of it."""

import re
from pathlib import Path

from longrein.core.tokens import clip
from longrein.formats.kinds import kind_of
from longrein.guards.narrow.answering import not_done
from longrein.guards.narrow.named import named_files
from longrein.kits.tables.querying import ROWS_TO_SAVE, queries
from longrein.tools.desk import Desk, Form, Work

_CHARTS = {"bar chart": "bar", "line chart": "line", "scatter chart": "scatter", "pie chart": "pie"}
_EXPORTS = {"xlsx file": ".xlsx", "csv file": ".csv"}

MAKE = Form(
    "make",
    "Say what is to be made of the rows. Give it a short title in the request's language, and copy the name of the "
    "new file if the request has one.",
    [
        ("Show the rents as a line graph", '{"make":"line chart","title":"Rents","file":""}'),
        ("把欠费名单导到 催缴.xlsx", '{"make":"xlsx file","title":"欠费名单","file":"催缴.xlsx"}'),
        ("Earlier: 各车型跑了多少？\n做成图", '{"make":"bar chart","title":"各车型里程","file":""}'),
        (
            "Earlier: Which parcels in post.csv were late?\nI need those as a CSV",
            '{"make":"csv file","title":"Late parcels","file":""}',
        ),
    ],
    most_tokens=80,
)


def save(desk: Desk) -> str | None:
    named = [name for name in named_files(desk, desk.question)[0] if kind_of(Path(name), peek=False)]
    tries = queries(desk, named, ROWS_TO_SAVE)
    sql = next((sql for sql, result in tries if result.outcome == "ok" and not result.retry), "")
    if not sql or not (wanted := _wanted(desk)):
        return None
    ending, file = _EXPORTS.get(wanted["make"], ".png"), wanted["file"]
    is_users_own = file.lower().endswith(ending) and file in desk.run.state.input and file not in named
    if wanted["make"] in _CHARTS:
        path = {"path": file} if is_users_own else {}
        result = desk.call("chart", sql=sql, kind=_CHARTS[wanted["make"]], title=wanted["title"], **path)
    else:
        stem = re.sub(r"\W+", "-", wanted["title"])[:40].strip("-") or "rows"
        result = desk.call("sql_export", sql=sql, path=file if is_users_own else stem + ending)
    if result.outcome != "ok":
        return not_done(desk, result)
    return desk.words(f"Saved {result.data['path']}.", f"已保存 {result.data['path']}。")


def _wanted(desk: Desk) -> dict[str, str] | None:
    kinds = [*(_CHARTS if "chart" in desk.offered else ()), *(_EXPORTS if "sql_export" in desk.offered else ())]
    properties = {"make": {"enum": kinds}, "title": {"type": "string"}, "file": {"type": "string"}}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    earlier = desk.leant_on and f"Earlier: {desk.leant_on}\n"
    wanted: dict[str, str] | None = desk.fill(MAKE, earlier + clip(desk.question, 200), schema)
    return wanted


SAVING = Work(
    "Draw a chart or export rows",
    ["按月份画个销量柱状图", "Export the unpaid invoices to Excel"],
    save,
    needs=["chart", "sql_export"],
    confirmation="Does it ask for a chart, or for rows to be exported?",
)
