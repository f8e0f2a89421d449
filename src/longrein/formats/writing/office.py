"""What Word and PowerPoint files share: fonts, colours, pictures, column widths and properties."""

import io
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from longrein.core.errors import ToolError
from longrein.formats.markdown import columns_of
from longrein.formats.package import OfficePackage
from longrein.formats.sheets.charts import COLOURS
from longrein.formats.writing.outline import Span, plain

LATIN_FONT, CHINESE_FONT, CODE_FONT = "Calibri", "Microsoft YaHei", "Consolas"
DARK, ACCENT, PALE, GREY = "1F3864", COLOURS[0], "EEF2F8", "595959"
_LINK = "3F8AE0"  # it can be read on white, and on a cover
_LEFTOVERS = ("thumbnail", "extended-properties", "printerSettings", "customXml", "stylesWithEffects")


class Picture(NamedTuple):
    file: io.BytesIO
    width: float  # in points
    height: float


def fitted(path: str, content: bytes, width: float, height: float) -> Picture:
    """The picture upright, as PNG or JPEG, and no larger than the space, which is in points."""
    from PIL import Image, ImageOps

    file = io.BytesIO()
    try:
        with Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP"]) as image:
            upright = ImageOps.exif_transpose(image)
            if image.format in ("JPEG", "MPO"):
                upright.convert("RGB").save(file, "JPEG", quality=92)
            else:
                upright.convert("RGBA").save(file, "PNG")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise ToolError(f"{path} is not a picture that can be placed. Use PNG or JPEG.") from None
    scale = min(0.75, width / upright.width, height / upright.height)  # a pixel is 0.75 points
    return Picture(file, upright.width * scale, upright.height * scale)


def column_widths(rows: list[list[list[Span]]], total: float) -> list[float]:
    """Shares the width by how much each column holds, within bounds that keep a short column readable."""
    needs = [min(max(columns_of(plain(cell)) for cell in column), 40) + 6 for column in zip(*rows, strict=True)]
    return [total * need / sum(needs) for need in needs]


def opened_by(library: Callable[[io.BytesIO], Any], template: OfficePackage) -> Any:
    """A user's template as python-docx or python-pptx has it, without its properties."""
    template.remove_linked("", "core-properties")
    try:
        return library(io.BytesIO(template.saved()))
    except (KeyError, ValueError):
        raise ToolError("it is in the Strict format, or lacks a part. Save it again in Office's usual format") from None


def disown_template(package: Any, main_part: Any, title: str) -> None:
    """Removes the author, dates and thumbnail of the file that this one was made from."""
    for links, xml in (
        (package._rels if hasattr(package, "_rels") else package.rels, b""),
        (main_part.rels, main_part.blob),
    ):
        for key in [key for key, link in links.items() if link.reltype.endswith(_LEFTOVERS)]:
            if f'"{key}"'.encode() not in xml:
                links.pop(key)
    about = package.core_properties
    about.author = about.last_modified_by = about.comments = ""
    about.title = title[:255]
    about.created = about.modified = datetime.now(UTC)


def restyle_theme(part: Any) -> None:
    """Sets the fonts and colours of a part's theme, so that what a person adds later matches."""
    theme = next(link.target_part for link in part.rels.values() if link.reltype.endswith("/theme"))
    text = theme.blob.decode()
    text = re.sub('(<a:latin typeface=")[^"]*', rf"\g<1>{LATIN_FONT}", text)
    text = re.sub('(<a:(?:ea|font script="Hans") typeface=")[^"]*', rf"\g<1>{CHINESE_FONT}", text)
    for name, colour in [("dk2", DARK), ("hlink", _LINK), *((f"accent{n}", COLOURS[n - 1]) for n in range(1, 7))]:
        text = re.sub(rf'(<a:{name}>\s*<a:srgbClr val=")\w+', rf"\g<1>{colour}", text)
    theme._blob = text.encode()  # neither library has a way to edit a theme
