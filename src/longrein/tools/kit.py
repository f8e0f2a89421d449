"""A kit: all that one feature adds to an agent."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, field

from longrein.core.caller import Context
from longrein.core.errors import ConfigError, ToolError
from longrein.core.events import MarkedPrivate
from longrein.core.hooks import Middleware, Review
from longrein.core.run import Run
from longrein.machine.boundary import Boundary
from longrein.machine.secrets import Secrets
from longrein.machine.settings import Setting, Settings
from longrein.machine.workspace import Workspace
from longrein.store.grids import Grids
from longrein.store.notes import Notes
from longrein.tools.plain_functions import require_plain
from longrein.tools.registry import Registry
from longrein.tools.routines import RoutinesSlot
from longrein.tools.tool import Tool
from longrein.tools.traits import Traits

T = TypeVar("T")


class Host(Struct):
    """The agent that a kit is installed in, as the kit sees it."""

    settings: Settings
    workspace: Workspace
    notes: Notes
    secrets: Secrets = field(default_factory=Secrets)
    instructions: str = ""  # the user's own
    instructions_for: Callable[[Context], str | Awaitable[str]] | None = None
    system: str | None = None  # in place of Longrein's own prompt
    may_ask: bool = False  # a tool that asks the user was chosen by name
    profile: str = "auto"
    has_local_model: bool = False  # only then can a session go on after reading a private file
    tools: Registry = field(default_factory=lambda: Registry([]))
    kits: Sequence["Kit"] = ()
    built_in: Mapping[str, Traits] = {}  # of every built-in tool, whether or not it was chosen
    grids: Grids | None = None
    routines: RoutinesSlot = field(default_factory=RoutinesSlot)
    progress: Callable[[str, int, int], None] = lambda task, done, total: None  # of slow work, for a front end

    @property
    def boundary(self) -> Boundary:
        return self.workspace.boundary

    def is_compact(self, run: Run) -> bool:
        """Whether the model gets the help for small ones. The setting describes only the first model of a run."""
        if self.profile == "auto" or run.state.routed:
            return run.model.profile(run.abort).small
        return self.profile == "compact"

    def admit(self, file: Path, run: Run | None) -> None:
        """Lets a file into a session, which a private one makes private. Call it before any of its text enters."""
        if run is None or not self.workspace.is_private(file):
            return
        name = self.workspace.name_of(file)
        if not self.has_local_model:
            raise ToolError(f"Cannot read {name}: it is private, and only a model on the user's machine may see it.")
        if name not in run.conversation.private_paths:
            run.record(MarkedPrivate(name))


class Briefing(Struct):
    """A prompt that is being written."""

    host: Host
    tools: Mapping[str, Tool[..., Any]]  # those with something to work on
    compact: bool = False  # it is for a small model


class Section(Struct, frozen=True):
    """A named paragraph of the system prompt, after the user's instructions. An empty one is left out."""

    name: str
    text: str | Callable[[Briefing], str]
    is_rule: bool = False  # it is a sentence among Longrein's own rules instead


PerHost = Sequence[T] | Callable[[Host], Sequence[T]]


class Kit(Struct, frozen=True):
    """A feature's tools, with all that goes with them. Tools, layers and reviews may be made by a function of the host.

    Args:
        instructions: A section of the prompt, named after the kit.
        settings: Those that it reads through `host.settings`.
        layers: Middleware, each in the `phase` that it declares.
        reviews: They have the last word on an answer, and may send the run on.
        cards: For each kind of result of its own, the script that draws it in the console.
    """

    name: str
    tools: PerHost[Callable[..., Any]] = ()
    instructions: str = ""
    sections: Sequence[Section] = ()
    settings: Sequence[Setting] = ()
    layers: PerHost[Middleware] = ()
    reviews: PerHost[Review] = ()
    cards: Mapping[str, Path] = {}

    def __post_init__(self) -> None:
        if isinstance(self.tools, Tool | str):
            raise ConfigError(f"The tools of kit {self.name} must be a list, even of one tool.")
        makers = (self.tools, self.layers, self.reviews, *(section.text for section in self.sections))
        require_plain(f"What makes the tools, layers, reviews or sections of kit {self.name}", *makers)


def made_for(host: Host, things: PerHost[T]) -> Sequence[T]:
    return things(host) if callable(things) else things


def rule_for(tool: str, text: str) -> Section:
    """A sentence that is in the prompt when the tool is."""

    def sentence(briefing: Briefing) -> str:
        return text if tool in briefing.tools else ""

    return Section(tool, sentence, is_rule=True)
