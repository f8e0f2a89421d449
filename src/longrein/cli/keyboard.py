"""What the keyboard does while a turn runs."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def ctrl_c_calls(cancel: Callable[[], None]) -> Iterator[None]:
    """Has the first Ctrl-C cancel in good order, and a second raise KeyboardInterrupt."""

    def first(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        cancel()

    if threading.current_thread() is not threading.main_thread():  # on a worker, where Ctrl-C is not for this run
        yield
        return
    before = signal.signal(signal.SIGINT, first)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def typing_held() -> Iterator[None]:
    """Keeps what is typed or pasted meanwhile off the screen and unedited, for Longrein to read."""
    if sys.platform == "win32":
        yield
        return
    import termios

    before = termios.tcgetattr(sys.stdin)
    held = [*before[:3], before[3] & ~(termios.ECHO | termios.ICANON), *before[4:]]
    termios.tcsetattr(sys.stdin, termios.TCSANOW, held)
    print(end="\x1b[?2004h", flush=True)  # bracketed paste, so that pasted lines do not become separate commands
    try:
        yield
    finally:
        print(end="\x1b[?2004l", flush=True)
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
