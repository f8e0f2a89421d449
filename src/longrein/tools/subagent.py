"""A tool that stands for an agent. Its calls are carried out as child runs, and never reach the function."""

from collections.abc import Callable, Collection
from typing import Annotated, Any, Protocol

from longrein.core.errors import ToolError
from longrein.tools.tool import Tool

Assignment = Annotated[str, "All that it needs to know, since it sees nothing of this conversation"]


def hand_over(task: Assignment) -> str:
    raise ToolError("A sub-agent can only be started from within a run.")


class Assignee(Protocol):
    """The agent that a sub-agent's calls go to."""

    @property
    def tools(self) -> Collection[Tool[..., Any]]: ...


class Subagent(Tool[..., str]):
    """An agent as a tool. Like a read-only one, it runs beside others and is called again after a crash."""

    def __init__(
        self,
        function: Callable[..., str],
        agent: Assignee | None = None,
        name: str | None = None,
        description: str | None = None,
        output: Any = None,
    ) -> None:
        super().__init__(function, read_only=True, name=name, description=description)
        self.agent = agent  # None for a copy of the agent that calls it
        self.output = output  # in place of that agent's own type


def agents_among(tools: Collection[Tool[..., Any]]) -> list[Assignee]:
    """The agents that these tools stand for, and those among their own tools, at any depth."""
    own = [tool.agent for tool in tools if isinstance(tool, Subagent) and tool.agent]
    return [each for agent in own for each in (agent, *agents_among(agent.tools))]
