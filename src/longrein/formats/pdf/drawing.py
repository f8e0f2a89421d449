"""The lines, boxes and pictures on a page."""

from ctypes import c_float, c_int
from itertools import pairwise
from typing import Any

from msgspec import Struct
from pypdfium2 import PdfMatrix, raw

from longrein.formats.pdf.geometry import Frame, Point, Rectangle, Stroke, Word
from longrein.formats.pdf.paint import UNMOVED, Paint

_MOST_SEGMENTS = 20_000  # beyond that it is a map or a plot
_MOST_BOXES = 300


class Drawing(Struct):
    paint: Paint
    strokes: list[Stroke] = []
    pictures: list[Rectangle] = []
    squares: list[Rectangle] = []  # of the size of a box to tick
    patches: list[Rectangle] = []  # the same with no outline: a box only if it has a tick
    ticks: list[Point] = []  # the centres of small shapes with slanted sides
    segments: int = 0
    curves: int = 0

    def add_boxes_to(self, words: list[Word], frame: Frame) -> None:
        """Writes each drawn box that stands beside a word as a character, ticked or not."""
        if len(self.squares) + len(self.patches) > _MOST_BOXES:
            return
        for left, bottom, right, top in dict.fromkeys([*self.squares, *filter(self._is_ticked, self.patches)]):
            box = frame.box(left, bottom, right, top)
            level = [word for word in words if abs(word.middle - box.middle) < box.height / 2]
            inside = [word for word in level if box.holds(word)]
            beside = [word for word in level if max(word.left - box.right, box.left - word.right) < 2 * box.width]
            if len(beside) == len(inside) or any(word.text not in "xX×✓✔✗✘√" for word in inside):
                continue
            for word in inside:
                words.remove(word)
            is_ticked = inside or self._is_ticked((left, bottom, right, top))
            words.append(Word(box.left, box.top, box.right, box.bottom, "☑" if is_ticked else "☐", is_exact=False))

    def _is_ticked(self, square: Rectangle) -> bool:
        left, bottom, right, top = square
        return any(left < x < right and bottom < y < top for x, y in self.ticks)


def drawing_of(page: Any) -> Drawing:
    drawing = Drawing(Paint(page))
    for index in range(raw.FPDFPage_CountObjects(page.raw)):
        _add(drawing, raw.FPDFPage_GetObject(page.raw, index), UNMOVED, is_opaque=True)
    return drawing


def _add(drawing: Drawing, thing: Any, outer: Any, is_opaque: bool) -> None:
    kind = raw.FPDFPageObj_GetType(thing)
    if kind == raw.FPDF_PAGEOBJ_TEXT:
        drawing.paint.add_text(thing, outer)
        return
    is_opaque = is_opaque and not raw.FPDFPageObj_HasTransparency(thing)
    own = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(thing, own)
    matrix = PdfMatrix.from_raw(own).multiply(outer)
    if kind == raw.FPDF_PAGEOBJ_FORM:
        for index in range(raw.FPDFFormObj_CountObjects(thing)):
            _add(drawing, raw.FPDFFormObj_GetObject(thing, index), matrix, is_opaque)
    elif kind == raw.FPDF_PAGEOBJ_IMAGE:
        drawing.pictures.append(matrix.on_rect(0, 0, 1, 1))
        drawing.paint.add_picture(thing, drawing.pictures[-1], is_opaque)
    elif kind == raw.FPDF_PAGEOBJ_PATH and drawing.segments < _MOST_SEGMENTS:
        if filled := _add_path(drawing, thing, matrix):
            drawing.paint.add_fill(thing, filled, is_opaque)
    else:
        drawing.paint.add_unknown(thing, outer)


def _add_path(drawing: Drawing, path: Any, matrix: Any) -> list[list[Point]]:
    """Gives its outlines if it is filled."""
    fill, is_stroked, x, y = c_int(), c_int(), c_float(), c_float()
    raw.FPDFPath_GetDrawMode(path, fill, is_stroked)
    outlines: list[list[Point]] = []
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        point, kind = matrix.on_point(x.value, y.value), raw.FPDFPathSegment_GetType(segment)
        drawing.segments += 1
        if kind == raw.FPDF_SEGMENT_BEZIERTO:
            drawing.curves += 1
        if kind == raw.FPDF_SEGMENT_LINETO and outlines:
            if is_stroked.value:
                drawing.strokes.append((outlines[-1][-1], point))
            outlines[-1].append(point)
        else:
            outlines.append([point])
    sides = [each for each in outlines if len(each) == 2]
    if 3 <= len(sides) < len(outlines) - 4 and sum(map(len, outlines)) < 80:  # straight sides between round corners
        _add_rounded_box(drawing, [point for each in outlines for point in each], bool(is_stroked.value))
    for outline in outlines:
        if fill.value and not is_stroked.value:
            drawing.strokes += _bar(outline)
        if len(outline) > 1:
            _add_mark(drawing, outline, bool(is_stroked.value))
    return outlines if fill.value else []


def _add_rounded_box(drawing: Drawing, points: list[Point], is_stroked: bool) -> None:
    xs, ys = zip(*points, strict=True)
    width, height = max(xs) - min(xs), max(ys) - min(ys)
    if 5 < width < 20 and abs(width - height) < 1:
        (drawing.squares if is_stroked else drawing.patches).append((min(xs), min(ys), max(xs), max(ys)))


def _add_mark(drawing: Drawing, outline: list[Point], is_stroked: bool) -> None:
    xs, ys = zip(*outline, strict=True)
    width, height = max(xs) - min(xs), max(ys) - min(ys)
    if not (2 < width < 20 and 2 < height < 20):
        return
    if any(abs(x0 - x1) > 1 and abs(y0 - y1) > 1 for (x0, y0), (x1, y1) in pairwise(outline)):
        drawing.ticks.append((min(xs) + width / 2, min(ys) + height / 2))
    elif is_stroked and len(outline) >= 4 and width > 5 and abs(width - height) < 1:
        drawing.squares.append((min(xs), min(ys), max(xs), max(ys)))


def _bar(outline: list[Point]) -> list[Stroke]:
    """The line that a thin filled shape stands for. A wide one is a background."""
    xs, ys = zip(*outline, strict=True)
    left, right, bottom, top = min(xs), max(xs), min(ys), max(ys)
    if top - bottom < 2.5 < right - left:
        return [((left, (top + bottom) / 2), (right, (top + bottom) / 2))]
    if right - left < 2.5 < top - bottom:
        return [(((left + right) / 2, bottom), ((left + right) / 2, top))]
    return []
