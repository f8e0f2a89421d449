"""A workbook ends as it would if a careful person had made the change in Excel."""

import re
import zipfile
from datetime import datetime, time

import openpyxl
import pytest
import xlsxwriter

from longrein import ToolError

COSTS = [["item", "qty", "price", "cost"], *([name, n, 10, f"=B{n + 1}*C{n + 1}"] for n, name in enumerate("abc", 1))]


def write(rows, name="t.xlsx", extra=lambda book, sheet: None):
    with xlsxwriter.Workbook(name) as book:
        sheet = book.add_worksheet("S")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row, None if number else book.add_format({"bold": True}))
        extra(book, sheet)


def sheet_of(path="t.xlsx", **options):
    return openpyxl.load_workbook(path, **options).worksheets[0]


def stored(part="xl/worksheets/sheet1.xml"):
    return zipfile.ZipFile("t.xlsx").read(part).decode()


@pytest.mark.parametrize("after_row", [0, 1, 2])
@pytest.mark.parametrize("total", ["=SUM(D2:D4)", "=D2+D3+D4", "=SUM(D4,D3,D2)", "=SUMPRODUCT($B$2:$B$4,C2:C4)"])
def test_a_total_takes_in_a_row_wherever_it_goes(use, total, after_row):
    write([*COSTS, ["Total", None, None, total]], extra=lambda _, sheet: sheet.write("G3", total))
    said = use("sheet_edit", path="t.xlsx", rows=[["new", "4", "10"]], after_row=after_row)
    sheet = sheet_of(data_only=True)
    assert sheet["D6"].value == sheet["G4" if after_row else "G3"].value == 100
    assert not sheet.cell((after_row or 4) + 1, 1).font.bold
    assert "do not" not in said


@pytest.mark.parametrize(
    ("total", "said"), [("=ROUND(D2+D3+D4,0)", "do not take in what is new.*D6"), (6, "typed figures.*B6")]
)
def test_a_total_that_does_not_follow_is_named(use, total, said):
    write([*COSTS, ["Total", total] if total == 6 else ["Total", None, None, total]])
    assert re.search(said, use("sheet_edit", path="t.xlsx", rows=[["new", 4, 10]]))


def test_a_block_of_sums_by_name_takes_in_a_row(use):
    def summary(book, sheet):
        for row, name in enumerate("ab", 1):
            sheet.write_row(f"F{row}", [name, f"=SUMIF(A2:A4,F{row},B2:B4)", f"=SUMIF($A$2:$A$4,F{row},$B$2:$B$4)"])

    write([*COSTS], extra=summary)
    assert re.search("do not take in.*G1, H1, G2, H2", use("sheet_edit", path="t.xlsx", cells={"A5": "a", "B5": 9}))
    sums = ['=SUMIF(B2:B4,">1")', '=SUMIF(B2:B4,">2")']
    write([row[:2] for row in COSTS], extra=lambda book, sheet: sheet.write_column("A8", sums))
    use("sheet_edit", path="t.xlsx", rows=[["x", 9]], after_row=4)
    assert [cell.value for cell in sheet_of(data_only=True)["A"]][8:] == [14, 12]


def test_a_row_above_the_only_one_leaves_its_formula(use):
    write([*COSTS[:2], ["Total", None, None, "=SUM(D2:D2)"]])
    use("sheet_edit", path="t.xlsx", rows=[["new", 4, 10]], after_row=1)
    assert [cell.value for cell in sheet_of()["D"]][1:] == ["=B2*C2", "=B3*C3", "=SUM(D2:D3)"]


def test_running_figures_start_at_a_new_first_row(use):
    rows = [["a", 5, "=B2", "=SUM($B$2:B2)"], ["b", 3, "=C2+B3", "=SUM($B$2:B3)"], ["c", 1, "=C3+B4", "=SUM($B$2:B4)"]]
    write([["what", "n", "balance", "so far"], *rows])
    use("sheet_edit", path="t.xlsx", rows=[["x", 100], ["y", 20]], after_row=1)
    assert [row[2:] for row in sheet_of(data_only=True).values][1:] == [(n, n) for n in (100, 120, 125, 128, 129)]


@pytest.mark.parametrize(
    ("typed", "value", "code"),
    [
        ("$25", 25, '"$"0'),
        ("1,200.50元", 1200.5, '#,##0.00"元"'),
        ("１２％", 0.12, "0%"),
        ("08:30", time(8, 30), "hh:mm"),
        ("2026年3月9日", datetime(2026, 3, 9), 'yyyy"年"m"月"d"日"'),
        ("9 March 2026", datetime(2026, 3, 9), "yyyy-mm-dd"),
        ("430", 430, "General"),
        ("3/4", "3/4", "General"),
        ("1.2.10", "1.2.10", "General"),
    ],
)
def test_what_is_typed_becomes_a_value(use, typed, value, code):
    write([["k", "v"], ["a", 1], ["b", "TBD"], ["c", 3]])
    said = use("sheet_edit", path="t.xlsx", cells={"B3": typed})
    assert (sheet_of()["B3"].value, sheet_of()["B3"].number_format) == (value, code)
    assert ("text among numbers" in said) == isinstance(value, str)


