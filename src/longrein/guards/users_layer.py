"""The place of the middleware that an agent is given."""

from collections.abc import Callable

from msgspec import Struct

from longrein.core.hooks import Middleware
from longrein.core.messages import Reply, ToolCall, ToolResult
from longrein.core.protocols import Request
from longrein.core.run import Run


class UsersLayer(Middleware, Struct, frozen=True):
    """Wraps a user's layer. If it rewrites a result's text, as to mask it, the text's other forms are dropped."""

    layer: Middleware

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        return self.layer.on_model(request, run, proceed)

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        given: list[ToolResult] = []

        def noted(call: ToolCall) -> ToolResult:
            given.append(proceed(call))
            return given[-1]

        result = self.layer.on_tool(call, run, noted)
        if given and all(result.text != each.text for each in given):
            return ToolResult(result.text, result.outcome, result.shown)
        return result
