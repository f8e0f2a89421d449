"""What the keyboard does while a turn runs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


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
