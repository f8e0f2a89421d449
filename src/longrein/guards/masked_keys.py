"""Masks what is shaped like a key in whatever a built-in tool brings from the workspace."""

import re
from collections.abc import Callable

import msgspec
from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.core.hooks import Middleware
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.run import Run
from longrein.machine.keys import with_keys_masked, without_keys
from longrein.machine.secrets import MASK
from longrein.tools.registry import Registry


class MaskedKeys(Middleware, Struct, frozen=True):
    """Keeps keys out of built-in tools' results. The user's own are left alone, since one may hand over a token."""

    phase = "validate"
    registry: Registry

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        if not (traits := self.registry.find(call.name).traits).sees_workspace:
            return proceed(call)
        if traits.runs_code and _copies_a_mask(call, run):
            raise ToolError(f"{MASK} stands for a key, and this could write it over the key. Use files_edit.")
        try:
            result = proceed(call)
        except ToolError as error:
            error.args = (without_keys(str(error)),)
            raise
        if without_keys(result.text) == result.text:
            return result
        return msgspec.convert(with_keys_masked(msgspec.to_builtins(result)), ToolResult)


def _copies_a_mask(call: ToolCall, run: Run) -> bool:
    """Whether a command holds a mask together with what stood in front of it in some result."""
    code = "\n".join(map(str, call.arguments.values())).replace("\\", "")
    copied = re.findall(f"(?=(.{{4}}{re.escape(MASK)}))", code) if MASK in code else []
    results = (each.text.replace("\\", "") for each in run.conversation.messages() if each.role == "tool")
    return bool(copied) and any(piece in text for text in results for piece in copied)
