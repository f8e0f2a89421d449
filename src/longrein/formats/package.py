"""An Office file's zip of XML parts. The usual libraries rewrite every part, and drop what they do not know."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Collection
from copy import copy
from typing import Any, TypeAlias
from urllib.parse import unquote

from lxml import etree

from longrein.core.errors import ToolError

Element: TypeAlias = Any  # lxml has no types

MAX_UNPACKED_BYTES = 500_000_000
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
STRICT_NAMESPACES = {
    f"http://purl.oclc.org/ooxml/{area}/{name}".encode(): f"http://schemas.openxmlformats.org/{area}/2006/{name}".encode()
    for area, name in (("wordprocessingml", "main"), ("spreadsheetml", "main"), ("officeDocument", "relationships"))
}
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


def name_of(element: Element) -> str:
    """An element's name without its namespace."""
    return str(element.tag).rpartition("}")[2]


def value(element: Element, path: str, default: str = "") -> str:
    """The `val` of what lies at a path such as "pPr/pStyle". The element may be None."""
    found = find(element, path)
    if found is None:
        return default
    return str(next((text for key, text in found.attrib.items() if key.endswith("}val") or key == "val"), default))


def find(element: Element, path: str) -> Element:
    """What lies at a path such as "pPr/numPr", or None."""
    for name in path.split("/"):
        if element is not None:
            element = next(element.iterchildren("{*}" + name), None)
    return element


class OfficePackage:
    """An Office file's parts, by their names in lower case. `damage` is what to say if it cannot be read."""

    def __init__(self, data: bytes, damage: str) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except ZIP_ERRORS:
            raise ToolError(damage) from None
        self.names = {name.lower().replace("\\", "/"): name for name in self._zip.namelist()}
        self._damage = damage
        self._roots: dict[str, Element] = {}
        self._links: dict[str, dict[str, tuple[str, str]]] = {}
        self._strict_parts: set[str] = set()

    @property
    def unpacked_bytes(self) -> int:
        return sum(member.file_size for member in self._zip.infolist())

    def content(self, part: str) -> bytes:
        try:
            return self._zip.read(self.names[part])
        except (*ZIP_ERRORS, KeyError):
            raise ToolError(self._damage) from None

    def size_of(self, part: str) -> int:
        return self._zip.getinfo(self.names[part]).file_size

    def start_of(self, part: str) -> bytes:
        try:
            with self._zip.open(self.names[part]) as file:
                return file.read(4096)
        except ZIP_ERRORS:
            raise ToolError(self._damage) from None

    def root(self, part: str) -> Element:
        """A part's XML, with the Strict format's namespaces made the usual ones. None if there is no such part."""
        if part not in self._roots and part in self.names:
            try:
                xml = self.content(part)
                for strict, usual in STRICT_NAMESPACES.items():
                    if strict in xml:
                        self._strict_parts.add(part)
                        xml = xml.replace(strict, usual)
                self._roots[part] = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
            except etree.XMLSyntaxError:
                raise ToolError(self._damage) from None
        return self._roots.get(part)

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the target of each of a part's relationships, by id."""
        if part not in self._links:
            folder, leaf = posixpath.split(part)
            root = self.root(posixpath.join(folder, "_rels", f"{leaf}.rels"))
            self._links[part] = {}
            for link in [] if root is None else root.iterchildren("{*}Relationship"):
                target = link.get("Target", "")
                if link.get("TargetMode") != "External":
                    target = posixpath.normpath(posixpath.join(folder, unquote(target))).lstrip("/").lower()
                self._links[part][link.get("Id")] = (link.get("Type", "").rpartition("/")[2], target)
        return self._links[part]

    def target(self, part: str, link_id: str | None) -> str:
        return self.links(part).get(link_id or "", ("", ""))[1]

    def linked(self, part: str, kind: str) -> str:
        return next((target for each, target in self.links(part).values() if each == kind), "")

    def saved(self, changed_roots: Collection[Element], without: Collection[str] = ()) -> bytes:
        """The file with these parts written anew. Members keep their order and dates, so the result is repeatable."""
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for part, name in self.names.items():
                if part not in without:
                    is_changed = self._roots.get(part) in changed_roots
                    content = self._written(part) if is_changed else self.content(part)
                    archive.writestr(copy(self._zip.getinfo(name)), content)
        return output.getvalue()

    def _written(self, part: str) -> bytes:
        content: bytes = etree.tostring(self._roots[part], encoding="UTF-8", standalone=True)
        if part in self._strict_parts:
            for strict, usual in STRICT_NAMESPACES.items():
                content = content.replace(usual, strict)
        return content
