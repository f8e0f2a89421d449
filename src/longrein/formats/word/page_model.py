"""Makes a PDF of a Word file with no Office: describes how it looks, for `pages.typ` to set. Lengths are in points."""

import io
import re
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.formats.fonts import fonts_for
from longrein.formats.markdown import columns_of
from longrein.formats.package import EMUS, Element, R, W, find, name_of, value
from longrein.formats.typesetting import typeset
from longrein.formats.word.appearance import (
    SIDES,
    TWIPS,
    Holders,
    border_of,
    colour_of,
    first_setting,
    is_set,
    look_of_paragraph,
    page_of,
)
from longrein.formats.word.inline import DRAWINGS, Inline
from longrein.formats.word.numbering import Numbering
from longrein.formats.word.package import OFF, Package, integer, is_on, within
from longrein.formats.word.pieces import Piece, text_of
from longrein.formats.word.styles import Styles
from longrein.machine.text import has_chinese, is_mostly_chinese

_LONG_CELL_CHARS = 400


class NeedsOfficeError(ToolError):
    def __init__(self, what: str) -> None:
        super().__init__(f"it has {what}, which only LibreOffice can put in a PDF. Install that, or make a .docx")


def pdf_of_word_file(data: bytes) -> bytes:
    """Raises `ToolError` for a part that cannot be drawn."""
    with tempfile.TemporaryDirectory() as folder:
        model = _PageModel(Package(data), Path(folder)).described()
        return typeset(Path(__file__).with_name("pages.typ").read_bytes(), model, Path(folder))


