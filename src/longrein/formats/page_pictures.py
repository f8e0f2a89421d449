"""Draws some pages of a PDF or an Office file. It runs in the worker process."""

from pathlib import Path

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.formats import libreoffice
from longrein.formats.pdf.pages import opened, page_picture
from longrein.formats.word.page_model import pdf_of_word_file

_PAGES_AT_ONCE, _ACROSS, _GAP = 4, 2, 16


def draw(folder: str, name: str, first: int) -> Json:
    """Writes NUMBER.png for each page, and all.png with them side by side."""
    from PIL import Image

    file, notes = Path(folder, name), []
    pdf = file.with_suffix(".pdf")
    if file.suffix in libreoffice.ENDINGS and libreoffice.program():
        pdf.write_bytes(libreoffice.as_pdfs([file.read_bytes()], file.suffix)[0])
    elif file.suffix == ".docx":
        pdf.write_bytes(pdf_of_word_file(file.read_bytes()))
        notes.append(say("laid-out-without-office"))
    elif file != pdf:
        raise ToolError(
            "that takes LibreOffice" if file.suffix in libreoffice.ENDINGS else "it is no PDF or Office file"
        )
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
