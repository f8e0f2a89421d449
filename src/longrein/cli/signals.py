"""Ctrl-C, SIGTERM and the closing of the terminal. Each stops what is under way in good order."""

import os
import signal
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_cancels: list[Callable[[], None]] = []
_received: list[int] = []


def end_on_signals() -> None:
    """Has SIGTERM and SIGHUP act as one Ctrl-C. One that is ignored, as under nohup, stays so."""
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _end)


def ending_signal() -> int:
    """The signal that has told the process to end, or 0."""
    return _received[0] if _received else 0


def _end(number: int, _: object) -> None:
    if _received:  # a closing terminal and its shell each send one
        return
    _received.append(number)
    if number != signal.SIGTERM:  # the terminal has gone, and a write to it would fail before the cleaning up
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and stat.S_ISCHR(os.fstat(stream.fileno()).st_mode):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    if not _cancels:
        raise KeyboardInterrupt
    _cancels[-1]()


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
    _cancels.append(cancel)
    try:
        yield
    finally:
        _cancels.pop()
        signal.signal(signal.SIGINT, before)
