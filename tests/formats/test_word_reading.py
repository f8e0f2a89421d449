import pytest
from word_files import (
    EMPTY_BOXES,
    HEADED,
    NOTE,
    NOTE_MARK,
    RAISED,
    cell,
    field,
    item,
    p,
    r,
    scheme,
    table,
    text_box,
    word_file,
)

from longrein.core.errors import ToolError
from longrein.formats.numerals import numeral
from longrein.formats.word.reading import read


@pytest.fixture
def document(tmp_path):
    def build(body, **parts):
        (tmp_path / "a.docx").write_bytes(word_file(body, **parts))
        return read(tmp_path / "a.docx")

    return build


def texts(document):
    return [block.text for block in document.blocks]


def math(name, **parts):
    inside = "".join(f"<m:{part}><m:r><m:t>{text}</m:t></m:r></m:{part}>" for part, text in parts.items())
    return f"<m:oMath><m:{name}>{inside}</m:{name}></m:oMath>"


@pytest.mark.parametrize(
    ("contents", "shown"),
    [
        (["10", r("5", RAISED), "个"], "10^5个"),
        (["2", r("n+", RAISED), r("1", RAISED)], "2^(n+1)"),
        (["H", r("2", '<w:vertAlign w:val="subscript"/>'), "O"], "H_2O"),
        ([r("80", '<w:rStyle w:val="gone"/>'), "95"], "~~80~~95"),
        ([r("80", '<w:rStyle w:val="gone"/><w:strike w:val="0"/>')], "80"),
        ([r("draft", "<w:vanish/>")], "[hidden: draft]"),
        ([f"<w:del>{r('<w:delText>3</w:delText>')}</w:del><w:ins>{r('4')}</w:ins>"], "[deleted: 3][inserted: 4]"),
        ([f"<w:moveFrom>{r('here')}</w:moveFrom>"], "[deleted: here]"),
        (["See ", field("REF _Ref1", "7.2")], "See 7.2"),
        ([r('<w:sym w:font="Symbol" w:char="F0A3"/>'), "5", r("m", '<w:rFonts w:ascii="Symbol"/>')], "≤5μ"),
        ([r('<w:sym w:font="Wingdings 2" w:char="0052"/><w:sym w:font="Wingdings" w:char="F0FE"/>')], "☑☑"),
        (EMPTY_BOXES, "☐☐☐☐☐"),
        ([math("f", num="a+b", den="2")], "(a+b)/2"),
        ([math("sSup", e="x", sup="n-1")], "x^(n-1)"),
        ([math("rad", e="2x")], "√(2x)"),
        ([math("nary", sub="0", sup="n", e="x")], "∫_0^n x"),
    ],
)
def test_a_paragraph_keeps_its_meaning(document, contents, shown):
    styles = '<w:style w:styleId="gone"><w:rPr><w:strike/></w:rPr></w:style>'
    assert texts(document(p(*contents), styles=styles)) == [shown]


@pytest.mark.parametrize(
    ("number", "form", "written"),
    [
        (10, "chineseCounting", "十"),
        (21, "chineseCountingThousand", "二十一"),
        (105, "chineseCountingThousand", "一百零五"),
        (12, "chineseLegalSimplified", "壹拾贰"),
        (14, "lowerRoman", "xiv"),
        (28, "upperLetter", "BB"),
        (3, "decimalEnclosedCircle", "③"),
    ],
)
def test_numerals(number, form, written):
    assert numeral(number, form) == written


def test_clauses_are_numbered_and_name_the_place(document):
    numbering = scheme(("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)"), start=7)
    body = item("Fees") + item("Rent", 1) + item("Tax", 1) + item("VAT", 2) + p("More") + item("End") + item("Day", 1)
    found = document(body, numbering=numbering)
    assert texts(found) == ["7. Fees", "7.1 Rent", "7.2 Tax", "(a) VAT", "More", "8. End", "8.1 Day"]
    assert [block.place for block in found.blocks] == [f"clause {n}" for n in (7, 7.1, 7.2, 7.2, 7.2, 8, 8.1)]


def test_a_list_restarts_once(document):
    again = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    numbering = scheme(("decimal", "%1)")) + f'<w:num w:numId="2"><w:abstractNumId w:val="0"/>{again}</w:num>'
    body = item("a") + item("b") + item("c", list_id=2) + item("d", list_id=2)
    assert texts(document(body, numbering=numbering)) == ["1) a", "2) b", "1) c", "2) d"]


