"""Reads a PDF file: its text where it has some, and its pictures where it is a scan."""

from collections import defaultdict
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

from pypdfium2 import PdfiumError, raw

from longrein.core.words import say
from longrein.formats import scans
from longrein.formats.document import Document
from longrein.formats.pdf import ocr
from longrein.formats.pdf.annotations import annotations_of
from longrein.formats.pdf.characters import UNKNOWN, PageText
from longrein.formats.pdf.drawing import Drawing, drawing_of
from longrein.formats.pdf.garbage import agree, is_garbage
from longrein.formats.pdf.geometry import Frame, Page, Word
from longrein.formats.pdf.layout import blocks_of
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
            gaps.append(say("attached-file-unread", pdf.get_attachment(index).get_name()))
        if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            gaps.append(say("xfa-unread"))
        return Document(blocks_of(reader.pages), title=_title(pdf), gaps=gaps)


class _Reader:
    def __init__(self, form: Any) -> None:
        self.pages: list[Page] = []
        self.gaps: dict[str, list[int]] = defaultdict(list)  # a sentence, and the pages of which it is true
        self._form = form
        self._recognised = 0

    def add(self, page: Any, number: int) -> None:
        drawing, annotations = drawing_of(page), annotations_of(page, self._form)
        text = PageText(page, drawing.strokes + annotations.strokes, drawing.paint)
        directions = sorted(text.words, key=lambda each: (each % 90 > 0, -_weight(text.words[each])))
        degrees = directions.pop(0) if directions and directions[0] % 90 == 0 else page.get_rotation()
        words, frame, is_layer = text.words[degrees], Frame(degrees), text.layered > text.count / 2
        own = Page(number, frame.box(*page.get_bbox()), words, *text.rules(degrees), is_layer)
        own.asides = [text.words[each] for each in directions if each % 90 == 0]
        own.slanted = [text.words[each] for each in directions if each % 90]
        covered, seen = _covered(page, drawing), None
        if text.unknown > 0.2 * text.count:
            own.words = words = [word for word in words if UNKNOWN not in word.text]
            seen = self._recognise(page, number, "the fonts do not say which characters they show")
        elif _is_scan(page, drawing, text, covered):
            seen = self._recognise(page, number, "it is a scan or a picture")
        elif is_garbage(" ".join(word.text for word in words), is_layer):
            seen = self._recognise(page, number, "its text is garbled", "The text on {pages} may be misread")
            seen = None if seen and not is_layer and agree(words, seen.words) else seen
            own.words = words = [] if seen else words
        else:
            self._note_gaps(text, covered, number)
        if annotations.has_attachment:
            self.gaps["The files attached to {pages} were not read."].append(number)
        drawing.add_boxes_to(words, frame)
        annotations.add_to(words, frame)
        if seen:  # what else the page has, such as a stamp or a form's values, is not in line with the picture
            recognised = "".join(word.text for word in seen.words).replace(" ", "")
            seen.asides = [[word for word in words if word.comments or word.text.replace(" ", "") not in recognised]]
        self.pages.append(seen or own)

    def _note_gaps(self, text: PageText, covered: float, number: int) -> None:
        if text.unknown:
            self.gaps[f"Some characters on {{pages}} could not be identified, and stand as {UNKNOWN}."].append(number)
        if covered > 0.1 and not text.layered:
            self.gaps["The pictures on {pages} were not read."].append(number)
        if text.unseen:
            self.gaps["Text that is covered or invisible on {pages} was left out."].append(number)

    def _recognise(
        self, page: Any, number: int, cause: str, gap: str = "The text on {pages} was not read"
    ) -> Page | None:
        """What OCR finds on the page. If that is nothing, it adds a gap."""
        if not has_extra("ocr"):
            self.gaps[f"{gap}: {cause}. {missing('ocr', 'Reading it')}"].append(number)
            return None
        if self._recognised >= ocr.MOST_PAGES:
            self.gaps[f"{gap}: {cause}, and {ocr.LIMIT}"].append(number)
            return None
        scans.check_wanted()
        self._recognised += 1
        scale = ocr.scale_for(*page.get_size())
        if not (seen := ocr.recognise(page.render(scale=scale).to_pil(), scale, number)).words:
            self.gaps["No text was recognised on {pages}."].append(number)
        return seen if seen.words else None


def _weight(words: list[Word]) -> int:
    return sum(len(word.text) for word in words)


def _covered(page: Any, drawing: Drawing) -> float:
    """The share of the page that pictures take."""
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in drawing.pictures)
    return float(area / max(page.get_width() * page.get_height(), 1))


def _is_scan(page: Any, drawing: Drawing, text: PageText, covered: float) -> bool:
    """Whether the page is a picture, or letters drawn as shapes, with no more text than a stamp or a page number."""
    if not text.count:
        return covered > 0.01 or drawing.curves > 100
    if text.layered > text.count / 2 or (covered < 0.25 and drawing.curves < 3000):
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
