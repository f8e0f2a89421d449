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
        ConflictError,
        LongreinError,
        ModelError,
        NotFoundError,
        SessionBusyError,
        StoreError,
        ToolError,
        UndoError,
    )
    from longrein.core.events import Decision, Event, FromSubagent, Status
    from longrein.core.hooks import Ending, Middleware, Review
    from longrein.core.limits import Limits
    from longrein.core.messages import (
        Delta,
        Lines,
        Message,
        Part,
        Picture,
        Reply,
        Source,
        ToolCall,
        ToolResult,
        ToolSpec,
        Usage,
    )
    from longrein.core.protocols import Emit, Model, Profile, Request, Shortcut
    from longrein.core.run import Run
    from longrein.engine.agent import Agent
    from longrein.engine.asking import DecisionOptions, RunOptions
    from longrein.engine.result import Approval, CallRecord, Citation, Question, Result, RunError
    from longrein.engine.stream import Stream
    from longrein.engine.typed_extraction import Extraction, ExtractOptions, Row
    from longrein.guards.undo.restore import Undo
    from longrein.kits.extraction.fields import Cell
    from longrein.kits.mcp.tools import mcp_tools
    from longrein.machine.settings import Setting
    from longrein.store.sessions import Listed
    from longrein.store.spending import Day
    from longrein.tools.kit import Briefing, Host, Kit, Section
    from longrein.tools.output import Output
    from longrein.tools.tool import Tool, tool

__version__ = "0.1.0"

__all__ = [
    "Abort",
    "Agent",
    "Approval",
    "Briefing",
    "CallRecord",
    "Cell",
    "Citation",
    "ConfigError",
    "ConflictError",
    "Context",
    "Day",
    "Decision",
    "DecisionOptions",
    "Delta",
    "Emit",
    "Ending",
    "Event",
    "ExtractOptions",
    "Extraction",
    "FromSubagent",
    "Host",
    "Kit",
    "Limits",
    "Lines",
    "Listed",
    "LongreinError",
    "Message",
    "Middleware",
    "Model",
    "ModelError",
    "NotFoundError",
    "Output",
    "Part",
    "Picture",
    "Profile",
    "Question",
    "Reply",
    "Request",
    "Result",
    "Review",
    "Row",
    "Run",
    "RunError",
    "RunOptions",
    "Section",
    "SessionBusyError",
    "Setting",
    "Shortcut",
    "Source",
    "Status",
    "StoreError",
    "Stream",
    "Tool",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "ToolSpec",
    "Undo",
    "UndoError",
    "Usage",
    "mcp_tools",
    "tool",
]

# Loaded on first use, so that `longrein --help` imports almost nothing.
_NAMES_BY_MODULE = {
    "core.abort": "Abort",
    "core.caller": "Context",
    "core.events": "Decision Event FromSubagent Status",
    "core.hooks": "Ending Middleware Review",
    "core.limits": "Limits",
    "core.messages": "Delta Lines Message Part Picture Reply Source ToolCall ToolResult ToolSpec Usage",
    "core.protocols": "Emit Model Profile Request Shortcut",
    "core.run": "Run",
    "engine.agent": "Agent",
    "engine.asking": "DecisionOptions RunOptions",
    "engine.result": "Approval CallRecord Citation Question Result RunError",
    "engine.stream": "Stream",
    "engine.typed_extraction": "ExtractOptions Extraction Row",
    "guards.undo.restore": "Undo",
    "kits.extraction.fields": "Cell",
    "kits.mcp.tools": "mcp_tools",
    "machine.settings": "Setting",
    "store.sessions": "Listed",
    "store.spending": "Day",
    "tools.kit": "Briefing Host Kit Section",
    "tools.output": "Output",
    "tools.tool": "Tool tool",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'longrein' has no attribute {name!r}")
    module = next((module for module, names in _NAMES_BY_MODULE.items() if name in names.split()), "core.errors")
    return getattr(import_module(f"longrein.{module}"), name)
