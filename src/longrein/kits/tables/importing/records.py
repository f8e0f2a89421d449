"""Rows of text from JSON Lines."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longrein.core.errors import ToolError
from longrein.formats.sheets.grid import Row
from longrein.kits.tables.importing.delimited import opened
from longrein.kits.tables.importing.staging import checked_width


class _Number(str):
    """A number as it was written, since a float would round it."""


def json_lines(path: Path) -> tuple[Row, Iterator[Row]]:
    names = list(dict.fromkeys(name for record in _records(path) for name in record))
    checked_width(len(names))
    return names, ([_json_text(record.get(name)) for name in names] for record in _records(path))


def _records(path: Path) -> Iterator[dict[str, Any]]:
    with opened(path) as file:
        for number, line in enumerate(file, 1):
            if line := line.strip("\ufeff\x1a\0 \t\n,"):
                try:
                    record = json.loads(line, parse_float=_Number, parse_constant=_Number)
                except (ValueError, RecursionError) as error:
                    raise ToolError(f"line {number} is not valid JSON ({getattr(error, 'msg', error)})") from None
                if not isinstance(record, dict):
                    raise ToolError(f"line {number} is not a JSON object")
                yield record


def _json_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else _as_json(value)


def _as_json(value: Any) -> str:
    match value:
        case _Number():
            return value
        case dict():
            return "{" + ", ".join(f"{_as_json(name)}: {_as_json(each)}" for name, each in value.items()) + "}"
        case list():
            return f"[{', '.join(map(_as_json, value))}]"
    return json.dumps(value, ensure_ascii=False)
