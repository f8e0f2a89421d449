"""What a call is about to do, told before it runs: to the policy, to the person who approves it, and to undo."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from longrein.core.messages import Json
from longrein.core.run import Run

MAX_FILE_BYTES = 20_000_000  # the most that undo keeps a copy of, and so the most that a file tool changes


class Action(Struct, frozen=True):
    subject: str  # what a rule's pattern is matched against: a file's real name, a command, an address
    asks: bool = False  # where no rule says otherwise
    title: str = ""
    preview: str = ""
    grant: str = ""  # what a yes for the session covers. Without one it asks every time, whatever the rules allow
    is_command: bool = False


class Conduct(Struct, frozen=True):
    """Each may raise `ToolError`, so that nobody is asked about a call that could not work."""

    action: Callable[[Json, Run], Action] | None = None
    reach: Callable[[Json], Path] | None = None  # the file, or the whole workspace, that a call may change
    is_relevant: Callable[[], bool] | None = None  # asked once in a run; if not, the tool is not offered
