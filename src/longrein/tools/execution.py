"""Runs one tool under a time-out, and turns what comes back into text."""

import inspect
import time
from collections.abc import Awaitable
from typing import Any

import msgspec

from longrein.core.abort import Abort, Aborted, Background, StillRunningError
from longrein.core.errors import StoreError, ToolError
from longrein.core.messages import Json
from longrein.core.run import Run
from longrein.host import lenient_json, text
from longrein.tools.tool import Tool


class ToolTimeoutError(ToolError):
    pass


def execute(tool: Tool[..., Any], arguments: Json, default_timeout: float, run: Run | None = None) -> Any:
    """The tool's result. Whatever goes wrong is raised as a `ToolError` that is fit for the model."""
    timeout, abort, started = tool.timeout or default_timeout, run.abort if run else None, time.monotonic()
    try:
        if tool.stops_itself:
            return tool.call(arguments, run, (abort or Abort()).within(timeout))
        value = Background(lambda: tool.call(arguments, run)).result(abort, timeout)
        return _awaited(value, abort, timeout - (time.monotonic() - started)) if inspect.isawaitable(value) else value
    except StillRunningError:
        advice = "Try a smaller request, or go on without it." if tool.read_only else "It may still take effect."
        raise ToolTimeoutError(f"{tool.name} timed out after {timeout:g} seconds. {advice}") from None
    except (ToolError, StoreError, Aborted, KeyboardInterrupt):
        raise
    except BaseException as error:  # sys.exit() in a tool, too
        raise ToolError(
            f"{tool.name} failed with {type(error).__name__}: {error}\n"
            "Correct the arguments if they are the cause; otherwise try another way, or tell the user."
        ) from error


def _awaited(work: Awaitable[Any], abort: Abort | None, timeout: float) -> Any:
    from longrein.host import aio

    future = aio.submit(work)
    try:
        return Background(future.result).result(abort, timeout)
    finally:
        future.cancel()


def as_text(value: Any) -> str:
    if isinstance(value, bytes):
        value = text.decode(value) or f"({len(value)} bytes that are not text)"
    if value is None or isinstance(value, str):
        return "(no output)" if value in (None, "") else value
    return as_json(value)


def as_json(value: Any) -> str:
    try:
        return _encode(value).decode()
    except UnicodeEncodeError:
        return _encode(lenient_json.cleaned(msgspec.to_builtins(value, enc_hook=_plain))).decode()
    except (TypeError, ValueError, RecursionError):  # keys that JSON cannot hold, or a cycle
        return _encode(text.well_formed(str(value))).decode()


def _plain(value: Any) -> Any:
    for method in ("model_dump", "tolist", "to_dict"):  # pydantic, NumPy, pandas
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)


_encode = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number").encode
