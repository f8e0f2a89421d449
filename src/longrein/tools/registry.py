"""The tools of one agent."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from longrein.core.conversation import PAGING_TOOL, Conversation
from longrein.core.errors import ConfigError, ToolError
from longrein.core.hooks import Middleware
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.run import Run
from longrein.machine.pictures import scaled_down
from longrein.tools.execution import execute, note_bug
from longrein.tools.output import Output, result_of_call
from longrein.tools.paging import result_read
from longrein.tools.subagent import Subagent, agents_among
from longrein.tools.tool import Tool


class Registry(Middleware):
    """An agent's tools. As middleware it checks each call, so that inner layers see only valid arguments."""

    phase = "validate"

    def __init__(self, tools: Iterable[Tool[..., Any]]) -> None:
        self.tools: dict[str, Tool[..., Any]] = {}
        for tool in tools:
            if tool.name in self.tools or tool.name == PAGING_TOOL:
                raise ConfigError(f"Two tools are named {tool.name}. Rename one with tool(name=...).")
            self.tools[tool.name] = tool
        self.specs = tuple(tool.spec for tool in self.tools.values())

    def get(self, name: str) -> Tool[..., Any] | None:
        return result_read if name == PAGING_TOOL else self.tools.get(name)

    def find(self, name: str) -> Tool[..., Any]:
        if tool := self.get(name):
            return tool
        if not self.tools:
            raise ToolError(f"There is no tool named {name!r}, nor any other. Answer without one.")
        from difflib import get_close_matches

        guess = "".join(f" Did you mean {self.tools[n].usage()}?" for n in get_close_matches(name, self.tools, 1, 0.5))
        raise ToolError(f"There is no tool named {name!r}.{guess} The tools are: {', '.join(self.tools)}.")

    def is_read_only(self, name: str) -> bool:
        tool = self.get(name)
        return tool is None or tool.traits.read_only

    def works_in_pieces(self, name: str) -> bool:
        tool = self.get(name)
        return tool is not None and tool.traits.piece is not None

    def can_go_on(self, call: ToolCall, run: Run) -> bool:
        tool = self.get(call.name)
        return tool is None or tool.traits.read_only or bool(tool.traits.piece) or tool.traits.can_finish(call.id, run)

    def has_read_outside(self, conversation: Conversation) -> bool:
        """Whether a stranger's words may be in the session. A tool that is no longer here may have brought some."""
        answered = [self.get(name) for name in conversation.answered_by]
        if conversation.has_outside_child or any(tool.traits.guide for tool in self.tools.values()):
            return True
        return any(tool is None or tool.traits.brings_outside_text for tool in answered)

    def may_change_things(self, name: str) -> bool:
        return isinstance(self.get(name), Subagent) or not self.is_read_only(name)

    def all_within(self) -> list[Tool[..., Any]]:
        """These tools, and then those of the agents among them."""
        return [*self.tools.values(), *(tool for agent in agents_among(self.tools.values()) for tool in agent.tools)]

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        try:
            if call.fault:
                raise ToolError(f"The call was not run: {call.fault}")
            return proceed(replace(call, arguments=self.find(call.name).checked(call.arguments)))
        except ToolError as error:
            return ToolResult.of_error(error)

    def invoke(self, call: ToolCall, run: Run) -> ToolResult:
        tool, timeout = self.find(call.name), run.state.limits.tool_timeout
        value = run.rehearsed.land() if run.rehearsed else execute(tool, call.arguments, timeout, run, call.id)
        try:
            result = result_of_call(value)
            pictures = list(map(scaled_down, value.pictures)) if isinstance(value, Output) else []
        except Exception as error:
            note_bug(call.name, error, run, call.id)
            raise ToolError(f"{call.name} ran, but its result cannot be written as text: {error}") from error
        if not pictures:
            return result
        name = result.sources[0].path if result.sources else f"from {call.name}"
        return replace(
            result, pictures=tuple(run.journal.store.keep_picture(run.session_id, name, *p) for p in pictures)
        )
