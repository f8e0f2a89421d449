"""Makes a PowerPoint presentation from Markdown."""

import io
from collections.abc import Mapping
from copy import deepcopy
from itertools import groupby
from typing import Any

from longrein.formats.writing.charts import chart_data, dress
from longrein.formats.writing.office import CODE_FONT, disown_template
from longrein.formats.writing.outline import Item, Listing, Span, plain
from longrein.formats.writing.pagination import (
    CAPTION_SIZE,
    CELL_MARGIN,
    INDENT,
    LEVELS,
    SPACING,
    Frame,
    Page,
    Placed,
    pages_of,
    row_height,
    text_height,
)
from longrein.formats.writing.slide_master import FRAME, blank_deck, box, element, move
from longrein.formats.writing.slide_template import (
    Layouts,
    body_of,
    emptied_deck,
    frame_of,
    kind_of,
    layouts_of,
    text_size,
    title_of,
)
from longrein.machine.text import has_chinese

_ALIGNMENTS = {"left": "l", "center": "ctr", "right": "r"}
_HIGHEST_START = 32767  # of a numbered list, in PowerPoint
_SMALLEST_TITLE = 20


def from_items(items: list[Item], pictures: Mapping[str, bytes], template: bytes | None = None) -> bytes:
    """A deck. `pictures` has the content of each image that the items name."""
    deck = emptied_deck(template) if template else blank_deck()
    layouts = layouts_of(deck)
    pages = pages_of(items, pictures, frame_of(layouts.content) if template else FRAME)
    for number, page in enumerate(pages, 1):
        _add_slide(deck, layouts, page, number)
    disown_template(deck.part.package, deck.part, plain(pages[0].title))
    file = io.BytesIO()
    deck.save(file)
    return file.getvalue()


def _kind_of(placed: Placed) -> str:
    return "chart" if placed.item.chart else "text" if placed.item.kind == "heading" else placed.item.kind


def _add_slide(deck: Any, layouts: Layouts, page: Page, number: int) -> None:
    has_text = "text" in map(_kind_of, page.body)
    layout = layouts.cover if page.is_cover else layouts.content if has_text else layouts.title_only
    slide, frame = deck.slides.add_slide(layout), page.frame
    title, body = title_of(slide), body_of(slide)
    usual, width, room = text_size(layout, title_of(layout)), title.width.pt, title.height.pt
    sizes = (size for size in range(usual, _SMALLEST_TITLE, -2) if text_height(plain(page.title), size, width) <= room)
    size = next(sizes, min(usual, _SMALLEST_TITLE))
    _write(title.text_frame.paragraphs[0], page.title, None if size == usual else size)
    top = frame.top
    for kind, alike in groupby(page.body, key=_kind_of):
        group = list(alike)
        if kind != "text":
            add = {"table": _add_table, "picture": _add_picture, "code": _add_code, "chart": _add_chart}[kind]
            for placed in group:
                add(slide, frame, placed, top)
                top += placed.height
            continue
        height = sum(placed.height for placed in group)
        shape, body = body or _text_box(slide, frame, top, height, 0), None
        if len(group) < len(page.body) and shape.is_placeholder:
            move(shape, shape.left.pt, top, shape.width.pt, height)
        _add_text(shape, frame, [placed.item for placed in group], page.is_cover)
        top += height
    for shape in [each for each in slide.placeholders if not (each.has_text_frame and each.text_frame.text)]:
        shape.element.getparent().remove(shape.element)
    for footer in [] if page.is_cover else layout.placeholders:
        if kind_of(footer) == "sldNum" or (kind_of(footer) == "ftr" and footer.text_frame.text):
            _add_footer(slide, footer, number)


def _add_footer(slide: Any, footer: Any, number: int) -> None:
    """A layout's footer and number show only on a slide that has its own copy."""
    copy = deepcopy(footer.element)
    copy.nvSpPr.cNvPr.set("id", str(max((each.shape_id for each in slide.shapes), default=1) + 1))
    for text in copy.iterfind(".//{*}fld/{*}t"):
        text.text = str(number)
    slide.shapes.element.insert_element_before(copy, "p:extLst")


def _text_box(slide: Any, frame: Frame, top: float, height: float, margin: float) -> Any:
    from pptx.enum.text import MSO_AUTO_SIZE

    shape = slide.shapes.add_textbox(*box(frame.left, top, frame.width, height))
    text = shape.text_frame
    text.word_wrap = True
    text.auto_size = MSO_AUTO_SIZE.NONE
    text.margin_left = text.margin_right = text.margin_top = text.margin_bottom = box(margin)[0]
    return shape


def _add_chart(slide: Any, frame: Frame, placed: Placed, top: float) -> None:
    assert placed.item.chart
    figures = placed.item.figures
    kind, data = chart_data(placed.item.chart, figures)
    shape = slide.shapes.add_chart(kind, *box(frame.left, top, frame.width, placed.height), data)
    dress(shape.chart, placed.item.chart, figures, 14)


