"""A request, with all that comes with it, and the events that start its run."""

from collections.abc import Sequence

from msgspec import Struct

from longrein.core import events as ev
from longrein.engine.attachments import Given


class Asked(Struct, frozen=True):
    text: str
    attachments: Sequence[Given] = ()
    history: tuple[ev.Turn, ...] = ()
    key: str = ""
