"""Gives kits a file as a document. It is read in a worker process, and kept until the file changes."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from longrein.core.abort import Abort, Aborted
from longrein.core.errors import ToolError
from longrein.core.messages import Source
from longrein.core.words import say
from longrein.formats.cache import Cache
from longrein.formats.document import DOCUMENT_FILE, TEXT_FILE, Document
from longrein.formats.kinds import GRIDS, document_kind, kind_of
from longrein.formats.plain import read_plain
from longrein.formats.worker_client import Worker
from longrein.machine.encoding import decode
from longrein.machine.extras import has_extra
from longrein.machine.settings import CACHE_FOLDER

T = TypeVar("T")
R = TypeVar("R")

MAX_BYTES = 200_000_000
READING_SECONDS = 45


class TooSlowError(ToolError):
    pass


class _PutOffError(Exception):
    pass


class Documents:
    """Reads any number of files with one worker process. Use it in a `with`."""

    def __init__(self, home: Path) -> None:
        self._cache, self._worker = Cache(home / CACHE_FOLDER), Worker(Abort())
        self._puts_scans_off = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._worker.close()

    def scans_last(self, items: Iterable[T], work: Callable[[T], R]) -> Iterator[tuple[T, R]]:
        """Does the work for each item in turn. One whose file needs recognition waits until the others are done."""
        later, self._puts_scans_off = [], True
        for item in items:
            try:
                yield item, work(item)
            except _PutOffError:
                later.append(item)
        self._puts_scans_off = False
        yield from ((item, work(item)) for item in later)

    def read(self, file: Path, abort: Abort | None = None) -> Document:
        """The file as a document. Raises `ToolError` with the cause, as a clause."""
        if not (document_kind(file.name) or is_converted(file)):
            return read_plain(file)
        return msgspec.json.decode(self.saved_form(file, abort).read_bytes(), type=Document)

    def saved_form(self, file: Path, abort: Abort | None = None) -> Path:
        """A file with the document as JSON."""
        return self._folder(file, abort) / DOCUMENT_FILE

    def text_form(self, file: Path, abort: Abort | None = None) -> Path:
        """A file with the document's lines. A text file is its own, and so is HTML, whose source may be wanted."""
        return self._folder(file, abort) / TEXT_FILE if is_converted(file) else file

    def text(self, file: Path, abort: Abort | None = None) -> str:
        """All of the file's text, as the file tools show it."""
        if is_converted(file):
            return self.text_form(file, abort).read_text("utf-8")
        if (text := decode(file.read_bytes())) is None:
            raise ToolError(say("is-not-text"))
        return text

    def _folder(self, file: Path, abort: Abort | None) -> Path:
        def make(folder: Path, path: str) -> None:
            if file.stat().st_size > MAX_BYTES:
                raise ToolError(say("document-too-large", MAX_BYTES // 10**6))
            arguments = {"path": path, "folder": str(folder), "puts_scans_off": self._puts_scans_off}
            if not self._worker.call("longrein.formats.reading:save_document", **arguments):
                raise _PutOffError

        self._worker.abort = abort or Abort().within(READING_SECONDS)
        try:
            return self._cache.folder_for(file, f"document {reading_version(file.name)}", make)
        except Aborted as stop:
            self._worker.close()
            if stop.cancelled:
                raise
            raise TooSlowError(say("reading-too-slow")) from None
        except (ToolError, OSError) as error:
            raise ToolError(str(getattr(error, "strerror", None) or error).rstrip(".")) from None


def text_form(file: Path, name: str, home: Path) -> Path:
    """`Documents.text_form` for one file, with an error that names it."""
    try:
        with Documents(home) as documents:
            return documents.text_form(file)
    except ToolError as error:
        raise ToolError(say("cannot-read", name, error)) from None


def places_in(file: Path, name: str, first: int, last: int, home: Path) -> list[Source]:
    """The pages or clauses that these lines of a file's text form are on. None unless it is a document."""
    with Documents(home) as documents:
        return documents.read(file).places(name, first, last) if is_converted(file) and document_kind(file.name) else []


def is_converted(file: Path) -> bool:
    """Whether the file tools show text that is made from the file, and not the file's own."""
    return document_kind(file.name) not in ("", "html", "workbook") or kind_of(file) in GRIDS


def reading_version(name: str) -> str:
    """A text that changes when a file of this name would be read differently, as when an extra is installed."""
    return f"5 {_extras()}" if document_kind(name) else "1"


@cache
def _extras() -> str:
    return f"{has_extra('ocr')} {has_extra('data')}"
