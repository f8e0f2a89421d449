"""Lets the file tools read PDF files, Word documents and workbooks as text."""

from pathlib import Path

from longrein.core.abort import Abort, Aborted
from longrein.core.errors import ToolError
from longrein.formats.cache import Cache
from longrein.formats.kinds import kind_of
from longrein.formats.worker_client import Worker
from longrein.host.settings import CACHE_FOLDER

MAX_SECONDS = 45


def text_form(file: Path, name: str, home: Path) -> Path:
    """A file with a document's text, kept in the cache in `home`. Any other file is its own."""
    kind = ending if (ending := file.suffix[1:].lower()) in ("pdf", "docx") else kind_of(file)
    if kind not in ("pdf", "docx", "xlsx"):
        return file

    def extract(folder: Path, path: str) -> None:
        with Worker(Abort().within(MAX_SECONDS)) as worker:
            worker.call("longrein.formats.extraction:write_text", path=path, kind=kind, target=str(folder / "text"))

    try:
        return Cache(home / CACHE_FOLDER).folder_for(file, "text", extract) / "text"
    except (ToolError, OSError, Aborted) as error:
        cause = f"it takes over {MAX_SECONDS} seconds" if isinstance(error, Aborted) else str(error).rstrip(".")
        raise ToolError(f"Cannot read {name}: {cause}.") from None
