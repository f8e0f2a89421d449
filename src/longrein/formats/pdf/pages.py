"""Opens a PDF file, and draws its pages."""

from pathlib import Path
from typing import Any

from longrein.core.errors import ToolError
from longrein.core.words import say

_PICTURE_WIDTH = 1200
_MOST_PICTURE_HEIGHT = 6000


def opened(path: Path) -> Any:
    """The file as a `PdfDocument`, which the caller closes. One that has only an owner's password opens."""
    import pypdfium2
    from pypdfium2 import raw

    try:
        pdf = pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise ToolError(say("has-password")) from None
        if error.err_code == raw.FPDF_ERR_SECURITY:
            raise ToolError(say("locked-with-certificate")) from None
        raise ToolError(say("damaged-pdf")) from None
    pdf.init_forms()  # before any page is loaded, or its fields stay empty
    if pdf.formenv:
        raw.FPDF_RemoveFormFieldHighlight(pdf.formenv)
    return pdf


def page_picture(path: str, page: int, target: str) -> None:
    """Writes a page, counted from 1, as a PNG file."""
    with opened(Path(path)) as pdf:
        if not 1 <= page <= len(pdf):
            raise ToolError(say("no-such-page", page, len(pdf)))
        sheet = pdf[page - 1]
        scale = min(_PICTURE_WIDTH / sheet.get_width(), _MOST_PICTURE_HEIGHT / sheet.get_height())
        sheet.render(scale=scale).to_pil().save(target, "PNG")
