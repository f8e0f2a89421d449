"""Longrein: an agent harness with one loop, a durable log, and guards that are on by default."""

import longrein.machine.own_code  # noqa: F401  Before any library, so that none is taken from a workspace

# isort: split
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from longrein.core.abort import Abort
    from longrein.core.caller import Context
    from longrein.core.errors import (
        ConfigError,
        LongreinError,
        ModelError,
        SessionBusyError,
        StoreError,
        ToolError,
        UndoError,
    )
    from longrein.core.hooks import Middleware
    from longrein.core.limits import Limits
    from longrein.core.messages import Delta, Message, Reply, ToolCall, ToolResult, ToolSpec, Usage
    from longrein.core.protocols import Emit, Model, Profile, Request
    from longrein.core.run import Run
    from longrein.engine.agent import Agent
    from longrein.engine.result import Result
    from longrein.kits.mcp.tools import mcp_tools
    from longrein.machine.settings import Setting
    from longrein.tools.kit import Kit, Section
    from longrein.tools.output import Output
    from longrein.tools.tool import tool

__version__ = "0.1.0"

__all__ = [
    "Abort",
    "Agent",
    "ConfigError",
    "Context",
    "Delta",
    "Emit",
    "Kit",
    "Limits",
    "LongreinError",
    "Message",
    "Middleware",
    "Model",
    "ModelError",
    "Output",
    "Profile",
    "Reply",
    "Request",
    "Result",
    "Run",
    "Section",
    "SessionBusyError",
    "Setting",
    "StoreError",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "ToolSpec",
    "UndoError",
    "Usage",
    "mcp_tools",
    "tool",
]

# Loaded on first use, so that `longrein --help` imports almost nothing.
_NAMES_BY_MODULE = {
    "core.abort": "Abort",
    "core.caller": "Context",
    "core.hooks": "Middleware",
    "core.limits": "Limits",
    "core.messages": "Delta Message Reply ToolCall ToolResult ToolSpec Usage",
    "core.protocols": "Emit Model Profile Request",
    "core.run": "Run",
    "engine.agent": "Agent",
    "engine.result": "Result",
    "kits.mcp.tools": "mcp_tools",
    "machine.settings": "Setting",
    "tools.kit": "Kit Section",
    "tools.output": "Output",
    "tools.tool": "tool",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'longrein' has no attribute {name!r}")
    module = next((module for module, names in _NAMES_BY_MODULE.items() if name in names.split()), "core.errors")
    return getattr(import_module(f"longrein.{module}"), name)
