"""Changing and making workbooks: the right cells change, and everything else is kept."""

import io
import zipfile
from datetime import date, datetime

import openpyxl
import pytest
import xlsxwriter
from PIL import Image
from scripted_server import call
from small_model import CHANGING

from longrein import Agent, ToolError, UndoError


def write_book(path="t.xlsx", extra=lambda book, sheet: None):
    picture = io.BytesIO()
    Image.new("RGB", (8, 8)).save(picture, "PNG")
    with xlsxwriter.Workbook(path) as book:
        sheet, other = book.add_worksheet("三月 销售"), book.add_worksheet("Summary")
        money, day = (
            book.add_format({"num_format": "#,##0.00", "bold": True}),
            book.add_format({"num_format": "yyyy/m/d"}),
        )
        sheet.merge_range("A1:E1", "三月")
        sheet.set_column("A:A", 31)
        sheet.write_row("A2", ["商品", "数量", "单价", "金额", "日期"])
        for row, (name, count, price) in enumerate([("茶", 2, 10), ("米", 3, 7)], 3):
            sheet.write_row(f"A{row}", [name, count, price])
            sheet.write_formula(f"D{row}", f"=B{row}*C{row}", money, count * price)
            sheet.write_datetime(f"E{row}", date(2026, 3, row), day)
        sheet.merge_range("A5:C5", "合计")
        sheet.write_formula("D5", "=SUM(D3:D4)", money, 41)
        sheet.conditional_format("D3:D4", {"type": "data_bar"})
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "='三月 销售'!$D$3:$D$4"})
        sheet.insert_chart("A8", chart)
        sheet.insert_image("G1", "logo.png", {"image_data": picture})
        sheet.insert_textbox("G4", "草稿")
        book.define_name("grand", "='三月 销售'!$D$5")
        other.write_formula("A1", "='三月 销售'!D5*2", None, 82)
        other.write_formula("A2", '=grand&"D5"', None, "41D5")
        extra(book, sheet)


def parts(path="t.xlsx"):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def opened(path="t.xlsx", **options):
    return openpyxl.load_workbook(path, **options)


@pytest.fixture
def edit(use):
    return lambda **change: use("sheet_edit", path="t.xlsx", sheet="三月 销售", **change)


def test_a_cell_is_set_and_only_the_sheets_that_follow_from_it_change(edit, use):
    write_book()
    before = parts()
    assert use("sql_query", sql="SELECT sum(金额) FROM t")["rows"] == [[41]]
    said = edit(cells={"B3": 5})
    assert "B3: 5 (was 2)" in said
    assert "Summary!A1" in said
    assert {name for name, content in parts().items() if content != before[name]} <= {
        "xl/workbook.xml",
        "xl/worksheets/sheet1.xml",
        "xl/worksheets/sheet2.xml",
    }
    assert parts().keys() == before.keys()
    assert use("sql_query", sql="SELECT sum(金额) FROM t")["rows"] == [[71]]
    assert opened(data_only=True)["Summary"]["A1"].value == 142
    assert opened().active.column_dimensions["A"].width > 31


def test_rows_go_above_the_total_and_everything_below_follows(edit):
    write_book()
    edit(rows=[["油", 1, 50, None, "2026-03-09"], ["盐", "2", 4.5]])
    book, values = opened(), opened(data_only=True)
    sheet = book.active
    assert [cell.value for cell in sheet[5]] == ["油", 1, 50, "=B5*C5", datetime(2026, 3, 9)]
    assert sheet["D6"].font.bold
    assert sheet["D7"].value == "=SUM(D3:D6)"
    assert values.active["D7"].value == 100
    assert set(map(str, sheet.merged_cells.ranges)) == {"A1:E1", "A7:C7"}
    assert [str(each.sqref) for each in sheet.conditional_formatting] == ["D3:D6"]
    assert book["Summary"]["A1"].value == "='三月 销售'!D7*2"
    assert values["Summary"]["A2"].value == "100D5"
    assert b"$D$3:$D$6" in parts()["xl/charts/chart1.xml"]
    assert b"<xdr:row>9</xdr:row>" in parts()["xl/drawings/drawing1.xml"]
    assert "草稿".encode() in parts()["xl/drawings/drawing1.xml"]


