"""The parts of the help that can be switched off, to measure what each adds."""

from longrein.core.errors import ConfigError
from longrein.machine.settings import Setting, Settings, split_list

WITHOUT = Setting("LONGREIN_WITHOUT", "Parts of the help for [small models](small-models.md) to switch off")

PARTS = (
    *("choice", "confirm", "follow_up", "second_search", "relevance"),
    *("evidence", "send_back", "clues", "glosses", "language"),
)


def parts_left_out(settings: Settings) -> frozenset[str]:
    without = frozenset(split_list(settings.text(WITHOUT)))
    if unknown := without - set(PARTS):
        raise ConfigError(f"{WITHOUT.name} (--without) names {min(unknown)!r}. The parts are: {', '.join(PARTS)}.")
    return without
