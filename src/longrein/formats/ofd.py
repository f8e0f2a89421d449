"""Reads an OFD file, China's format for invoices and official papers. Its pages are laid out as a PDF's are."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import ofdkit

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.document import Document
from longrein.formats.package import Element, OfficePackage
from longrein.formats.pdf.geometry import Box, Frame, Page, Stroke, Word
from longrein.formats.pdf.layout import blocks_of

_POINTS = 72 / 25.4  # in a millimetre
_DAMAGED = "it is damaged, or locked with a password"
_PRIVATE = re.compile("[\ue000-\uf8ff]")  # what such a character shows is known only to the file's own font


def read(path: Path) -> Document:
    package = OfficePackage(path.read_bytes(), _DAMAGED)
    try:
        with ofdkit.open(path) as file:
            pages = [_page(each, package) for each in file.pages]
            gaps = ["Some of it is damaged, and was not read."] if file.warnings else []
            title = file.info.title or ""
    except ofdkit.OFDError as error:
        raise ToolError(f"{_DAMAGED} ({error})") from None
    if blank := [str(page.number) for page in pages if not page.words]:
        gaps.append(say("pages-without-text", ", ".join(blank)))
    if any("\ufffd" in word.text for page in pages for word in page.words):
        gaps.append(say("characters-unidentified"))
    return Document(blocks_of(pages), title, gaps=gaps)


def _page(source: ofdkit.Page, package: OfficePackage) -> Page:
    left, top, width, height = (each * _POINTS for each in source.box)
    paper, words, strokes = Box(left, top, left + width, top + height), {}, list[Stroke]()
    for run in source.runs:
        x, y, size = run.x * _POINTS, run.y * _POINTS, max(run.size * _POINTS, 1)
        text = _PRIVATE.sub("\ufffd", " ".join(run.text.split()))
        if text and paper.holds(word := Word(x, y - 0.8 * size, x + run.width * _POINTS, y + 0.2 * size, text)):
            words[text, round(x), round(y)] = word  # once, though it is printed again to look bold
    for layer in _layers((source.location or "").lower(), package):
        for shape in layer.iter("{*}PathObject"):
            with suppress(ValueError):
                strokes += _strokes(shape)
    return Page(source.index + 1, paper, list(words.values()), *Frame(0).rules(strokes))


def _layers(page: str, package: OfficePackage) -> Iterator[Element]:
    """The page's content and that of its templates, in which an invoice has its rules."""
    if (own := package.root(page)) is None:
        return
    yield own
    used, folder = {each.get("TemplateID") for each in own.iter("{*}Template")}, page.partition("/")[0]
    if used and (document := package.root(f"{folder}/document.xml")) is not None:
        for each in document.iter("{*}TemplatePage"):
            part = posixpath.normpath(posixpath.join(folder, each.get("BaseLoc", ""))).lstrip("/").lower()
            if each.get("ID") in used and part in package.names:
                yield package.root(part)


def _strokes(shape: Element) -> Iterator[Stroke]:
    """Its straight lines, with y running upwards as in a PDF file."""
    left, top, _, _ = map(float, shape.get("Boundary", "").split())
    a, b, c, d, e, f = map(float, shape.get("CTM", "1 0 0 1 0 0").split())
    first = last = (0.0, 0.0)
    for step, numbers in re.findall(r"([A-Z])([^A-Z]*)", shape.findtext("{*}AbbreviatedData") or ""):
        point = first
        if step != "C":
            x, y = map(float, numbers.split()[-2:])
            point = (left + a * x + c * y + e) * _POINTS, -(top + b * x + d * y + f) * _POINTS
        if step in "LC":
            yield last, point
        first, last = point if step in "MS" else first, point
