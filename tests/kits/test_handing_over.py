"""Comparisons, letters, PDFs, templates and pictures of pages."""

import io
import os
import zipfile
from datetime import date
from pathlib import Path

import docx
import pptx
import pypdf
import pypdfium2
import pytest
import xlsxwriter
from docx.shared import Pt
from PIL import Image
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, NumberObject, TextStringObject
from scripted_server import call
from small_model import ASKING, WRITING, called
from word_files import p, r, resolved, table, word_file

from longrein import Agent, ToolError

OLD = [
    "1. The Seller shall pack the goods with care.",
    "2. 货款 72,900 元应于2027年3月1日前付清。",
    "3. Notices must be given in writing.",
    "4. Either side may end this agreement.",
    "5. English law governs this agreement.",
    "6. This is the whole of the bargain.",
]
NEW = [
    "1. The Seller shall pack the goods with great care.",
    "2. 货款 88,000 元应于2027年4月1日前付清。",
    "3. English law governs this agreement.",
    "4. This is the whole of the bargain.",
    "5. Notices must be given in writing.",
]
CHART = "```chart line 销量\n月,东,西\n一月,1,2\n二月,3,\n```\n"


def pages(path):
    return ["".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(path)]


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.fixture
def logo(workspace):
    Image.new("RGB", (90, 30), "red").save("logo.png")
    return "logo.png"


@pytest.mark.parametrize("endings", [("docx", "docx"), ("pdf", "pdf"), ("docx", "pdf")])
def test_versions_are_compared_by_clause_with_figures_first(use, endings):
    names = [f"{stem}.{ending}" for stem, ending in zip(("old", "new"), endings, strict=True)]
    for name, clauses in zip(names, (OLD, NEW), strict=True):
        use("files_write", path=name, content="\n\n".join(each.replace(".", r"\.", 1) for each in clauses))
    summary, _, first, *rest = use("docs_compare", old=names[0], new=names[1], out="marked.docx").splitlines()
    assert "2 changed, 0 added, 1 removed, 1 moved, 2 renumbered" in summary
    assert first.replace(" ", "").startswith("-clause2,changed,2027年3月1日→2027年4月1日;72,900CNY→88,000CNY")
    assert "with {+great +}care" in rest[0]
    for accept, clauses in ((False, OLD), (True, NEW)):
        assert "".join(resolved(Path("marked.docx").read_bytes(), accept)).replace(" ", "") == "".join(clauses).replace(
            " ", ""
        )


def test_a_comparison_sees_notes_and_takes_tracked_changes_as_accepted(use):
    for name, note, days in (
        ("a", "Net of tax.", r("30")),
        ("b", "Gross of tax.", f'<w:ins w:author="S">{r("30")}</w:ins>'),
    ):
        body = p("Pay in ", days, r('<w:footnoteReference w:id="2"/>'))
        Path(f"{name}.docx").write_bytes(word_file(body, footnotes=f'<w:footnote w:id="2">{p(note)}</w:footnote>'))
    said = use("docs_compare", old="a.docx", new="b.docx", out="c.docx")
    assert "1 changed" in said
    assert "b.docx has tracked changes of its own" in said
    assert resolved(Path("c.docx").read_bytes(), False, "word/footnotes.xml") == ["Net of tax."]
    assert "have the same text" in use("docs_compare", old="a.docx", new="a.docx")
    with pytest.raises(ToolError, match="would replace one of the two"):
        use("docs_compare", old="a.docx", new="b.docx", out="b.docx")


@pytest.fixture
def debts(logo):
    letter = docx.Document()
    letter.sections[0].header.paragraphs[0].add_run("To {{ name }}").add_picture(logo)
    line = letter.add_paragraph("请于{{Due}}前支付")
    line.add_run("{{Amo").bold = line.add_run("unt}}").bold = True
    letter.add_comment(line.runs[0], "Too harsh?")
    letter.add_paragraph("{{Address?}}")
    letter.save("letter.docx")
    with xlsxwriter.Workbook("debts.xlsx") as book:
        sheet = book.add_worksheet()
        money, day = (book.add_format({"num_format": each}) for each in ("[$¥-804]#,##0.00", 'yyyy"年"m"月"d"日"'))
        sheet.write_row(0, 0, ["Name", "Amount", "Due", "Address"])
        for row, (name, amount) in enumerate([("A & <B>", 1234.567), ("../C", 5), ("缺", None), ("../c", 7)], 1):
            sheet.write_row(row, 0, [name, amount], money)
            sheet.write_datetime(row, 2, date(2027, 3, 9), day)
        sheet.write("D2", "1 High St\n{{Name}}")
        sheet.write("A6", "Only a name")


