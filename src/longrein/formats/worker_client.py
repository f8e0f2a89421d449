"""One worker process for one tool call. It starts on first use, and is killed at the end or when time runs out."""

import subprocess
import sys
from contextlib import suppress
from decimal import Decimal
from typing import Any, Self

import msgspec

from longrein.core.abort import Abort, Background
from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.machine.own_code import python_variables
from longrein.machine.system import system

_decode = msgspec.json.Decoder(float_hook=Decimal).decode


class Worker:
    """With `scratch`, its temporary files go there, so that none is left behind if it is killed."""

    def __init__(self, abort: Abort, scratch: str = "") -> None:
        self.abort = abort
        self._variables = {"TMPDIR": scratch} if scratch else {}
        self._process: system.ProcessTree | None = None

    def warm_up(self) -> None:
        """Starts it early, so that it loads DuckDB while this process loads the parser."""
        self._process = self._process or _started(self._variables, "duckdb")

    def call(self, function: str, **arguments: Any) -> Any:
        """Calls a function, named MODULE:NAME, in the worker. Raises `ToolError` or `Aborted`."""
        process = self._process = self._process or _started(self._variables)
        assert process.stdin and process.stdout
        with suppress(OSError):  # it has died, as the read will find
            process.stdin.write(msgspec.json.encode({"function": function, **arguments}) + b"\n")
            process.stdin.flush()
        if not (line := Background(process.stdout.readline).result(self.abort)):
            self.close()
            raise ToolError(say("worker-died"))
        reply = _decode(line)
        if "error" in reply:
            raise ToolError(reply["error"])
        return reply["result"]

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.end()
            with suppress(OSError), process:  # closes its pipes, and waits
                pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _started(variables: dict[str, str], *preloaded: str) -> system.ProcessTree:
    # -P keeps a duckdb.py in the current folder from being imported.
    return system.ProcessTree(
        [sys.executable, "-P", "-m", "longrein.formats.worker", *preloaded],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=python_variables() | {"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "Agg"} | variables,
    )
