"""Which help a run gets."""

from typing import Literal, get_args

from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.run import Run
from longrein.host.settings import Setting, split_list
from longrein.tools.kit import Host

HelpPart = Literal[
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
PARTS: tuple[HelpPart, ...] = get_args(HelpPart)
WITHOUT = Setting("LONGREIN_WITHOUT", "Parts of the help for [small models](small-models.md) to switch off")


class Help(Struct, frozen=True):
    host: Host
    without: frozenset[str]

    @classmethod
    def of(cls, host: Host) -> "Help":
        without = frozenset(split_list(host.settings.text(WITHOUT)))
        if unknown := without - set(PARTS):
            raise ConfigError(f"{WITHOUT.name} (--without) names {min(unknown)!r}. The parts are: {', '.join(PARTS)}.")
        return cls(host, without)

    def gives(self, part: HelpPart, run: Run) -> bool:
        return part not in self.without and self.host.is_compact(run)
