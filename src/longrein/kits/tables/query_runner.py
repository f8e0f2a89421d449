"""What the worker process does with a query's rows."""

import pkgutil
from decimal import Decimal
from itertools import islice
from typing import Any

import msgspec

from longrein.kits.tables.engines.query import Query, Rows

_USES = {"rows": "query_runner:first_rows", "chart": "charts:draw", "export": "exports:write"}
_MOST_CELL_CHARS = 2000
_ENGINES = {"duckdb": "duck", "sqlite": "sqlite", "postgres": "postgres"}


def first_rows(result: Rows, most: int, cell_chars: int = _MOST_CELL_CHARS) -> dict[str, Any]:
    rows = [[_plain(cell, cell_chars) for cell in row] for row in islice(result.rows, most + 1)]
    return {"columns": result.columns, "rows": rows[:most], "more": len(rows) > most}


def _plain(cell: Any, most_chars: int) -> Any:
    match cell:
        case Decimal() if cell.is_finite():
            text = f"{cell:f}"
            return Decimal(text.rstrip("0").rstrip(".") if "." in text else text)
        case None | bool() | int():
            return cell
        case float() if cell - cell == 0:
            return float(f"{cell:.15g}")
        case bytes() | memoryview():
            return f"({len(cell):,} bytes)"
    text = str(cell)
    return text if len(text) <= most_chars else f"{text[:most_chars]}… ({len(text):,} characters)"


def run_query(query: Any, use: str, **arguments: Any) -> Any:
    checked = msgspec.convert(query, Query)
    rows_of = pkgutil.resolve_name(f"{__package__}.engines.{_ENGINES[checked.engine]}:rows_of")
    with rows_of(checked) as result:
        return pkgutil.resolve_name(f"{__package__}.{_USES[use]}")(result, **arguments)
