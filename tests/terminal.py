"""Longrein in a real pseudo-terminal, read through a terminal emulator."""

import os
import sys
import time

import pexpect
import pyte


class Terminal:
    def __init__(self, *arguments):
        self._screen, self.raw = pyte.Screen(100, 90), b""
        self._stream = pyte.ByteStream(self._screen)
        env = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
        self.process = pexpect.spawn(sys.executable, ["-m", "longrein", *arguments], env=env, dimensions=(90, 100))
        self._screen.write_process_input = self.process.send

    @property
    def text(self):
        rows = ("".join(row[x].data for x in range(100)) for row in map(self._screen.buffer.__getitem__, range(90)))
        return "\n".join(row.rstrip() for row in rows).rstrip()

    def until(self, seen):
        deadline = time.monotonic() + 60
        while not (seen(self.text) if callable(seen) else seen in self.text):
            assert time.monotonic() < deadline, self.text
            try:
                chunk = self.process.read_nonblocking(65536, 0.05)
            except pexpect.TIMEOUT:
                continue
            self.raw += chunk
            self._stream.feed(chunk)

    def ready(self, after=""):
        self.until(lambda text: after in text and text.endswith("›"))

    def say(self, keys, expected):
        self.process.send(f"{keys}\r")
        self.ready(expected)
