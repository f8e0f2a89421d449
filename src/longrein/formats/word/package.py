"""A Word file's zip of XML parts. python-docx refuses templates, macros and Strict, and rewrites every part."""

import io
import zipfile
from collections.abc import Iterator

from longrein.core.errors import ToolError
from longrein.formats.package import MAX_UNPACKED_BYTES, Element, OfficePackage, W, find, name_of, value

DOCUMENT_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
OFF = ("0", "false", "off")
CURE = "open it in Word and save it as .docx"
DAMAGED = "it is damaged or incomplete; try Open and Repair in Word, or get another copy"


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


class Package(OfficePackage):
    def __init__(self, data: bytes) -> None:
        # A .doc holds its theme as a zip, which zipfile finds.
        if data.startswith(b"\xd0\xcf\x11\xe0") or not zipfile.is_zipfile(io.BytesIO(data)):
            raise ToolError(_why_no_zip(data))
        super().__init__(data, DAMAGED)
        if self.unpacked_bytes > MAX_UNPACKED_BYTES:
            raise ToolError("it unpacks to over 500 MB; split it, or compress its pictures")
        self.main = self.linked("", "officeDocument") or "word/document.xml"
        if find(self.root(self.main), "body") is None:
            raise ToolError("it is a zip with no Word document inside; check that its name has the right ending")

    def story_parts(self) -> list[str]:
        """The parts that hold text."""
        kinds = ("header", "footer", "footnotes", "endnotes", "comments")
        return [
            self.main,
            *(part for kind, part in self.links(self.main).values() if kind in kinds and part in self.names),
        ]

    def stories(self) -> list[Element]:
        return [self.root(part) for part in self.story_parts()]

    def part_of(self, element: Element) -> str:
        root = element.getroottree().getroot()
        return next(part for part in self.story_parts() if self.root(part) is root)

    def children(self, kind: str, name: str) -> list[Element]:
        """The elements of one name at the top of the styles, numbering, settings, notes or comments."""
        root = self.root(self.linked(self.main, kind))
        return [] if root is None else list(root.iterchildren(W + name))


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
