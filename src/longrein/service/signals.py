"""Tells a long-running process when to stop."""

import signal
import time

_WAKE_SECONDS = 0.1


class StopSignal:
    """Set by SIGTERM, by Ctrl-C, by the closing of the terminal or by `set`. Use it on the main thread."""

    def __init__(self) -> None:
        self._is_set = False
        hang_up = getattr(signal, "SIGHUP", signal.SIGTERM)
        is_under_nohup = signal.getsignal(hang_up) == signal.SIG_IGN
        for each in (signal.SIGTERM, signal.SIGINT, *([] if is_under_nohup else [hang_up])):
            signal.signal(each, lambda *_: self.set())

    def set(self) -> None:
        self._is_set = True

    def wait(self) -> None:
        # The system may hand a signal to any thread, and Python runs its handler only once the main thread wakes.
        while not self._is_set:
            time.sleep(_WAKE_SECONDS)
