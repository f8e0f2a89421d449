"""What a call is about to do, told before it runs: to the policy, to the person who approves it, and to undo."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from longrein.core.messages import Json
from longrein.core.run import Run


@dataclass(frozen=True)
class Action:
    subject: str  # what a rule's pattern is matched against: a file's real name, a command, an address
    asks: bool = False  # where no rule says otherwise
    title: str = ""
    preview: str = ""
    grant: str = ""  # what a yes for the session covers. Without one it asks every time, whatever the rules allow
    is_command: bool = False


@dataclass(frozen=True)
class Conduct:
    """Each may raise `ToolError`, so that nobody is asked about a call that could not work."""

    action: Callable[[Json, Run], Action] | None = None
    reach: Callable[[Json], Path] | None = None  # the file, or the whole workspace, that a call may change
    is_relevant: Callable[[], bool] | None = None  # asked once in a run; if not, the tool is not offered
