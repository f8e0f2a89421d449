"""Reads a PDF file: its text where it has some, and its pictures where it is a scan."""

from collections import defaultdict
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

from pypdfium2 import PdfiumError, raw

from longrein.formats.document import Document
from longrein.formats.pdf import ocr
from longrein.formats.pdf.annotations import annotations_of
from longrein.formats.pdf.characters import UNKNOWN, PageText
from longrein.formats.pdf.drawing import Drawing, drawing_of
from longrein.formats.pdf.geometry import Frame, Word
from longrein.formats.pdf.layout import Layout
from longrein.formats.pdf.pages import opened
from longrein.machine.extras import has_extra, missing


def read(path: Path) -> Document:
    with opened(path) as pdf:
        reader = _Reader(pdf.formenv)
        for index in range(len(pdf)):
            try:
                with closing(pdf[index]) as page:
                    reader.add(page, index + 1)
            except PdfiumError:
                reader.gaps["Not read, because of damage: {pages}."].append(index + 1)
        gaps = [gap.replace("{pages}", _named(pages)) for gap, pages in reader.gaps.items()]
        for index in range(pdf.count_attachments()):
            gaps.append(f"The attached file {pdf.get_attachment(index).get_name()} was not read.")
        if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            gaps.append("The XFA form in this file was not read. Print it to a new PDF file from Adobe Reader.")
        return Document(reader.layout.blocks(), title=_title(pdf), gaps=gaps)


class _Reader:
    def __init__(self, form: Any) -> None:
        self.layout = Layout()
        self.gaps: dict[str, list[int]] = defaultdict(list)  # a sentence, and the pages of which it is true
        self._form = form
        self._recognised = 0

    def add(self, page: Any, number: int) -> None:
        drawing, annotations = drawing_of(page), annotations_of(page, self._form)
        text = PageText(page, drawing.strokes + annotations.strokes)
        directions = sorted(text.words, key=lambda each: -sum(len(word.text) for word in text.words[each]))
        degrees = directions[0] if directions else page.get_rotation()
        words, frame = text.words[degrees], Frame(degrees)
        covered = _covered(page, drawing)
        is_garbled = text.unknown > 0.2 * text.count
        is_scan = _is_scan(page, drawing, text, covered)
        if is_garbled:
            words = [word for word in words if UNKNOWN not in word.text]
        if is_garbled or is_scan:
            cause = "the fonts do not say which characters they show" if is_garbled else "it is a scan or a picture"
            if recognised := self._recognise(page, number, cause):
                words = [word for word in words if word.text.replace(" ", "") not in recognised]
                directions = []
        elif text.unknown:
            self.gaps[f"Some characters on {{pages}} could not be identified, and stand as {UNKNOWN}."].append(number)
        if covered > 0.1 and not (is_scan or is_garbled or text.hidden):
            self.gaps["The pictures on {pages} were not read."].append(number)
        if annotations.has_attachment:
            self.gaps["The files attached to {pages} were not read."].append(number)
        drawing.add_boxes_to(words, frame)
        annotations.add_to(words, frame)
        self.layout.add(number, words, text.rules(degrees), is_recognised=text.hidden > text.count / 2)
        for other in directions[1:]:
            self.layout.add_aside(number, text.words[other])

    def _recognise(self, page: Any, number: int, cause: str) -> str:
        """Adds what OCR finds on the page, or else a gap. Gives the text found, without spaces."""
        unread = f"The text on {{pages}} was not read: {cause}"
        if not has_extra("ocr"):
            self.gaps[f"{unread}. {missing('ocr', 'Reading it')}"].append(number)
            return ""
        if self._recognised >= ocr.MOST_PAGES:
            self.gaps[f"{unread}, and {ocr.LIMIT}"].append(number)
            return ""
        self._recognised += 1
        width, height = page.get_size()
        scale = ocr.scale_for(width, height)
        words, rules = ocr.recognise(page.render(scale=scale).to_pil(), scale)
        if not words:
            self.gaps["No text was recognised on {pages}."].append(number)
        self.layout.add(number, words, rules, is_recognised=True)
        return "".join(word.text for word in words).replace(" ", "")


def _covered(page: Any, drawing: Drawing) -> float:
    """The share of the page that pictures take."""
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in drawing.pictures)
    return float(area / max(page.get_width() * page.get_height(), 1))


def _is_scan(page: Any, drawing: Drawing, text: PageText, covered: float) -> bool:
    """Whether the page is a picture, or letters drawn as shapes, with no more text than a stamp or a page number."""
    if not text.count:
        return covered > 0.01 or drawing.curves > 100
    if text.hidden > text.count / 2 or (covered < 0.25 and drawing.curves < 3000):
        return False
    inner: list[Word] = []
    for degrees, words in text.words.items():
        if degrees % 90 == 0:  # slanted text is a watermark
            sheet = Frame(degrees).box(*page.get_bbox())
            inner += [word for word in words if abs(word.middle - sheet.middle) < 0.38 * sheet.height]
    return sum(len(word.text) for word in inner) < 40


def _title(pdf: Any) -> str:
    try:
        return " ".join(pdf.get_metadata_value("Title").split())
    except UnicodeError:
        return ""


def _named(pages: list[int]) -> str:
    """Such as "pages 1-3, 7"."""
    runs = [[page for _, page in run] for _, run in groupby(enumerate(pages), lambda pair: pair[1] - pair[0])]
    names = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"pages {names}" if len(pages) > 1 else f"page {names}"
