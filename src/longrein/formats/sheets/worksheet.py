"""One sheet's XML, with its cells by position."""

import re
from bisect import bisect
from datetime import datetime
from typing import NamedTuple

from lxml import etree

from longrein.core.errors import ToolError
from longrein.formats.package import Element, name_of
from longrein.formats.sheets.book import Book, is_on
from longrein.formats.sheets.formulas import copied
from longrein.formats.sheets.grid import Area, Position, address, area_of, position_of

Value = str | float | bool | datetime | None

_NEEDS_ESCAPING = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)|[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


class Saved(NamedTuple):
    """A formula's value, as a file holds it."""

    kind: str
    text: str

    def equals(self, other: "Saved | None") -> bool:
        if other and self.kind == other.kind == "n":
            return abs(float(self.text) - float(other.text)) <= 1e-9 * max(1, abs(float(self.text)))
        return self == other


class Worksheet:
    def __init__(self, book: Book, name: str) -> None:
        self.book, self.name, self.part = book, name, book.sheets[name]
        self.root = book.root(self.part)
        self.is_changed = False
        self._data, self._namespace = self.root.find("{*}sheetData"), self.root.tag.removesuffix("worksheet")
        self.rows: dict[int, Element] = {}
        number = 0
        for row in self._data.iterchildren("{*}row"):
            number = int(row.get("r", number + 1))
            row.set("r", str(number))
            self.rows[number - 1] = row
        for row in dict.fromkeys(cell.getparent() for cell in self._data.xpath("*/*[local-name()='c' and not(@r)]")):
            _give_addresses(row)
        self._spell_out_shared_formulas()

    @property
    def is_protected(self) -> bool:
        return any(is_on(each, "sheet") for each in self.root.iterchildren("{*}sheetProtection"))

    def protection_error(self) -> ToolError:
        return ToolError(f"the sheet {self.name} is protected. Ask the user to unprotect it")

    def find(self, position: Position) -> Element:
        """The cell, or None."""
        row = self.rows.get(position[0])
        return None if row is None else row.find(f"{{*}}c[@r='{address(position)}']")

    def cell(self, position: Position) -> Element:
        """The cell, which is made if need be. It then has its row's style, its column's or that of the one above."""
        if (cell := self.find(position)) is not None:
            return cell
        row, above = self.row(position[0]), self.find((position[0] - 1, position[1]))
        columns = self.root.iterfind("{*}cols/{*}col")
        styles = [row.get("s")] if row.get("customFormat") in ("1", "true") else []
        styles += [
            each.get("style") for each in columns if int(each.get("min")) <= position[1] + 1 <= int(each.get("max"))
        ]
        if above is not None and self.find((position[0] - 2, position[1])) is not None:  # so that it is no header
            styles.insert(0, above.get("s"))
        cell = self.element("c", r=address(position))
        if style := next(filter(None, styles), None):
            cell.set("s", style)
        row.insert(sum(position_in(each) < position for each in row.iterchildren("{*}c")), cell)
        row.attrib.pop("spans", None)
        return cell

    def row(self, index: int) -> Element:
        if index not in self.rows:
            row = self.element("row", r=str(index + 1))
            if index - 1 in self.rows:
                self.rows[index - 1].addnext(row)
            else:
                self._data.insert(bisect(sorted(self.rows), index), row)
            self.rows[index] = row
        return self.rows[index]

    def element(self, name: str, **attributes: str) -> Element:
        return etree.Element(self._namespace + name, attributes)

    def formulas(self) -> dict[Element, str]:
        """The formulas by cell. Each cell of an array has the array's."""
        found = {}
        for formula in self._data.iter("{*}f"):
            found[formula.getparent()] = formula.text or ""
            if formula.get("ref"):
                found |= dict.fromkeys(self._array_cells(formula), formula.text or "")
        return found

    def arrays(self) -> dict[Element, Area]:
        """The area of each array formula, by its first cell."""
        formulas = self._data.iter("{*}f")
        return {each.getparent(): area for each in formulas if (area := area_of(each.get("ref", "")))}

    def is_filled_down(self, cell: Element) -> bool:
        """Whether the formula above or below the cell is a copy of its own."""
        (row, column), formula = position_in(cell), cell.findtext("{*}f") or ""
        neighbours = ((step, self.find((row + step, column))) for step in (-1, 1))
        return any(each is not None and each.findtext("{*}f") == copied(formula, step) for step, each in neighbours)

    def areas(self, path: str) -> list[Area]:
        return [area for each in self.root.iterfind(path) if (area := area_of(each.get("ref", "")))]

    def linked(self, *kinds: str) -> list[Element]:
        """The parts of these kinds that hang on the sheet."""
        parts = [part for kind, part in self.book.links(self.part).values() if kind in kinds]
        return [root for part in parts if (root := self.book.root(part)) is not None]

    def set_value(self, cell: Element, value: Value) -> None:
        self._empty(cell)
        if isinstance(value, datetime):
            zero = datetime(1904, 1, 1) if self.book.says("workbookPr", "date1904") else datetime(1899, 12, 30)
            value = (value - zero).total_seconds() / 86400
        if isinstance(value, bool):
            self.save(cell, Saved("b", str(int(value))))
        elif isinstance(value, str):
            cell.set("t", "inlineStr")
            text = etree.SubElement(etree.SubElement(cell, f"{self._namespace}is"), f"{self._namespace}t")
            text.text = _NEEDS_ESCAPING.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
            text.set(_XML_SPACE, "preserve")
        elif value is not None:
            self.save(cell, Saved("n", f"{value:.15G}"))

    def set_formula(self, cell: Element, formula: str, is_array: bool = False) -> None:
        self._empty(cell)
        attributes = {"t": "array", "ref": cell.get("r")} if is_array else {}
        etree.SubElement(cell, f"{self._namespace}f", attributes).text = formula
        if is_array:
            cell.set("cm", self.book.spill_mark)

    def spill(self, cell: Element, area: Area) -> None:
        """Makes the array formula of a cell cover that area, in place of its old one. The other cells are emptied."""
        formula = cell.find("{*}f")
        for old in self._array_cells(formula):
            if old is not cell:
                self.save(old, None)
        formula.set("ref", address(area[:2]) + (f":{address(area[2:])}" if area[:2] != area[2:] else ""))
        for position in area.positions():
            self.cell(position)

    def _array_cells(self, formula: Element) -> list[Element]:
        if not (area := area_of(formula.get("ref", ""))):
            return []
        rows = [self.rows[index] for index in range(area.top, area.bottom + 1) if index in self.rows]
        return [cell for row in rows for cell in row.iterchildren("{*}c") if area.holds(*position_in(cell))]

    def save(self, cell: Element, saved: Saved | None) -> None:
        """Sets the cell's stored value, and leaves its formula."""
        self.is_changed = True
        cell[:] = [child for child in cell if name_of(child) == "f"]
        cell.attrib.pop("t", None)
        if saved:
            etree.SubElement(cell, f"{self._namespace}v").text = saved.text
            if saved.kind != "n":
                cell.set("t", saved.kind)

    def fit_dimension(self) -> None:
        """Makes the sheet's stated extent cover its cells, since some readers stop there."""
        dimension = self.root.find("{*}dimension")
        ends = [position_in(row[-1]) for row in self.rows.values() if len(row) and name_of(row[-1]) == "c"]
        if dimension is not None and ends:
            dimension.set("ref", f"A1:{address((max(ends)[0], max(column for _, column in ends)))}")

    def _empty(self, cell: Element) -> None:
        self.is_changed = True
        for spilled in self._array_cells(cell[0]) if cell.get("cm") and len(cell) else ():
            self.save(spilled, None)
        cell[:] = []
        for attribute in ("t", "cm", "vm"):
            cell.attrib.pop(attribute, None)

    def _spell_out_shared_formulas(self) -> None:
        """Gives each copy of a filled-down formula its own text, so that it outlives the first."""
        shared = [formula for formula in self._data.iter("{*}f") if formula.get("t") == "shared"]
        firsts = {each.get("si"): (each.text, position_in(each.getparent())) for each in shared if each.text}
        for formula in shared:
            text, (first_row, first_column) = firsts[formula.get("si")]
            row, column = position_in(formula.getparent())
            formula.text = copied(text, row - first_row, column - first_column)
            for attribute in ("t", "si", "ref"):
                formula.attrib.pop(attribute, None)


def position_in(cell: Element) -> Position:
    return position_of(cell.get("r")) or (0, 0)


def saved_in(cell: Element) -> Saved | None:
    text = None if cell is None else cell.findtext("{*}v")
    if text is None or (not text and cell.get("t") != "str"):
        return None
    return Saved(cell.get("t", "n"), text)


def holds_number(cell: Element) -> bool:
    """Whether the cell, which may be None, has a number as its value."""
    saved = saved_in(cell)
    return saved is not None and saved.kind == "n"


def _give_addresses(row: Element) -> None:
    column = -1
    for cell in row.iterchildren("{*}c"):
        column = position_in(cell)[1] if cell.get("r") else column + 1
        cell.set("r", address((int(row.get("r")) - 1, column)))