def _add_text(shape: Any, frame: Frame, items: list[Item], is_cover: bool) -> None:
    from pptx.enum.dml import MSO_THEME_COLOR
    from pptx.util import Pt

    starts: dict[Listing | None, int] = {}
    for index, item in enumerate(items):
        paragraph = shape.text_frame.add_paragraph() if index else shape.text_frame.paragraphs[0]
        _write(
            paragraph,
            item.spans,
            None if is_cover or (shape.is_placeholder and frame is FRAME) else frame.size_of(item),
        )
        depth = min(item.depth, LEVELS)
        paragraph.level = max(depth - 1, 0)
        paragraph.line_spacing, paragraph.space_before, paragraph.space_after = 1.0, Pt(0), Pt(SPACING)
        if not item.listing:
            bullet = "<a:buNone/>"
            starts.clear()  # PowerPoint counts anew after a paragraph without a number
        elif item.number is None:
            bullet = "" if shape.is_placeholder else f'<a:buChar char="{"–•"[depth % 2]}"/>'
        else:
            start = starts.setdefault(item.listing, item.number)
            bullet = f'<a:buAutoNum type="arabicPeriod" startAt="{start}"/>'
            if not 0 < start <= _HIGHEST_START:
                bullet = "<a:buNone/>"
                paragraph.text = f"{item.number}. {paragraph.text}"
        settings = paragraph._p.get_or_add_pPr()
        settings.extend([element(bullet)] if bullet else [])
        hang = INDENT + 10 if item.number and item.number > 9 else INDENT
        settings.set("marL", str(box(INDENT * (depth - 1) + hang if depth else 0)[0]))
        settings.set("indent", str(box(-hang)[0] if item.listing else 0))
        for run in [] if is_cover else paragraph.runs:
            if item.kind == "heading":
                run.font.bold = True
                run.font.color.theme_color = MSO_THEME_COLOR.ACCENT_1
            elif item.is_quoted:
                run.font.italic = not has_chinese(run.text)  # Chinese has no italics
                run.font.color.theme_color = MSO_THEME_COLOR.TEXT_1
                run.font.color.brightness = 0.35


def _add_code(slide: Any, frame: Frame, placed: Placed, top: float) -> None:
    from pptx.enum.dml import MSO_THEME_COLOR

    shape = _text_box(slide, frame, top, placed.height - SPACING, CELL_MARGIN)
    shape.fill.solid()
    shape.fill.fore_color.theme_color = MSO_THEME_COLOR.ACCENT_1
    shape.fill.fore_color.brightness = 0.9
    code = Span(plain(placed.item.spans).removesuffix("\n"), frozenset({"code"}))
    _write(shape.text_frame.paragraphs[0], [code], frame.size_of(placed.item))


def _add_picture(slide: Any, frame: Frame, placed: Placed, top: float) -> None:
    assert placed.picture
    file, width, height = placed.picture
    shape = slide.shapes.add_picture(file, *box(frame.left + (frame.width - width) / 2, top, width, height))
    caption = placed.item.spans[0].text
    shape.element.nvPicPr.cNvPr.set("descr", caption)
    if caption:
        text = _text_box(slide, frame, top + height + SPACING / 2, placed.height - height - SPACING, 0).text_frame
        text.paragraphs[0]._p.get_or_add_pPr().set("algn", "ctr")
        _write(text.paragraphs[0], [Span(caption)], CAPTION_SIZE)


def _add_table(slide: Any, frame: Frame, placed: Placed, top: float) -> None:
    item, size = placed.item, frame.size_of(placed.item)
    table = slide.shapes.add_table(
        len(item.rows), len(item.widths), *box(frame.left, top, frame.width, placed.height)
    ).table
    for column, width in zip(table.columns, box(*item.widths), strict=True):
        column.width = width
    for line, texts in zip(table.rows, item.rows, strict=True):
        line.height = box(row_height(texts, item.widths, size))[0]
        for cell, spans, alignment in zip(line.cells, texts, item.alignments, strict=True):
            paragraph = cell.text_frame.paragraphs[0]
            cell._tc.get_or_add_tcPr().set("anchor", "ctr")
            paragraph._p.get_or_add_pPr().set("algn", _ALIGNMENTS[alignment])
            _write(paragraph, spans, size)
            paragraph._p.append(element(f'<a:endParaRPr sz="{size * 100}"/>'))  # or an empty cell makes its row tall


def _write(paragraph: Any, spans: list[Span], size: int | None) -> None:
    """Adds the text. Without a size, it has that of its layout."""
    language = "zh-CN" if has_chinese(plain(spans)) else "en-US"
    for span in spans:
        for index, text in enumerate(span.text.split("\n")):
            if index:
                line_break = paragraph._p.add_br()
                if size:
                    line_break.get_or_add_rPr().set("sz", str(size * 100))
            if not text:
                continue
            run = paragraph.add_run()
            run.text = text
            letters = run._r.get_or_add_rPr()
            letters.set("lang", language)
            if size:
                letters.set("sz", str(size * 100))
            for style, name, value in (("strong", "b", "1"), ("em", "i", "1"), ("s", "strike", "sngStrike")):
                if style in span.styles:
                    letters.set(name, value)
            if "code" in span.styles:
                run.font.name = CODE_FONT
            if span.link:
                run.hyperlink.address = span.link
