"""Makes room for rows in a sheet, and moves all that points below them: formulas, merges, rules, charts and names."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial

from longrein.core.errors import ToolError
from longrein.formats.package import Element, name_of
from longrein.formats.sheets.formulas import areas_in, copied, with_ranges
from longrein.formats.sheets.grid import LAST_ROW, address, area_of
from longrein.formats.sheets.worksheet import Worksheet, position_in

_HOLD_FORMULAS = ("f", "formula", "formula1", "formula2")


class Insertion:
    """`count` new rows, of which the first gets the index `at`."""

    def __init__(self, sheet: Worksheet, at: int, count: int) -> None:
        self._sheet, self._at, self._count = sheet, at, count

    def carry_out(self, sheets: Sequence[Worksheet]) -> list[Element]:
        """Inserts the rows, and gives the other parts that this has changed."""
        self._check()
        continued = self._filled_down_past()
        for sheet in sheets:
            self._move_formulas(sheet)
        self._move_rows()
        self._move_areas()
        self._copy_row_above()
        for above, below in continued:  # or a running balance would skip the new rows
            below.text = copied(above.text, self._count + 1)
        return [*self._move_tables(), *self._move_drawings(), *self._move_references()]

    def _check(self) -> None:
        sheet, at = self._sheet, self._at
        if max([at - 1, *sheet.rows]) + self._count > LAST_ROW:
            raise ToolError("the rows would push cells off the end of the sheet")
        pinned = [
            ("comment", each)
            for root in sheet.linked("comments", "threadedComment")
            for each in root.iterfind(".//*[@ref]")
        ]
        pinned += [("pivot table", root.find("{*}location")) for root in sheet.linked("pivotTable")]
        for what, element in pinned:
            if (area := area_of(element.get("ref"))) and area.bottom >= at:
                raise ToolError(f"the {what} at {element.get('ref')} cannot be moved down. Add the rows in Excel")
        for anchor in sheet.root.iterfind(".//{*}anchor/{*}from/{*}row"):
            if int(anchor.text) >= at:
                raise ToolError(f"the control or object in row {int(anchor.text) + 1} cannot be moved down")
        if any(area.top < at <= area.bottom for area in sheet.areas("{*}sheetData/*/*/{*}f")):
            raise ToolError("the rows would split an array formula")

    def _filled_down_past(self) -> list[tuple[Element, Element]]:
        """Each formula right above the new rows whose copy is right below them, with that copy."""
        row, pairs = self._sheet.rows.get(self._at - 1), []
        for above in row.iterfind("*/{*}f") if row is not None else ():
            cell = self._sheet.find((self._at, position_in(above.getparent())[1]))
            below = None if cell is None else cell.find("{*}f")
            if below is not None and above.text and below.text == copied(above.text, 1):
                is_before_the_gap = all(area.bottom < self._at for _, area in areas_in(above.text))
                if is_before_the_gap:
                    pairs.append((above, below))
        return pairs

    def _moved(self, text: str, grows: bool) -> str:
        """A range after the insertion. With `grows`, one that ends right above the new rows takes them in."""
        first, _, last = text.partition(":")
        if not (area := area_of(text)) or not re.search(r"\d", text):
            return text
        is_a_column = area.top < area.bottom or area.left == area.right
        takes_them_in = grows and is_a_column and area.bottom == self._at - 1
        top = area.top + self._count if area.top >= self._at else area.top
        bottom = min(LAST_ROW, area.bottom + self._count) if area.bottom >= self._at or takes_them_in else area.bottom
        first = re.sub(r"\d+", str(top + 1), first)
        return f"{first}:{re.sub('[0-9]+', str(bottom + 1), last)}" if last else first

    def _move_in(self, element: Element, home: str, is_in_row_above: bool = False) -> bool:
        """Moves the ranges of a formula that stands on the sheet `home`, and says whether any has moved."""

        def moved(sheet: str, text: str) -> str:
            if (sheet or home).casefold() != self._sheet.name.casefold():
                return text
            # A running total in the row above ends at its own row, and must go on doing so.
            return self._moved(text, grows=not is_in_row_above or bool(re.search(r"\$\d+$", text)))

        before = element.text or ""
        element.text = with_ranges(before, moved) or None
        return bool((element.text or "") != before)

    def _move_formulas(self, sheet: Worksheet) -> None:
        for element in sheet.root.iter(*(f"{{*}}{name}" for name in _HOLD_FORMULAS)):
            parent = element.getparent()
            is_above = sheet is self._sheet and name_of(parent) == "c" and position_in(parent)[0] == self._at - 1
            sheet.is_changed |= self._move_in(element, sheet.name, is_above)
        for link in sheet.root.iterfind("{*}hyperlinks/*[@location]"):
            holder = sheet.element("f")
            holder.text = link.get("location")
            sheet.is_changed |= self._move_in(holder, sheet.name, is_in_row_above=True)
            link.set("location", holder.text or "")

    def _move_rows(self) -> None:
        sheet = self._sheet
        sheet.is_changed = True
        sheet.rows = {index + self._count if index >= self._at else index: row for index, row in sheet.rows.items()}
        for index, row in sheet.rows.items():
            if index >= self._at:
                row.set("r", str(index + 1))
                for cell in row.iterchildren("{*}c"):
                    cell.set("r", address((index, position_in(cell)[1])))
        for page_break in sheet.root.iterfind("{*}rowBreaks/*"):
            if int(page_break.get("id", 0)) >= self._at:
                page_break.set("id", str(int(page_break.get("id", 0)) + self._count))

    def _move_areas(self) -> None:
        for element in self._sheet.root.iterfind(".//*[@ref]"):
            grows = name_of(element) not in ("mergeCell", "hyperlink", "f")
            element.set("ref", self._moved(element.get("ref"), grows))
        moved = partial(self._moved, grows=True)
        for element in self._sheet.root.iterfind(".//*[@sqref]"):
            if name_of(element) != "selection":
                element.set("sqref", " ".join(map(moved, element.get("sqref").split())))
        for element in self._sheet.root.iter("{*}sqref"):
            element.text = " ".join(map(moved, element.text.split()))

    def _copy_row_above(self) -> None:
        """Gives the new rows the height, styles, merges and formulas of the row above."""
        sheet, model = self._sheet, self._sheet.rows.get(self._at - 1)
        if model is None:
            return
        merges = [each for each in sheet.areas("{*}mergeCells/*") if each.top == each.bottom == self._at - 1]
        for index in range(self._at, self._at + self._count):
            row = sheet.row(index)
            row.attrib.update({key: text for key, text in model.attrib.items() if key not in ("r", "hidden")})
            for above in model.iterchildren("{*}c"):
                row.append(cell := deepcopy(above))
                cell.set("r", address((index, position_in(above)[1])))
                if formula := self._formula_of_column(above):
                    sheet.set_formula(cell, copied(formula, index - self._at + 1))
                else:
                    sheet.set_value(cell, None)
            for each in merges:
                holder = sheet.root.find("{*}mergeCells")
                holder.append(
                    sheet.element("mergeCell", ref=f"{address((index, each.left))}:{address((index, each.right))}")
                )
                holder.set("count", str(len(holder)))

    def _formula_of_column(self, cell: Element) -> str:
        """The cell's formula, unless it is a lone one, with neither a formula nor a heading above it."""
        formula, earlier = cell.find("{*}f"), self._sheet.find((self._at - 2, position_in(cell)[1]))
        if formula is None or formula.get("ref") or earlier is None:
            return ""
        is_filled_down = earlier.find("{*}f") is not None or earlier.get("t") in ("s", "inlineStr")
        return (formula.text or "") if is_filled_down else ""

    def _move_tables(self) -> Iterator[Element]:
        for table in self._sheet.linked("table"):
            for element in table.iter():
                if element.get("ref"):
                    has_totals = element is table and table.get("totalsRowCount", "0") != "0"
                    element.set("ref", self._moved(element.get("ref"), grows=not has_totals))
            yield table

    def _move_drawings(self) -> Iterator[Element]:
        """Moves the pictures and charts below the new rows, keeping their sizes."""
        for drawing in self._sheet.linked("drawing"):
            for start in drawing.iterfind(".//{*}from/{*}row"):
                if int(start.text) >= self._at:
                    for row in start.getparent().getparent().iterfind("*/{*}row"):
                        row.text = str(int(row.text) + self._count)
                    yield drawing

    def _move_references(self) -> Iterator[Element]:
        """Moves the ranges in defined names, charts and the sources of pivot tables."""
        book = self._sheet.book
        for name in book.elements("definedName"):
            self._move_in(name, "", is_in_row_above=name.get("name").endswith("Print_Titles"))
        for part in book.names:
            if re.search(r"/(chart(ex)?|pivotcachedefinition)\d*\.xml$", part):
                root = book.root(part)
                moved = [self._move_in(formula, "") for formula in root.iter("{*}f")]
                for source in root.iterfind(".//{*}worksheetSource[@ref]"):
                    if source.get("sheet") == self._sheet.name:
                        source.set("ref", self._moved(source.get("ref"), grows=True))
                        moved.append(True)
                if any(moved):
                    yield root