def test_digits_stay_text_among_codes_and_a_doubtful_date_is_refused(use):
    def dated(book, sheet):
        sheet.write_datetime("C2", datetime(2026, 1, 1), book.add_format({"num_format": "d/m/yy"}))

    write([["k", "phone"], ["a", "13800001111"], ["b", "none"]], extra=dated)
    use("sheet_edit", path="t.xlsx", cells={"B3": "13900002222"})
    assert sheet_of()["B3"].value == "13900002222"
    with pytest.raises(ToolError, match="could be 2026-03-04 or 2026-04-03"):
        use("sheet_edit", path="t.xlsx", cells={"C2": "3/4/2026"})


@pytest.mark.parametrize(
    ("typed", "kept", "is_array"),
    [
        ("=sum(b2:b4)", "SUM(B2:B4)", False),
        ('=SUMIFS(D2:D4,A2:A4,"filter(")', 'SUMIFS(D2:D4,A2:A4,"filter(")', False),
        ("=SUM(B2:B4*C2:C4)", "SUM(B2:B4*C2:C4)", True),
        ("=MAX(IF(B2:B4>1,C2:C4))", "MAX(IF(B2:B4&gt;1,C2:C4))", True),
        ("=LET(x,B2,x*x)", "_xlfn.LET(_xlpm.x,B2,_xlpm.x*_xlpm.x)", False),
        ("=_xlfn.IFNA(WORKDAY.INTL(B2,1),0)", "_xlfn.IFNA(WORKDAY.INTL(B2,1),0)", False),
        ("=SUM(SORT(B2:B4))", "SUM(_xlfn._xlws.SORT(B2:B4))", True),
        ("=SUM(B2#)+@B2:B4", "SUM(_xlfn.ANCHORARRAY(B2))+_xlfn.SINGLE(B2:B4)", True),
    ],
)
def test_a_formula_is_stored_as_excel_stores_it(use, typed, kept, is_array):
    write(COSTS)
    use("sheet_edit", path="t.xlsx", cells={"F2": typed})
    opening = '<c r="F2" cm="1"[^>]*><f t="array" ref="F2">' if is_array else '<c r="F2"[^>]*><f>'
    assert re.search(f"{opening}{re.escape(kept)}</f>", stored())
    assert not is_array or 'fDynamic="1"' in stored("xl/metadata.xml")


def test_a_tables_own_row_is_spelled_out(use):
    columns = [{"header": each} for each in ("k", "unit price", "x")]
    write(
        [], extra=lambda _, sheet: sheet.add_table("A1:C3", {"name": "T", "columns": columns, "data": [["a", 4]] * 2})
    )
    assert "→ 8" in use("sheet_edit", path="t.xlsx", cells={"C2": "=[@[unit price]]*2"})
    assert "<f>T[[#This Row],[unit price]]*2</f>" in stored()


def test_a_formula_spills_and_its_spill_follows_the_data(use):
    write(COSTS)
    use("sheet_edit", path="t.xlsx", cells={"F2": "=FILTER(A2:A4,B2:B4>1)"})
    assert [cell.value for cell in sheet_of(data_only=True)["F"]][1:] == ["b", "c", None]
    use("sheet_edit", path="t.xlsx", cells={"B2": 9})
    assert [cell.value for cell in sheet_of(data_only=True)["F"]][1:] == ["a", "b", "c"]
    use("sheet_edit", path="t.xlsx", cells={"F2": None})
    assert not any(cell.value for cell in sheet_of(data_only=True)["F"])


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("=ROUND(B2)", "wrong number of arguments"),
        ("=VLOOKUP(A2,B:C)", "wrong number of arguments"),
        ("=SUMIFS(B:B,A:A,1,C:C)", "wrong number of arguments"),
        ("=求和(B2:B4)", "not a function"),
        ("=IF(B2>1,“是”,0)", "straight double quotes"),
        ("=Nope!B2", "the sheets are: S"),
        ("=SUM(F:F)", "its own cell"),
        ("=_xlfn.WEBSERVICE(A2)", "reach outside"),
    ],
)
def test_a_formula_that_excel_would_not_take_is_refused(use, formula, said):
    write(COSTS)
    with pytest.raises(ToolError, match=said):
        use("sheet_edit", path="t.xlsx", cells={"F2": formula})


