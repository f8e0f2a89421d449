"""The parts of the help that can be switched off, to measure what each adds."""

from longrein.core.errors import ConfigError
from longrein.host.settings import Setting, Settings, split_list

WITHOUT = Setting("LONGREIN_WITHOUT", "Parts of the help for [small models](small-models.md) to switch off")

PARTS = (
    *("choice", "confirm", "follow_up", "second_search", "relevance"),
    *("evidence", "send_back", "clues", "glosses", "language"),
)
# Settings and scripts may still name these, though the parts are gone.
_RETIRED = (
    *("few_tools", "file_names", "prefetch", "tables", "drafts", "word_problems"),
    *("restate", "focus", "next_step", "hold_back"),
)


def parts_left_out(settings: Settings) -> frozenset[str]:
    without = frozenset(split_list(settings.text(WITHOUT)))
    if unknown := without - {*PARTS, *_RETIRED}:
        raise ConfigError(f"{WITHOUT.name} (--without) names {min(unknown)!r}. The parts are: {', '.join(PARTS)}.")
    return without
