"""Masks what is shaped like a key in whatever a built-in tool brings from the workspace."""

from collections.abc import Callable

import msgspec
from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.core.hooks import Middleware
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.run import Run
from longrein.host.keys import with_keys_masked, without_keys
from longrein.tools.registry import Registry


class MaskedKeys(Middleware, Struct, frozen=True):
    """A tool of the user's own is left alone, since it may give the model a token to hand to another."""

    phase = "validate"
    registry: Registry

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        if not self.registry.find(call.name).traits.sees_workspace:
            return proceed(call)
        try:
            result = proceed(call)
        except ToolError as error:
            error.args = (without_keys(str(error)),)
            raise
        if without_keys(result.text) == result.text:
            return result
        return msgspec.convert(with_keys_masked(msgspec.to_builtins(result)), ToolResult)
