"""Makes a Word document from Markdown."""

import io
from collections.abc import Callable
from typing import Any

from longrein.formats.writing.office import column_widths, disown_template, fitted
from longrein.formats.writing.outline import Item, Listing, Span, items_of, plain
from longrein.formats.writing.word_styles import TEXT_HEIGHT, TEXT_WIDTH, blank_document, element
from longrein.machine.text import has_chinese

_INDENT = 21  # points for each level of a list
_LEVELS = 9  # all that Word has


def from_markdown(markdown: str, picture: Callable[[str], bytes]) -> bytes:
    """A Word file from Markdown. `picture` gives the content of an image that it names, and nothing else is opened."""
    items = items_of(markdown)
    writer = _Writer(picture)
    for item in items:
        writer.add(item)
    document = writer.document
    title = next((plain(item.spans) for item in items if item.kind == "heading"), "")
    disown_template(document.part.package, document.part, title)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


class _Writer:
    def __init__(self, picture: Callable[[str], bytes]) -> None:
        self.document = blank_document()
        self._picture = picture
        self._numberings: dict[Listing, int] = {}
        self._follows_table = False

    def add(self, item: Item) -> None:
        from docx.shared import Pt

        if item.kind == "table":
            if self._follows_table:
                self.document.add_paragraph()  # or Word would join the two
            self._table(item)
            self._follows_table = True
            return
        paragraph = self.document.add_paragraph(style=_style_of(item))
        depth = min(item.depth, _LEVELS)
        if self._follows_table and item.kind != "heading":
            paragraph.paragraph_format.space_before = Pt(10)
        self._follows_table = False
        if item.listing:
            numbering = paragraph._p.get_or_add_pPr().get_or_add_numPr()
            numbering.get_or_add_ilvl().val = depth - 1
            numbering.get_or_add_numId().val = self._numbering(item.listing, depth - 1)
        elif depth:
            paragraph.paragraph_format.left_indent = Pt(_INDENT * depth)
        self._write(paragraph, item.spans, TEXT_WIDTH - _INDENT * depth)
        if item.kind == "picture" and item.spans[0].text:
            paragraph.paragraph_format.keep_with_next = True
            self.document.add_paragraph(item.spans[0].text, style="Caption")

    def _numbering(self, listing: Listing, own_level: int) -> int:
        """The number of a list's own definition, which is the one way to restart that every program follows."""
        if listing not in self._numberings:
            key = self._numberings[listing] = len(self._numberings) + 1
            levels = ""
            for level in range(_LEVELS):
                form, text = ("bullet", "•–"[level % 2]) if listing.start is None else ("decimal", f"%{level + 1}.")
                start = listing.start if level == own_level and listing.start is not None else 1
                levels += (
                    f'<w:lvl w:ilvl="{level}"><w:start w:val="{start}"/><w:numFmt w:val="{form}"/>'
                    f'<w:lvlText w:val="{text}"/><w:lvlJc w:val="left"/><w:pPr>'
                    f'<w:ind w:left="{_INDENT * 20 * (level + 1)}" w:hanging="{_INDENT * 20}"/></w:pPr></w:lvl>'
                )
            part = self.document.part.numbering_part.element
            part.insert(key - 1, element(f'<w:abstractNum w:abstractNumId="{key}">{levels}</w:abstractNum>'))
            part.append(element(f'<w:num w:numId="{key}"><w:abstractNumId w:val="{key}"/></w:num>'))
        return self._numberings[listing]

    def _table(self, item: Item) -> None:
        from docx.enum.text import WD_PARAGRAPH_ALIGNMENT
        from docx.shared import Pt

        widths = column_widths(item.rows, TEXT_WIDTH)
        table = self.document.add_table(0, len(widths), "Table Grid")
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Pt(width)
        for texts in item.rows:
            line = table.add_row()
            for cell, spans, width, alignment in zip(line.cells, texts, widths, item.alignments, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = "TableText"  # by its id, since a search by name for each cell is slow
                paragraph.alignment = WD_PARAGRAPH_ALIGNMENT.from_xml(alignment)
                if texts is item.rows[0]:
                    paragraph.paragraph_format.keep_with_next = True
                self._write(paragraph, spans, max(width - 10, 10))
        table.rows[0]._tr.get_or_add_trPr().append(element("<w:tblHeader/>"))

    def _write(self, paragraph: Any, spans: list[Span], width: float) -> None:
        from docx.opc.constants import RELATIONSHIP_TYPE
        from docx.oxml.ns import qn
        from docx.shared import Pt

        is_chinese = has_chinese(plain(spans))
        for span in spans:
            if span.image:
                image = fitted(span.image, self._picture(span.image), width, TEXT_HEIGHT - 100)
                shape = paragraph.add_run().add_picture(image.file, Pt(image.width), Pt(image.height))
                shape._inline.docPr.set("descr", span.text)
                shape._inline.attrib.update({"distL": "0", "distR": "0"})  # or LibreOffice shifts it into the margin
                if paragraph._p.style == "Figure":
                    continue  # its text is the caption
            run = paragraph.add_run(span.text)
            for style, setting in (("strong", "bold"), ("em", "italic"), ("s", "strike")):
                if style in span.styles:
                    setattr(run.font, setting, True)
            if "code" in span.styles:
                run.style = "Inline Code"
            if is_chinese:  # or quotation marks take the Latin font
                run._r.get_or_add_rPr().get_or_add_rFonts().set(qn("w:hint"), "eastAsia")
            if span.link:
                run.style = "Hyperlink"
                link = element("<w:hyperlink/>")
                link.set(qn("r:id"), paragraph.part.relate_to(span.link, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
                paragraph._p.append(link)
                link.append(run._r)


def _style_of(item: Item) -> str | None:
    if item.kind == "heading":
        return f"Heading {item.level}"
    if item.kind != "text":
        return {"code": "Code", "picture": "Figure", "rule": "Rule"}[item.kind]
    if item.is_quoted:
        return "Quote"
    return "List Paragraph" if item.depth else None
