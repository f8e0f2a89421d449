"""Which sandbox this system has."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from longrein.core.abort import Abort
from longrein.core.protocols import Witness
from longrein.machine.sandbox.overlay import Overlay

if TYPE_CHECKING:
    from longrein.machine.sandbox.covers import Sight
    from longrein.machine.sandbox.process import Outcome

HAS_SEATBELT = sys.platform == "darwin"


class Sandbox(Protocol):
    def problem(self) -> str | None:
        """Why there is no sandbox here, and what to do about it."""

    def is_watched(self) -> bool:
        """Whether a confined command's changes can be told from those of other programs."""

    def run_confined(
        self,
        command: Sequence[str],
        sight: "Sight",
        cache: Path,
        abort: Abort,
        witness: Witness | None,
        overlay: Overlay | None,
    ) -> "Outcome":
        """`cache` is for copies of repositories. Only a sandbox that is watched is given an overlay to write to."""


def sandbox() -> Sandbox:
    if HAS_SEATBELT:
        from longrein.machine.sandbox import seatbelt

        return seatbelt
    from longrein.machine.sandbox import bubblewrap

    return bubblewrap
