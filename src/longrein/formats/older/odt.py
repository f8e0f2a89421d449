"""Strikes out an .odt file's hidden text, puts its comments in line, and reads its headers and footers."""

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.document import Block
from longrein.formats.package import MAX_UNPACKED_BYTES, Element, OfficePackage, name_of

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"


def prepared(data: bytes) -> tuple[bytes, list[Block]]:
    package = OfficePackage(data, "it is damaged, or locked with a password")
    if package.unpacked_bytes > MAX_UNPACKED_BYTES:
        raise ToolError(say("too-large-unpacked"))
    parts = [root for name in ("content.xml", "styles.xml") if (root := package.root(name)) is not None]
    asides: list[Block] = []
    for root in parts:
        for look in root.iter(f"{_STYLE}text-properties"):
            if look.get(f"{_TEXT}display") == "none":
                look.set(f"{_STYLE}text-line-through-style", "solid")
        for comment in list(root.iter("{*}annotation")):
            if text := " ".join(_paragraphs(comment)):  # a formula has annotations of another kind
                author = comment.findtext("{*}creator")
                comment.clear(keep_tail=True)
                comment.tag = f"{_TEXT}span"
                comment.text = f"[comment by {author}: {text}]" if author else f"[comment: {text}]"
        for margin in root.iterfind(f".//{_STYLE}master-page/*"):
            asides += (Block(text, place=name_of(margin).partition("-")[0]) for text in _paragraphs(margin))
    return package.saved(parts), asides


def _paragraphs(element: Element) -> list[str]:
    texts = (" ".join("".join(each.itertext()).split()) for each in element.iter(f"{_TEXT}p"))
    return [text for text in texts if text]
