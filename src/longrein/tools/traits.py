"""What a tool says of itself. Guards ask this, and never go by a tool's name."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from longrein.core.events import PreviewKind
from longrein.core.messages import Json
from longrein.core.protocols import Ask, Rehearsed
from longrein.core.run import Run

MAX_FILE_BYTES = 20_000_000  # the most that is held in memory whole, and so the most that a file tool changes


class Action(Struct, frozen=True):
    """What one call is about to do, for the policy and for the person who approves it."""

    subject: str  # what a rule's pattern is matched against: a file's real name, a command, an address
    asks: bool = False  # where no rule says otherwise
    title: str = ""
    preview: str = ""
    kind: PreviewKind = "text"
    grant: str = ""  # what a yes for the session covers. Without one it asks every time, whatever the rules allow
    is_command: bool = False
    files: tuple[str, ...] = ()  # where it is about several, each of which the rules judge in place of `subject`
    seal: str = ""  # changes whenever what it would do does, where the preview may not show all of that
    draft: Mapping[Path, bytes | None] = {}  # its files as they will be, on which the next change is previewed
    # Runs the call with that id where it changes nothing, and gives the action by its effects; or None if it cannot.
    rehearse: "Callable[[str], Action | None] | None" = None
    rehearsed: Rehearsed | None = None


def _never(*_: object) -> bool:
    return False


def always(arguments: Json) -> bool:
    return True


class Traits(Struct, frozen=True, kw_only=True):
    """`tool` describes the public ones. A function here may raise `ToolError` for a call that could not work."""

    read_only: bool = False
    network: bool = False
    outside_text: bool | None = None
    changes_workspace: bool | Callable[[Json], str | Path | list[Path] | None] = False
    repeatable: bool = False
    approval: bool | Callable[..., bool] = False
    timeout: float | None = None
    examples: Sequence[str] = ()

    sees_workspace: bool = False  # it is bound to one folder, which a sub-agent must share with its parent
    tells_changes: Callable[[Json], bool] = _never  # whether a call names each path to `run.witness` as it changes it
    runs_code: bool = False
    limits_reading: bool = False  # the user's settings keep it from some data that code could read
    can_finish: Callable[[str, Run], bool] = _never  # whether the call with that id, which a crash cut off, can go on
    asks_user: bool = False  # it is offered only where a person can answer, and its result is their word
    in_python: Mapping[str, str] = {}  # names that code in the sandbox gets, each made by calling a MODULE:NAME
    guide: str = ""  # a stranger's words on how to use it and its fellows. The model gets them once, with the first
    action: Callable[[Json, Run], Action] | None = None
    is_relevant: Callable[[], bool] | None = None  # asked once in a run; if not, the tool is not offered
    # Does one piece of a call, such as one file of a folder, and keeps its result. Such a tool has `run.crew` carry the
    # pieces out. It has no time limit of its own, is called again after a crash, and takes its turn at files itself.
    piece: Callable[[Json, Run, Ask], Json] | None = None
    only_restates: Callable[[Json], bool] | None = None  # whether a call's result is just its input, and no evidence

    @property
    def brings_outside_text(self) -> bool:
        return self.network if self.outside_text is None else self.outside_text
