"""A kit: all that one feature adds to an agent."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from msgspec import Struct, field

from longrein.core.errors import ConfigError, ToolError
from longrein.core.events import MarkedPrivate
from longrein.core.hooks import Middleware, Review
from longrein.core.messages import ToolSpec
from longrein.core.run import Run
from longrein.host.settings import Setting, Settings
from longrein.host.workspace import Workspace
from longrein.store.notes import Notes
from longrein.tools.registry import Registry
from longrein.tools.tool import Tool

T = TypeVar("T")


class Host(Struct):
    """The agent that a kit is installed in, as the kit sees it."""

    settings: Settings
    workspace: Workspace
    notes: Notes
    instructions: str = ""  # the user's own
    profile: str = "auto"
    has_local_model: bool = False  # only then can a session go on after reading a private file
    tools: Registry = field(default_factory=lambda: Registry([]))
    progress: Callable[[str, int, int], None] = lambda task, done, total: None  # of slow work, for a front end

    def is_compact(self, run: Run) -> bool:
        """Whether the model gets the help for small ones. The setting describes only the first model of a run."""
        if self.profile == "auto" or run.state.routed:
            return run.model.profile(run.abort).small
        return self.profile == "compact"

    def admit(self, file: Path, run: Run | None) -> None:
        """Call it before any of a file's text enters a session. A private file makes the session private."""
        if run is None or not self.workspace.is_private(file):
            return
        name = self.workspace.name_of(file)
        if not self.has_local_model:
            raise ToolError(f"Cannot read {name}: it is private, and only a model on the user's machine may see it.")
        if name not in run.context.private_paths:
            run.record(MarkedPrivate(name))


class Briefing(Struct):
    """A prompt that is being written."""

    host: Host
    tools: Mapping[str, Tool[..., Any]]  # those with something to work on
    small_run: Run | None = None  # the run, if it is a small model's, whose prompt is written for its request
    sections: dict[str, str] = {}  # those written so far


class Section(Struct, frozen=True):
    """A named part of the system prompt. An empty one is left out.

    Args:
        place: A paragraph that opens the prompt ("lead"); a sentence among Longrein's rules ("rule") or after them
            ("remark"); or a paragraph after the user's instructions ("guide").
    """

    name: str
    text: str | Callable[[Briefing], str]
    place: Literal["lead", "rule", "remark", "guide"] = "guide"


PerHost = Sequence[T] | Callable[[Host], Sequence[T]]


class Kit(Struct, frozen=True):
    """A feature's tools, with all that goes with them. Tools, layers and reviews may be made by a function of the host.

    Args:
        instructions: A section of the prompt, named after the kit.
        settings: Those that it reads through `host.settings`.
        layers: Middleware, each in the `phase` that it declares.
        reviews: They have the last word on an answer, and may send the run on.
        cards: For each kind of result of its own, the script that draws it in the console.
        offer: Chooses the few tools that a small model is shown.
    """

    name: str
    tools: PerHost[Callable[..., Any]] = ()
    instructions: str = ""
    sections: Sequence[Section] = ()
    settings: Sequence[Setting] = ()
    layers: PerHost[Middleware] = ()
    reviews: PerHost[Review] = ()
    cards: Mapping[str, Path] = {}
    offer: Callable[[Briefing], Sequence[ToolSpec] | None] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.tools, Tool | str):
            raise ConfigError(f"The tools of kit {self.name} must be a list, even of one tool.")


def made_for(host: Host, things: PerHost[T]) -> Sequence[T]:
    return things(host) if callable(things) else things


def rule_for(tool: str, text: str, when_small: bool = False) -> Section:
    """A sentence that is in the prompt when the tool is."""

    def sentence(briefing: Briefing) -> str:
        return text if tool in briefing.tools and (when_small or not briefing.small_run) else ""

    return Section(tool, sentence, "rule")
