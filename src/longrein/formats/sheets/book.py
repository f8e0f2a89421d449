"""An .xlsx file's parts: its sheets, and how its cells are formatted."""

import re
from functools import cached_property

from longrein.formats.package import Element, OfficePackage, R

DAMAGED = "it is damaged, locked with a password, or no workbook"
BUILT_IN_FORMATS = {2: "0.00", 9: "0%", 10: "0.00%", 49: "@"}
BUILT_IN_FORMATS |= dict.fromkeys([*range(14, 18), 22, *range(27, 32), 36, *range(50, 55), 57, 58], "yyyy-mm-dd")


class Book(OfficePackage):
    def __init__(self, data: bytes) -> None:
        super().__init__(data, DAMAGED)
        self.main = self.linked("", "officeDocument")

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

    def elements(self, name: str) -> list[Element]:
        """The elements of that name in the workbook's own part."""
        root = self.root(self.main) if self.main.endswith(".xml") else None
        return [] if root is None else list(root.iter("{*}" + name))

    def says(self, name: str, attribute: str) -> bool:
        return any(is_on(each, attribute) for each in self.elements(name))


def is_on(element: Element, attribute: str) -> bool:
    return element.get(attribute) in ("1", "true")


def is_date_format(code: str) -> bool:
    return bool(re.search("[yd]", re.sub(r'"[^"]*"|\[[^]]*\]|\\.', "", code.lower())))
