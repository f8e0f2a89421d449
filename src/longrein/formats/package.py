"""An Office file's zip of XML parts. The usual libraries rewrite every part, and drop what they do not know."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Collection
from copy import copy
from itertools import count
from typing import Any, TypeAlias
from urllib.parse import unquote

from lxml import etree

from longrein.core.errors import ToolError

Element: TypeAlias = Any  # lxml has no types

MAX_UNPACKED_BYTES = 500_000_000
EMUS = 12700  # in a point
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
STRICT_NAMESPACES = {
    f"http://purl.oclc.org/ooxml/{area}/{name}".encode(): f"http://schemas.openxmlformats.org/{area}/2006/{name}".encode()
    for area, name in (("wordprocessingml", "main"), ("spreadsheetml", "main"), ("officeDocument", "relationships"))
}
_LINKS = "http://schemas.openxmlformats.org/package/2006/relationships"
_TYPES = "[content_types].xml"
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
        self._added: dict[str, bytes] = {}
        self._amended: set[str] = set()

    @property
    def unpacked_bytes(self) -> int:
        return sum(member.file_size for member in self._zip.infolist())

    @property
    def is_signed(self) -> bool:
        return any(part.startswith("_xmlsignatures/") for part in self.names)

    def content(self, part: str) -> bytes:
        try:
            return self._added.get(part) or self._zip.read(self.names[part])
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
            folder, root = posixpath.dirname(part), self.root(_links_part(part))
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

    def amended(self, part: str) -> Element:
        """A part's XML, to be changed. It is written anew when the file is saved."""
        self._amended.add(part)
        return self.root(part)

    def add_part(self, pattern: str, content_type: str, content: bytes) -> str:
        """Adds a part, and gives its name. In `pattern`, {} stands for whatever number makes that free."""
        part = next(name for name in map(pattern.format, count(1)) if name not in self.names)
        self.names[part], self._added[part] = part, content
        types = self.amended(_TYPES)
        etree.SubElement(types, types.tag.replace("}Types", "}Override"), PartName=f"/{part}", ContentType=content_type)
        return part

    def set_main_type(self, content_type: str) -> None:
        """Says what kind of file it is, such as a document and no template."""
        for each in self.amended(_TYPES):
            if each.get("ContentType", "").endswith(".main+xml"):
                each.set("ContentType", content_type)

    def link(self, part: str, kind: str, target: str, is_external: bool = False) -> str:
        """Adds a relationship to a part, or to an address. Gives its id."""
        if (holder := _links_part(part)) not in self.names:
            self.names[holder], self._added[holder] = holder, f'<Relationships xmlns="{_LINKS}"/>'.encode()
        key = next(each for each in map("rId{}".format, count(1)) if each not in self.links(part))
        written = target if is_external else posixpath.relpath(target, posixpath.dirname(part) or ".")
        attributes = {"Id": key, "Type": f"{R[1:-1]}/{kind}", "Target": written}
        attributes |= {"TargetMode": "External"} if is_external else {}
        etree.SubElement(self.amended(holder), f"{{{_LINKS}}}Relationship", attributes)
        self._links[part][key] = (kind, target)
        return key

    def unlink(self, part: str, key: str) -> None:
        holder = self.amended(_links_part(part))
        holder[:] = [each for each in holder if each.get("Id") != key]
        self.links(part).pop(key, None)

    def remove_linked(self, part: str, kind: str) -> None:
        """Removes the parts of that kind which hang on this one."""
        for key, (_, target) in [each for each in self.links(part).items() if each[1][0] == kind]:
            self.unlink(part, key)
            self.names.pop(target, None)
            types = self.amended(_TYPES)
            types[:] = [each for each in types if each.get("PartName", "").lower() != f"/{target}"]

    def saved(self, changed_roots: Collection[Element] = ()) -> bytes:
        """The file with these parts written anew. Members keep their order and dates, so the result is repeatable."""
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for part, name in self.names.items():
                is_changed = part in self._amended or self._roots.get(part) in changed_roots
                content = self._written(part) if is_changed else self.content(part)
                if part in self._added:
                    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
                else:
                    archive.writestr(copy(self._zip.getinfo(name)), content)
        return output.getvalue()

    def _written(self, part: str) -> bytes:
        content: bytes = etree.tostring(self._roots[part], encoding="UTF-8", standalone=True)
        if part in self._strict_parts:
            for strict, usual in STRICT_NAMESPACES.items():
                content = content.replace(usual, strict)
        return content


def _links_part(part: str) -> str:
    folder, leaf = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{leaf}.rels")
