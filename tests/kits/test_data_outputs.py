"""Charts, exports, tables in the terminal, and documents as text."""

import zipfile
from datetime import date
from decimal import Decimal

import docx
import pytest
import xlsxwriter
from matplotlib import font_manager
from matplotlib.figure import Figure
from python_calamine import CalamineWorkbook
from rich.console import Console
from scripted_server import call

from longrein import ToolError
from longrein.cli.tables import result_table
from longrein.core.messages import table_data
from longrein.formats.writing import chart_picture
from longrein.kits.tables import charts
from longrein.kits.tables.engines.query import Rows

RISKY = "SELECT '=1+1' AS \"=名\", -5 AS n, 320502199001011234 AS id, DATE '2026-03-05' AS day, '007' AS code"


@pytest.fixture(autouse=True)
def sales(workspace):
    (workspace / "sales.csv").write_text("城市,日期,金额\n苏州,2026-03-05,10\n$杭_州$,2026-03-06,20.5\n", "utf-8")


@pytest.mark.parametrize(
    ("kind", "columns"),
    [
        ("bar", "城市, 金额, 金额 * 2"),
        ("line", "日期, 城市, 金额"),
        ("scatter", "金额, 金额 + 1"),
        ("pie", "城市, abs(金额)"),
    ],
)
def test_charts_are_drawn_under_a_free_name(use, workspace, kind, columns):
    (workspace / "销售.png").write_text("mine")
    assert use("chart", sql=f"SELECT {columns} FROM sales", kind=kind, title="销售")["path"] == "销售-2.png"
    assert ((workspace / "销售-2.png").read_bytes()[:4]) == (b"\x89PNG")
    assert (workspace / "销售.png").read_text() == "mine"


@pytest.mark.filterwarnings("error")
def test_chinese_labels_have_a_font_or_that_is_said(monkeypatch):
    def draw():
        return charts.draw(Rows(["城市", "n"], [("苏州", 1)]), "bar", "", "out.png")

    if not chart_picture._font_for("苏")[1]:
        assert draw() == {"rows": 1}  # a missing glyph would have warned
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.warns(UserWarning, match="Glyph"):
        assert "No installed font" in draw()["note"]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([("a", "b")], "columns of numbers"),
        ([], "0 series"),
        ([("a", 1), ("a", 2)], "GROUP BY"),
        ([("a", 1)] * 101, "100"),
    ],
)
def test_rows_that_make_no_chart_say_why(rows, said):
    with pytest.raises(ToolError, match=said):
        charts.draw(Rows(["x", "y"], rows), "bar", "", "out.png")


@pytest.mark.parametrize("rows", [[("a", 2), ("b", -1)], [("a", 0)], [("a", 1, 2)]])
def test_a_pie_needs_parts_of_one_whole(rows):
    with pytest.raises(ToolError, match="one column of amounts"):
        charts.draw(Rows(["x", "y", "z"][: len(rows[0])], rows), "pie", "", "out.png")


def test_exported_text_stays_text(use, workspace):
    for name in ("out.csv", "out.xlsx"):
        assert use("sql_export", sql=RISKY, path=name) == {"path": name, "rows": 1}
    assert (workspace / "out.csv").read_text(
        "utf-8"
    ) == "\ufeff'=名,n,id,day,code\n'=1+1,-5,320502199001011234,2026-03-05,007\n"
    rows = CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert rows[1] == ["=1+1", -5, "320502199001011234", date(2026, 3, 5), "007"]
    assert b"<f>" not in zipfile.ZipFile("out.xlsx").read("xl/worksheets/sheet1.xml")


def test_an_export_asks_before_it_replaces_and_is_undone(acting, workspace):
    agent, result = acting(*(call("sql_export", sql="FROM range(500)", path=name) for name in ("new.csv", "sales.csv")))
    assert len((workspace / "new.csv").read_bytes().splitlines()) == 501
    assert result.approvals[0].title[:17] == "Replace sales.csv"
    assert agent.undo(result.run_id).removed == ("new.csv",)


def test_a_result_is_a_table_in_the_terminal():
    console = Console(width=60, record=True)
    console.print(result_table(table_data(["城市", "n"], [["[red]苏州\x1b[2J", Decimal("1.50")], [None, 20]])))
    assert "│ [red]苏州 │ 1.50 │\n│           │   20 │" in console.export_text()


def test_documents_are_read_and_searched_as_text(use, workspace):
    figure = Figure()
    figure.text(0.1, 0.5, "Rent is 950")
    figure.savefig("lease.pdf")
    document = docx.Document()
    document.add_paragraph("合同金额")
    table = document.add_table(1, 2)
    table.cell(0, 0).text, table.cell(0, 1).text = "租金", "950"
    document.add_paragraph("完")
    document.save("合同.docx")
    with xlsxwriter.Workbook("book.xlsx") as book:
        book.add_worksheet("三月").write_row("A1", ["东", 950])
    assert [use("files_read", path=name) for name in ("lease.pdf", "合同.docx", "book.xlsx")] == [
        "1| [Page 1]\n2| Rent is 950",
        "1| 合同金额\n2| | 租金 | 950 |\n3| 完",
        "1| [Sheet 三月]\n2| A1: 东 | 950",
    ]
    (workspace / "broken.pdf").write_text("%PDF-1.4 and then nothing")
    assert len(use("files_search", query="950").splitlines()) == 4  # with the one that names the damaged file
    with pytest.raises(ToolError, match=r"Cannot read broken\.pdf"):
        use("files_read", path="broken.pdf")
