"""Draws some pages of a PDF or an Office file. It runs in the worker process."""

import shutil
from pathlib import Path

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.formats import libreoffice
from longrein.formats.layouts import PDF_FILE
from longrein.formats.pdf.pages import opened, page_picture
from longrein.formats.word.page_model import pdf_of_word_file

_PAGES_AT_ONCE, _ACROSS, _GAP = 4, 2, 16


def draw(folder: str, name: str, first: int) -> Json:
    """Writes NUMBER.png for each page, and all.png with them side by side."""
    from PIL import Image

    pdf = Path(folder, PDF_FILE)
    notes = _as_pdf(Path(folder, name), pdf)
    with opened(pdf) as document:
        count = len(document)
    pages = range(first, max(first, min(first + _PAGES_AT_ONCE - 1, count)) + 1)
    for page in pages:
        page_picture(str(pdf), page, f"{folder}/{page}.png")
    images = [Image.open(f"{folder}/{page}.png") for page in pages]
    width, height = (max(image.size[side] for image in images) + _GAP for side in (0, 1))
    size = min(len(images), _ACROSS) * width + _GAP, -(-len(images) // _ACROSS) * height + _GAP
    together = Image.new("RGB", size, "#c8c8c8")
    for index, image in enumerate(images):
        together.paste(image, (index % _ACROSS * width + _GAP, index // _ACROSS * height + _GAP))
    together.save(f"{folder}/all.png", compress_level=3)
    return {"last": pages[-1], "count": count, "notes": notes}


def lay_out(path: str, folder: str) -> Json:
    """Writes the file as a PDF in the folder, and gives the size of each page."""
    notes = _as_pdf(Path(path), pdf := Path(folder, PDF_FILE))
    with opened(pdf) as document:
        return {"sizes": [document.get_page_size(index) for index in range(len(document))], "notes": notes}


def _as_pdf(file: Path, pdf: Path) -> list[str]:
    """Gives what the user should know of how it was made."""
    ending = file.suffix.lower()
    if ending in libreoffice.ENDINGS and libreoffice.program():
        pdf.write_bytes(libreoffice.as_pdfs([file.read_bytes()], ending)[0])
    elif ending == ".docx":
        pdf.write_bytes(pdf_of_word_file(file.read_bytes()))
        return [say("laid-out-without-office")]
    elif ending == ".pdf":
        shutil.copyfile(file, pdf)
    else:
        raise ToolError(say("takes-libreoffice") if ending in libreoffice.ENDINGS else say("has-no-pages"))
    return []