def test_each_whole_row_gets_a_letter_and_the_others_are_named(use, debts):
    said = use("docs_fill", template="letter.docx", table="debts.xlsx", out="out/{{Name}}.docx")
    assert sorted(os.listdir("out")) == ["-C.docx", "-c-2.docx", "A & -B-.docx"]
    assert "Row 4 (缺): it has no value for Amount." in said
    assert "Row 6 (Only a name)" in said
    letter = docx.Document("out/A & -B-.docx")
    assert [each.text for each in letter.paragraphs] == ["请于2027年3月9日前支付¥1,234.57", "1 High St\n{{Name}}"]
    assert [run.text for run in letter.paragraphs[0].runs if run.bold and run.text] == ["¥1,234.57"]
    assert letter.sections[0].header.paragraphs[0].text == "To A & <B>"
    assert b"harsh" not in contents("out/A & -B-.docx")


@pytest.mark.parametrize("machine", ["office", "no_office"])
def test_letters_become_pdfs_with_or_without_libreoffice(use, debts, request, machine):
    request.getfixturevalue(machine)
    said = use("docs_fill", template="letter.docx", table="debts.xlsx", out="{{Name}}.pdf")
    assert ("laid the pages out itself" in said) == (machine == "no_office")
    [text] = pages("A & -B-.pdf")
    assert "ToA&<B>" in text
    assert "请于2027年3月9日前支付¥1,234.57" in text
    assert len(pypdf.PdfReader("A & -B-.pdf").pages[0].images) == 1


@pytest.mark.parametrize(
    ("text", "out", "said"),
    [
        ("{{Nmae}}", "{{Name}}.md", "has no column Nmae. It has: Name, Size"),
        ("{{Name}} {{Size}", "{{Name}}.md", "two braces on each side"),
        ("Dear all", "{{Name}}.md", "it has no {{column}}"),
        ("{{Name}}", "../{{Name}}.md", "outside the workspace"),
        ("{{Name}}", "t.md", "would replace the template"),
        ("{{Name}}", "{{Name}}.py", "out must end in"),
    ],
)
def test_a_template_that_would_leave_a_hole_makes_nothing(use, text, out, said):
    Path("t.md").write_text(text)
    Path("rows.csv").write_text("Name,Size\nAnn,2\n")
    with pytest.raises(ToolError, match=said):
        use("docs_fill", template="t.md", table="rows.csv", out=out)
    assert sorted(os.listdir()) == ["rows.csv", "t.md"]


def test_letters_that_replace_files_ask_first_and_are_undone_together(acting):
    Path("t.md").write_text("Dear **{{姓名}}**: {{尺寸}}")
    Path("rows.csv").write_text('姓名,尺寸\n张*三\u3000,*大*\n李四,"小\n号"\n', "gbk")
    Path("李四.docx").write_text("mine")
    agent, result = acting(call("docs_fill", template="t.md", table="rows.csv", out="{{姓名}}.docx"))
    assert result.approvals[0].preview == "-李四.docx\n+张-三.docx\n+李四.docx"
    agent.decide(result.approvals[0].id, "approve")
    assert docx.Document("张-三.docx").paragraphs[0].text == "Dear 张*三: *大*"
    agent.undo(result.run_id)
    assert sorted(os.listdir()) == ["rows.csv", "t.md", "李四.docx"]
    assert Path("李四.docx").read_text() == "mine"


def write_form(path):
    def entry(value):
        if isinstance(value, dict):
            return DictionaryObject({NameObject(f"/{key}"): entry(each) for key, each in value.items()})
        if isinstance(value, list):
            return ArrayObject(map(entry, value))
        return (
            NumberObject(value)
            if isinstance(value, int)
            else (NameObject if value[0] == "/" else TextStringObject)(value)
        )

    writer = pypdf.PdfWriter()
    writer.add_blank_page(300, 200)
    kinds = [
        {"T": "f1[0]", "TU": "姓名", "FT": "/Tx", "DA": "/Helv 12 Tf"},
        {"T": "paid", "FT": "/Btn", "AP": {"N": {"1": {}, "Off": {}}}},
        {"T": "size", "FT": "/Ch", "Opt": [["s", "Small"], ["l", "Large"]]},
        {"T": "notes", "FT": "/Tx"},
    ]
    fields = [
        writer.add_annotation(
            0, entry({"Subtype": "/Widget", "F": 4, "Rect": [20, 160 - 30 * n, 200, 180 - 30 * n]} | each)
        )
        for n, each in enumerate(kinds)
    ]
    listed = ArrayObject(each.indirect_reference for each in fields)
    writer.root_object[NameObject("/AcroForm")] = DictionaryObject({NameObject("/Fields"): listed})
    writer.write(path)


