"""What people add to a page afterwards: values in a form, comments, and strokes through text."""

from collections.abc import Callable
from ctypes import c_ushort
from typing import Any

from msgspec import Struct
from pypdfium2 import raw

from longrein.formats.pdf.geometry import Frame, Rectangle, Stroke, Word

_BOXES = ("☑", "☐")


class Annotations(Struct):
    values: list[tuple[Rectangle, str]] = []
    comments: list[tuple[Rectangle, str]] = []
    strokes: list[Stroke] = []
    has_attachment: bool = False

    def add_to(self, words: list[Word], frame: Frame) -> None:
        """Puts each value where its field is, and so beside its label, and each comment on the nearest word."""
        size = sorted(word.height for word in words)[len(words) // 2] if words else 10
        for rectangle, value in self.values:
            box = frame.box(*rectangle)
            if value in _BOXES:  # the field covers the box that was printed
                words[:] = [word for word in words if not (word.text in "☐□" and box.holds(word))]
            middle = box.middle if box.height < 3 * size else box.top + size
            right = min(box.right, box.left + size * max(1, len(value) / 2))
            words.append(Word(box.left, middle - size / 2, right, middle + size / 2, value, True, is_exact=False))
        for rectangle, comment in self.comments:
            box = frame.box(*rectangle)
            if not words:
                words.append(Word(box.left, box.top, box.right, box.top + size, ""))
            nearest = min(words, key=lambda word: 10 * abs(word.middle - box.middle) + abs(word.centre - box.centre))
            nearest.comments += (comment,)


def annotations_of(page: Any, form: Any) -> Annotations:
    found = Annotations()
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, index)
        try:
            if not raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                _add(found, annotation, form)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
    return found


def _add(found: Annotations, annotation: Any, form: Any) -> None:
    kind, box = raw.FPDFAnnot_GetSubtype(annotation), raw.FS_RECTF()
    if kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
        return
    raw.FPDFAnnot_GetRect(annotation, box)
    rectangle = (box.left, box.bottom, box.right, box.top)
    if kind == raw.FPDF_ANNOT_WIDGET:
        if value := _value(annotation, form):
            found.values.append((rectangle, value))
        return
    if kind == raw.FPDF_ANNOT_FILEATTACHMENT:
        found.has_attachment = True
    if kind == raw.FPDF_ANNOT_STRIKEOUT:
        found.strokes += _strokes(annotation, box)
    if text := _entry(annotation, b"Contents"):
        author = _entry(annotation, b"T")
        found.comments.append((rectangle, f"[comment by {author}: {text}]" if author else f"[comment: {text}]"))


def _strokes(annotation: Any, box: Any) -> list[Stroke]:
    strokes: list[Stroke] = []
    quad = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        xs, middle = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1 + quad.y2 + quad.y3 + quad.y4) / 4
        strokes.append(((min(xs), middle), (max(xs), middle)))
    middle = (box.top + box.bottom) / 2
    return strokes or [((box.left, middle), (box.right, middle))]


def _value(widget: Any, form: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    state = _entry(widget, b"AS")
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON) or (kind < 0 and state):
        return "☐" if (state or _entry(widget, b"V")) in ("", "Off") else "☑"
    if kind < 0:
        return _entry(widget, b"V")
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):  # their values may be codes
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if chosen := [index for index in options if raw.FPDFAnnot_IsOptionSelected(form, widget, index)]:
            return ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, index) for index in chosen)
    return _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)


def _entry(annotation: Any, key: bytes) -> str:
    return _string(raw.FPDFAnnot_GetStringValue, annotation, key)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = (c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return " ".join(bytes(buffer).decode("utf-16-le", "replace").rstrip("\0").split())