def test_a_running_balance_takes_in_a_row_in_its_middle(use):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(
            [("what", "n", "left"), ("a", 50, "=B2"), ("b", -3, "=C2+B3"), ("c", -7, "=C3+B4")]
        ):
            sheet.write_row(number, 0, row)
    use("sheet_edit", path="t.xlsx", rows=[["new", -5]], after_row=3)
    assert opened(data_only=True).active["C5"].value == 35


def test_a_table_of_excels_own_grows_and_its_names_are_left_alone(use):
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.add_worksheet().add_table(
            "B2:C4", {"data": [["a", 1], ["b", 5]], "columns": [{"header": n} for n in "kv"]}
        )
    use("sheet_edit", path="t.xlsx", rows=[["c", 3]])
    assert opened().active.tables["Table1"].ref == "B2:C5"
    assert opened().active["B5"].value == "c"
    with pytest.raises(ToolError, match="names a column of the table Table1"):
        use("sheet_edit", path="t.xlsx", cells={"B2": "x"})


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("007", "007"),
        ("'=1+1", "=1+1"),
        (320502199001011234, "320502199001011234"),
        ("1,200.5", 1200.5),
        (" <a&b>\n", " <a&b>\n"),
        (True, True),
        (None, None),
        ('=IFS(B3>1,"多",TRUE,"少")', "多"),
    ],
)
def test_values_keep_their_meaning(edit, given, stored):
    write_book()
    edit(cells={"F3": given})
    assert opened(data_only=True).active["F3"].value == stored


def test_the_copies_of_a_shared_formula_outlive_the_first(edit, workspace):
    write_book()
    saved = parts()
    sheet = saved["xl/worksheets/sheet1.xml"].replace(b"<f>B4*C4</f>", b'<f t="shared" si="0"/>')
    saved["xl/worksheets/sheet1.xml"] = sheet.replace(b"<f>B3", b'<f t="shared" ref="D3:D4" si="0">B3')
    with zipfile.ZipFile("t.xlsx", "w") as archive:
        for name, content in saved.items():
            archive.writestr(name, content)
    edit(cells={"D3": 1})
    assert opened().active["D4"].value == "=B4*C4"


def test_a_value_that_cannot_be_worked_out_is_kept_unless_it_is_stale(edit):
    def unknown(book, sheet):
        sheet.write_formula("F3", "=OWNMACRO(B3)", None, 111)
        sheet.write_formula("F4", "=OWNMACRO(B4)", None, 222)

    write_book(extra=unknown)
    assert "when the workbook is next opened: F3." in edit(cells={"B3": 5})
    assert opened(data_only=True).active["F3"].value is None
    assert opened(data_only=True).active["F4"].value == 222


@pytest.mark.parametrize(
    ("extra", "change", "said"),
    [
        (None, {"cells": {"B1": "x"}}, "Set A1 instead"),
        (None, {"cells": {"单价": 1}}, "no cell's address"),
        (None, {"cells": {"B3": "=SUM(B4"}}, "is no formula"),
        (None, {"cells": {"B3": '=WEBSERVICE("http://127.0.0.1/"&A3)'}}, "reach outside"),
        (None, {"cells": {"B3": "=cmd|'/c calc'!A1"}}, "reach outside"),
        (None, {"cells": {"B3": "='[other.xlsx]s'!A1"}}, "reach outside"),
        (None, {"cells": {"B3": "x" * 40_000}}, "more than a cell holds"),
        (lambda _, sheet: sheet.protect(), {"cells": {"B3": 1}}, "is protected"),
        (lambda _, sheet: sheet.write_comment("D5", "checked"), {"rows": [["油"]]}, "the comment at D5"),
        (lambda _, sheet: sheet.write_array_formula("F3:F4", "{=B3:B4}"), {"cells": {"F4": 1}}, "array formula"),
    ],
)
def test_what_cannot_be_done_safely_is_named_and_nothing_changes(edit, workspace, extra, change, said):
    write_book(extra=extra or (lambda book, sheet: None))
    before = (workspace / "t.xlsx").read_bytes()
    with pytest.raises(ToolError, match=said):
        edit(**change)
    assert (workspace / "t.xlsx").read_bytes() == before


