"""Reads photos and scans, in Chinese and English, with the models inside the `ocr` extra."""

import math
import os
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats import scans
from longrein.formats.document import Document
from longrein.formats.pdf.geometry import Box, Page, Rule, Word, joined_rules
from longrein.formats.pdf.layout import blocks_of
from longrein.machine.extras import has_extra, missing

MOST_PAGES = 50
LIMIT = f"at most {MOST_PAGES} pages of a file are recognised. Split the file to read the rest."
_PIXELS = 1300 * 1840  # A4 at about 160 dots an inch
_LONGEST_SIDE = 8000
_Rules = tuple[list[Rule], list[Rule]]


def read(path: Path) -> Document:
    if not has_extra("ocr"):
        raise ToolError(missing("ocr", "it is a picture, and reading one"))
    scans.check_wanted()
    from PIL import Image, UnidentifiedImageError

    pages, gaps = [], []
    try:
        with Image.open(path, formats=("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF")) as file:
            count = getattr(file, "n_frames", 1) if file.format == "TIFF" else 1
            for index in range(min(count, MOST_PAGES)):
                file.seek(index)
                picture = _prepared(file)
                pages.append(recognise(picture, min(picture.size) / 595, index + 1))
    except Image.DecompressionBombError:
        raise ToolError("it has too many pixels; save a smaller copy") from None
    except (UnidentifiedImageError, OSError, SyntaxError, EOFError) as error:
        if getattr(error, "errno", None):
            raise
        raise ToolError(say("not-a-picture")) from None
    if count > MOST_PAGES:
        gaps.append(say("later-pages-unread", MOST_PAGES, LIMIT))
    return Document(blocks_of(pages), gaps=gaps)


def scale_for(width: float, height: float) -> float:
    """The scale at which a page of this size is recognised. It goes by area, so a long receipt stays legible."""
    return min(math.sqrt(_PIXELS / (width * height)), _LONGEST_SIDE / max(width, height))