def test_a_style_gives_a_heading_its_level_and_number(document):
    styles = (
        '<w:style w:styleId="2"><w:name w:val="标题 2"/>'
        '<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
        '<w:style w:styleId="own"><w:basedOn w:val="2"/></w:style>'
    )
    numbering = scheme(("chineseCounting", "第%1条"), start=8)
    [block] = document(p("违约", properties='<w:pStyle w:val="own"/>'), styles=styles, numbering=numbering).blocks
    assert block.text == "第八条 违约"
    assert block.level == 2
    assert block.place == "clause 8"


def test_a_list_or_an_amount_does_not_end_a_typed_clause(document):
    body = p("第十二条 付款") + p("1. 首付") + p("1.5倍计算") + p("第三章 附则")
    assert [block.place for block in document(body).blocks] == ["clause 12", "clause 12", "clause 12", ""]


def test_notes_comments_boxes_and_headers_come_once(document):
    body = p("Price", NOTE_MARK, r('<w:commentReference w:id="1"/>'), text_box("Deposit")) + p("Next") + HEADED
    comments = f'<w:comment w:id="1" w:author="Li">{p("Too high")}</w:comment>'
    found = document(body, footnotes=NOTE, comments=comments, header=p("No. 4"), first=p("No. 4"))
    assert texts(found) == ["No. 4", "Price[^1][comment by Li: Too high]", "[^1]: Before tax.", "Deposit", "Next"]
    assert [block.place for block in found.blocks] == ["header", "", "footnote 1", "text box", ""]


def test_merged_cells_keep_their_columns(document):
    start, more = '<w:vMerge w:val="restart"/>', cell("", "<w:vMerge/>")
    rows = (
        [cell("East", start), "a", cell("¥500", start)],
        [more, "b", more],
        [cell("All", '<w:gridSpan w:val="2"/>'), "9"],
    )
    assert [block.cells for block in document(table(*rows)).blocks] == [
        ("East", "a", "¥500"),
        ("East", "b", ""),
        ("All", "", "9"),
    ]


def test_a_nested_table_keeps_its_rows(document):
    assert "| x | 1 |" in texts(document(table(["Parts", table(["x", "1"], ["y", "2"])])))


def test_pages_are_those_that_word_recorded(document):
    recorded, typed = r("<w:lastRenderedPageBreak/>"), r('<w:br w:type="page"/>')
    body = p("a", typed) + p(recorded, "b") + table([p(recorded, "c"), p(recorded, "d")]) + p("e")
    assert [block.page for block in document(body).blocks] == [1, 2, 3, 3]
    assert [block.page for block in document(p("a", typed) + p("b")).blocks] == [0, 0]


def test_a_chart_is_a_table_or_a_gap(document):
    body = p(r('<w:drawing><c:chart r:id="chart"/></w:drawing>'))
    point = '<c:pt idx="0"><c:v>{}</c:v></c:pt>'.format
    series = f"<c:ser><c:tx>{point('Sales')}</c:tx><c:cat>{point('May')}</c:cat><c:val>{point(7)}</c:val></c:ser>"
    assert texts(document(body, chart=series)) == ["Chart", "| Category | Sales |", "| May | 7 |"]
    assert "chart" in document(body).gaps[0]


def test_the_strict_format_is_read(document):
    assert texts(document(p("95万元"), is_strict=True)) == ["95万元"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "old binary format"),
        (b"{\\rtf1 hello}", "RTF"),
        (word_file(p("a"))[:200], "damaged"),
        (word_file("<w:p>"), "damaged"),
    ],
    ids=["locked", "doc", "rtf", "cut short", "bad XML"],
)
def test_what_cannot_be_read_is_named(tmp_path, data, cause):
    (tmp_path / "a.docx").write_bytes(data)
    with pytest.raises(ToolError, match=cause):
        read(tmp_path / "a.docx")


def test_a_header_that_is_switched_off_is_marked_hidden(document):
    section = '<w:sectPr><w:headerReference w:type="first" r:id="header"/>{}</w:sectPr>'.format
    assert texts(document(section(""), header=p("Draft"))) == ["[hidden: Draft]"]
    assert texts(document(section("<w:titlePg/>"), header=p("Draft"))) == ["Draft"]
