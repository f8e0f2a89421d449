"""Makes a PowerPoint presentation from Markdown."""

import io
from collections.abc import Callable
from itertools import groupby
from typing import Any

from longrein.formats.writing import slide_master as master
from longrein.formats.writing.office import CODE_FONT, disown_template
from longrein.formats.writing.outline import Item, Listing, Span, items_of, plain
from longrein.formats.writing.pagination import (
    BODY_WIDTH,
    CAPTION_SIZE,
    CELL_MARGIN,
    INDENT,
    LEFT,
    LEVELS,
    SPACING,
    TOP,
    WIDTH,
    Page,
    Placed,
    pages_of,
    row_height,
    size_of,
    text_height,
)
from longrein.formats.writing.slide_master import box, element, move
from longrein.machine.text import has_chinese

_ALIGNMENTS = {"left": "l", "center": "ctr", "right": "r"}
_HIGHEST_START = 32767  # of a numbered list, in PowerPoint


def from_markdown(markdown: str, picture: Callable[[str], bytes]) -> bytes:
    """A deck from Markdown. `picture` gives the content of an image that it names, and nothing else is opened."""
    pages = pages_of(items_of(markdown), picture)
    deck = master.blank_deck()
    for page in pages:
        _add_slide(deck, page)
    disown_template(deck.part.package, deck.part, plain(pages[0].title))
    file = io.BytesIO()
    deck.save(file)
    return file.getvalue()


def _kind_of(placed: Placed) -> str:
    return "text" if placed.item.kind == "heading" else placed.item.kind


def _add_slide(deck: Any, page: Page) -> None:
    layout = master.CONTENT if "text" in map(_kind_of, page.body) else master.TITLE_ONLY
    slide = deck.slides.add_slide(deck.slide_layouts.get_by_name(master.COVER if page.is_cover else layout))
    title, *unused = slide.placeholders
    usual, room = (master.TITLE_SIZE, master.TITLE_HEIGHT)
    if page.is_cover:
        usual, room = (master.COVER_SIZE, master.COVER_HEIGHT)
    size = next((size for size in range(usual, 20, -2) if text_height(plain(page.title), size, BODY_WIDTH) <= room), 20)
    _write(title.text_frame.paragraphs[0], page.title, None if size == usual else size)
    top: float = TOP
    for kind, alike in groupby(page.body, key=_kind_of):
        group = list(alike)
        if kind != "text":
            for placed in group:
                {"table": _add_table, "picture": _add_picture, "code": _add_code}[kind](slide, placed, top)
                top += placed.height
            continue
        height = sum(placed.height for placed in group)
        shape = unused.pop() if unused else _text_box(slide, top, height, 0)
        if len(group) < len(page.body):
            move(shape, LEFT, top, BODY_WIDTH, height)
        _add_text(shape, [placed.item for placed in group], page.is_cover)
        top += height
    for shape in unused if page.title else [title, *unused]:
        shape.element.getparent().remove(shape.element)


def _text_box(slide: Any, top: float, height: float, margin: float) -> Any:
    from pptx.enum.text import MSO_AUTO_SIZE

    shape = slide.shapes.add_textbox(*box(LEFT, top, BODY_WIDTH, height))
    frame = shape.text_frame
    frame.word_wrap = True
    frame.auto_size = MSO_AUTO_SIZE.NONE
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = box(margin)[0]
    return shape


def _add_text(shape: Any, items: list[Item], is_cover: bool) -> None:
    from pptx.enum.dml import MSO_THEME_COLOR
    from pptx.util import Pt

    starts: dict[Listing | None, int] = {}
    for index, item in enumerate(items):
        paragraph = shape.text_frame.add_paragraph() if index else shape.text_frame.paragraphs[0]
        _write(paragraph, item.spans, None if shape.is_placeholder else size_of(item))
        depth = min(item.depth, LEVELS)
        paragraph.level = max(depth - 1, 0)
        paragraph.space_after = Pt(SPACING)
        if not item.listing:
            bullet = "<a:buNone/>"
            starts.clear()  # PowerPoint counts anew after a paragraph without a number
        elif item.number is None:
            bullet = f'<a:buChar char="{"–•"[depth % 2]}"/>'
        else:
            start = starts.setdefault(item.listing, item.number)
            bullet = f'<a:buAutoNum type="arabicPeriod" startAt="{start}"/>'
            if not 0 < start <= _HIGHEST_START:
                bullet = "<a:buNone/>"
                paragraph.text = f"{item.number}. {paragraph.text}"
        settings = paragraph._p.get_or_add_pPr()
        settings.append(element(bullet))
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


def _add_code(slide: Any, placed: Placed, top: float) -> None:
    from pptx.enum.dml import MSO_THEME_COLOR

    shape = _text_box(slide, top, placed.height - SPACING, CELL_MARGIN)
    shape.fill.solid()
    shape.fill.fore_color.theme_color = MSO_THEME_COLOR.ACCENT_1
    shape.fill.fore_color.brightness = 0.9
    code = Span(plain(placed.item.spans).removesuffix("\n"), frozenset({"code"}))
    _write(shape.text_frame.paragraphs[0], [code], size_of(placed.item))


def _add_picture(slide: Any, placed: Placed, top: float) -> None:
    assert placed.picture
    file, width, height = placed.picture
    shape = slide.shapes.add_picture(file, *box((WIDTH - width) / 2, top, width, height))
    caption = placed.item.spans[0].text
    shape.element.nvPicPr.cNvPr.set("descr", caption)
    if caption:
        frame = _text_box(slide, top + height + SPACING / 2, placed.height - height - SPACING, 0).text_frame
        frame.paragraphs[0]._p.get_or_add_pPr().set("algn", "ctr")
        _write(frame.paragraphs[0], [Span(caption)], CAPTION_SIZE)


def _add_table(slide: Any, placed: Placed, top: float) -> None:
    item, size = placed.item, size_of(placed.item)
    table = slide.shapes.add_table(len(item.rows), len(item.widths), *box(LEFT, top, BODY_WIDTH, placed.height)).table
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
