"""A file as its pages, for a person to look at. They are made in a worker process, and kept until the file changes."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from longrein.core.abort import Abort, Aborted
from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.formats import libreoffice
from longrein.formats.cache import Cache
from longrein.formats.documents import MAX_BYTES
from longrein.formats.worker_client import Worker
from longrein.machine.extras import require_extra
from longrein.machine.settings import CACHE_FOLDER

PDF_FILE = "pages.pdf"
_LAYOUT_FILE, _SHEETS_FILE = "layout.json", "sheets.json"
_SECONDS = 90


class Layout(Struct):
    sizes: list[tuple[float, float]]  # each page's width and height
    notes: list[str]


class Marks(Struct):
    page: int
    boxes: list[tuple[float, float, float, float]]  # left, top, width and height, as shares of the page's


class Layouts(Struct, frozen=True):
    """Each method raises `ToolError`."""

    home: Path

    def of(self, file: Path) -> Layout:
        return msgspec.json.decode((self._pages(file) / _LAYOUT_FILE).read_bytes(), type=Layout)

    def picture(self, file: Path, page: int) -> bytes:
        """A page as a PNG."""
        pdf = str(self._pages(file) / PDF_FILE)
        with _worker() as (worker, scratch):
            worker.call(
                "longrein.formats.pdf.pages:page_picture", path=pdf, page=page, target=str(scratch / "page.png")
            )
            return (scratch / "page.png").read_bytes()

    def marks(self, file: Path, words: list[str], page: int) -> Marks:
        """Where those words stand: on that page or the next or, with none given, on whichever has most of them."""
        pdf = str(self._pages(file) / PDF_FILE)
        with _worker() as (worker, _):
            found = worker.call("longrein.formats.pdf.marks:marks_of", path=pdf, words=words, page=page)
        return msgspec.convert(found, Marks, strict=False)

    def sheets(self, file: Path) -> list[Json]:
        """The top of each of a workbook's sheets."""
        require_extra("data", "Showing a workbook", ToolError)
        folder = self._made(file, "sheets", "longrein.formats.sheets.looks:looks_of", _SHEETS_FILE)
        return msgspec.json.decode((folder / _SHEETS_FILE).read_bytes(), type=list[Json])

    def _pages(self, file: Path) -> Path:
        purpose = f"pages {bool(libreoffice.program())}"
        return self._made(file, purpose, "longrein.formats.page_pictures:lay_out", _LAYOUT_FILE)

    def _made(self, file: Path, purpose: str, function: str, result_file: str) -> Path:
        def make(folder: Path, path: str) -> None:
            if file.stat().st_size > MAX_BYTES:
                raise ToolError(say("document-too-large", MAX_BYTES // 10**6))
            with _worker() as (worker, _):
                result: Any = worker.call(function, path=path, folder=str(folder))
            (folder / result_file).write_bytes(msgspec.json.Encoder(decimal_format="number").encode(result))

        return Cache(self.home / CACHE_FOLDER).folder_for(file, purpose, make)


@contextmanager
def _worker() -> Iterator[tuple[Worker, Path]]:
    try:
        with tempfile.TemporaryDirectory() as scratch, Worker(Abort().within(_SECONDS), scratch) as worker:
            yield worker, Path(scratch)
    except Aborted:
        raise ToolError(say("drawing-too-slow", _SECONDS)) from None
