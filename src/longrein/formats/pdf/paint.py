"""What is painted behind and over a page's text, and so whether a person can see it."""

from collections import defaultdict
from ctypes import addressof, c_float, c_uint
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from pypdfium2 import PdfBitmap, PdfMatrix, raw

from longrein.formats.pdf.geometry import Point, Rectangle

Colour = tuple[int, int, int]
_WHITE, _PATTERN = (255, 255, 255), (191, 191, 191)  # PDFium gives any coloured pattern as this grey
_INVISIBLE, _FAINT = 0.02, 0.42  # in contrast, from 0 to 1
_BAND, _LEAST_SIDE = 24, 3  # points
_EVERYWHERE = (-1e9, -1e9, 1e9, 1e9)
_FILLED_MODES = (raw.FPDF_TEXTRENDERMODE_FILL, raw.FPDF_TEXTRENDERMODE_UNKNOWN)


class Look(NamedTuple):
    is_invisible: bool = False  # and over a picture, whose words it gives
    is_faint: bool = False
    covers: list[Rectangle] = []  # where it cannot be seen


class _Patch(NamedTuple):
    order: int
    area: Rectangle
    colour: Colour | None  # None where it is not one plain colour all over
    is_picture: bool = False
    opaque_thing: Any = None  # its object, if it may hide what is under it


_PAPER, _PLAIN = _Patch(-1, _EVERYWHERE, _WHITE), Look()
UNMOVED = PdfMatrix()