def test_a_formula_that_cannot_be_worked_out_blanks_only_what_follows_from_it(use):
    def unworkable(book, sheet):
        sheet.set_row(2, None, None, {"hidden": True})
        for cell, formula, value in [
            ("B6", "SUBTOTAL(109,B2:B4)", 4),
            ("B7", "B6*2", 8),
            ("F1", "G1", 7),
            ("G1", "F1", 7),
        ]:
            sheet.write_formula(cell, formula, None, value)
        for number in (1, 2, 3):
            sheet.write_formula(number, 3, COSTS[number][3], None, 10 * number)

    write(COSTS, extra=unworkable)
    assert "next opened: B6, B7." in use("sheet_edit", path="t.xlsx", cells={"B2": 8})
    sheet = sheet_of(data_only=True)
    assert [sheet[each].value for each in ("D2", "D4", "B6", "B7", "F1")] == [80, 30, None, None, 7]
    write([*COSTS, [], [None, "=B6"]], "unsaved.xlsx")
    assert "c | 3 | 10 | 30" in use("files_read", path="unsaved.xlsx")


@pytest.mark.parametrize("owner", ["~$t.xlsx", ".~lock.t.xlsx#", "~$ntract.docx"])
def test_a_file_that_is_open_in_office_is_left_alone(use, workspace, owner):
    name = "contract.docx" if "docx" in owner else "t.xlsx"
    use("files_write", path=name, content="a,b\n1,2")
    (workspace / owner).write_bytes(b"ann")
    before = (workspace / name).read_bytes()
    with pytest.raises(ToolError, match="Close it there"):
        use("files_write", path=name, content="a,b\n3,4")
    assert (workspace / name).read_bytes() == before


def test_written_formulas_work_on_cells_and_nothing_else(use):
    rows = "# 费用\n\n含税\n\n| 项 | 手机销量 | 手机 |\n|-|-|-|\n| =1+1 | 2 | 13800001111 |\n"
    rows += '| =HYPERLINK("http://x/"&B2) | 3 | |'
    said = use("files_write", path="《年度》t.xlsx", content=rows + "\n| 合计 | =B2*B3*B2 | |")
    sheet = sheet_of("《年度》t.xlsx", data_only=True)
    assert "B4 is 12" in said
    assert "Kept as text, and no formula: =1+1, =HYPERLINK" in said
    assert [sheet[each].value for each in ("A2", "B2", "C2", "B4", "A7")] == ["=1+1", 2, "13800001111", 12, "含税"]


def test_libreoffice_arrives_at_the_same_values_and_finds_the_charts(use, office):
    write([*COSTS, ["Total", "=B2+B3+B4", None, "=SUM(D2:D4)"]])
    formulas = ["=SUM(B2:B4*C2:C4)", "=CEILING.MATH(D5,7)", '=TEXTJOIN("+",TRUE,A2:A4)', "=MAX(IF(B2:B4<3,D2:D4))"]
    use("sheet_edit", path="t.xlsx", cells={f"F{n}": each for n, each in enumerate(formulas, 7)})
    use("sheet_edit", path="t.xlsx", rows=[["top", "7", "$2.50"]], after_row=1, chart="bar A1:B5 数量")
    use("sheet_edit", path="t.xlsx", chart="line A1:C5")
    rows = [["what", "value"], ["cost", "=S!D6"], ["hours", '=ROUND(("17:00"-B4)*24,2)'], ["start", "08:30"]]
    use("sheet_edit", path="t.xlsx", sheet="汇 总", new_sheet=True, rows=rows)
    use("files_write", path="new.xlsx", content="```chart pie Share\nk,v\na,1\nb,=B2*3\n```")
    use("chart", sql="SELECT * FROM (VALUES ('=a', 1.5), ('b', 2)) v(k, n)", path="query.xlsx")
    names, charts = ["t.xlsx", "new.xlsx", "query.xlsx"], []
    for name, second in zip(names, office("xlsx", *names), strict=True):
        ours, theirs = (openpyxl.load_workbook(each, data_only=True) for each in (name, second))
        assert [list(sheet.values) for sheet in ours] == [list(sheet.values) for sheet in theirs]
        charts.append(sum("/charts/chart" in part for part in zipfile.ZipFile(second).namelist()))
    assert charts == [2, 1, 1]
    assert [cell.value for cell in sheet_of(data_only=True)["F"]][7:] == [77.5, 84, "top+a+b+c", 20]
    with pytest.raises(ToolError, match="already has a sheet"):
        use("sheet_edit", path="t.xlsx", sheet="s", new_sheet=True)
