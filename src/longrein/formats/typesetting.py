"""Sets type with Typst, which makes a PDF with no Office."""

import re
from pathlib import Path
from typing import Any

import msgspec

from longrein.core.errors import ToolError
from longrein.formats.fonts import installed_fonts

_NO_FONT = re.compile(r'the text [`"]+(.*?)[`"]+ could not be displayed')


def typeset(source: bytes, model: Any, folder: Path) -> bytes:
    """Runs Typst source, which finds the model in `sys.inputs`, and can open only the files in the folder."""
    import typst

    (main := folder / "main.typ").write_bytes(source)
    inputs = {"model": msgspec.json.encode(model).decode()}
    try:
        # As PDF/A, every font is embedded, and a character that none has is an error and not an empty box.
        made = typst.compile(main, root=folder, font_paths=installed_fonts(), sys_inputs=inputs, pdf_standards="a-2b")
    except typst.TypstError as error:
        if not (lacking := _NO_FONT.search(str(error))):
            raise ToolError(f"it cannot be set as a PDF: {error}") from None
        cure = "Leave that out, or install one, such as fonts-noto-cjk for Chinese"
        raise ToolError(f'no installed font has "{lacking[1][:10]}". {cure}') from None
    assert isinstance(made, bytes)
    return made
