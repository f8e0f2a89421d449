import io
import re
import zipfile

import docx
import pptx
import pytest
from PIL import Image

from longrein.core.errors import ToolError
from longrein.formats.writing import slides, word
from longrein.formats.writing.outline import items_of, pictures_in

each_writer = pytest.mark.parametrize("writer", [word, slides])


def picture(path):
    if path == "notes.txt":
        return b"words"
    if path != "图 1.webp":
        raise ToolError(f"{path} is outside the workspace.")
    file = io.BytesIO()
    Image.new("RGB", (4000, 1000)).save(file, "WEBP")
    return file.getvalue()


def made(writer, markdown):
    items = items_of(markdown)
    return writer.from_items(items, {path: picture(path) for path in pictures_in(items)})


def xml_of(writer, markdown):
    with zipfile.ZipFile(io.BytesIO(made(writer, markdown))) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml"))


def text_of(writer, markdown):
    return "".join(re.findall("<[aw]:t(?: [^>]*)?>([^<]*)", xml_of(writer, markdown)))


def document(markdown):
    return docx.Document(io.BytesIO(made(word, markdown)))


def deck(markdown):
    return pptx.Presentation(io.BytesIO(made(slides, markdown)))


@each_writer
@pytest.mark.parametrize(
    ("markdown", "kept"),
    [
        ("", ""),
        ("a\x01b\ud800\uffff&#12;c", "ab"),
        ("<b>x</b>", "&lt;b&gt;x&lt;/b&gt;"),
        ("3*4*5", "3*4*5"),
        ("**注意：**请~~“旧”~~看", "注意：请“旧”看"),
        ("[1]: 合同", "[1]: 合同"),
        ("| a |\n|-|\n| b | extra |", "extra"),
        ("| a |\n|-|\n| ![seal](<图 1.webp>) |", "seal"),
        ("| only | header |\n|-|-|", "onlyheader"),
        ("- [x] done", "☑ done"),
        ("".join(f"{'  ' * depth}- level{depth}\n" for depth in range(15)), "level14"),
    ],
    ids=ascii,
)
def test_text_is_kept(writer, markdown, kept):
    assert kept in text_of(writer, markdown)


@each_writer
@pytest.mark.parametrize("form", ["# {}", "{}", "1. {}", "```\n{}\n```", "| a | b |\n|-|-|\n| {} | c |"])
def test_long_text_is_kept(writer, form):
    assert text_of(writer, form.format("长" * 3000)).count("长") >= 3000


@each_writer
@pytest.mark.parametrize(("path", "cause"), [("../a.png", "outside the workspace"), ("notes.txt", "not a picture")])
def test_a_picture_that_cannot_be_had_is_an_error(writer, path, cause):
    with pytest.raises(ToolError, match=cause):
        made(writer, f"![]({path})")


@each_writer
def test_nothing_names_the_template(writer):
    assert not re.search("python-|Canny|Macintosh", xml_of(writer, "# Title"))


@each_writer
def test_a_chinese_font_is_set(writer):
    assert "Microsoft YaHei" in xml_of(writer, "中文")


def test_word_headings_and_bold():
    heading, paragraph = document("## Terms\n\n**注意：**请").paragraphs
    assert heading.style.name == "Heading 2"
    assert [run.text for run in paragraph.runs if run.bold] == ["注意："]


def test_word_lists_restart():
    first, second, _, third = document("1. a\n2. b\n\ntext\n\n1. c").paragraphs
    assert first._p.pPr.numPr.numId.val == second._p.pPr.numPr.numId.val
    assert first._p.pPr.numPr.numId.val != third._p.pPr.numPr.numId.val


def test_word_pictures_fit_the_page():
    assert document("![](<图 1.webp>)").inline_shapes[0].width.pt == pytest.approx(451.3)


def test_headings_and_rules_start_slides():
    made = deck("# Plan\n\nBy Li\n\n---\n\n## One\n\n- a\n  - b\n\n---\n\nEnd")
    assert [slide.slide_layout.name for slide in made.slides] == ["Title Slide", *["Title and Content"] * 2]
    assert made.slides[1].placeholders[1].text_frame.paragraphs[1].level == 1
    assert made.slide_width * 9 == made.slide_height * 16


def test_a_long_table_continues_under_its_header():
    made = deck("## Sums\n\n| Name | Sum |\n|-|-|\n" + "| a | 1 |\n" * 40)
    assert len(made.slides) > 1
    for slide in made.slides:
        [frame] = (shape for shape in slide.shapes if shape.has_table)
        assert frame.table.cell(0, 0).text == "Name"
        assert frame.top + frame.height < made.slide_height