def recognise(picture: Any, pixels_per_point: float, number: int) -> Page:
    """The text and the ruled lines in a picture, as they stand once it is upright and level."""
    import cv2
    import numpy

    if min(picture.size) < 8:  # too thin for a letter, and the engine would enlarge it without bound
        return Page(number, Box(0, 0, 0, 0), [])
    pixels = cv2.cvtColor(numpy.asarray(picture.convert("RGB")), cv2.COLOR_RGB2BGR)
    pixels, found = _upright(pixels)
    if not found:
        return Page(number, Box(0, 0, 0, 0), [])
    longest = sorted((corners for corners, _, _ in found), key=lambda corners: -math.dist(corners[0], corners[1]))
    slopes = [corners[1] - corners[0] for corners in longest[: len(longest) // 3 + 1]]
    skew = median(math.degrees(math.atan2(down, along)) for along, down in slopes)
    height, width = pixels.shape[:2]
    level = cv2.getRotationMatrix2D((width / 2, height / 2), skew, 1)
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    grey = cv2.warpAffine(grey, level, (width, height), borderMode=cv2.BORDER_REPLICATE)
    ink = cv2.adaptiveThreshold(grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 25, 20)
    pieces = [_word(text, cv2.transform(corners[None], level)[0], ink) for corners, text, _ in found]
    words = []
    for word in (part for piece in pieces for part in _divided(piece, grey, ink)):
        left, top, right, bottom = (edge / pixels_per_point for edge in (word.left, word.top, word.right, word.bottom))
        words.append(Word(left, top, right, bottom, word.text, is_exact=False))
    rules = _rules(ink, median(piece.height for piece in pieces), pixels_per_point)
    return Page(number, Box(0, 0, width / pixels_per_point, height / pixels_per_point), words, *rules, True)


def _divided(piece: Word, grey: Any, ink: Any) -> list[Word]:
    """Cuts a piece that runs across a narrow gutter, which the engine takes for a space, and reads each part again."""
    size, left, right = piece.height, int(piece.left), int(piece.right)
    around = ink[max(int(piece.top - size), 0) : max(int(piece.bottom + size), 0), left:right]
    inked = (left + around.any(axis=0).nonzero()[0]).tolist()
    least = size * (0.65 if piece.text.isascii() else 0.95)  # Chinese punctuation leaves much of its square empty
    gutters = [(before, after) for before, after in pairwise(inked) if after - before > least]
    if not gutters:
        return [piece]
    edges = [left, *(edge for gutter in gutters for edge in gutter), right]
    top, bottom, margin = max(int(piece.top - size / 8), 0), int(piece.bottom + size / 8), int(size / 4) + 1
    parts = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        result = _engine()(grey[top:bottom, max(start - margin, 0) : end + margin], use_det=False)
        if not getattr(result, "txts", None) or result.scores[0] < 0.8:
            return [piece]
        parts.append(Word(start, piece.top, end, piece.bottom, " ".join(result.txts[0].split())))
    return parts


def _word(text: str, corners: Any, ink: Any) -> Word:
    """A recognised piece as a word, with its ends taken from the ink, since the engine's box has a varying margin."""
    left, right = max(int(corners[:, 0].min()), 0), max(int(corners[:, 0].max()), 0)
    middle, tall = float(corners[:, 1].mean()), float(corners[2:, 1].mean() - corners[:2, 1].mean())
    band = ink[max(int(middle - tall / 3), 0) : max(int(middle + tall / 3), 0), left:right]
    if len(inked := band.any(axis=0).nonzero()[0]):
        left, right = left + int(inked[0]), left + int(inked[-1]) + 1
    ems = sum(1 if ord(character) > 0x2E80 else 0.5 for character in text)
    size = max(min(0.8 * tall, 1.1 * (right - left) / ems), 0.55 * tall, 1)
    return Word(left, middle - size / 2, right, middle + size / 2, text)


def _upright(pixels: Any) -> tuple[Any, list[tuple[Any, str, float]]]:
    """The picture turned the right way up, and each piece of text in it with its corners and its score."""
    import numpy

    found = _texts(pixels)
    tall = [each for each in found if math.dist(each[0][0], each[0][3]) > 1.5 * math.dist(each[0][0], each[0][1])]
    if len(tall) > len(found) / 2:
        pixels = numpy.ascontiguousarray(numpy.rot90(pixels))
        found = _texts(pixels)
    if found and median(score for _, _, score in found) < 0.9:
        turned = numpy.ascontiguousarray(numpy.rot90(pixels, 2))
        other = _texts(turned)
        if sum(score for _, _, score in other) > sum(score for _, _, score in found):
            pixels, found = turned, other
    return pixels, [each for each in found if each[2] >= 0.5]


def _texts(pixels: Any) -> list[tuple[Any, str, float]]:
    result = _engine()(pixels, use_det=True)
    if not getattr(result, "txts", None):
        return []
    pieces = zip(result.boxes.astype("float32"), result.txts, result.scores, strict=True)
    return [(corners, " ".join(text.split()), score) for corners, text, score in pieces]


def _rules(ink: Any, type_size: float, pixels_per_point: float) -> _Rules:
    """The straight lines that are too long to be strokes of characters."""
    import cv2
    import numpy

    found = []
    for marks, length in ((ink, 3 * type_size), (numpy.ascontiguousarray(ink.T), 1.6 * type_size)):
        thick = cv2.dilate(marks, numpy.ones((2, 1), "uint8"))
        straight = cv2.morphologyEx(thick, cv2.MORPH_OPEN, numpy.ones((1, max(int(length), 8)), "uint8"))
        boxes = cv2.connectedComponentsWithStats(straight)[2][1:, :4] / pixels_per_point
        rules = [Rule(y + height / 2, x, x + width) for x, y, width, height in boxes.tolist() if height < 6]
        found.append(joined_rules(rules))
    return found[0], found[1]


def _prepared(file: Any) -> Any:
    """The picture as it is meant to be seen, on white, and no larger than is useful."""
    from PIL import Image, ImageOps

    file.draft("RGB", _useful_size(file))  # a JPEG file is then decoded at a fraction of the cost
    picture = ImageOps.exif_transpose(file)
    if picture.mode.startswith("I"):  # 16 bits of grey, which a conversion would clip to white
        picture = picture.convert("I").point(lambda value: value / 256)
    picture = picture.convert("RGBA").resize(_useful_size(picture))
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)


def _useful_size(picture: Any) -> tuple[int, int]:
    scale = min(scale_for(*picture.size), 1)
    return max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import cv2
    import onnxruntime
    from rapidocr import RapidOCR

    onnxruntime.disable_telemetry_events()
    cv2.setNumThreads(1)
    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.max_side_len": _LONGEST_SIDE,
            "Global.text_score": 0.0,  # low scores show that a page is upside down
            "Global.use_cls": False,  # it turns single lines, and leaves their order reversed
            "Det.limit_side_len": 320,
            "EngineConfig.onnxruntime.intra_op_num_threads": min(2, os.cpu_count() or 1),
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        }
    )
