"""Which help a run gets."""

from typing import Literal, get_args

from msgspec import Struct

from longrein.core.run import Run

Part = Literal[
    "few_tools",
    "file_names",
    "prefetch",
    "tables",
    "drafts",
    "clues",
    "glosses",
    "word_problems",
    "restate",
    "focus",
    "next_step",
    "hold_back",
    "send_back",
    "language",
]
PARTS: tuple[Part, ...] = get_args(Part)
PROFILES = ("auto", "compact", "full")


class Help(Struct, frozen=True):
    profile: str = "auto"
    without: frozenset[str] = frozenset()

    def is_compact(self, run: Run) -> bool:
        """A setting describes the first model. One that takes over from it is judged by what is known of it."""
        if self.profile == "auto" or run.state.routed:
            return run.model.profile(run.abort).small
        return self.profile == "compact"

    def gives(self, part: Part, run: Run) -> bool:
        return part not in self.without and self.is_compact(run)
