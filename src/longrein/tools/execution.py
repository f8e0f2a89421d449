"""Runs one tool under a time-out."""

import inspect
import math
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from longrein.core.abort import Abort, Aborted, Background, StillRunningError, Suspended
from longrein.core.bugs import report_bug
from longrein.core.errors import StoreError, ToolError
from longrein.core.events import ToolRaised
from longrein.core.messages import Json
from longrein.core.run import Run
from longrein.tools.tool import Tool

T = TypeVar("T")


class ToolTimeoutError(ToolError):
    outcome = "timeout"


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
        return awaited(value, abort, timeout - (time.monotonic() - started)) if inspect.isawaitable(value) else value
    except StillRunningError:
        advice = "Try a smaller request, or go on without it." if tool.traits.read_only else "It may still take effect."
        raise ToolTimeoutError(f"{tool.name} timed out after {timeout:g} seconds. {advice}") from None
    except (ToolError, StoreError, Aborted, Suspended, KeyboardInterrupt):
        raise
    except BaseException as error:  # sys.exit() in a tool, too
        note_bug(tool.name, error, run, call_id)
        raise ToolError(
            f"{tool.name} failed with {type(error).__name__}: {error}\n"
            "Correct the arguments if they are the cause; otherwise try another way, or tell the user."
        ) from error


@contextmanager
def in_time(run: Run | None, otherwise: str) -> Iterator[None]:
    """Turns the end of a tool's own time into an error for the model, and lets a cancel through."""
    try:
        yield
    except Aborted:
        if run:
            run.abort.check()
        raise ToolTimeoutError(otherwise) from None


def note_bug(tool: str, error: BaseException, run: Run | None, call_id: str) -> None:
    """Sends a tool's exception to the logger and the trace."""
    traceback = report_bug(f"The tool {tool}", error, run.journal.redactor.redact if run else str)
    if run:
        run.record(ToolRaised(call_id, traceback))


def awaited(work: Awaitable[T], abort: Abort | None, timeout: float = math.inf) -> T:
    """Waits for a coroutine of the user's, which runs on their own loop if they have one."""
    from longrein.machine import aio

    future = aio.submit_for_caller(work)
    try:
        return Background(future.result).result(abort, timeout)
    finally:
        future.cancel()
