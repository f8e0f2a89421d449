"""Which of the workspace's files hold data, and which are documents. Light to import, since every run asks."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from longrein.core.errors import ToolError
from longrein.machine.system import system
from longrein.machine.workspace import NOISE, Workspace

WORKBOOKS = ("xlsx", "xlsm", "xls", "xlsb", "ods", "et")
GRIDS = ("xlsx", "markup")  # the kinds, going by first bytes, that are shown as sheets
_KINDS = {"csv": "csv", "tsv": "csv", "parquet": "parquet", "jsonl": "jsonl", "ndjson": "jsonl"}
_KINDS |= dict.fromkeys(("sqlite", "sqlite3", "db"), "sqlite") | {ending: ending for ending in WORKBOOKS}
_MARKUP = re.compile(rb"(?i)[\xef\xbb\xbf\xff\xfe\s]*(<([?!]|html|body|meta|style|table|div|[\w:]*workb)|mime-v)")
IN_THE_CLOUD = "it is kept only in the cloud. Name it, or open it, and it is downloaded."
_HOLD_TABLES = ("pdf", "word", "slides", "html", "older", "ofd", "archive")


def kind_of(path: Path, peek: bool = True) -> str:
    """The kind of data, by the file's ending unless its first bytes disagree, as many an .xls does. Empty if none."""
    kind = _KINDS.get(path.suffix[1:].lower(), "")
    if peek and kind in ("csv", "sqlite", *WORKBOOKS) and not system.is_in_the_cloud(path):
        with suppress(OSError), path.open("rb") as file:
            start = file.read(256)
            if kind == "sqlite":
                return kind if start.startswith(b"SQLite format 3\0") else ""
            if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
                return "xlsx"
            return "markup" if _MARKUP.match(start.replace(b"\0", b"")) else "csv"
    return kind


def may_hold_tables(name: str) -> bool:
    """Whether it is a document of a kind that has tables."""
    return document_kind(name) in _HOLD_TABLES


def data_files(workspace: Workspace, with_documents: bool = False) -> Iterator[Path]:
    """The files that hold data, shallow ones first, without Office's ~$ lock files and macOS's ._ files."""
    entries = workspace.walk(skipping=lambda name: name in NOISE or name.startswith((".", "~$")), strict=False)
    for entry in entries:
        is_document = with_documents and may_hold_tables(entry.name)
        if is_document or os.path.splitext(entry.name)[1][1:].lower() in _KINDS:
            with suppress(ToolError):
                if workspace.locate(entry.path).is_file() and (is_document or kind_of(Path(entry.path))):
                    yield Path(entry.path)


_DOCUMENTS = {
    "pdf": "pdf",
    "word": "docx docm dotx",
    "slides": "pptx pptm ppsx",
    "mail": "eml msg mht mhtml",
    "html": "html htm xhtml",
    "picture": "png jpg jpeg tif tiff bmp webp",
    "older": "doc dot ppt pps wps dps rtf odt odp epub",
    "ofd": "ofd",
    "archive": "zip",
    "unreadable": "pages numbers caj xps heic wpd vsd vsdx mobi djvu rar 7z",
}
_DOCUMENT_KINDS = {ending: kind for kind, endings in _DOCUMENTS.items() for ending in endings.split()}


def document_kind(name: str) -> str:
    """What a file's ending says that it is: a key of `_DOCUMENTS`, "workbook", or empty for text and all else."""
    ending = os.path.splitext(name)[1][1:].lower()
    return "workbook" if ending in WORKBOOKS else _DOCUMENT_KINDS.get(ending, "")
