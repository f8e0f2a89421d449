"""Fills the fields of a PDF form."""

import io
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pypdf import PdfReader, PdfWriter
from pypdf.errors import PyPdfError
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    NameObject,
    NumberObject,
    RectangleObject,
    StreamObject,
    TextStringObject,
)

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.fonts import fonts_for
from longrein.formats.typesetting import typeset
from longrein.machine.text import folded, has_chinese

_READ_ONLY, _MULTILINE, _PUSH_BUTTON, _EDITABLE_LIST, _COMB = 1, 1 << 12, 1 << 16, 1 << 18, 1 << 24
_YES = ("yes", "y", "true", "1", "x", "on", "是", "有", "√", "✓", "☑")
_NO = ("", "no", "n", "false", "0", "off", "否", "无", "×", "☐")
_USUAL_SIZE = 11
_TURNS = {0: (1, 0, 0, 1), 90: (0, 1, -1, 0), 180: (-1, 0, 0, -1), 270: (0, -1, 1, 0)}


class FormField(NamedTuple):
    name: str
    aliases: list[str]  # what a column for it may be called
    text: str  # that it holds now
    is_a_box: bool


def fields_of(data: bytes) -> list[FormField]:
    """Those that can be filled."""
    try:
        reader = PdfReader(io.BytesIO(data))
        widgets = list(_widgets(reader))
    except PyPdfError:
        raise ToolError("it is damaged, or locked with a password") from None
    if any(_inherited(widget, "/FT") == "/Sig" and _inherited(widget, "/V") for _, widget in widgets):
        raise ToolError("it is digitally signed, and filling it would void the signature")
    found = {}
    for name, widget in widgets:
        kind, flags = _inherited(widget, "/FT"), _inherited(widget, "/Ff") or 0
        if kind in ("/Tx", "/Ch", "/Btn") and not flags & (_READ_ONLY | _PUSH_BUTTON):
            aliases = [name, re.sub(r"\[\d+\]$", "", name.rpartition(".")[2]), str(_inherited(widget, "/TU") or "")]
            found[name] = FormField(name, aliases, str(_inherited(widget, "/V") or ""), kind == "/Btn")
    return list(found.values())


def filled(data: bytes, values: Mapping[str, str]) -> bytes:
    """Raises `ToolError` for a value that its field cannot take."""
    writer = PdfWriter(clone_from=PdfReader(io.BytesIO(data)))
    by_name: dict[str, list[Any]] = {}
    for name, widget in _widgets(writer):
        by_name.setdefault(name, []).append(widget)
    drawn = []
    for name, text in values.items():
        widgets = by_name[name]
        if _inherited(widgets[0], "/FT") == "/Btn":
            _tick(name, widgets, text)
            drawn += [(each, "X") for each in widgets if each["/AS"] != "/Off" and not _has_look(each)]
            continue
        code, shown = _choice(name, widgets[0], text) if _inherited(widgets[0], "/FT") == "/Ch" else (text, text)
        if len(text) > (most := _inherited(widgets[0], "/MaxLen") or len(text)):
            raise ToolError(say("field-too-short", name, most))
        for widget in widgets:
            _field_of(widget)[NameObject("/V")] = TextStringObject(code)
            drawn.append((widget, shown))
    _draw(writer, drawn)
    form: Any = writer.root_object["/AcroForm"]
    for stale in ("/XFA", "/NeedAppearances"):  # either would have a viewer show something else
        form.pop(stale, None)
    writer.write(output := io.BytesIO())
    return output.getvalue()


def _widgets(pdf: Any) -> Iterator[tuple[str, Any]]:
    annotations = (each.get_object() for page in pdf.pages for each in page.annotations or ())
    for widget in (each for each in annotations if each.get("/Subtype") == "/Widget"):
        yield ".".join(str(each["/T"]) for each in reversed(_lineage(widget)) if "/T" in each), widget


def _lineage(widget: Any) -> list[Any]:
    found = [widget]
    while "/Parent" in found[-1] and len(found) < 50:
        found.append(found[-1]["/Parent"])
    return found


def _entry(holder: Any, key: str) -> Any:
    return holder[key] if key in holder else {}  # noqa: SIM401, since `get` does not follow a reference


