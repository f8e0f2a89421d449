"""A tool that stands for an agent. Its calls are carried out as child runs, and never reach the function."""

from collections.abc import Callable
from typing import Annotated, Any

from longrein.core.errors import ToolError
from longrein.tools.tool import Tool

Task = Annotated[str, "All that it needs to know, since it sees nothing of this conversation"]


def hand_over(task: Task) -> str:
    raise ToolError("A sub-agent can only be started from within a run.")


class Subagent(Tool[..., str]):
    """Like a read-only tool, it runs beside others and is called again after a crash, when its child run resumes."""

    def __init__(self, function: Callable[..., str], runner: Any = None, **naming: Any) -> None:
        super().__init__(function, read_only=True, **naming)
        self.runner = runner  # None for a copy of the agent that calls it
