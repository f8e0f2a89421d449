"""The text of PDF files, Word documents and workbooks. It runs in the worker process."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longrein.core.errors import ToolError


def write_text(path: str, kind: str, target: str) -> None:
    lines = {"pdf": _pdf, "docx": _word, "xlsx": _workbook}[kind](path)
    with open(target, "w", encoding="utf-8", errors="replace") as file:
        file.writelines(f"{line.replace(chr(0), '')}\n" for line in lines)


def _pdf(path: str) -> Iterator[str]:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    reader = pypdf.PdfReader(path)
    if reader.is_encrypted and not reader.decrypt(""):
        raise ToolError("it is locked with a password")
    for number, page in enumerate(reader.pages, 1):
        text = page.extract_text().strip()
        yield f"[Page {number}]" if text else f"[Page {number} has no text. It may be a scan, which needs OCR.]"
        yield from text.splitlines()


def _word(path: str) -> Iterator[str]:
    import docx
    from docx.oxml.ns import qn

    def text_of(element: Any) -> str:
        """Tracked insertions and content controls count, which python-docx's own `text` leaves out."""
        marks = {qn("w:t"): "", qn("w:tab"): "\t", qn("w:br"): " ", qn("w:p"): " "}
        parts = (each for each in element.iter(*marks) if each.getparent().tag != qn("w:tabs"))
        return "".join(marks[each.tag] or each.text or "" for each in parts).strip()

    for block in docx.Document(path).element.body.iter(qn("w:p"), qn("w:tr")):
        if not any(parent.tag in (qn("w:p"), qn("w:tr")) for parent in block.iterancestors()):
            cells = block.findall(qn("w:tc"))
            if line := " | ".join(map(text_of, cells)) if cells else text_of(block):
                yield line


def _workbook(path: str) -> Iterator[str]:
    from longrein.formats.workbooks import sheets

    for name, rows, _ in sheets(Path(path)):
        yield f"[Sheet {name}]"
        yield from (" | ".join(" ".join(cell.split()) for cell in row).rstrip(" |") for row in rows)
