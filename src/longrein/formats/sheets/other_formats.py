"""What calamine does not tell of .xls, .xlsb and .ods files: their errors, and the zeros that a format puts first."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring, iterparse

from longrein.formats.sheets.grid import Position

Shown = dict[Position, str | int]  # an error, or the number of digits that a code is padded to

_ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}
_PADDED = re.compile("0{3,}")
# The types of .xlsb records, from [MS-XLSB] 2.3.
_ROW, _FORMAT, _STYLE, _SHEET, _CELL_STYLES = 0, 44, 47, 156, 617
_ERROR_CELLS, _NUMBER_CELLS = (3, 11), (2, 5, 9)
_MAY_HOLD_AN_ERROR = re.compile(rb"(\x03\x09|\x0b.).{2}\0\0.{4}[\0\x07\x0f\x17\x1d\x24\x2a]", re.DOTALL)


def shown_cells(data: bytes) -> dict[str, Shown]:
    """By sheet, the cells that are shown otherwise than they are read: errors, and numbers with leading zeros."""
    if not data.startswith(b"PK"):
        return _in_xls(data)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        return _in_ods(archive) if "content.xml" in names else _in_xlsb(archive) if "xl/workbook.bin" in names else {}


def _in_xls(data: bytes) -> dict[str, Shown]:
    import xlrd

    book, found = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO()), {}
    codes = [getattr(book.format_map.get(style.format_key), "format_str", None) or "" for style in book.xf_list]
    widths = {style: len(code) for style, code in enumerate(codes) if _PADDED.fullmatch(code)}
    for sheet in book.sheets():
        found[sheet.name] = shown = Shown()
        for row in range(sheet.nrows):
            for column, cell in (
                enumerate(sheet.row(row)) if widths or xlrd.XL_CELL_ERROR in sheet.row_types(row) else ()
            ):
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    shown[row, column] = _ERRORS.get(cell.value, "#N/A")
                elif cell.ctype == xlrd.XL_CELL_NUMBER and cell.xf_index in widths:
                    shown[row, column] = widths[cell.xf_index]
    return found


def _in_ods(archive: zipfile.ZipFile) -> dict[str, Shown]:
    xml, found, shown, row = archive.read("content.xml"), {}, Shown(), 0
    if not re.search(rb'value-type="error"|<text:p>(#|Err:|0\d)', xml):
        return {}
    for _, element in iterparse(io.BytesIO(xml)):
        if element.tag.endswith("}table"):
            found[_attribute(element, "name")], shown, row = shown, Shown(), 0
        elif element.tag.endswith("}table-row"):
            column, height = 0, int(_attribute(element, "number-rows-repeated") or 1)
            for cell in element:
                width, text = int(_attribute(cell, "number-columns-repeated") or 1), cell.findtext("{*}p") or ""
                is_error = _attribute(cell, "formula") and re.match(r"#[A-Z]|Err:\d", text)
                if is_error or (_attribute(cell, "value") and re.fullmatch(r"0\d+", text)):
                    value = len(text) if text[0] == "0" else text if text[0] == "#" else "#VALUE!"
                    shown |= {(row + down, column + right): value for down in range(height) for right in range(width)}
                column += width
            row += height
            element.clear()
    return found


def _attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith("}" + name)), "")


def _in_xlsb(archive: zipfile.ZipFile) -> dict[str, Shown]:
    parts = {each.get("Id"): each.get("Target", "") for each in fromstring(archive.read("xl/_rels/workbook.bin.rels"))}
    codes, styles, found = dict[int, str](), list[int](), dict[str, Shown]()
    for kind, body in _records(archive.read("xl/styles.bin")) if "xl/styles.bin" in archive.namelist() else ():
        if kind == _FORMAT:
            codes[int.from_bytes(body[:2], "little")] = _text_at(body, 2)
        elif kind == _CELL_STYLES:
            styles.clear()
        elif kind == _STYLE:
            styles.append(int.from_bytes(body[2:4], "little"))
    widths = {style: len(codes[key]) for style, key in enumerate(styles) if _PADDED.fullmatch(codes.get(key, ""))}
    for kind, body in _records(archive.read("xl/workbook.bin")):
        if kind == _SHEET and (part := parts.get(link := _text_at(body, 8))):
            sheet = archive.read(part.lstrip("/") if part.startswith("/") else f"xl/{part}")
            if widths or _MAY_HOLD_AN_ERROR.search(sheet):
                found[_text_at(body, 12 + 2 * len(link))] = dict(_in_xlsb_sheet(sheet, widths))
    return found


def _in_xlsb_sheet(sheet: bytes, widths: dict[int, int]) -> Iterator[tuple[Position, str | int]]:
    row = 0
    for kind, body in _records(sheet):
        if kind == _ROW:
            [row] = struct.unpack_from("<I", body)
        elif kind in _ERROR_CELLS or (widths and kind in _NUMBER_CELLS):
            column, style = struct.unpack_from("<IH", body)
            if shown := _ERRORS.get(body[8], "#N/A") if kind in _ERROR_CELLS else widths.get(style):
                yield (row, column), shown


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
