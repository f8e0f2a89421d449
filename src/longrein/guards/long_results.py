"""Shows the model the start of a long result. The log keeps the rest, for the paging tool."""

from collections.abc import Callable

from longrein.core.messages import ToolCall, ToolResult
from longrein.core.protocols import Middleware
from longrein.core.run import Run
from longrein.tools.paging import visible_length

MAX_STORED_CHARS = 10_000_000


class LongResults(Middleware):
    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        result = proceed(call)
        text = result.text
        if len(text) > MAX_STORED_CHARS:
            text = f"{text[:MAX_STORED_CHARS]}\n[{len(text) - MAX_STORED_CHARS:,} more characters were not kept.]"
        shown = visible_length(text, run, run.state.limits.max_result_chars)
        return result if shown >= len(text) else ToolResult(text, result.outcome, shown)
