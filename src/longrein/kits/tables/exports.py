"""A whole result as a CSV file or a workbook, in which text stays text. It runs in the worker process."""

from collections.abc import Iterator, Sequence
from typing import Any

from longrein.core.errors import ToolError
from longrein.formats.writing.rows import write_rows
from longrein.kits.tables.engines.query import Rows

MOST_ROWS = 1_000_000


def write(result: Rows, path: str) -> dict[str, Any]:
    """Write a workbook if `path` ends in .xlsx, and CSV if not. Tells how many rows there were."""
    count = 0

    def capped() -> Iterator[Sequence[Any]]:
        nonlocal count
        yield result.columns
        for row in result.rows:
            count += 1
            if count > MOST_ROWS:
                raise ToolError(f"The result has over {MOST_ROWS:,} rows, so nothing was written. Export it in parts.")
            yield row

    write_rows(path, {"Sheet1": capped()})
    return {"rows": count}
