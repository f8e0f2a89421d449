"""Reads what is typed in the chat while a turn runs. A line steers the run, or else waits for its end."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prompt_toolkit.input import create_input
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

_LOOK_SECONDS = 0.03


class Typist:
    def __init__(self) -> None:
        self.draft = ""  # typed, and not sent
        self.waiting: deque[str] = deque()  # sent, and not taken by the run

    @contextmanager
    def listening(self, steer: Callable[[str], bool]) -> Iterator[None]:
        """Passes lines that are typed meanwhile to `steer`, which says whether the run took each."""
        done = threading.Event()
        reader = threading.Thread(target=self._read, args=(steer, done), daemon=True)
        reader.start()
        try:
            yield
        finally:
            done.set()
            reader.join()

    def _read(self, steer: Callable[[str], bool], done: threading.Event) -> None:
        keyboard = create_input(sys.stdin)
        while not done.wait(_LOOK_SECONDS):
            while keys := keyboard.read_keys():
                for key in keys:
                    self._press(key, steer)

    def _press(self, key: KeyPress, steer: Callable[[str], bool]) -> None:
        if key.key in (Keys.ControlM, Keys.ControlJ):
            line, self.draft = self.draft.strip(), ""
            if line and (self.waiting or not steer(line)):
                self.waiting.append(line)
        elif key.key == Keys.ControlH:
            self.draft = self.draft[:-1]
        elif key.key == Keys.ControlU:
            self.draft = ""
        elif key.key == Keys.ControlD and not self.draft:
            self.waiting.append("/quit")
        elif key.key == Keys.BracketedPaste or not isinstance(key.key, Keys):
            self.draft += key.data.replace("\r\n", "\n").replace("\r", "\n")