def test_a_pdf_form_is_filled_and_shows_its_chinese(use):
    write_form("form.pdf")
    Path("rows.csv").write_text("姓名,Paid,Size\n王芳,是,Large\nBob,,Huge\n")
    said = use("docs_fill", template="form.pdf", table="rows.csv", out="{{姓名}}.pdf")
    assert "Row 3 (Bob): the field size cannot be Huge, only one of: Small, Large." in said
    assert "stay empty: notes" in said
    values = {name: each.get("/V") for name, each in pypdf.PdfReader("王芳.pdf").get_fields().items()}
    assert values == {"f1[0]": "王芳", "paid": "/1", "size": "l", "notes": None}
    flat = pypdfium2.PdfDocument("王芳.pdf")
    flat.init_forms()
    flat[0].flatten()
    flat.save("flat.pdf")
    assert pages("flat.pdf") == ["王芳XLarge"]


def test_markdown_becomes_a_pdf_with_no_office(use, logo, no_office):
    rows = "".join(f"| 第{n}项 | {n} |\n" for n in range(60))
    odd = '#read("/etc/passwd") $x$ 张*三和李*四 王**与陈** [注1](见附件) 姓名：____，__init__'
    use(
        "files_write",
        path="报告.pdf",
        content=f"# 年度报告\n\n{odd}\n\n![标志]({logo})\n\n{CHART}\n| 名称 | 数 |\n|-|-|\n{rows}",
    )
    found, reader = pages("报告.pdf"), pypdf.PdfReader("报告.pdf")
    assert odd.replace(" ", "") in found[0]
    assert all("名称数" in text and text.endswith(str(number)) for number, text in enumerate(found, 1))
    assert "第59项59" in found[-1]
    assert (len(reader.pages[0].images), reader.outline[0].title) == (2, "年度报告")
    with pytest.raises(ToolError, match="no installed font has"):
        use("files_write", path="b.pdf", content="a \U00030edd\U000e0100\U0010fff0")
    with pytest.raises(ToolError, match='has "many" where it needs a number'):
        use("files_write", path="b.pptx", content="```chart\nk,v\na,many\n```")


@pytest.mark.parametrize("has_a_place", [False, True])
def test_a_report_has_the_templates_look_and_none_of_its_old_text(use, logo, office, has_a_place):
    house = docx.Document()
    house.sections[0].footer.paragraphs[0].text = "北风 · {{title}}"
    house.add_paragraph("{{title}}" if has_a_place else "Secret plans", "Title")
    run = house.add_paragraph().add_run("{{content}}" if has_a_place else "Secret figures of last year")
    run.font.name, run.font.size = "Georgia", Pt(13)
    house.add_paragraph("Signed") if has_a_place else house.add_picture(logo)
    house.save("house.docx")
    use(
        "files_write",
        path="r.docx",
        content=f"# 季报\n\nText.\n\n1. one\n\n| a |\n|-|\n| 1 |\n\n{CHART}",
        template="house.docx",
    )
    report = docx.Document("r.docx")
    assert [each.text for each in report.paragraphs if each.text] == ["季报", "Text.", "one", *["Signed"] * has_a_place]
    assert (report.paragraphs[1].style.font.name, report.paragraphs[1].style.font.size) == ("Georgia", Pt(13))
    assert b"Secret" not in contents("r.docx")
    assert b"IHDR" not in contents("r.docx")
    [text] = pages(*office("pdf", "r.docx"))
    assert all(each in text for each in ("北风·季报", "1.one", "销量", "二月"))


