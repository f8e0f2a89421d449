"""Reads the web pages and the XML of Excel 2003 that many systems export under a workbook's name."""

import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats import html, mail
from longrein.formats.document import Document
from longrein.formats.package import Element
from longrein.formats.sheets.documents import grids_in_document
from longrein.formats.sheets.grid import LAST_COLUMN, LAST_ROW, Area, Grid
from longrein.machine.encoding import as_text

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"


def grids_in_markup(path: Path) -> Iterator[Grid]:
    data = path.read_bytes()
    text = as_text(data, html.declared_charset(data)).lstrip("\ufeff \t\r\n")
    if re.search(r"<(\w+:)?Workbook\b", text[:4000]) and _SS[1:-1] in text[:4000]:
        yield from map(_sheet, _parsed(text).iter(f"{_SS}Worksheet"))
        return
    document = html.document_of(text) if text.startswith("<") else mail.read(path, lambda name, content: Document())
    if not (grids := list(grids_in_document(document))):
        raise ToolError("it is a web page with no table in it. If it came with a folder, save it in Excel as .xlsx")
    yield from grids


def _parsed(text: str) -> Element:
    try:
        return etree.fromstring(text.encode(), etree.XMLParser(resolve_entities=False, encoding="utf-8"))
    except etree.XMLSyntaxError as error:
        raise ToolError(f"its XML is damaged at line {error.lineno}") from None


def _sheet(sheet: Element) -> Grid:
    grid, row = Grid(sheet.get(f"{_SS}Name", ""), []), -1
    for line in sheet.iter(f"{_SS}Row"):
        row, column = int(line.get(f"{_SS}Index", row + 2)) - 1, -1
        for cell in line.iter(f"{_SS}Cell"):
            column = int(cell.get(f"{_SS}Index", column + 2)) - 1
            if row > LAST_ROW or column > LAST_COLUMN:
                raise ToolError("it has a cell beyond the edge of a sheet")
            if (data := cell.find(f"{_SS}Data")) is not None:
                grid.put((row, column), _text(data))
            elif cell.get(f"{_SS}Formula") and not grid.notes:
                grid.notes.append(say("formulas-unsaved-from", row + 1))
            down, across = int(cell.get(f"{_SS}MergeDown", 0)), int(cell.get(f"{_SS}MergeAcross", 0))
            if down or across:
                grid.merges.append(Area(row, column, row + down, column + across))
            column += across
        row += int(line.get(f"{_SS}Span", 0))
    return grid


def _text(data: Element) -> str:
    text, kind = "".join(data.itertext()), data.get(f"{_SS}Type")
    if kind == "DateTime":
        return text.removesuffix(".000").removesuffix("T00:00:00")
    if kind == "Number" and re.fullmatch(r"-?\d+\.\d{10,}", text):
        return f"{float(text):.15G}"
    return text
