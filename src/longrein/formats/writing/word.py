"""Makes a Word document from Markdown."""

import io
import re
from collections.abc import Mapping
from typing import Any

from longrein.formats.package import EMUS, R, W
from longrein.formats.word.appearance import page_of
from longrein.formats.writing.charts import chart_data, dress
from longrein.formats.writing.office import column_widths, disown_template, fitted
from longrein.formats.writing.outline import Item, Listing, Span, plain
from longrein.formats.writing.word_styles import Canvas, blank_canvas, element
from longrein.machine.text import has_chinese

_INDENT = 21  # points for each level of a list
_LEVELS = 9  # all that Word has
_TYPED_NUMBER = re.compile(r"\d+(\.\d+)*[.、\s]|[（(第]?[一二三四五六七八九十]+[、)）章节条]")
_DRAWING = "http://schemas.openxmlformats.org/drawingml/2006"


def from_items(items: list[Item], pictures: Mapping[str, bytes], canvas: Canvas | None = None) -> bytes:
    """A Word file. `pictures` has the content of each image that the items name."""
    writer = _Writer(canvas or blank_canvas(), pictures)
    for item in items:
        writer.add(item)
    writer.end()
    document = writer.document
    disown_template(document.part.package, document.part, title_of(items))
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def title_of(items: list[Item]) -> str:
    return next((plain(item.spans) for item in items if item.kind == "heading"), "")


