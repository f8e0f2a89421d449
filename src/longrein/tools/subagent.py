"""Tools that stand for an agent. Their calls are carried out as child runs, and never reach the function."""

from typing import Annotated, Any

from longrein.core.errors import ToolError
from longrein.tools.tool import Tool


def _delegate(
    task: Annotated[str, "All that it needs to know, since it sees nothing of this conversation"],
    tools: Annotated[list[str] | None, "Give it only these of your tools"] = None,
) -> str:
    """Hand a self-contained part of the work to a sub-agent, and get its answer. Several can run at once."""
    raise ToolError("A sub-agent can only be started from within a run.")


def _ask(task: Annotated[str, "All that it needs to know, since it sees nothing of this conversation"]) -> str:
    return _delegate(task)


class Subagent(Tool[..., str]):
    """Like a read-only tool, it runs beside others and is called again after a crash, when its child run resumes."""

    def __init__(self, name: str = "delegate", description: str | None = None, runner: Any = None) -> None:
        super().__init__(_ask if runner else _delegate, name=name, description=description, read_only=True)
        self.runner = runner  # None for a copy of the agent that calls it
