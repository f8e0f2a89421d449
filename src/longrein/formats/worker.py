"""The process in which files are parsed and queries run, so that neither can hang Longrein or fill its memory.

It answers one line of JSON with another, and ends when its input closes.
"""

import gc
import os
import queue
import sys
import threading
from contextlib import AbstractContextManager, suppress
from decimal import Decimal
from importlib import import_module
from itertools import islice
from typing import Any

import msgspec

from longrein.core.errors import ToolError
from longrein.kits.tables.engines.query import Query, Rows

_PROCESS_BYTES = 3 * 1024**3  # above the engines' own cap, for what they do not count
_MOST_CELL_CHARS = 2000
_ENGINES = {"duckdb": "duck", "sqlite": "sqlite", "postgres": "postgres"}
_JOBS = {
    "import": "importing.files:import_file",
    "sqlite_tables": "engines.sqlite:tables_in",
    "postgres_tables": "engines.postgres:tables_in",
    "document": "extraction:write_text",
    "chart": "charts:draw",
    "export": "exports:write",
}


def first_rows(result: Rows, most: int) -> dict[str, Any]:
    rows = [[_plain(cell) for cell in row] for row in islice(result.rows, most + 1)]
    return {"columns": result.columns, "rows": rows[:most], "more": len(rows) > most}


def _plain(cell: Any) -> Any:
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
    return text if len(text) <= _MOST_CELL_CHARS else f"{text[:_MOST_CELL_CHARS]}… ({len(text):,} characters)"


def _rows_of(query: Query) -> AbstractContextManager[Rows]:
    engine = import_module(f"longrein.kits.tables.engines.{_ENGINES[query.engine]}")
    opened: AbstractContextManager[Rows] = engine.rows_of(query)
    return opened


def _carry_out(job: str, query: Any = None, **arguments: Any) -> Any:
    module, _, name = _JOBS.get(job, ":").partition(":")
    work = (
        getattr(import_module(f"longrein.{'formats' if job == 'document' else 'kits.tables'}.{module}"), name)
        if module
        else first_rows
    )
    if query is None:
        return work(**arguments)
    with _rows_of(msgspec.convert(query, Query)) as result:
        return work(result, **arguments)


def _answer(line: bytes) -> dict[str, Any]:
    try:
        return {"result": _carry_out(**msgspec.json.decode(line))}
    except MemoryError:
        return {"error": "It needs more memory than is allowed. Filter or aggregate earlier, and check the joins."}
    except ToolError as error:
        return {"error": str(error)}
    except OSError as error:
        return {"error": error.strerror or str(error)}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    replies, requests = os.fdopen(os.dup(1), "wb"), queue.SimpleQueue[bytes]()
    os.dup2(2, 1)  # what a library prints is no reply
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_PROCESS_BYTES, _PROCESS_BYTES))

    def listen() -> None:
        for line in sys.stdin.buffer:
            requests.put(line)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    for name in sys.argv[1:]:
        import_module(name)
    encode = msgspec.json.Encoder(decimal_format="number").encode
    while True:
        replies.write(encode(_answer(requests.get())) + b"\n")
        replies.flush()


if __name__ == "__main__":
    main()
