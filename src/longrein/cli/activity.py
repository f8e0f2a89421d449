"""Progress of slow work inside a tool: a bar on a terminal, and a line now and then anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from longrein.cli.output import note
from longrein.core.words import say
from longrein.machine.language import spoken

_QUIET_SECONDS = 2
_LINE_SECONDS = 5
_BAR = 20


class Activity:
    def __init__(self) -> None:
        self.text = ""
        self.is_drawn = False  # by a live view, which reads `text`
        self._due = 0.0

    def update(self, task: str, done: int, total: int, remark: str = "") -> None:
        if not self.text:
            self._due = time.monotonic() + _QUIET_SECONDS
        filled, count = _BAR * done // max(total, 1), spoken(say("done-of", f"{done:,}", f"{total:,}"))
        text = " · ".join(filter(None, [f"{task} {'█' * filled:░<{_BAR}} {count}".strip(), spoken(remark)]))
        self.text = text if done < total else ""
        if self.text and not self.is_drawn and time.monotonic() >= self._due:
            self._due = time.monotonic() + _LINE_SECONDS
            note(self.text)

    @contextmanager
    def drawn(self) -> Iterator[None]:
        """Draws the bar meanwhile, for a command that has no live view. Notes scroll up above it."""
        if not sys.stderr.isatty():
            yield
            return
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        self.is_drawn, console = True, Console(stderr=True)
        with Live(console=console, transient=True, redirect_stdout=False, get_renderable=lambda: Text(self.text)):
            yield


activity = Activity()
