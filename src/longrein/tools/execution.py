"""Runs one tool under a time-out."""

import inspect
import time
from collections.abc import Awaitable
from typing import Any

from longrein.core.abort import Abort, Aborted, Background, StillRunningError
from longrein.core.errors import StoreError, ToolError
from longrein.core.messages import Json
from longrein.core.run import Run
from longrein.tools.tool import Tool


class ToolTimeoutError(ToolError):
    pass


def execute(
    tool: Tool[..., Any], arguments: Json, default_timeout: float, run: Run | None = None, call_id: str = ""
) -> Any:
    """The tool's result. Whatever goes wrong is raised as a `ToolError` that is fit for the model."""
    timeout, abort, started = tool.traits.timeout or default_timeout, run.abort if run else None, time.monotonic()
    try:
        if tool.stops_itself:
            return tool.call(arguments, run, (abort or Abort()).within(timeout), call_id)
        # A thread cannot be stopped, so a cancel waits for one that changes files: undo must see all that it does.
        value = Background(lambda: tool.call(arguments, run, call_id=call_id)).result(
            None if tool.traits.changes_workspace else abort, timeout
        )
        return _awaited(value, abort, timeout - (time.monotonic() - started)) if inspect.isawaitable(value) else value
    except StillRunningError:
        advice = "Try a smaller request, or go on without it." if tool.traits.read_only else "It may still take effect."
        raise ToolTimeoutError(f"{tool.name} timed out after {timeout:g} seconds. {advice}") from None
    except (ToolError, StoreError, Aborted, KeyboardInterrupt):
        raise
    except BaseException as error:  # sys.exit() in a tool, too
        raise ToolError(
            f"{tool.name} failed with {type(error).__name__}: {error}\n"
            "Correct the arguments if they are the cause; otherwise try another way, or tell the user."
        ) from error


def _awaited(work: Awaitable[Any], abort: Abort | None, timeout: float) -> Any:
    from longrein.machine import aio

    future = aio.submit_for_caller(work)
    try:
        return Background(future.result).result(abort, timeout)
    finally:
        future.cancel()
