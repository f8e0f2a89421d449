"""An .xlsx file's parts: its sheets, and how its cells are formatted."""

import re
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property

from lxml import etree

from longrein.core.errors import ToolError
from longrein.formats.package import Element, OfficePackage, R, name_of
from longrein.formats.sheets.grid import address, area_of

DAMAGED = "it is damaged, locked with a password, or no workbook"
BUILT_IN_FORMATS = {0: "General", 1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 49: "@"}
BUILT_IN_FORMATS |= dict.fromkeys([18, 20, 32, 34], "h:mm") | dict.fromkeys([19, 21, 33, 35, 45, 46], "h:mm:ss")
BUILT_IN_FORMATS |= dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0") | dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00")
BUILT_IN_FORMATS |= dict.fromkeys([*range(14, 18), *range(27, 31), 36, *range(50, 55)], "yyyy-mm-dd")

BUILT_IN_FORMATS |= {22: "yyyy-mm-dd hh:mm", 31: 'yyyy"年"m"月"d"日"', 57: 'yyyy"年"m"月"', 58: 'm"月"d"日"'}
_FIRST_OWN_FORMAT = 164
_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_SPILLING = f"""<metadata xmlns="{_MAIN}"><metadataType name="XLDAPR" minSupportedVersion="120000" copy="1" pasteAll="1"
pasteValues="1" merge="1" splitFirst="1" rowColShift="1" clearFormats="1" clearComments="1" assign="1" coerce="1"
cellMeta="1"/><futureMetadata name="XLDAPR" count="1"><bk><extLst><ext uri="{{bdbb8cdc-fa1e-496e-a857-3c3f30c029c3}}"
><xda:dynamicArrayProperties
xmlns:xda="http://schemas.microsoft.com/office/spreadsheetml/2017/dynamicarray" fDynamic="1" fCollapsed="0"
/></ext></extLst></bk></futureMetadata><cellMetadata count="1"><bk><rc t="1" v="0"/></bk></cellMetadata></metadata>"""


