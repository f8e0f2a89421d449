"""Shows the model both ends of a long result. The log keeps the rest, for the paging tool."""

from collections.abc import Callable

from msgspec.structs import replace

from longrein.core.hooks import Middleware
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.run import Run
from longrein.tools.paging import visible_length

MAX_STORED_CHARS = 10_000_000
_END_SHARE = 3


class LongResults(Middleware):
    phase = "fit"

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        result = proceed(call)
        text = result.text
        if len(text) > MAX_STORED_CHARS:
            text = f"{text[:MAX_STORED_CHARS]}\n[{len(text) - MAX_STORED_CHARS:,} more characters were not kept.]"
            result = replace(result, text=text, parts=())
        shown = visible_length(text, run, run.state.limits.max_result_chars)
        if shown >= len(text):
            return result
        end = visible_length(text[: -shown // _END_SHARE - 1 : -1], run, shown // _END_SHARE)  # where a failure is
        return replace(result, shown=shown - end, shown_end=end)
