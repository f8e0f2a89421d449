"""A small model's way to a chart or an export. It writes the query as any other, and then says what to make of it."""

import re
from pathlib import Path

from longrein.assist.checks.answers import not_done
from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import named_files
from longrein.assist.prompts import FORMS
from longrein.assist.tasks.tables.queries import ROWS_TO_SAVE, queries
from longrein.core.tokens import clip
from longrein.formats.kinds import kind_of

_CHARTS = {"bar chart": "bar", "line chart": "line", "scatter chart": "scatter", "pie chart": "pie"}
_EXPORTS = {"xlsx file": ".xlsx", "csv file": ".csv"}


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
    wanted: dict[str, str] | None = desk.fill(FORMS["make"], earlier + clip(desk.question, 200), schema)
    return wanted
