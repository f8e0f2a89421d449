"""Which help a run gets."""

from dataclasses import dataclass
from typing import Literal, get_args

from longrein.core.run import Run

Part = Literal[
    "few_tools",
    "file_names",
    "prefetch",
    "tables",
    "glosses",
    "restate",
    "focus",
    "next_step",
    "hold_back",
    "send_back",
    "language",
]
PARTS: tuple[Part, ...] = get_args(Part)
PROFILES = ("auto", "compact", "full")


@dataclass(frozen=True)
class Help:
    profile: str = "auto"
    without: frozenset[str] = frozenset()

    def is_compact(self, run: Run) -> bool:
        """A setting describes the first model. One that takes over from it is judged by what is known of it."""
        if self.profile == "auto" or run.state.routed:
            return run.model.profile(run.abort).small
        return self.profile == "compact"

    def gives(self, part: Part, run: Run) -> bool:
        return part not in self.without and self.is_compact(run)
