"""Tells a long-running process when to stop."""

import signal
import time

_WAKE_SECONDS = 0.1


class StopSignal:
    """Set by SIGTERM, by Ctrl-C or by `set`. Make it and wait for it on the main thread."""

    def __init__(self) -> None:
        self._is_set = False
        for each in (signal.SIGTERM, signal.SIGINT):
            signal.signal(each, lambda *_: self.set())

    def set(self) -> None:
        self._is_set = True

    def wait(self) -> None:
        # The system may hand a signal to any thread, and Python runs its handler only once the main thread wakes.
        while not self._is_set:
            time.sleep(_WAKE_SECONDS)
