"""Opens a presentation, and reads each slide with its notes and comments."""

import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.document import Block, Document
from longrein.formats.shape_text import lines
from longrein.formats.slides.shapes import SlideReader, xml_of

_MOST_BYTES = 500 * 10**6
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")


def read(path: Path) -> Document:
    from pptx.exc import PythonPptxError
    from pptx.package import Package

    try:
        # `Presentation()` would refuse a slide show or a template.
        deck = Package.open(_checked(path)).main_document_part.presentation
        slides = list(deck.slides)
        authors = {
            author.get("id"): author.get("name", "")
            for part in _related(deck.part, "authors")
            for author in xml_of(part)
        }
    except (zipfile.BadZipFile, zlib.error, PythonPptxError, KeyError, AttributeError, ValueError, SyntaxError):
        raise ToolError("it is damaged, or is not a PowerPoint file") from None
    document = Document(page_name="slide")
    fixed = set[str]()
    for number, slide in enumerate(slides, 1):
        reader = SlideReader(slide, number)
        blocks = [*reader.read(), *_notes(slide), *_comments(slide, authors)]
        blocks += [Block(line, place="master") for line in _fixed_text(slide) if line not in fixed]
        fixed |= {block.text for block in blocks if block.place == "master"}
        if slide.element.get("show") in ("0", "false"):
            blocks = [replace(block, place=f"hidden slide, {block.place}".removesuffix(", ")) for block in blocks]
            blocks.insert(1 if blocks and blocks[0].level else 0, Block("[hidden slide]", place="hidden slide"))
        document.blocks += [replace(block, page=number) for block in blocks]
        document.gaps += dict.fromkeys(reader.gaps)
    # The title among the file's properties is mostly that of its template.
    document.title = next((block.text for block in document.blocks if block.level and block.page == 1), "")
    return document


def _checked(path: Path) -> io.BytesIO:
    """The file's content in the usual namespaces, since python-pptx does not know those of Strict Open XML."""
    data = path.read_bytes()
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise ToolError(say("has-password"))
        raise ToolError("it is in the old .ppt format; save it as .pptx")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
            raise ToolError(f"it unpacks to over {_MOST_BYTES // 10**6} MB")
        if any(entry.flag_bits & 1 for entry in archive.infolist()):
            raise ToolError(say("has-password"))
        if not _STRICT.search(archive.read("_rels/.rels")):
            return io.BytesIO(data)
        usual = io.BytesIO()
        with zipfile.ZipFile(usual, "w") as copy:
            for name in archive.namelist():
                copy.writestr(name, _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", archive.read(name)))
        return usual


def _related(part: Any, ending: str) -> list[Any]:
    links = [link for link in part.rels.values() if not link.is_external]
    return [link.target_part for link in links if link.reltype.lower().endswith(ending)]


def _fixed_text(slide: Any) -> list[str]:
    """What its layout and its master put on it. Their placeholders hold only prompts, which are not shown."""
    found: list[str] = []
    shown = slide.part
    for ending in ("slidelayout", "slidemaster"):
        if shown._element.get("showMasterSp") in ("0", "false") or not (parts := _related(shown, ending)):
            break
        shapes = (shown := parts[0])._element.iterfind(".//{*}sp")
        found += [line for shape in shapes if shape.find(".//{*}ph") is None for line in lines(shape)]
    return list(dict.fromkeys(found))


def _notes(slide: Any) -> list[Block]:
    if not slide.has_notes_slide:
        return []
    blocks = []
    for shape in slide.notes_slide.element.iterfind(".//{*}sp"):
        holder = shape.find(".//{*}ph")
        if holder is None or holder.get("type", "body") == "body":
            blocks += [Block(line, place="notes") for line in lines(shape)]
    return blocks


def _comments(slide: Any, authors: dict[str, str]) -> list[Block]:
    blocks = []
    for part in _related(slide.part, "/comments"):
        for comment in xml_of(part).iter("{*}cm", "{*}reply"):
            text = comment.findtext("{*}text") or " ".join(lines(comment.find("{*}txBody")))
            author = authors.get(comment.get("authorId")) or "someone"
            blocks.append(Block(f"[comment by {author}: {' '.join(text.split())}]", place="comment"))
    return blocks
