"""Makes a picture fit to send to a model: upright, no larger than models look at, and without its metadata."""

import io

from longrein.core.errors import ToolError
from longrein.core.words import say

LONGEST_SIDE = 1568
_MOST_PNG_BYTES = 1_000_000
_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*")


def is_picture(start: bytes) -> bool:
    is_bitmap = start.startswith(b"BM") and start[6:10] == bytes(4)
    return start.startswith(_STARTS) or is_bitmap or (start[:4], start[8:12]) == (b"RIFF", b"WEBP")


def scaled_down(data: bytes) -> tuple[bytes, str]:
    """A PNG or a JPEG, which every provider takes, and its media type. Raises `ToolError`, with a clause."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF")) as file:
            is_photo = file.format in ("JPEG", "MPO")
            file.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
            upright = (ImageOps.exif_transpose(file) or file).convert("RGBA")
    except Image.DecompressionBombError:
        raise ToolError(say("too-many-pixels")) from None
    except (OSError, SyntaxError, EOFError, ValueError):
        raise ToolError(say("not-a-picture")) from None
    upright.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture = Image.new("RGB", upright.size, "white")
    picture.paste(upright, mask=upright)
    if not is_photo:
        picture.save(png := io.BytesIO(), "PNG")
        if png.tell() <= _MOST_PNG_BYTES:
            return png.getvalue(), "image/png"
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue(), "image/jpeg"
