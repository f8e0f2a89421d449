"""A few reading processes that many threads share, since each takes long to start and may hold OCR's models."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from longrein.core.abort import Abort
from longrein.formats.document import Document
from longrein.formats.documents import Documents, is_converted
from longrein.formats.kinds import document_kind
from longrein.formats.plain import read_plain

_IDLE_SECONDS = 120  # longer than a model on a CPU takes over one file
_POLL_SECONDS = 0.1


class Readers:
    """One user's. A process starts when it is first needed, and stops at `close` or when it has long been idle."""

    _places = threading.Semaphore(min(4, os.cpu_count() or 1))  # of all users together

    def __init__(self, home: Path) -> None:
        self._home, self._lock = home, threading.Lock()
        self._idle: list[Documents] = []
        self._timer: threading.Timer | None = None

    def read(self, file: Path, abort: Abort) -> Document:
        """`Documents.read`, from any thread."""
        if not (document_kind(file.name) or is_converted(file)):
            return read_plain(file)
        with self._borrowed(abort) as documents:
            return documents.read(file, abort)

    def close(self) -> None:
        with self._lock:
            self._stop_timer()
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def _borrowed(self, abort: Abort) -> Iterator[Documents]:
        while not self._places.acquire(timeout=_POLL_SECONDS):
            abort.check()
        with self._lock:
            documents = self._idle.pop() if self._idle else Documents(self._home)
        try:
            yield documents
        finally:
            with self._lock:
                self._idle.append(documents)
                self._stop_timer()
                self._timer = threading.Timer(_IDLE_SECONDS, self.close)
                self._timer.daemon = True
                self._timer.start()
            self._places.release()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