class Book(OfficePackage):
    def __init__(self, data: bytes) -> None:
        super().__init__(data, DAMAGED)
        self.main = self.linked("", "officeDocument")
        self._restyled: dict[tuple[str, str], str] = {}

    @cached_property
    def sheets(self) -> dict[str, str]:
        """The part of each worksheet, by name. There is none in an .xlsb or .ods file."""
        links = self.links(self.main)
        found = {each.get("name"): links.get(each.get(f"{R}id"), ("", "")) for each in self.elements("sheet")}
        return {name: part for name, (kind, part) in found.items() if kind == "worksheet" and part in self.names}

    @cached_property
    def number_formats(self) -> list[str]:
        """The code of each style's number format, by the style's number."""
        styles = self.root(self.linked(self.main, "styles"))
        if styles is None:
            return []
        own = {int(each.get("numFmtId")): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
        codes = BUILT_IN_FORMATS | own
        return [codes.get(int(style.get("numFmtId", 0)), "") for style in styles.iterfind("{*}cellXfs/{*}xf")]

    @cached_property
    def named_ranges(self) -> dict[str, str]:
        """What each defined name and table stands for, by its folded name. NAME[#all] has a table's totals too."""
        found: dict[str, str] = {}
        for each in self.elements("definedName"):  # several sheets may have one name
            name = each.get("name").casefold()
            found[name] = ",".join(filter(None, [found.get(name), each.text]))
        for sheet, part in self.sheets.items():
            quoted = sheet.replace("'", "''")
            for table in (self.root(target) for kind, target in self.links(part).values() if kind == "table"):
                if table is not None and (area := area_of(table.get("ref"))):
                    name, start = table.get("displayName", "").casefold(), f"'{quoted}'!{address(area[:2])}"
                    found[name] = f"{start}:{address((area.bottom - int(table.get('totalsRowCount', 0)), area.right))}"
                    found[f"{name}[#all]"] = f"{start}:{address(area[2:])}"
        return found

    @cached_property
    def spill_mark(self) -> str:
        """The `cm` of a cell whose formula spills. To ask for it adds what it points to."""
        if not (part := self.linked(self.main, "sheetMetadata")):
            kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheetMetadata+xml"
            empty = f'<metadata xmlns="{_MAIN}"><metadataTypes/></metadata>'
            self.link(self.main, "sheetMetadata", part := self.add_part("xl/metadata.xml", kind, empty.encode()))
        if self.root(part).find("{*}metadataTypes/*[@name='XLDAPR']") is None:
            root, (own_type, *blocks) = self.amended(part), etree.fromstring(_SPILLING)
            _append(root[0], own_type)
            blocks[1].find(".//{*}rc").set("t", str(len(root[0])))
            at = sum(name_of(each) not in ("valueMetadata", "extLst") for each in root)
            root[at:at] = blocks
        return "1"

    def format_of(self, cell: Element) -> str:
        style, codes = int(cell.get("s", 0)), self.number_formats
        return codes[style] if style < len(codes) else "General"

    def style_of(self, cell: Element) -> Element:
        styles = self.root(self.linked(self.main, "styles"))
        style = None if styles is None else styles.find(f"{{*}}cellXfs/{{*}}xf[{int(cell.get('s', 0)) + 1}]")
        if style is None:
            raise ToolError("its styles are missing. Open it in Excel and save it again")
        return style

    def set_format(self, cell: Element, code: str) -> None:
        """Gives the cell a number format, and leaves the rest of its style."""

        def change(styles: Element, style: Element) -> None:
            if (formats := styles.find("{*}numFmts")) is None:
                styles.insert(0, formats := styles.makeelement(f"{{{_MAIN}}}numFmts"))
            taken = (int(each.get("numFmtId")) for each in styles.iter("{*}numFmt"))
            number = str(max([_FIRST_OWN_FORMAT - 1, *taken]) + 1)
            _append(formats, styles.makeelement(f"{{{_MAIN}}}numFmt", numFmtId=number, formatCode=code))
            style.attrib.update({"numFmtId": number, "applyNumberFormat": "1"})

        self._restyle(cell, f"format {code}", change)

    def set_bold(self, cell: Element) -> None:
        def change(styles: Element, style: Element) -> None:
            font = deepcopy(styles.find("{*}fonts")[int(style.get("fontId", 0))])
            etree.strip_elements(font, "{*}b")
            font.insert(0, font.makeelement(f"{{{_MAIN}}}b"))
            style.attrib.update({"fontId": _append(styles.find("{*}fonts"), font), "applyFont": "1"})

        self._restyle(cell, "bold", change)

    def _restyle(self, cell: Element, name: str, change: Callable[[Element, Element], None]) -> None:
        if (key := (cell.get("s", "0"), name)) not in self._restyled:
            style, styles = deepcopy(self.style_of(cell)), self.amended(self.linked(self.main, "styles"))
            change(styles, style)
            self._restyled[key] = _append(styles.find("{*}cellXfs"), style)
            self.__dict__.pop("number_formats", None)
        cell.set("s", self._restyled[key])

    def elements(self, name: str) -> list[Element]:
        """The elements of that name in the workbook's own part."""
        root = self.root(self.main) if self.main.endswith(".xml") else None
        return [] if root is None else list(root.iter("{*}" + name))

    def says(self, name: str, attribute: str) -> bool:
        return any(is_on(each, attribute) for each in self.elements(name))


def _append(holder: Element, element: Element) -> str:
    """Adds to a counted list, and gives the index."""
    holder.append(element)
    holder.set("count", str(len(holder)))
    return str(len(holder) - 1)


def is_on(element: Element, attribute: str) -> bool:
    return element.get(attribute) in ("1", "true")


def is_date_format(code: str) -> bool:
    return bool(re.search("[yd]", re.sub(r'"[^"]*"|\[[^]]*\]|\\.', "", code.lower())))
