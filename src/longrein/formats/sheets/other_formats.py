"""What calamine does not tell of .xls, .xlsb and .ods files: errors, formats, comments and hidden rows."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from itertools import product
from xml.etree.ElementTree import Element, fromstring, iterparse

from longrein.formats.sheets.book import BUILT_IN_FORMATS
from longrein.formats.sheets.grid import Area, Position
from longrein.formats.sheets.shown import Shown, tells

_ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}
# The types of .xlsb records, from [MS-XLSB] 2.3.
_ROW, _FORMAT, _STYLE, _SHEET, _CELL_STYLES = 0, 44, 47, 156, 617
_IS_HIDDEN = 0x10
_ERROR_CELLS, _NUMBER_CELLS = (3, 11), (2, 5, 9)
_MAY_HOLD_AN_ERROR = re.compile(rb"(\x03\x09|\x0b.).{2}\0\0.{4}[\0\x07\x0f\x17\x1d\x24\x2a]", re.DOTALL)
_MAY_HIDE_A_ROW = re.compile(rb"\0\x19.{3}\0.{7}[\x10-\x1f\x30-\x3f\x50-\x5f\x70-\x7f]", re.DOTALL)
_MAY_SHOW_MORE = re.compile(
    rb'value-type="(error|percentage|currency)"|<text:p>(#|Err:|0\d)|:annotation|-spanned|visibility="(collapse|filter)'
)


def shown_cells(data: bytes) -> dict[str, Shown]:
    """By the name of each sheet."""
    if not data.startswith(b"PK"):
        return _in_xls(data)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        return _in_ods(archive) if "content.xml" in names else _in_xlsb(archive) if "xl/workbook.bin" in names else {}


def _in_xls(data: bytes) -> dict[str, Shown]:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    codes = [getattr(book.format_map.get(style.format_key), "format_str", None) or "" for style in book.xf_list]
    keys = [style.format_key for style in book.xf_list]
    # The currency of a built-in format is that of whoever opens the file, unless the file spells it out.
    standard = xlrd.formatting.std_format_strings
    telling = {
        at: code for at, code in enumerate(codes) if tells(code) and ("%" in code or code != standard.get(keys[at]))
    }
    found = {}
    for sheet in book.sheets():
        found[sheet.name] = shown = Shown(comments={at: note.text for at, note in sheet.cell_note_map.items()})
        rows = range(sheet.nrows)
        shown.hidden_rows = [
            row + 1 for row in rows if getattr(sheet.rowinfo_map.get(row), "hidden", 0) and sheet.row_len(row)
        ]
        for row in (row for row in rows if telling or xlrd.XL_CELL_ERROR in sheet.row_types(row)):
            for column, cell in enumerate(sheet.row(row)):
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    shown.errors[row, column] = _ERRORS.get(cell.value, "#N/A")
                elif cell.ctype == xlrd.XL_CELL_NUMBER and cell.xf_index in telling:
                    shown.formats[row, column] = telling[cell.xf_index]
    return found


def _in_ods(archive: zipfile.ZipFile) -> dict[str, Shown]:
    xml, found, shown, row = archive.read("content.xml"), {}, Shown(), 0
    for _, element in iterparse(io.BytesIO(xml)) if _MAY_SHOW_MORE.search(xml) else ():
        if element.tag.endswith("}table"):
            found[_attribute(element, "name")], shown, row = shown, Shown(), 0
        elif element.tag.endswith("}table-row"):
            rows = range(row, row := row + int(_attribute(element, "number-rows-repeated") or 1))
            if _attribute(element, "visibility") in ("collapse", "filter") and any(element.itertext()):
                shown.hidden_rows += (each + 1 for each in rows)
            column = 0
            for cell in element:
                columns = range(column, column := column + int(_attribute(cell, "number-columns-repeated") or 1))
                if len(cell):
                    _note_ods_cell(shown, cell, list(product(rows, columns)))
            element.clear()
    return found


def _note_ods_cell(shown: Shown, cell: Element, places: list[Position]) -> None:
    text, kind = cell.findtext("{*}p") or "", _attribute(cell, "value-type")
    if comment := " ".join("".join(each.itertext()) for each in cell.iterfind("{*}annotation/{*}p")):
        shown.comments[places[0]] = comment
    top, left = places[0]
    down, across = (int(_attribute(cell, f"number-{each}-spanned") or 1) for each in ("rows", "columns"))
    if down * across > 1:
        shown.merges.append(Area(top, left, top + down - 1, left + across - 1))
    if _attribute(cell, "formula") and re.match(r"#[A-Z]|Err:\d", text):
        shown.errors |= dict.fromkeys(places, text if text[0] == "#" else "#VALUE!")
    elif kind in ("percentage", "currency"):
        shown.formats |= dict.fromkeys(places, "0%" if kind == "percentage" else f'"{_attribute(cell, "currency")}"0')
    elif _attribute(cell, "value") and re.fullmatch(r"0\d+", text):
        shown.formats |= dict.fromkeys(places, "0" * len(text))


def _attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith("}" + name)), "")


def _in_xlsb(archive: zipfile.ZipFile) -> dict[str, Shown]:
    parts = {each.get("Id"): each.get("Target", "") for each in fromstring(archive.read("xl/_rels/workbook.bin.rels"))}
    codes, styles, found = dict(BUILT_IN_FORMATS), list[int](), dict[str, Shown]()
    for kind, body in _records(archive.read("xl/styles.bin")) if "xl/styles.bin" in archive.namelist() else ():
        if kind == _FORMAT:
            codes[int.from_bytes(body[:2], "little")] = _text_at(body, 2)
        elif kind == _CELL_STYLES:
            styles.clear()
        elif kind == _STYLE:
            styles.append(int.from_bytes(body[2:4], "little"))
    telling = {style: codes[key] for style, key in enumerate(styles) if tells(codes.get(key, ""))}
    for kind, body in _records(archive.read("xl/workbook.bin")):
        if kind == _SHEET and (part := parts.get(link := _text_at(body, 8))):
            sheet = archive.read(part.lstrip("/") if part.startswith("/") else f"xl/{part}")
            if telling or _MAY_HOLD_AN_ERROR.search(sheet) or _MAY_HIDE_A_ROW.search(sheet):
                found[_text_at(body, 12 + 2 * len(link))] = _in_xlsb_sheet(sheet, telling)
    return found


def _in_xlsb_sheet(sheet: bytes, telling: dict[int, str]) -> Shown:
    shown, row = Shown(), 0
    for kind, body in _records(sheet):
        if kind == _ROW:
            [row] = struct.unpack_from("<I", body)
            shown.hidden_rows += [row + 1] if len(body) > 11 and body[11] & _IS_HIDDEN else []
        elif kind in _ERROR_CELLS or (telling and kind in _NUMBER_CELLS):
            column, style = struct.unpack_from("<IH", body)
            if kind in _ERROR_CELLS:
                shown.errors[row, column] = _ERRORS.get(body[8], "#N/A")
            elif style in telling:
                shown.formats[row, column] = telling[style]
    return shown


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yields an .xlsb part's records. Each has its type and its size in front, written seven bits to a byte."""
    at = 0

    def number() -> int:
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
            if data[at - 1] < 0x80:
                return value

    while at < len(data):
        kind, size = number(), number()
        yield kind, data[at : at + size]
        at += size


def _text_at(body: bytes, at: int) -> str:
    return body[at + 4 : at + 4 + 2 * int.from_bytes(body[at : at + 4], "little")].decode("utf-16-le", "replace")