class _PageModel:
    """Pictures are put in `folder`."""

    def __init__(self, package: Package, folder: Path) -> None:
        self._package, self._folder, self._styles = package, folder, Styles(package)
        self._numbering = Numbering(package, self._styles)
        self._defaults = [each for holder in package.children("styles", "docDefaults") for each in holder]
        self._part, self._inline = package.main, Inline(package, package.main, self._styles)
        self._section = find(package.root(package.main), "body/sectPr")
        self._page = page_of(self._section)
        self._setting = cache(first_setting)

    def described(self) -> Json:
        root = self._package.root(self._package.main)
        sections = list(root.iter(W + "sectPr"))
        if len(sections) > 1 or integer(first_setting((self._section,), "cols", "num"), 1) > 1:
            raise NeedsOfficeError("several sections or columns")
        body = list(self._blocks(find(root, "body"), ()))
        text = "".join(each.text or "" for each in root.iter(W + "t"))
        title = next((each["title"] for each in body if each.get("level")), "")
        margins = {kind: [self._margin(kind, is_first) for is_first in (True, False)] for kind in ("header", "footer")}
        about = {"language": "zh" if is_mostly_chinese(text) else "en", "fonts": fonts_for("", "", False).families}
        return about | {"title": title, "page": self._page, "margins": margins, "body": body}

    def _margin(self, kind: str, is_first: bool) -> list[Json]:
        wanted = "first" if is_first and is_on(self._section, "titlePg") else "default"
        path = f"{W}{kind}Reference[@{W}type='{wanted}']"
        if self._section is None or (reference := self._section.find(path)) is None:
            return []
        self._part = self._package.target(self._package.main, reference.get(R + "id"))
        self._inline = Inline(self._package, self._part, self._styles)
        return list(self._blocks(self._package.root(self._part), ()))

    def _blocks(self, parent: Element, outer: Holders) -> Iterator[Json]:
        for block in within(parent, "p", "tbl", "altChunk"):
            if name_of(block) == "altChunk":
                raise NeedsOfficeError("an inserted document")
            yield from [self._table(block)] if name_of(block) == "tbl" else self._paragraph(block, outer)

    def _paragraph(self, paragraph: Element, outer: Holders) -> Iterator[Json]:
        styles = (*self._styles.of_paragraph(paragraph), *outer, *self._defaults)
        pieces = [piece for piece in self._inline.pieces(paragraph, ()) if "hidden" not in piece.look]
        text, (label, _) = text_of(pieces), self._numbering.next_label(paragraph)
        own = (paragraph, *([self._numbering.last_level] if label else ()), *styles)
        size = integer(first_setting((find(paragraph, "pPr"), *styles), "rPr/sz"), 20) / 2
        groups: list[list[Json]] = [[]]
        for piece in pieces:
            if piece.node is not None and piece.node.get(W + "type") == "page" and not outer:
                groups.append([])
            else:
                groups[-1] += self._spans(piece, styles, has_chinese(text), own)
        size = max((span.get("size", 0) for spans in groups for span in spans), default=0) or size
        look = look_of_paragraph(own, size, has_chinese(text + label))
        if label:
            width = -look["first"] if -look["first"] > size * 0.5 * columns_of(label) else 0
            letters = self._letters((find(paragraph, "pPr"), *styles), has_chinese(label))
            groups[0].insert(0, letters | {"kind": "label", "text": f"{label}\xa0", "width": width})
        if not outer and is_set(own, "pPr/pageBreakBefore"):
            yield {"kind": "break"}
        level = 0 if outer or not text.strip() else self._styles.heading_level(paragraph)
        for index, spans in enumerate(groups):
            yield from [{"kind": "break"}] if index else []
            yield from [look | {"spans": spans, "level": level, "title": text}] if spans or len(groups) == 1 else []

    def _spans(self, piece: Piece, styles: Holders, is_in_chinese: bool, own: Holders) -> list[Json]:
        node, name = piece.node, name_of(piece.node) if piece.node is not None else ""
        if piece.origin == "an equation":
            raise NeedsOfficeError(piece.origin)
        if name in DRAWINGS:
            return [self._picture(node)]
        if name in ("footnoteReference", "endnoteReference"):
            kind = name.removesuffix("Reference")
            notes = (
                each for each in self._package.children(f"{kind}s", kind) if each.get(W + "id") == node.get(W + "id")
            )
            return [{"kind": "note", "text": "".join(text.text or "" for each in notes for text in each.iter(W + "t"))}]
        if piece.kind == "mark":
            return []
        if name in ("tab", "ptab"):
            stops = (each for holder in own for each in holder.iterfind(f"{W}pPr/{W}tabs/*"))
            return [
                {
                    "kind": "tab",
                    "fills": name == "ptab" or any(each.get(W + "val") in ("right", "center") for each in stops),
                }
            ]
        run = None if node is None else next(node.iterancestors(W + "r"), None)
        letters = self._letters((run, *self._styles.chain(value(run, "rPr/rStyle")), *styles), is_in_chinese)
        link = None if run is None else next(run.iterancestors(W + "hyperlink"), None)
        address = "" if link is None else self._package.target(self._part, link.get(R + "id"))
        kind = next((field.name for field in piece.fields if field.name in ("PAGE", "NUMPAGES")), "text")
        # Typst lets a long word run past the margin, and drops the spaces at a line's end.
        text = re.sub(r"[A-Za-z0-9]{40}(?=[A-Za-z0-9])", lambda word: f"{word[0]}\u200b", piece.text)
        text = "\n" if name in ("br", "cr") else re.sub(r" {2,}", lambda gap: "\xa0" * len(gap[0]), text)
        return [letters | {"kind": kind, "text": text, "link": address}]

    def _letters(self, holders: Holders, is_in_chinese: bool) -> Json:
        def setting(name: str, attribute: str = "val") -> str | None:
            nearest = first_setting(holders[:1], f"rPr/{name}", attribute)
            return nearest if nearest is not None else self._setting(holders[1:], f"rPr/{name}", attribute)

        fonts = fonts_for(setting("rFonts", "ascii") or "", setting("rFonts", "eastAsia") or "", is_in_chinese)
        switches = {"bold": "b", "italic": "i", "strike": "strike", "underline": "u"}
        look: Json = {key: setting(name) not in (None, "none", *OFF) for key, name in switches.items()}
        return look | {
            "size": integer(setting("sz"), 20) / 2,
            "colour": colour_of(setting("color")) or "000000",
            "fill": colour_of(setting("shd", "fill")),
            "script": setting("vertAlign"),
            "fonts": fonts.families,
            "thicken": look["bold"] and is_in_chinese and not fonts.has_bold_chinese,
            "link": "",
        }

    def _picture(self, drawing: Element) -> Json:
        from PIL import Image

        frame, blip = drawing[0], drawing.find(".//{*}graphicData/{*}pic/{*}blipFill/{*}blip")
        if blip is None or blip.get(R + "embed") is None:
            raise NeedsOfficeError("a chart, a shape or a text box")
        content = self._package.content(self._package.target(self._part, blip.get(R + "embed")))
        file, cut = self._folder / f"picture{len(list(self._folder.iterdir()))}", find(blip.getparent(), "srcRect")
        try:
            with Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP"]) as image:
                left, top, right, bottom = (0 if cut is None else integer(cut.get(side)) / 1e5 for side in "ltrb")
                kept = image.crop(
                    (left * image.width, top * image.height, (1 - right) * image.width, (1 - bottom) * image.height)
                )
                is_a_photo = image.format == "JPEG"
                kept.convert("RGB" if is_a_photo else "RGBA").save(file, "JPEG" if is_a_photo else "PNG", quality=92)
        except OSError:
            raise NeedsOfficeError("a picture that is no PNG or JPEG") from None
        width, height = (integer(find(frame, "extent").get(each)) / EMUS for each in ("cx", "cy"))
        placed = {"kind": "picture", "file": file.name, "width": width, "height": height, "x": None}
        return placed | (self._floating(frame, width) if find(frame, "wrapNone") is not None else {})

    def _floating(self, frame: Element, width: float) -> Json:
        across, down, page = find(frame, "positionH"), find(frame, "positionV"), self._page
        start, end = (
            (0, page["width"])
            if across.get("relativeFrom") == "page"
            else (page["left"], page["width"] - page["right"])
        )
        share = {"center": 0.5, "right": 1}.get(across.findtext("{*}align"), 0)
        x = start + share * (end - start - width) + integer(across.findtext("{*}posOffset")) / EMUS
        top = {"page": 0, "margin": page["top"]}.get(down.get("relativeFrom"))
        return {"x": x, "y": (top or 0) + integer(down.findtext("{*}posOffset")) / EMUS, "from_page": top is not None}

    def _table(self, table: Element) -> Json:
        styles = self._styles.chain(value(table, "tblPr/tblStyle"))
        widths = [integer(each.get(W + "w")) / TWIPS for each in table.iterfind(f"{W}tblGrid/*[@{W}w]")]
        rows, described = list(within(table, "tr")), {"head": list[Json](), "cells": list[Json]()}
        firsts = [each for style in styles for each in style.iterfind(f"{W}tblStylePr[@{W}type='firstRow']")]
        above: dict[int, Json] = {}
        for index, row in enumerate(rows):
            is_heading = not index and first_setting((table,), "tblPr/tblLook", "firstRow") not in OFF
            outer, column = (table, *(firsts if is_heading else ()), *styles), 0
            for cell in within(row, "tc"):
                across = integer(value(cell, "tcPr/gridSpan"), 1)
                edges = (not index, not column, index == len(rows) - 1, column + across >= len(widths))
                if first_setting((cell,), "tcPr/vMerge") in ("", "continue") and column in above:
                    above[column]["down"] += 1
                else:
                    above[column] = self._cell(cell, outer, edges) | {"across": across, "down": 1}
                    described["head" if is_on(row, "trPr/tblHeader") and not described["cells"] else "cells"].append(
                        above[column]
                    )
                column += across
            if column != len(widths):
                raise NeedsOfficeError("a table with uneven rows")
        return described | {"kind": "table", "widths": widths, "is_centred": value(table, "tblPr/jc") == "center"}

    def _cell(self, cell: Element, outer: Holders, edges: tuple[bool, ...]) -> Json:
        borders = {}
        for side, is_edge, inner in zip(SIDES, edges, ("insideH", "insideV") * 2, strict=True):
            own = border_of((cell, *outer), f"tcPr/tcBorders/{side}")
            borders[side] = own or border_of(outer, f"tblPr/tblBorders/{side if is_edge else inner}")
        return {
            "blocks": list(self._blocks(cell, outer)),
            "fill": colour_of(first_setting((cell, *outer), "tcPr/shd", "fill")),
            "anchor": {"center": "center", "bottom": "bottom"}.get(value(cell, "tcPr/vAlign"), "top"),
            "borders": borders,
            "is_long": sum(map(len, cell.itertext())) > _LONG_CELL_CHARS,
        }
