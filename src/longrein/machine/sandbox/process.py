"""Runs one program until it ends, or is out of time or output, and leaves none of its processes behind."""

import operator
import os
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import IO

from msgspec import Struct, field

from longrein.core.abort import Abort, Aborted
from longrein.machine.encoding import as_text
from longrein.machine.system import system

KEPT_BYTES = 1024 * 1024  # from each end of each stream
MAX_OUTPUT_BYTES = 20_000_000
_POLL_SECONDS = 0.02

Process = system.ProcessTree
Launch = Callable[[Callable[[], Process]], Process]  # calls what creates the process, on a thread of its choice


class Captured:
    """The start and the end of a stream."""

    def __init__(self) -> None:
        self.size = 0
        self._head = self._tail = b""

    def add(self, data: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-KEPT_BYTES:]
        self.size += len(data)

    def __str__(self) -> str:
        if self.size <= 2 * KEPT_BYTES:
            return _decoded(self._head + self._tail)
        # Whole lines where there are any, since half a character can make the rest look like another encoding.
        head, tail = self._head.rpartition(b"\n")[0] or self._head, self._tail.partition(b"\n")[2] or self._tail
        return f"{_decoded(head)}\n[{self.size - len(head) - len(tail):,} bytes left out]\n{_decoded(tail)}"


class Outcome(Struct):
    stdout: Captured = field(default_factory=Captured)
    stderr: Captured = field(default_factory=Captured)
    exit_code: int | None = None  # None where it was stopped
    is_full: bool = False  # it was stopped for writing too much

    @property
    def is_flooded(self) -> bool:
        return self.stdout.size + self.stderr.size > MAX_OUTPUT_BYTES

    def watch(self, has_ended: Callable[[float], bool], abort: Abort) -> None:
        """Returns when the program has ended, or must be stopped."""
        with suppress(Aborted):
            while not has_ended(_POLL_SECONDS) and not self.is_flooded:
                abort.check()


def run_process(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    abort: Abort,
    launch: Launch = operator.call,
    is_full: Callable[[], bool] = bool,
) -> Outcome:
    """Runs the command and keeps its output. Its input is empty, so that nothing can wait for a keyboard."""
    outcome, pipe = Outcome(), subprocess.PIPE
    process = launch(
        lambda: Process(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
    )
    streams = ((process.stdout, outcome.stdout), (process.stderr, outcome.stderr))
    readers = [threading.Thread(target=_drain, args=pair, daemon=True) for pair in streams]

    def has_ended(seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            outcome.exit_code = process.wait(seconds)
        outcome.is_full = outcome.exit_code is None and is_full()
        return outcome.exit_code is not None or outcome.is_full

    try:
        for reader in readers:
            reader.start()
        outcome.watch(has_ended, abort)
    finally:
        process.end()
    for reader in readers:
        reader.join(2)  # an unconfined command can hand its output to a daemon
    return outcome


def _drain(pipe: IO[bytes], output: Captured) -> None:
    with pipe:
        while data := os.read(pipe.fileno(), 1 << 16):
            output.add(data)


def _decoded(data: bytes) -> str:
    """Decodes each stretch of lines by itself, since one program may write UTF-8 and the next GBK."""
    if b"\0" in data:  # UTF-16, whose line ends cannot be found as bytes, or the list from `find -print0`
        text = as_text(data).replace("\0", "\n")
    else:
        stretches = groupby(data.splitlines(keepends=True), lambda line: line.decode(errors="ignore").encode() == line)
        text = "".join(as_text(b"".join(lines), declared=system.OUTPUT_ENCODING) for _, lines in stretches)
    return text.replace("\r\n", "\n")
