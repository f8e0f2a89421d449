"""Progress of slow work inside a tool: a bar in the live view, and a line now and then anywhere else."""

import time

from longrein.cli.output import note

_QUIET_SECONDS = 2
_LINE_SECONDS = 5
_BAR = 20


class Activity:
    def __init__(self) -> None:
        self.text = ""
        self.is_drawn = False  # by a live view, which reads `text`
        self._due = 0.0

    def update(self, task: str, done: int, total: int) -> None:
        if not self.text:
            self._due = time.monotonic() + _QUIET_SECONDS
        filled = _BAR * done // max(total, 1)
        self.text = f"{task} {'█' * filled:░<{_BAR}} {done:,} of {total:,}" if done < total else ""
        if self.text and not self.is_drawn and time.monotonic() >= self._due:
            self._due = time.monotonic() + _LINE_SECONDS
            note(self.text)


activity = Activity()
