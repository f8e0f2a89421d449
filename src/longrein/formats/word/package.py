"""A Word file's zip of XML parts. python-docx refuses templates, macros and Strict, and rewrites every part."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Collection, Iterator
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
    b"http://purl.oclc.org/ooxml/wordprocessingml/main": W[1:-1].encode(),
    b"http://purl.oclc.org/ooxml/officeDocument/relationships": R[1:-1].encode(),
}
OFF = ("0", "false", "off")
CURE = "open it in Word and save it as .docx"
DAMAGED = "it is damaged or incomplete; try Open and Repair in Word, or get another copy"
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


def within(parent: Element, *names: str) -> Iterator[Element]:
    """The children with these names, also those that a content control or the like wraps."""
    for child in parent[:1] if name_of(parent) == "AlternateContent" else parent:
        if name_of(child) in names:
            yield child
        else:
            yield from within(child, *names)


def is_on(element: Element, path: str) -> bool:
    return find(element, path) is not None and value(element, path) not in OFF


def integer(text: str | None, default: int = 0) -> int:
    try:
        return int(text or "")
    except ValueError:
        return default


class Package:
    def __init__(self, data: bytes) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except ZIP_ERRORS:
            raise ToolError(_why_no_zip(data)) from None
        if data.startswith(b"\xd0\xcf\x11\xe0"):  # a .doc holds its theme as a zip, which zipfile finds
            raise ToolError(_why_no_zip(data))
        if sum(member.file_size for member in self._zip.infolist()) > MAX_UNPACKED_BYTES:
            raise ToolError("it unpacks to over 500 MB; split it, or compress its pictures")
        self.names = {name.lower().replace("\\", "/"): name for name in self._zip.namelist()}
        self._roots: dict[str, Element] = {}
        self._links: dict[str, dict[str, tuple[str, str]]] = {}
        self._strict_parts: set[str] = set()
        self.main = self.linked("", "officeDocument") or "word/document.xml"
        if find(self.root(self.main), "body") is None:
            raise ToolError("it is a zip with no Word document inside; check that its name has the right ending")

    def root(self, part: str) -> Element:
        """A part's XML, with the Strict format's namespaces made the usual ones. None if there is no such part."""
        if part not in self._roots and part in self.names:
            try:
                xml = self._zip.read(self.names[part])
                for strict, usual in STRICT_NAMESPACES.items():
                    if strict in xml:
                        self._strict_parts.add(part)
                        xml = xml.replace(strict, usual)
                self._roots[part] = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
            except (*ZIP_ERRORS, etree.XMLSyntaxError):
                raise ToolError(DAMAGED) from None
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

    def children(self, kind: str, name: str) -> list[Element]:
        """The elements of one name at the top of the styles, numbering, settings, notes or comments."""
        root = self.root(self.linked(self.main, kind))
        return [] if root is None else list(root.iterchildren(W + name))

    def saved(self, changed_roots: Collection[Element]) -> bytes:
        """The file with these parts written anew. Members keep their order and dates, so the result is repeatable."""
        changed = {self.names[part]: part for part, root in self._roots.items() if root in changed_roots}
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for member in self._zip.infolist():
                try:
                    content = self._zip.read(member)
                except ZIP_ERRORS:
                    raise ToolError(DAMAGED) from None
                if part := changed.get(member.filename):
                    content = etree.tostring(self._roots[part], encoding="UTF-8", standalone=True)
                    if part in self._strict_parts:
                        for strict, usual in STRICT_NAMESPACES.items():
                            content = content.replace(usual, strict)
                archive.writestr(copy(member), content)
        return output.getvalue()


def _why_no_zip(data: bytes) -> str:
    start = data[:200].removeprefix(b"\xef\xbb\xbf").lstrip()
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        if "EncryptedPackage".encode("utf-16-le") in data:
            return "it is locked with a password; open it in Word and save a copy without one"
        return f"it is in Word's old binary format (.doc); {CURE}"
    if start.startswith(b"{\\rtf"):
        return f"it is an RTF file under a Word name; {CURE}"
    if start.startswith((b"<", b"MIME-Version")):
        return f"it is a web page or XML under a Word name; {CURE}"
    if start.startswith(b"PK"):
        return DAMAGED
    return "it is not a Word file, whatever its name says" if data else "it is empty"