def test_the_approval_shows_each_cell_and_undo_restores_the_bytes(acting, workspace):
    write_book()
    before = (workspace / "t.xlsx").read_bytes()
    agent, result = acting(call("sheet_edit", path="t.xlsx", sheet="三月 销售", cells={"C4": 8}))
    assert "-C4: 7\n+C4: 8\n-D4: =B4*C4 → 21\n+D4: =B4*C4 → 24" in result.approvals[0].preview
    assert (workspace / "t.xlsx").read_bytes() == before
    agent.decide(result.approvals[0].id, "approve")
    assert opened().active["C4"].value == 8
    (workspace / "~$t.xlsx").touch()
    with pytest.raises(UndoError, match="is open in Office"):
        agent.undo(result.run_id)
    (workspace / "~$t.xlsx").unlink()
    agent.undo(result.run_id)
    assert (workspace / "t.xlsx").read_bytes() == before


@pytest.mark.parametrize(("value", "stored"), [("29", 29), ("4711", 7)])
def test_a_small_model_names_a_row_and_a_column_and_may_not_invent_the_figure(small, value, stored):
    write_book()
    small.says(sort=CHANGING, cells=({"row": "4", "column": "单价", "value": value},))
    answer = Agent(allow=["sheet_edit"]).run("t.xlsx 里米的单价改成 29").answer
    assert "Row 4 | 商品: 米 | 数量: 3 | 单价: 7" in small.asked("cells")[0]
    assert opened().active["C4"].value == stored
    assert ("C4: 7 → 29" in answer) == (stored == 29)


@pytest.mark.parametrize(
    "content",
    [
        "| 编码 | 额 | 率 | 日 | 注 |\n|-|-|-|-|-|\n"
        "| 007 | **1,200.50** | 7.5% | 2026-03-05 | =1+1 |\n| 12 | -3 | | | a\\|b |",
        '编码,额,率,日,注\n007,"1,200.50",7.5%,2026-03-05,=1+1\n12,-3,,,a|b\n',
    ],
)
def test_a_table_written_to_an_xlsx_name_is_a_workbook(use, content):
    use("files_write", path="new.xlsx", content=content)
    sheet = opened("new.xlsx").active
    assert list(sheet.values)[1:] == [
        ("007", 1200.5, 0.075, datetime(2026, 3, 5), "=1+1"),
        ("12", -3, None, None, "a|b"),
    ]
    assert sheet["E2"].data_type == "s"


def test_each_table_gets_a_sheet_and_no_text_is_lost(use):
    table = "| a | b |\n|-|-|\n| x | 1 |\n"
    use("files_write", path="new.xlsx", content=f"# 收入\n{table}\n含税。\n\n# 收/支\n{table}\n{table}")
    book = opened("new.xlsx")
    assert book.sheetnames == ["收入", "收 支", "Sheet1"]
    assert book["收入"]["A4"].value == "含税。"
    assert book["收 支"]["A1"].value == "收/支"


def test_python_has_the_tables_as_they_were_cleaned(sandbox, use):
    write_book()
    code = "import openpyxl\nprint(tables['t']['金额'].sum(), list(tables))"
    result = use("python_run", code=code)
    assert result["stdout"] == "41 ['t_三月_销售', 't_Summary']\n"
    assert "Left out as a total" in result["stderr"]
