"""Reads any file as a document, with the reader that fits it. It runs in the worker process."""

import pkgutil
import re
import tempfile
from functools import partial
from pathlib import Path, PurePosixPath
from typing import cast

import msgspec

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats import archive, scans
from longrein.formats.document import DOCUMENT_FILE, TEXT_FILE, Block, Document
from longrein.formats.html.notation import repeated
from longrein.formats.kinds import GRIDS, document_kind, kind_of
from longrein.formats.plain import read_plain, with_cells
from longrein.formats.sheets import grids_in
from longrein.formats.sheets.grid import Grid, address, cell_at
from longrein.machine import lenient_json
from longrein.machine.extras import has_extra, missing

_READERS = {"pdf": "pdf.reading", "word": "word.reading", "slides": "slides", "html": "html", "picture": "pdf.ocr"}
_READERS |= {"ofd": "ofd"}
_MOST_NESTED = 5
_ADVICE = {"heic": "Save it as .jpg", "numbers": "Save it as .xlsx", "rar": "Unpack it", "7z": "Unpack it"}
_NEWER_KINDS = {"docx": "word", "pptx": "slides", "pdf": "pdf"}


def save_document(path: str, folder: str, puts_scans_off: bool = False) -> bool:
    """Writes the document, and its text as the file tools show it. False if it was put off."""
    scans.are_put_off.set(puts_scans_off)
    try:
        document = read(Path(path))
    except scans.PutOffError:
        return False
    Path(folder, DOCUMENT_FILE).write_bytes(msgspec.json.encode(lenient_json.cleaned(msgspec.to_builtins(document))))
    with Path(folder, TEXT_FILE).open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(f"{' '.join(line.replace(chr(0), '').splitlines())}\n" for line, _ in document.lines())
    return True


def read(path: Path, depth: int = 0, allowance: archive.Allowance | None = None) -> Document:
    """Any file as a document. Raises `ToolError`, with the cause."""
    kind, ending, allowance = document_kind(path.name), path.suffix[1:].lower(), allowance or archive.Allowance()
    with path.open("rb") as file:
        start = file.read(1024)
    if not start:
        return Document()
    if start.startswith(b"%PDF-"):
        kind = "pdf"
    elif kind == "older" or (kind in ("word", "slides") and not start.startswith(b"PK")):
        # An ending says little here: web sites export pages as .doc, WPS saves either generation, and people rename.
        import anydoc

        from longrein.formats import older

        found = anydoc.format_from_bytes(data := path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip())
        if found and found not in _NEWER_KINDS:
            return older.read(data, found)
        kind = _NEWER_KINDS.get(found or "") or (_kind_of_text(start, ending) if kind == "older" else kind)
    if kind == "unreadable":
        raise ToolError(say("format-unreadable", ending, _ADVICE.get(ending, "Save it as PDF")))
    read_inner = partial(_read_inner, depth + 1, allowance)
    if kind == "archive":
        return archive.read(path, read_inner, allowance)
    if kind == "mail":
        from longrein.formats.mail import read as read_mail

        return read_mail(path, read_inner)
    if kind_of(path) in GRIDS:
        return _workbook(path)
    if kind in _READERS:
        return cast(Document, pkgutil.resolve_name(f"{__package__}.{_READERS[kind]}:read")(path))
    return read_plain(path)


def _kind_of_text(start: bytes, ending: str) -> str:
    """What a file is that has an older format's ending, and not its content."""
    if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise ToolError(say("damaged-or-too-old", ending))
    letters = start.replace(b"\0", b"").lower()
    return (
        "mail" if b"mime-version" in letters else "html" if re.search(rb"<(html|!doctype|body|table)", letters) else ""
    )


def _read_inner(depth: int, allowance: archive.Allowance, name: str, content: bytes) -> Document:
    if depth > _MOST_NESTED:
        raise ToolError(say("nested-too-deep", _MOST_NESTED))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "inner" + re.sub(r"[^\w.]", "", PurePosixPath(name).suffix)[:10])
        path.write_bytes(content)
        document = read(path, depth, allowance)
    if document.page_name == "line":
        document.blocks = list(with_cells(document.blocks))
    return document


def _workbook(path: Path) -> Document:
    if kind_of(path) == "xlsx" and not has_extra("data"):
        raise ToolError(missing("data", "a workbook"))
    document = Document()
    for grid in grids_in(path):
        place = f"sheet {grid.name}"
        document.blocks.append(Block(f"[Sheet {grid.name}]", level=1, place=place))
        document.gaps += [f"In the {place}: {gap}" for gap in grid.gaps]
        _repeat_merged_labels(grid)
        for (number, column), comment in grid.comments.items():
            text = cell_at(grid.rows[number], column) if number < len(grid.rows) else ""
            grid.put((number, column), f"{text} [comment: {comment}]")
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
