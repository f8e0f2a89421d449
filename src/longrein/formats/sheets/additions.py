"""Adds a sheet or a chart to a workbook. XlsxWriter makes the parts, which are then moved in."""

import io
import re
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

from longrein.core.errors import ToolError
from longrein.formats.markdown import columns_of
from longrein.formats.package import R, name_of
from longrein.formats.sheets.book import Book
from longrein.formats.sheets.charts import Chart, chart_for_sheet
from longrein.formats.sheets.grid import Area, Grid, cell_at
from longrein.formats.sheets.worksheet import Worksheet, holds_number, saved_in

_OFFICE = "application/vnd.openxmlformats-officedocument"
_AFTER_DRAWING = "legacyDrawing legacyDrawingHF drawingHF picture oleObjects controls webPublishItems tableParts extLst"
_MOST_NAME_CHARS = 31


def with_sheet(book: Book, name: str, rows: Sequence[Sequence[object]]) -> bytes:
    """The file with an empty sheet at its end, whose columns are wide enough for the rows."""
    if not 0 < len(name) <= _MOST_NAME_CHARS or re.search(r"[\[\]:*?/\\]|^'|'$", name) or not name.isprintable():
        raise ToolError(f"a sheet needs a name of up to {_MOST_NAME_CHARS} characters, with none of [ ] : * ? / \\")
    if name.casefold() in {each.get("name").casefold() for each in book.elements("sheet")}:
        raise ToolError(f"it already has a sheet {name}. To change that, leave new_sheet out")
    if book.says("workbookProtection", "lockStructure"):
        raise ToolError("its structure is protected. Ask the user to unprotect the workbook")

    def widen(_: Any, page: Any) -> None:
        page.fit_to_pages(1, 0)
        for column in range(max(map(len, rows), default=0)):
            texts = [str(row[column]) for row in rows if column < len(row) and not str(row[column]).startswith("=")]
            page.set_column(column, column, min(60, max([10, *map(columns_of, texts)]) + 2))

    content = _made("Sheet1", widen).content("xl/worksheets/sheet1.xml").replace(b' tabSelected="1"', b"")
    part = book.add_part("xl/worksheets/sheet{}.xml", f"{_OFFICE}.spreadsheetml.worksheet+xml", content)
    last, number = book.elements("sheet")[-1], max(int(each.get("sheetId")) for each in book.elements("sheet")) + 1
    link = book.link(book.main, "worksheet", part)
    attributes = {"name": name, "sheetId": str(number), f"{R}id": link}
    last.addnext(last.makeelement(last.tag, attributes, last.nsmap))  # some readers know the link only as r:id
    return book.saved([book.root(book.main)])


def add_chart(sheet: Worksheet, grid: Grid, chart: Chart, area: Area) -> None:
    """Puts a chart of the area, which has headings in its first row, to the right of all that the sheet holds."""
    if sheet.is_protected:
        raise sheet.protection_error()
    book, cells = sheet.book, {(row, column): sheet.find((row, column)) for row, column in area.positions()}
    if not any(holds_number(cell) for (row, column), cell in cells.items() if row > area.top and column > area.left):
        raise ToolError("the chart's range needs headings in its first row, labels in its first column, and numbers")
    drawing = book.linked(sheet.part, "drawing")
    ends = [int(each.text) for each in book.root(drawing).iterfind(".//{*}to/{*}row")] if drawing else []

    def draw(made: Any, page: Any) -> None:
        for (row, column), cell in cells.items():  # the chart keeps a copy of its values
            if holds_number(cell) and (saved := saved_in(cell)):
                page.write_number(row, column, float(saved.text))
            elif row < len(grid.rows):
                page.write_string(row, column, cell_at(grid.rows[row], column))
        corner = max([area.top, *(end + 2 for end in ends)]), max(map(len, grid.rows)) + 1
        page.insert_chart(*corner, chart_for_sheet(made, sheet.name, chart, area))

    made = _made(sheet.name, draw)
    part = book.add_part(
        "xl/charts/chart{}.xml", f"{_OFFICE}.drawingml.chart+xml", made.content("xl/charts/chart1.xml")
    )
    anchor = deepcopy(made.root("xl/drawings/drawing1.xml")[0])
    root = book.amended(drawing := drawing or _add_drawing(sheet))
    last_id = max((int(each.get("id")) for each in root.iter("{*}cNvPr")), default=1)
    anchor.find(".//{*}cNvPr").attrib.update({"id": str(last_id + 1), "name": f"Chart {last_id}"})
    anchor.find(".//{*}chart").set(f"{R}id", book.link(drawing, "chart", part))
    root.append(anchor)


def _add_drawing(sheet: Worksheet) -> str:
    empty = b'<xdr:wsDr xmlns:xdr="http://schemas.openxmlformats.org/drawingml/2006/spreadsheetDrawing"/>'
    part = sheet.book.add_part("xl/drawings/drawing{}.xml", f"{_OFFICE}.drawing+xml", empty)
    later = [*_AFTER_DRAWING.split(), "AlternateContent"]
    at = next((index for index, each in enumerate(sheet.root) if name_of(each) in later), len(sheet.root))
    sheet.root.insert(at, sheet.element("drawing", **{f"{R}id": sheet.book.link(sheet.part, "drawing", part)}))
    sheet.is_changed = True
    return part


def _made(name: str, fill: Callable[[Any, Any], None]) -> Book:
    import xlsxwriter

    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as made:
        fill(made, made.add_worksheet(name))
    return Book(output.getvalue())
