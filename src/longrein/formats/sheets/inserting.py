"""Makes room for rows in a sheet, and moves all that points below them: formulas, merges, rules, charts and names."""

import re
from collections.abc import Iterator, Sequence

from longrein.core.errors import ToolError
from longrein.formats.package import Element, name_of
from longrein.formats.sheets.formulas import areas_in, copied, with_ranges
from longrein.formats.sheets.grid import LAST_ROW, address, area_of
from longrein.formats.sheets.totals import with_terms_added
from longrein.formats.sheets.worksheet import Worksheet, holds_number, position_in

_HOLD_FORMULAS = ("f", "formula", "formula1", "formula2")


class Insertion:
    """`count` new rows, of which the first gets the index `at`.

    They join the rows above them, unless they come first in a table or a section. `model` is the row that they copy.
    """

    def __init__(self, sheet: Worksheet, at: int, count: int, are_first: bool = False) -> None:
        self._sheet, self._at, self._count = sheet, at, count
        self._are_first = are_first or (self._has_figures(at) and not self._has_figures(at - 1))
        self.model = at if self._are_first else at - 1

    def carry_out(self, sheets: Sequence[Worksheet]) -> list[Element]:
        """Inserts the rows, and gives the other parts that this has changed."""
        self._check()
        continued = self._filled_down_past()
        for sheet in sheets:
            self._move_formulas(sheet)
        self._move_rows()
        self._move_areas()
        self._copy_model()
        for source, cell in continued:  # or a running balance would skip the new rows
            for row in range(position_in(cell)[0], self._at if self._are_first else position_in(cell)[0] - 1, -1):
                self._copy_formula(source, self._sheet.cell((row, position_in(cell)[1])))
        return [*self._move_tables(), *self._move_drawings(), *self._move_references()]

    def _has_figures(self, index: int) -> bool:
        """Whether a row has a number that is no formula's."""
        return any(holds_number(cell) and cell.find("{*}f") is None for cell in self._sheet.rows.get(index, ()))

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
        if any(area.top < at <= area.bottom and not cell.get("cm") for cell, area in sheet.arrays().items()):
            raise ToolError("the rows would split an array formula")

    def _filled_down_past(self) -> list[tuple[Element, Element]]:
        """Each cell right below the new rows that starts or continues a running figure, after one with its pattern."""
        pairs = []
        for cell in self._sheet.rows.get(self._at, ()):
            column, step = position_in(cell)[1], 1 if self._are_first else -1
            source = self._sheet.find((self._at + step, column))
            formula, own = None if source is None else source.findtext("{*}f"), cell.findtext("{*}f")
            if not (formula and own):
                continue
            areas = [area for sheet, area in areas_in(formula) if not sheet]
            if self._are_first:
                is_running = (self._at, column, self._at, column) in areas and self._has_figures(self._at + 1)
                if is_running and own != copied(formula, -1):
                    pairs.append((source, cell))
            elif own == copied(formula, 1) and all(area.bottom < self._at for area in areas):
                pairs.append((source, cell))
        return pairs

    def _moved(self, text: str, grows: bool = True, is_sliding: bool = False) -> str:
        """A range after the insertion. With `grows`, one that the new rows join takes them in.

        In a formula that is filled down, only an end that is fixed with $ does so: the others follow its own row.
        """
        first, _, last = text.partition(":")
        if not (area := area_of(text)) or not re.search(r"\d", text):
            return text
        is_a_column = area.top < area.bottom or area.left == area.right
        joined, edge = (first, area.top) if self._are_first else (last or first, area.bottom)
        is_joined = grows and is_a_column and edge == self.model and not (is_sliding and not re.search(r"\$\d", joined))
        top = area.top + self._count if area.top >= self._at and not (is_joined and last) else area.top
        bottom = min(LAST_ROW, area.bottom + self._count) if area.bottom >= self._at or is_joined else area.bottom
        first = re.sub(r"\d+", str(top + 1), first)
        return f"{first}:{re.sub('[0-9]+', str(bottom + 1), last)}" if last else first

    def _move_in(self, element: Element, home: str, grows: bool = True, is_sliding: bool = False) -> bool:
        """Moves the ranges of a formula that stands on the sheet `home`, and says whether any has moved."""

        def moved(sheet: str, text: str) -> str:
            is_here = (sheet or home).casefold() == self._sheet.name.casefold()
            return self._moved(text, grows, is_sliding) if is_here else text

        before = element.text or ""
        element.text = with_ranges(before, moved) or None
        return bool((element.text or "") != before)

    def _move_formulas(self, sheet: Worksheet) -> None:
        is_home, new_rows = sheet is self._sheet, range(self._at, self._at + self._count)
        sliding = set(filter(self._slides, sheet.root.iterfind("{*}sheetData/*/*/{*}f"))) if is_home else set()
        for element in sheet.root.iter(*(f"{{*}}{name}" for name in _HOLD_FORMULAS)):
            is_sliding = element in sliding
            sheet.is_changed |= self._move_in(element, sheet.name, is_sliding=is_sliding)
            if is_home and element.text and not is_sliding and self._reads_model(element):
                element.text = with_terms_added(element.text, new_rows)
        for link in sheet.root.iterfind("{*}hyperlinks/*[@location]"):
            holder = sheet.element("f")
            holder.text = link.get("location")
            sheet.is_changed |= self._move_in(holder, sheet.name, grows=False)
            link.set("location", holder.text or "")

    def _slides(self, formula: Element) -> bool:
        """Whether the formula belongs to its own row, as a running total or a moving average does."""
        row = position_in(cell := formula.getparent())[0]
        areas = [area for sheet, area in areas_in(formula.text or "") if not sheet]
        if not any(self.model in (area.top, area.bottom) for area in areas):
            return False  # it makes no difference
        is_running = any(area.bottom == row for area in areas) and re.search(r"\$\d+:\$?[A-Z]+\d", formula.text)
        return bool(is_running) or self._sheet.is_filled_down(cell)

    def _reads_model(self, formula: Element) -> bool:
        """Whether a formula, which has been moved, reads the model row, and that row holds data and no subtotal."""
        row = self.model + self._count * self._are_first
        return any(area.top == row for _, area in areas_in(formula.text)) and self._has_figures(self.model)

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
        for element in self._sheet.root.iterfind(".//*[@sqref]"):
            if name_of(element) != "selection":
                element.set("sqref", " ".join(map(self._moved, element.get("sqref").split())))
        for element in self._sheet.root.iter("{*}sqref"):
            element.text = " ".join(map(self._moved, element.text.split()))

    def _copy_model(self) -> None:
        """Gives the new rows the height, styles, merges and formulas of the row that they join."""
        sheet, source = self._sheet, self.model + self._count * self._are_first
        if (model := sheet.rows.get(source)) is None:
            return
        merges = [each for each in sheet.areas("{*}mergeCells/*") if each.top == each.bottom == source]
        for index in range(self._at, self._at + self._count):
            row = sheet.row(index)
            row.attrib.update({key: text for key, text in model.attrib.items() if key not in ("r", "hidden")})
            for old in model.iterchildren("{*}c"):
                row.append(cell := sheet.element("c", r=address((index, position_in(old)[1]))))
                cell.attrib.update({"s": old.get("s")} if old.get("s") else {})
                if self._has_formula_of_column(old):
                    self._copy_formula(old, cell)
            for each in merges:
                holder = sheet.root.find("{*}mergeCells")
                holder.append(
                    sheet.element("mergeCell", ref=f"{address((index, each.left))}:{address((index, each.right))}")
                )
                holder.set("count", str(len(holder)))

    def _has_formula_of_column(self, cell: Element) -> bool:
        """Whether the cell has a formula, and no lone one: the table's next cell has one too, or is its heading."""
        (row, column), formula = position_in(cell), cell.find("{*}f")
        further = self._sheet.find((row + 1 if self._are_first else row - 1, column))
        if formula is None or ":" in formula.get("ref", "") or further is None:
            return False
        is_under_heading = not self._are_first and further.get("t") in ("s", "inlineStr")
        return further.find("{*}f") is not None or is_under_heading

    def _copy_formula(self, source: Element, cell: Element) -> None:
        formula, down = source.find("{*}f"), position_in(cell)[0] - position_in(source)[0]
        self._sheet.set_formula(cell, copied(formula.text or "", down), formula.get("t") == "array")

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
            self._move_in(name, "", grows=not name.get("name").endswith("Print_Titles"))
        for part in book.names:
            if re.search(r"/(chart(ex)?|pivotcachedefinition)\d*\.xml$", part):
                root = book.root(part)
                moved = [self._move_in(formula, "") for formula in root.iter("{*}f")]
                for source in root.iterfind(".//{*}worksheetSource[@ref]"):
                    if source.get("sheet") == self._sheet.name:
                        source.set("ref", self._moved(source.get("ref")))
                        moved.append(True)
                if any(moved):
                    yield root