class _Writer:
    def __init__(self, canvas: Canvas, pictures: Mapping[str, bytes]) -> None:
        self.document, self._styles, self._ending = canvas
        self._pictures = pictures
        self._numberings: dict[Listing, int] = {}
        self._follows_table = False
        self._end = element("<w:p/>")  # a search for the body's end would grow with it
        body = self.document.element.body
        body.insert(len(body) - len(body.findall(W + "sectPr")), self._end)
        sections = (each for block in self._ending for each in block.iter(W + "sectPr"))
        page = page_of(next(sections, body.sectPr))
        self._width = page["width"] - page["left"] - page["right"]
        self._height = page["height"] - page["top"] - page["bottom"]

    def end(self) -> None:
        for block in self._ending:
            self._end.addprevious(block)
        self._end.getparent().remove(self._end)

    def _paragraph(self, style: str) -> Any:
        from docx.text.paragraph import Paragraph

        self._end.addprevious(made := element("<w:p/>"))
        if self._styles[style] != "Normal":
            made.style = self._styles[style]
        return Paragraph(made, self.document._body)

    def add(self, item: Item) -> None:
        from docx.shared import Pt

        if item.kind == "table" and not item.chart:
            if self._follows_table:
                self._paragraph("Normal")  # or Word would join the two
            self._table(item)
            self._follows_table = True
            return
        paragraph = self._paragraph(_style_of(item))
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
        elif item.kind == "heading" and _TYPED_NUMBER.match(plain(item.spans)):  # a template may number its headings
            paragraph._p.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = 0
        if item.chart:
            self._chart(paragraph, item)
        self._write(paragraph, item.spans, self._width - _INDENT * depth)
        if item.kind == "picture" and item.spans[0].text:
            paragraph.paragraph_format.keep_with_next = True
            self._paragraph("caption").add_run(item.spans[0].text)

    def _numbering(self, listing: Listing, own_level: int) -> int:
        """The number of a list's own definition, which is the one way to restart that every program follows."""
        if listing not in self._numberings:
            part = self.document.part.numbering_part.element
            taken = (int(each.get(W + name, 0)) for each in part for name in ("numId", "abstractNumId"))
            key = self._numberings[listing] = (
                next(reversed(self._numberings.values()), 0) or max(taken, default=0)
            ) + 1
            levels = ""
            for level in range(_LEVELS):
                form, text = ("bullet", "•–"[level % 2]) if listing.start is None else ("decimal", f"%{level + 1}.")
                start = listing.start if level == own_level and listing.start is not None else 1
                levels += (
                    f'<w:lvl w:ilvl="{level}"><w:start w:val="{start}"/><w:numFmt w:val="{form}"/>'
                    f'<w:lvlText w:val="{text}"/><w:lvlJc w:val="left"/><w:pPr>'
                    f'<w:ind w:left="{_INDENT * 20 * (level + 1)}" w:hanging="{_INDENT * 20}"/></w:pPr></w:lvl>'
                )
            scheme = element(f'<w:abstractNum w:abstractNumId="{key}">{levels}</w:abstractNum>')
            part.insert_element_before(scheme, "w:num", "w:numIdMacAtCleanup")
            use = element(f'<w:num w:numId="{key}"><w:abstractNumId w:val="{key}"/></w:num>')
            part.insert_element_before(use, "w:numIdMacAtCleanup")
        return self._numberings[listing]

    def _table(self, item: Item) -> None:
        from docx.enum.text import WD_PARAGRAPH_ALIGNMENT
        from docx.shared import Pt

        widths = column_widths(item.rows, self._width)
        table = self.document._body.add_table(0, len(widths), Pt(self._width))
        self._end.addprevious(table._tbl)
        table._tbl.tblStyle_val = self._styles["Table Grid"]
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Pt(width)
        for texts in item.rows:
            line = table.add_row()
            for cell, spans, width, alignment in zip(line.cells, texts, widths, item.alignments, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = self._styles["Table Text"]
                paragraph.alignment = WD_PARAGRAPH_ALIGNMENT.from_xml(alignment)
                if texts is item.rows[0]:
                    paragraph.paragraph_format.keep_with_next = True
                self._write(paragraph, spans, max(width - 10, 10))
        table.rows[0]._tr.get_or_add_trPr().append(element("<w:tblHeader/>"))

    def _chart(self, paragraph: Any, item: Item) -> None:
        """python-docx has no charts, but Word's are PowerPoint's."""
        from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
        from docx.opc.part import Part
        from docx.oxml import parse_xml
        from lxml import etree
        from pptx.chart.chart import Chart
        from pptx.oxml import parse_xml as parse_chart

        assert item.chart
        figures, package = item.figures, self.document.part.package
        kind, data = chart_data(item.chart, figures)
        space: Any = parse_chart(data.xml_bytes(kind))
        dress(Chart(space, None), item.chart, figures, 10)  # type: ignore[no-untyped-call]
        part = Part(package.next_partname("/word/charts/chart%d.xml"), CONTENT_TYPE.DML_CHART, b"", package)
        book = Part(
            package.next_partname("/word/embeddings/data%d.xlsx"), CONTENT_TYPE.SML_SHEET, data.xlsx_blob, package
        )
        space.get_or_add_externalData().rId = part.relate_to(book, RELATIONSHIP_TYPE.PACKAGE)
        part._blob = etree.tostring(space, encoding="UTF-8", standalone=True)
        link, width = self.document.part.relate_to(part, RELATIONSHIP_TYPE.CHART), round(self._width * EMUS)
        number = self.document.part.next_id
        paragraph.add_run()._r.append(
            parse_xml(
                f'<w:drawing xmlns:w="{W[1:-1]}"><inline xmlns="{_DRAWING}/wordprocessingDrawing" distL="0" distR="0">'
                f'<extent cx="{width}" cy="{width // 2}"/><docPr id="{number}" name="Chart {number}"/>'
                f'<graphic xmlns="{_DRAWING}/main"><graphicData uri="{_DRAWING}/chart">'
                f'<chart xmlns="{_DRAWING}/chart" xmlns:r="{R[1:-1]}" r:id="{link}"/>'
                "</graphicData></graphic></inline></w:drawing>"
            )
        )

    def _write(self, paragraph: Any, spans: list[Span], width: float) -> None:
        from docx.opc.constants import RELATIONSHIP_TYPE
        from docx.oxml.ns import qn
        from docx.shared import Pt

        is_chinese = has_chinese(plain(spans))
        for span in spans:
            if span.image:
                image = fitted(span.image, self._pictures[span.image], width, self._height - 100)
                shape = paragraph.add_run().add_picture(image.file, Pt(image.width), Pt(image.height))
                shape._inline.docPr.set("descr", span.text)
                shape._inline.attrib.update({"distL": "0", "distR": "0"})  # or LibreOffice shifts it into the margin
                if paragraph._p.style == self._styles["Figure"]:
                    continue  # its text is the caption
            run = paragraph.add_run(span.text)
            for style, setting in (("strong", "bold"), ("em", "italic"), ("s", "strike")):
                if style in span.styles:
                    setattr(run.font, setting, True)
            if "code" in span.styles:
                run._r.style = self._styles["Inline Code"]
            if is_chinese:  # or quotation marks take the Latin font
                run._r.get_or_add_rPr().get_or_add_rFonts().set(qn("w:hint"), "eastAsia")
            if span.link:
                run._r.style = self._styles["Hyperlink"]
                link = element("<w:hyperlink/>")
                link.set(qn("r:id"), paragraph.part.relate_to(span.link, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
                paragraph._p.append(link)
                link.append(run._r)


def _style_of(item: Item) -> str:
    if item.kind == "heading":
        return f"heading {item.level}"
    if item.kind != "text":
        return {"code": "Code", "picture": "Figure", "table": "Figure", "rule": "Rule"}[item.kind]
    if item.is_quoted:
        return "Quote"
    return "List Paragraph" if item.depth else "Normal"