class Paint:
    """Takes a page's objects in the order in which they are painted. In doubt, text counts as seen."""

    def __init__(self, page: Any) -> None:
        self._page, self._count = page, 0
        self._texts: dict[int, tuple[int, Any]] = {}
        self._bands: dict[int, list[_Patch]] = defaultdict(list)
        self._hiding: dict[int, Rectangle | None] = {}
        _, self._bottom, _, self._top = page.get_bbox()
        self._channels = [c_uint() for _ in range(4)]
        self._edges = [c_float() for _ in range(4)]

    def add_text(self, thing: Any, outer: Any) -> None:
        self._texts[addressof(thing.contents)] = (self._count, outer)

    def add_picture(self, thing: Any, area: Rectangle, is_opaque: bool) -> None:
        self._add(area, None, True, thing if is_opaque else None)

    def add_unknown(self, thing: Any, outer: Any) -> None:
        self._add(self._bounds(thing, outer), None)

    def add_fill(self, thing: Any, outlines: list[list[Point]], is_opaque: bool) -> None:
        xs, ys = zip(*(point for outline in outlines for point in outline), strict=True)
        area = (min(xs), min(ys), max(xs), max(ys))
        if min(area[2] - area[0], area[3] - area[1]) > _LEAST_SIDE:
            colour = self._colour(thing)[0]
            is_plain = is_opaque and len(outlines) == 1 and _is_a_rectangle(outlines[0]) and colour != _PATTERN
            self._add(area, colour if is_plain else None, False, thing if is_plain else None)

    def look_of(self, thing: Any) -> Look:
        (colour, opacity), mode = self._colour(thing), raw.FPDFTextObj_GetTextRenderMode(thing)
        is_drawn = mode != raw.FPDF_TEXTRENDERMODE_INVISIBLE and (opacity > 0 or mode not in _FILLED_MODES)
        behind, over = self._patches_at(thing)
        if not over and is_drawn and behind == [_PAPER] and _contrast(colour, _WHITE) * opacity >= _FAINT:
            return _PLAIN  # as most text is
        if any(each.is_picture and (not is_drawn or _is_large(each, self._page)) for each in over):
            return Look(is_invisible=not is_drawn or any(map(self._hidden_by, over)))
        if not is_drawn:  # a few programs draw letters as shapes, and put invisible text over them
            is_explained = any(each.colour is None for each in (*behind, *over))
            return Look(is_invisible=True) if is_explained else Look(covers=[_EVERYWHERE])
        covers = [area for each in over if (area := self._hidden_by(each))]
        if mode in _FILLED_MODES and all(_contrast(colour, each.colour) * opacity < _INVISIBLE for each in behind):
            return Look(covers=[_EVERYWHERE])
        return Look(is_faint=_contrast(colour, behind[0].colour) * opacity < _FAINT, covers=covers)

    def _patches_at(self, thing: Any) -> tuple[list[_Patch], list[_Patch]]:
        """Those that touch the text: behind it, from the last that is behind all of it, and over it."""
        if not self._bands:
            return [_PAPER], []
        order, outer = self._texts.get(addressof(thing.contents), (0, UNMOVED))
        left, bottom, right, top = self._bounds(thing, outer)
        near = {each.order: each for band in self._bands_of(bottom, top) for each in self._bands.get(band, ())}
        behind, over = [_PAPER], []
        for at, each in sorted(near.items()):
            x0, y0, x1, y1 = each.area
            if x0 < right and left < x1 and y0 < top and bottom < y1:
                if at >= order:
                    over.append(each)
                elif x0 <= left and right <= x1 and y0 <= bottom and top <= y1 and not _is_clipped(each):
                    behind = [each]
                else:
                    behind.append(each)
        return behind, over

    def _hidden_by(self, patch: _Patch) -> Rectangle | None:
        if patch.order not in self._hiding:
            hides = patch.opaque_thing and not _is_clipped(patch) and not (patch.is_picture and self._has_holes(patch))
            self._hiding[patch.order] = patch.area if hides else None
        return self._hiding[patch.order]

    def _has_holes(self, picture: _Patch) -> bool:
        """Whether some of it is transparent, as around a seal."""
        drawn = raw.FPDFImageObj_GetRenderedBitmap(self._page.pdf.raw, self._page.raw, picture.opaque_thing)
        return not drawn or PdfBitmap.from_raw(drawn).to_pil().convert("RGBA").getchannel("A").getextrema()[0] < 250

    def _add(self, area: Rectangle, colour: Colour | None, is_picture: bool = False, opaque_thing: Any = None) -> None:
        patch, self._count = _Patch(self._count, area, colour, is_picture, opaque_thing), self._count + 1
        for band in self._bands_of(area[1], area[3]):
            self._bands[band].append(patch)

    def _bands_of(self, bottom: float, top: float) -> range:
        return range(int(max(bottom, self._bottom) // _BAND), int(min(top, self._top) // _BAND) + 1)

    def _bounds(self, thing: Any, outer: Any) -> Rectangle:
        raw.FPDFPageObj_GetBounds(thing, *self._edges)
        left, bottom, right, top = self._edges
        area = left.value, bottom.value, right.value, top.value
        return area if outer is UNMOVED else outer.on_rect(*area)

    def _colour(self, thing: Any) -> tuple[Colour, float]:
        if not raw.FPDFPageObj_GetFillColor(thing, *self._channels):
            return (0, 0, 0), 1
        red, green, blue, opacity = self._channels
        return (red.value, green.value, blue.value), opacity.value / 255


@lru_cache(maxsize=1000)
def _contrast(colour: Colour, backdrop: Colour | None) -> float:
    return max(abs(one - other) for one, other in zip(colour, backdrop, strict=True)) / 255 if backdrop else 1


def _is_a_rectangle(outline: list[Point]) -> bool:
    sides = pairwise([*outline, outline[0]])
    return 4 <= len(outline) <= 5 and all(abs(x0 - x1) < 0.5 or abs(y0 - y1) < 0.5 for (x0, y0), (x1, y1) in sides)


def _is_large(picture: _Patch, page: Any) -> bool:
    """Whether it may be the scan of the page, which some scanners paint over the text that they have recognised."""
    left, bottom, right, top = picture.area
    return bool((right - left) * (top - bottom) > 0.5 * page.get_width() * page.get_height())


def _is_clipped(patch: _Patch) -> bool:
    """Whether less than all of it may be painted."""
    clip = raw.FPDFPageObj_GetClipPath(patch.opaque_thing) if patch.opaque_thing else None
    x, y, (left, bottom, right, top) = c_float(), c_float(), patch.area
    for path in range(raw.FPDFClipPath_CountPaths(clip) if clip else 0):
        points = []
        for index in range(min(raw.FPDFClipPath_CountPathSegments(clip, path), 6)):
            raw.FPDFPathSegment_GetPoint(raw.FPDFClipPath_GetPathSegment(clip, path, index), x, y)
            points.append((x.value, y.value))
        if not _is_a_rectangle(points or [(0, 0)]):
            return True
        xs, ys = zip(*points, strict=True)
        if min(xs) > left + 1 or max(xs) < right - 1 or min(ys) > bottom + 1 or max(ys) < top - 1:
            return True
    return False
