"""Makes a file of any Office format, or a PDF, from Markdown."""

import io
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.formats import libreoffice
from longrein.formats.word.filling import filled
from longrein.formats.word.page_model import pdf_of_word_file
from longrein.formats.writing import slides, word
from longrein.formats.writing.outline import Item, Span, items_of
from longrein.formats.writing.word_template import canvas_from
from longrein.machine.extras import has_extra

Pictures = Mapping[str, bytes]  # by the path that the Markdown gives


def office_file(items: list[Item], ending: str, pictures: Pictures, template: bytes | None = None) -> bytes:
    """A .docx or .pptx file."""
    if ending == ".pptx":
        return slides.from_items(items, pictures, template)
    if not template:
        return word.from_items(items, pictures)
    title, canvas = word.title_of(items), canvas_from(template)
    if "{{title}}" in "".join(canvas.document.element.body.xpath(".//w:t/text()")) and items[0].kind == "heading":
        items = items[1:]  # the template has a place of its own for it
    made = word.from_items(items, pictures, canvas)
    return filled(made, {"title": title})


def write_pdf(markdown: str, pictures: dict[str, str], template: str | None, target: str) -> None:
    """For the worker process, to which bytes come as Base64."""
    images, look = msgspec.convert((pictures, template), tuple[dict[str, bytes], bytes | None])
    items = items_of(markdown)
    if look and libreoffice.program():
        [made] = libreoffice.as_pdfs([office_file(items, ".docx", images, look)], ".docx")
    else:
        made = pdf_of_word_file(office_file([with_chart_drawn(each, images) for each in items], ".docx", images, look))
    Path(target).write_bytes(made)


def with_chart_drawn(item: Item, pictures: dict[str, bytes]) -> Item:
    """A chart becomes a picture, which is added to the others. With nothing to draw it, it stays a table."""
    if not (item.chart and has_extra("data")):
        return replace(item, chart=None)
    from longrein.formats.writing.chart_picture import draw

    figures, file, name = item.figures, io.BytesIO(), f"chart {len(pictures)}"
    names, columns = zip(*figures.series, strict=True)
    rows = [list(row) for row in zip(figures.places(item.chart), *columns, strict=True)]
    if lacking := draw(["", *names], rows, item.chart.kind, item.chart.title, file):
        raise ToolError(f'no installed font has "{lacking[:5]}". Install one, such as fonts-noto-cjk')
    pictures[name] = file.getvalue()
    return Item("picture", [Span("", image=name)])