def test_slides_use_the_templates_layouts_and_have_charts_that_can_be_edited(use, office):
    house = pptx.Presentation()
    house.slides.add_slide(house.slide_layouts[1]).shapes.title.text = "Secret plans"
    house.save("house.pptx")
    points = "".join(f"- Point {n} of the plan, which is told at some length\n" for n in range(14))
    use(
        "files_write",
        path="d.pptx",
        content=f"# 季报\n\n## Plan\n\n{points}\n## Sales\n\n{CHART}",
        template="house.pptx",
    )
    deck = pptx.Presentation("d.pptx")
    names = [slide.slide_layout.name for slide in deck.slides]
    assert names == ["Title Slide", "Title and Content", "Title and Content", "Title Only"]
    assert all(each.left + each.width <= house.slide_width for slide in deck.slides for each in slide.shapes)
    [chart] = (each.chart for each in deck.slides[3].shapes if each.has_chart)
    assert [(each.name, each.values) for each in chart.series] == [("东", (1, 3)), ("西", (2, None))]
    assert chart.part.chart_workbook.xlsx_part
    assert b"Secret" not in contents("d.pptx")
    use("chart", sql="SELECT * FROM (VALUES (1, 2), (1, 3)) v(x, y)", kind="scatter", title="散点", path="q.pptx")
    first, second = map(pages, office("pdf", "d.pptx", "q.pptx"))
    assert "二月" in first[3]
    assert "散点" in second[0]


@pytest.mark.parametrize(("name", "machine"), [("a.pdf", "no_office"), ("a.docx", "no_office"), ("a.pptx", "office")])
def test_the_pages_of_a_file_are_shown(use, acting, request, name, machine):
    request.getfixturevalue(machine)
    use("files_write", path=name, content="## 标题\n\nText")
    agent, result = acting(call("docs_view", path=name, out="seen.png"))
    assert result.tool_calls[0].ok
    assert Image.open("seen.png").convert("L").getextrema()[0] < 100
    agent.undo(result.run_id)
    assert os.listdir() == [name]


def test_a_picture_that_a_file_only_links_to_is_not_fetched(use, office, server):
    linked = docx.Document()
    Image.new("RGB", (9, 9)).save(file := io.BytesIO(), "PNG")
    blip = linked.add_picture(file)._inline.graphic.graphicData.pic.blipFill.blip
    blip.embed, blip.link = (
        None,
        linked.part.relate_to(f"{server.url}/seen.png", docx.opc.constants.RELATIONSHIP_TYPE.IMAGE, True),
    )
    linked.save("a.docx")
    assert "Pages 1 to 1" in use("docs_view", path="a.docx")
    assert not server.paths


def test_a_tracked_change_is_in_the_users_name(use, monkeypatch):
    monkeypatch.setenv("LONGREIN_AUTHOR", "李娜")
    Path("a.docx").write_bytes(word_file(table(["Paper", "35"]) + p("End")))
    assert "in the name of 李娜" in use("files_edit", path="a.docx", old="35", new="40", track=True)
    Path("a.txt").write_text("35")
    with pytest.raises(ToolError, match="Only a Word file"):
        use("files_edit", path="a.txt", old="35", new="40", track=True)


def test_a_small_model_compares(small):
    for name, clauses in (("甲.docx", OLD), ("乙.docx", NEW)):
        Path(name).write_bytes(word_file("".join(map(p, clauses))))
    versions = {"earlier": "甲.docx", "later": "乙.docx"}
    small.says(sort=ASKING, versions=versions, differences="save the differences as a file")
    answer = Agent().run("这两版合同差在哪里？给我一份修订版").answer
    assert "修改 2 处" in answer
    assert "~~72,900~~ **88,000**" in answer
    assert Path("乙-对比.docx").exists()


def test_a_small_model_fills(small, debts):
    letters = {"template": "letter.docx", "table": "debts.xlsx", "folder": "信", "format": "PDF"}
    small.says(sort=WRITING, how_many_files="mail merge", letters=letters)
    answer = Agent().run("给每个欠款的客户写一封催款信").answer
    assert "第 4 行（缺）：缺少 Amount。" in answer
    assert len(list(Path("信").glob("*.docx"))) == 3


def test_a_small_model_compares_no_documents_that_the_request_is_not_about(small):
    for name, clauses in (("lease-1.docx", OLD), ("lease-2.docx", NEW)):
        Path(name).write_bytes(word_file("".join(map(p, clauses))))
    small.says(sort=ASKING, differences="list the differences between versions")
    assert "docs_compare" not in called(Agent().run("Compare 3.8 and 3.11"))
