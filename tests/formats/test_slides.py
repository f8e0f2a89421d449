import io
import zipfile
from datetime import date

import pytest
from PIL import Image
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.oxml import parse_xml
from pptx.util import Pt

from longrein.core.errors import ToolError
from longrein.formats import slides
from longrein.formats.document import Block

LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
BOX = (0, Pt(200), Pt(300), Pt(200))


@pytest.fixture
def deck():
    return Presentation()


@pytest.fixture
def slide(deck):
    return deck.slides.add_slide(deck.slide_layouts[5])


@pytest.fixture
def read(deck, tmp_path):
    def read():
        deck.save(tmp_path / "a.pptx")
        return slides.read(tmp_path / "a.pptx")

    return read


def texts(document):
    return [block.text for block in document.blocks]


def write(shapes, text, left=0, top=0):
    shape = shapes.add_textbox(Pt(left), Pt(top), Pt(100), Pt(30))
    shape.text = text
    return shape


def attach(owner, kind, xml):
    part = Part(PackURI(f"/ppt/{kind}.xml"), "application/xml", owner.part.package, xml.encode())
    return owner.part.relate_to(part, f"{LINKS}/{kind}")


def test_the_title_comes_first_and_each_label_stays_with_its_figure(slide, read):
    write(slide.shapes, "20%", 400, 240)
    write(slide.shapes.add_group_shape().shapes, "West", 400, 200)
    write(slide.shapes, "35%", 0, 240)
    write(slide.shapes, "East", 0, 200)
    slide.shapes.title.text = "Growth"
    document = read()
    assert texts(document) == ["Growth", "East", "35%", "West", "20%"]
    assert document.blocks[0] == Block("Growth", level=1, page=1)
    assert document.page_name == "slide"


def test_raised_and_struck_text(slide, read):
    paragraph = write(slide.shapes, "10").text_frame.paragraphs[0]
    for text, name, value in [("5", "baseline", "30000"), (" 80", "strike", "sngStrike")]:
        run = paragraph.add_run()
        run.text = text
        run.font._rPr.set(name, value)
    assert texts(read()) == ["10^5 ~~80~~"]


def test_merged_cells(slide, read):
    table = slide.shapes.add_table(3, 3, *BOX).table
    for first, last, text in [((0, 0), (0, 1), "Item"), ((1, 0), (2, 0), "East"), ((1, 2), (2, 2), "90")]:
        table.cell(*first).merge(table.cell(*last))
        table.cell(*first).text = text
    assert texts(read()) == ["| Item |  |  |", "| East |  | 90 |", "| East |  |  |"]


def test_a_chart_keeps_dates_percentages_and_holes(slide, read):
    data = CategoryChartData(number_format="0%")
    data.categories = [date(2025, 1, 1), date(2025, 2, 1)]
    data.add_series("Share", [None, 0.35])
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, *BOX, data)
    assert texts(read()) == ["Chart", "| Category | Share |", "| 2025-01-01 |  |", "| 2025-02-01 | 35% |"]


def test_smartart(slide, read):
    points = "".join(f'<pt modelId="{name}"><p><r><t>{name}</t></r></p></pt>' for name in ("Sales", "Chief"))
    link = attach(slide, "diagramData", f'<model>{points}<cxn srcId="Chief" destId="Sales"/></model>')
    table = slide.shapes.add_table(1, 1, *BOX).table._tbl
    table.getparent().replace(table, parse_xml(f'<relIds xmlns:r="{LINKS}" r:dm="{link}"/>'))
    assert texts(read()) == ["Chief", "Chief > Sales"]


def test_notes_and_comments(deck, slide, read):
    slide.notes_slide.notes_text_frame.text = "Say this"
    attach(deck, "commentAuthors", '<list><cmAuthor id="0" name="Li"/></list>')
    attach(slide, "comments", '<list><cm authorId="0"><text>Check</text></cm></list>')
    notes, comment = read().blocks
    assert notes == Block("Say this", page=1, place="notes")
    assert comment.text == "[comment by Li: Check]"


def test_strict_open_xml(slide, read, tmp_path):
    slide.shapes.title.text = "Plan"
    read()
    with zipfile.ZipFile(tmp_path / "a.pptx") as usual, zipfile.ZipFile(tmp_path / "b.pptx", "w") as strict:
        for name in usual.namelist():
            content = usual.read(name)
            for area in (b"officeDocument", b"presentationml", b"drawingml"):
                content = content.replace(b"schemas.openxmlformats.org/%s/2006" % area, b"purl.oclc.org/ooxml/" + area)
            strict.writestr(name, content)
    assert texts(slides.read(tmp_path / "b.pptx")) == ["Plan"]


def test_a_hidden_slide_is_marked(slide, read):
    write(slide.shapes, "Old price")
    slide.element.set("show", "0")
    assert read().blocks[-1].place == "hidden slide"


def test_a_slide_that_is_a_picture_is_a_gap(slide, read):
    file = io.BytesIO()
    Image.new("RGB", (9, 9)).save(file, "PNG")
    slide.shapes.add_picture(file, *BOX)
    assert read().gaps == ["Slide 1 is only a picture, which was not read."]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        (b"\xd0\xcf\x11\xe0", "old .ppt"),
        (b"PK\x03\x04", "damaged"),
    ],
)
def test_the_cause_is_named(tmp_path, content, cause):
    (tmp_path / "a.pptx").write_bytes(content)
    with pytest.raises(ToolError, match=cause):
        slides.read(tmp_path / "a.pptx")


def test_text_on_a_layout_is_read_where_it_first_shows(deck, slide, read):
    box = slide.shapes.add_textbox(*BOX)
    box.text = "Prices exclude tax"
    slide.slide_layout.shapes._spTree.append(box._element)
    deck.slides.add_slide(slide.slide_layout)
    assert read().blocks == [Block("Prices exclude tax", page=1, place="master")]