def _inherited(widget: Any, key: str) -> Any:
    return next((each[key] for each in _lineage(widget) if key in each), None)


def _field_of(widget: Any) -> Any:
    return next((each for each in _lineage(widget) if "/T" in each), widget)


def _tick(name: str, widgets: list[Any], text: str) -> None:
    states = [
        next((each for each in _entry(_entry(widget, "/AP"), "/N") if each != "/Off"), "/Yes") for widget in widgets
    ]
    labels = _inherited(widgets[0], "/Opt") or [state[1:] for state in states]
    by_label = {folded(str(label)): state for label, state in zip(labels, states, strict=False)}
    by_label = dict.fromkeys(_NO, "/Off") | (dict.fromkeys(_YES, states[0]) if len(by_label) == 1 else {}) | by_label
    if not (chosen := by_label.get(folded(text))):
        raise ToolError(say("not-a-choice", name, text, ", ".join(map(str, labels))))
    for widget, state in zip(widgets, states, strict=True):
        widget[NameObject("/AS")] = NameObject(state if state == chosen else "/Off")
        _field_of(widget)[NameObject("/V")] = NameObject(chosen)


def _has_look(box: Any) -> bool:
    return isinstance(_entry(_entry(_entry(box, "/AP"), "/N"), box["/AS"]), StreamObject)


def _choice(name: str, widget: Any, text: str) -> tuple[str, str]:
    """The code and the label of a list's entry."""
    entries = [each.get_object() for each in _inherited(widget, "/Opt") or ()]
    pairs = [(str(each[0]), str(each[-1])) if isinstance(each, list) else (str(each),) * 2 for each in entries]
    _field_of(widget).pop("/I", None)
    if found := next((pair for pair in pairs if folded(text) in map(folded, pair)), None):
        return found
    if text and not (_inherited(widget, "/Ff") or 0) & _EDITABLE_LIST:
        raise ToolError(say("not-a-choice", name, text, ", ".join(label for _, label in pairs[:20])))
    return text, text


def _draw(writer: PdfWriter, texts: list[tuple[Any, str]]) -> None:
    """Gives each field its appearance, with the font embedded. A form's own font seldom has Chinese."""
    boxes = [_box(widget, text) for widget, text in texts]
    with tempfile.TemporaryDirectory() as folder:
        made = typeset(Path(__file__).with_name("fields.typ").read_bytes(), boxes, Path(folder))
    for (widget, _), page in zip(texts, PdfReader(io.BytesIO(made)).pages, strict=False):
        look, content = DecodedStreamObject(), page.get_contents()
        look.set_data(b"" if content is None else content.get_data())
        turn = ArrayObject(map(NumberObject, (*_TURNS.get(_entry(widget, "/MK").get("/R", 0), _TURNS[0]), 0, 0)))
        entries = {
            "/Subtype": NameObject("/Form"),
            "/BBox": page.mediabox,
            "/Resources": page["/Resources"].clone(writer),
        }
        look.update({NameObject(key): entry for key, entry in (entries | {"/Matrix": turn}).items()})
        normal: Any = writer._add_object(look)
        if _inherited(widget, "/FT") == "/Btn":
            normal = DictionaryObject({widget["/AS"]: normal})
        widget[NameObject("/AP")] = DictionaryObject({NameObject("/N"): normal})


def _box(widget: Any, text: str) -> dict[str, Any]:
    area, flags, marks = RectangleObject(widget["/Rect"]), _inherited(widget, "/Ff") or 0, _entry(widget, "/MK")
    size = re.search(r"([\d.]+) Tf", str(_inherited(widget, "/DA")))
    width, height = (abs(area.width), abs(area.height))[:: -1 if marks.get("/R", 0) % 180 else 1]
    return {
        "text": text,
        "width": float(width),
        "height": float(height),
        "size": (size and float(size[1])) or _USUAL_SIZE,
        "align": int(_inherited(widget, "/Q") or 0),
        "wraps": bool(flags & _MULTILINE),
        "cells": int(_inherited(widget, "/MaxLen") or 0) if flags & _COMB else 0,
        "fonts": fonts_for("Arial", "", has_chinese(text)).families,
        "border": [float(each) for each in _entry(marks, "/BC")],
        "fill": [float(each) for each in _entry(marks, "/BG")],
    }
