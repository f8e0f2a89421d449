"""Reads any file as a document, with the reader that fits it. It runs in the worker process."""

import pkgutil
import re
import tempfile
from functools import partial
from pathlib import Path, PurePosixPath
from typing import cast

import msgspec

from longrein.core.errors import ToolError
from longrein.formats.document import DOCUMENT_FILE, TEXT_FILE, Block, Document
from longrein.formats.html.notation import repeated
from longrein.formats.kinds import GRIDS, document_kind, kind_of
from longrein.formats.plain import read_plain
from longrein.formats.sheets import grids_in
from longrein.formats.sheets.grid import Grid, address, cell_at
from longrein.machine import lenient_json
from longrein.machine.extras import has_extra, missing

_READERS = {"pdf": "pdf.reading", "word": "word.reading", "slides": "slides", "html": "html", "picture": "pdf.ocr"}
_MOST_NESTED = 5
_SAVE_AS = {"ppt": ".pptx", "pps": ".pptx", "dps": ".pptx", "odp": ".pptx", "msg": ".eml", "heic": ".jpg"}


def save_document(path: str, folder: str) -> None:
    """Writes the document, and its text as the file tools show it."""
    document = read(Path(path))
    Path(folder, DOCUMENT_FILE).write_bytes(msgspec.json.encode(lenient_json.cleaned(msgspec.to_builtins(document))))
    with Path(folder, TEXT_FILE).open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(f"{' '.join(line.replace(chr(0), '').splitlines())}\n" for line, _ in document.lines())


def read(path: Path, depth: int = 0) -> Document:
    """Any file as a document. Raises `ToolError`, with the cause."""
    kind, ending = document_kind(path.name), path.suffix[1:].lower()
    with path.open("rb") as file:
        start = file.read(1024)
    if not start:
        return Document()
    if start.startswith(b"%PDF-"):
        kind = "pdf"
    elif ending in ("doc", "wps") and start.startswith(b"PK\3\4"):
        kind = "word"
    elif ending == "doc" and re.search(rb"(?i)<html|mime-version", start):  # as many web sites export it
        kind = "html" if b"<html" in start.lower() else "mail"
    if kind == "old":
        raise ToolError(f"the .{ending} format cannot be read. Save it as {_SAVE_AS.get(ending, '.docx')} or PDF")
    if kind == "mail":
        from longrein.formats.mail import read as read_mail

        return read_mail(path, partial(_read_attachment, depth + 1))
    if kind_of(path) in GRIDS:
        return _workbook(path)
    if kind in _READERS:
        return cast(Document, pkgutil.resolve_name(f"{__package__}.{_READERS[kind]}:read")(path))
    return read_plain(path)


def _read_attachment(depth: int, name: str, content: bytes) -> Document:
    if depth > _MOST_NESTED:
        raise ToolError(f"attachments are read only {_MOST_NESTED} deep")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "attachment" + re.sub(r"[^\w.]", "", PurePosixPath(name).suffix)[:10])
        path.write_bytes(content)
        return read(path, depth)


def _workbook(path: Path) -> Document:
    if kind_of(path) == "xlsx" and not has_extra("data"):
        raise ToolError(missing("data", "a workbook"))
    document = Document()
    for grid in grids_in(path):
        place = f"sheet {grid.name}"
        document.blocks.append(Block(f"[Sheet {grid.name}]", level=1, place=place))
        _repeat_merged_labels(grid)
        for number, cells in enumerate(grid.rows):
            tidy = tuple(" ".join(cell.split()) for cell in cells)
            if any(tidy):
                text = " | ".join(tidy).rstrip(" |")
                document.blocks.append(Block(text, place=place, cells=tidy, address=address((number, 0))))
    return document


def _repeat_merged_labels(grid: Grid) -> None:
    """Repeats a merged label on each of its rows, so that a row can be read by itself. Amounts and headers stay."""
    for top, left, bottom, _ in grid.merges:
        if top < len(grid.rows) and any(cell and not repeated(cell) for cell in grid.rows[top]):
            for row in range(top + 1, min(bottom + 1, len(grid.rows))):
                grid.put((row, left), repeated(cell_at(grid.rows[top], left)))
