"""The lines and pictures on a page."""

from ctypes import c_float, c_int
from typing import Any

from msgspec import Struct
from pypdfium2 import PdfMatrix, raw

from longrein.formats.pdf.geometry import Point, Stroke

_MOST_SEGMENTS = 20_000  # beyond that it is a map or a plot


class Drawing(Struct):
    strokes: list[Stroke] = []
    pictures: list[tuple[float, float, float, float]] = []  # left, bottom, right, top
    segments: int = 0
    curves: int = 0


def drawing_of(page: Any) -> Drawing:
    drawing = Drawing()
    for index in range(raw.FPDFPage_CountObjects(page.raw)):
        _add(drawing, raw.FPDFPage_GetObject(page.raw, index), PdfMatrix())
    return drawing


def _add(drawing: Drawing, thing: Any, outer: Any) -> None:
    kind = raw.FPDFPageObj_GetType(thing)
    if kind == raw.FPDF_PAGEOBJ_TEXT:
        return
    own = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(thing, own)
    matrix = PdfMatrix.from_raw(own).multiply(outer)
    if kind == raw.FPDF_PAGEOBJ_FORM:
        for index in range(raw.FPDFFormObj_CountObjects(thing)):
            _add(drawing, raw.FPDFFormObj_GetObject(thing, index), matrix)
    elif kind == raw.FPDF_PAGEOBJ_IMAGE:
        drawing.pictures.append(matrix.on_rect(0, 0, 1, 1))
    elif kind == raw.FPDF_PAGEOBJ_PATH and drawing.segments < _MOST_SEGMENTS:
        _add_path(drawing, thing, matrix)


def _add_path(drawing: Drawing, path: Any, matrix: Any) -> None:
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
    if fill.value and not is_stroked.value:
        for outline in outlines:
            drawing.strokes += _bar(outline)


def _bar(outline: list[Point]) -> list[Stroke]:
    """The line that a thin filled shape stands for. A wide one is a background."""
    xs, ys = zip(*outline, strict=True)
    left, right, bottom, top = min(xs), max(xs), min(ys), max(ys)
    if top - bottom < 2.5 < right - left:
        return [((left, (top + bottom) / 2), (right, (top + bottom) / 2))]
    if right - left < 2.5 < top - bottom:
        return [(((left + right) / 2, bottom), ((left + right) / 2, top))]
    return []
