"""A small model's way to change a workbook. It names rows and columns that it is shown, and code finds the cells."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from longrein.assist.checks.answers import not_done
from longrein.assist.desk import Desk
from longrein.assist.prompts import FORMS
from longrein.assist.tasks.tables.overview import LOOKING_SECONDS
from longrein.core.errors import ToolError
from longrein.core.tokens import clip
from longrein.formats.sheets.grid import letters
from longrein.formats.worker_client import Worker
from longrein.guards.receipts.numbers import values_in
from longrein.machine.text import paragraphs

_NEW = "new"


def change_cells(desk: Desk) -> str:
    name = desk.file
    read = desk.call("files_read", path=name, max_lines=1)  # it says whether the model may see it
    if read.outcome != "ok":
        return not_done(desk, read)
    table = desk.look("rows", lambda: _rows_like(desk, name))
    wanted = _asked_for(desk, table) if table else []
    cells = {f"{letters(_column(table, each))}{each['row']}": each["value"] for each in wanted if each["row"] != _NEW}
    new = {_column(table, each): each["value"] for each in wanted if each["row"] == _NEW}
    if not (cells or new) or not all(_is_backed(desk, each["value"], _now(table, each)) for each in wanted):
        return desk.words(
            f"I could not work out that change, so {name} is as it was. Say which cell gets which value.",
            f"我没能确定怎么改，{name} 没有改动。请说明哪一格改成什么。",
        )
    change: dict[str, Any] = {"cells": cells} if cells else {}
    if new:
        row = [new.get(column) for column in range(table["columns"][0], max(new) + 1)]
        change |= {"rows": [row], "after_row": table["last_row"]}
    result = desk.call("sheet_edit", path=name, sheet=table["sheet"], **change)
    if result.outcome != "ok":
        return not_done(desk, result)
    lines = [
        f"- {cell}: {before} → {after}" if before else f"- {cell}: {after}"
        for cell, before, after in _results(result.data)
    ]
    return paragraphs(desk.words(f"Changed {name}:", f"已修改 {name}："), "\n".join(lines))


def _results(data: dict[str, Any]) -> list[list[str]]:
    """The changed cells, each with its value before and after, and without its formula."""
    return [[(cell or "").rpartition(" → ")[2] for cell in row] for row in data["rows"]]


def _rows_like(desk: Desk, name: str) -> Any:
    with suppress(ToolError), Worker(desk.run.abort.within(LOOKING_SECONDS)) as worker:
        file = str(desk.workspace.locate(name))
        return worker.call(f"{__package__}.table_rows:rows_like", path=file, request=desk.question)
    return {}


def _asked_for(desk: Desk, table: dict[str, Any]) -> list[dict[str, str]]:
    """The cells that would differ."""
    lines = [
        f"Row {number}: "
        + ", ".join(f"{name}={clip(cell, 20)}" for name, cell in zip(table["names"], row, strict=True))
        for number, row in table["rows"].items()
    ]
    properties = {
        "row": {"enum": [*table["rows"], _NEW]},
        "column": {"enum": table["names"]},
        "value": {"type": "string"},
    }
    cell = {"type": "object", "properties": properties, "required": list(properties)}
    facts = "Facts:\n" + "\n".join(desk.facts) if desk.facts else ""
    text = paragraphs(facts, clip("\n".join(lines), desk.room // 2), f"Request: {clip(desk.question, 300)}")
    listed = desk.fill(FORMS["cells"], text, {"type": "array", "items": cell, "maxItems": 30}) or []
    return [each for each in listed if each["value"] != _now(table, each)]


def _column(table: dict[str, Any], cell: dict[str, str]) -> int:
    return int(table["columns"][table["names"].index(cell["column"])])


def _now(table: dict[str, Any], cell: dict[str, str]) -> str:
    return "" if cell["row"] == _NEW else str(table["rows"][cell["row"]][table["names"].index(cell["column"])])


def _is_backed(desk: Desk, value: str, now: str) -> bool:
    """Whether a new number was given, or differs from the present one by a number or percentage that was."""
    if "evidence" in desk.without or not re.fullmatch(r"-?\d+(\.\d+)?", value):
        return True
    given, number = values_in("\n".join([desk.question, *desk.facts])), Decimal(value)
    steps = {abs(number - old) for old in values_in(now)}
    rates = {round(100 * abs(number - old) / old, 1) for old in values_in(now) if old}
    return bool(given & {abs(number), *steps, *rates}) or any(each <= 12 for each in {abs(number), *steps})
