"""Sheets as offices lay them out give the right sums, or a note that names the doubt."""

import csv
import io
import os
import random
from datetime import date
from decimal import Decimal

import docx
import pytest
import xlsxwriter

from longrein import ToolError
from longrein.kits.tables.importing import body, delimited


def rows_of(text):
    return [line.split(",") for line in text.split("/")]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def as_workbook(rows, merges=(), are_typed=True):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"strings_to_numbers": are_typed}) as book:
        sheet = book.add_worksheet()
        for area in merges:
            sheet.merge_range(area, "")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return output.getvalue()


def total(rows, column=-1):
    return sum(row[column] or 0 for row in rows)


@pytest.fixture(params=["csv", "xlsx"])
def laid_out(request, read):
    """The tables of a sheet that is written as rows between slashes, in each format."""

    def tables(text, merges=()):
        content = as_csv(rows_of(text)) if request.param == "csv" else as_workbook(rows_of(text), merges)
        found = read(content, f"f.{request.param}")
        return [found[start : start + 3] for start in range(0, len(found), 3)]

    return tables


@pytest.mark.parametrize(
    ("text", "expected", "said"),
    [
        ("区,店,人,额/东,一,甲,15/东,一,乙,25/,,小计,40/西,二,丙,7/,,小计,7/总计,,,47", 47, "as a total: row 4"),
        ("Item,Amount/Total,65/Rent,40/Food,25", 65, "as a total: row 2"),
        ("地区,人口/全省,65/甲,40/乙,25", 65, "as a total: row 2"),
        ("地区,男,女/江南,1357,2468/甲,1000,2000/乙,300,400/丙,57,68", 2468, "since it adds up: row 2"),
        ("地区,额/华东,3579/沪,1234/苏,2345/华北,9753/京,4321/津,5432", 13332, "in the column section"),
        ("部,人,额/销,甲,10/销,乙,20/销,,30/研,丙,40/研,丁,50/研,,90", 120, "since it adds up"),
        ("日期,摘要,额/2026-01-05,a,10/,本月合计,10/,本年累计,10/2026-02-05,b,5/,本月合计,5/,本年累计,15", 15, "row 7"),
        ("Date,What,Out/2026-01-05,a,10/2026-01-06,b,4/Total GBP,,99", 14, "not the sum of the rows"),
        ("Date,What,Out/2026-01-05,a,10/,Carried forward,10/,Brought forward,10/2026-01-06,b,4", 14, "row 3"),
        ("姓名,分/甲,60/乙,90/丙,81/平均分,77/最高分,90", 231, "worked out from the others"),
        ("店,数,额/单位,件,元/东,3,12/西,4,20", 32, "as units"),
        ("项,甲,乙,丙/栏次,1,2,3/东,5,6,7/西,8,9,10", 17, "as units"),
        ("店,额/-----,----/东,12/西,20", 32, "Left out"),
        ("店,人,额/东,甲,12/西,乙,20/制表：,甲,/日期：2026-03-01,,", 32, "Left out"),
        ("Shop,Amount/East,12/West,20/This statement is provided for information only.", 32, "as a footer"),
        ("月报/店,额/东,12/西,20//第 1 页/月报（续）/店,额/南,1/北,2", 35, "the header again"),
        ("日期,摘要,额/2026-01-05,a,10/2026-01-06,b,4/2026-01-07,c,1/付出总笔数,3,15", 15, "as a footer: row 5"),
        ("指标,码,本月,去年/甲,乙,1,2/产值,01,50,40/利润,02,7,6", 46, "as units"),
        ("科目,额/现金,30/银行,70/工行,45/建行,25/应收,12/合计,112", 112, "the total of the rows below: row 3"),
        ("区,额/全市,1523.5/甲,1000.2/乙,523.2", Decimal("1523.4"), "as a total: row 2"),
        ("Bills,,Page 1/Who,Day,Sum/a,x,5/b,y,7//Bills,,Page 2/Who,Day,Sum/c,z,1/d,w,2", 15, "the header again"),
        ("Item,Amount/,£000/a,$5/b,$-/c,$7", 12, "as units"),
        ("单号,额/`a1,`25.00/`a2,`7.00", 32, ""),
        ("店,额/东,…/西,20/南,暂无", 20, "counts as empty"),
        ("Column1,Column2/Shop,Amount/East,12/West,20", 32, "Skipped above it: Column1"),
    ],
)
def test_what_is_no_data_is_left_out_and_named(laid_out, text, expected, said):
    [(names, rows, notes)] = laid_out(text)
    assert total(rows, -2 if names[-1] == "section" else -1) == expected, notes
    assert said in notes


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("地区,额/某省,300/甲,100/乙,200", "may be a total, but is kept as data: row 2"),
        ("日期,摘要,额/2026-01-01,a,1234.56/2026-01-02,b,2000.11/2026-01-03,付款,3234.67", "may be a total"),
        ("day,who,sum/2026-01-01,Shell,50/2026-01-02,BP,20/2026-01-03,Total Energies,70", "may be a total"),
        ("项目,额/收入,500/其中：利息,20/支出,70", "Part of a row above"),
        ("日期,收,支,余额/2026-01-01,50,,150/2026-01-02,,30,120/2026-01-03,,25,95", "余额 is a running total"),
        ("地区,人口/全国,900/甲,40/乙,25", "does not add up"),
    ],
)
def test_what_is_in_doubt_stays_and_is_named(laid_out, text, said):
    [(_, rows, notes)] = laid_out(text)
    assert len(rows) == text.count("/")
    assert said in notes


@pytest.mark.parametrize(
    "text",
    [
        "店,额/东,10/西,20/南,30",
        "name,dept/Ann,Sales/Total refund,Finance/,Finance/,Sales",
        "name,born/Ann,1990/Bo,1991/Cy,1992",
        "home,goals,away,goals2/A,1,B,2/C,3,D,0",
        "level,message/info,Note: started/warn,Error: disk full",
        "月,额/一月合计,5/二月合计,9",
        "店,额,备注/东,10,/西,20,含上月合计/南,35,",
        "item,,2025,,2026/rent,,5,,6/food,,7,,9",
    ],
)
def test_a_plain_table_stays_whole(laid_out, text):
    [(_, rows, notes)] = laid_out(text)
    assert len(rows) == text.count("/"), notes
    assert "Left out" not in notes


@pytest.mark.parametrize(
    ("text", "sums"),
    [
        ("实际/店,额/东,1/西,2//预算/店,额/东,10/西,25", [3, 35]),
        ("实际/店,额/东,1/西,2/合计,3/预算,,单位：元/店,额/东,10/西,25/合计,35", [3, 35]),
        ("店,额/东,1/西,2//人,部门,工资/甲,销,10/乙,研,25", [3, 35]),
        ("A/shop,2025,2026/e,1,1/w,2,2//B/shop,2025,2026/e,7,10/w,8,25", [3, 35]),
        ("支出,,,收入,/项,额,,项,额/租,1,,薪,10/电,2,,奖,25/合计,3,,,", [3, 35]),
        ("资产,期末,负债,期末/现金,1,借款,10/存货,2,应付,20/资产总计,3,税费,5/,,负债合计,35", [3, 35]),
        ("项,额,,人,薪/租,1,,甲,10/电,2,,乙,20/,,,丙,5//其他/项,数/纸,4/笔,9", [3, 35, 13]),
    ],
)
def test_several_tables_on_a_sheet_are_kept_apart(laid_out, text, sums):
    assert [total(rows) for _, rows, _ in laid_out(text)] == sums


@pytest.mark.parametrize(
    ("text", "merges", "names"),
    [
        (
            "区,收入,,成本,/,2025,2026,2025,2026/东,1,2,3,4",
            ["A1:A2", "B1:C1", "D1:E1"],
            "区 收入_2025 收入_2026 成本_2025 成本_2026",
        ),
        ("区,2025,,2026,/,入,出,入,出/东,1,2,3,4", ["A1:A2", "B1:C1", "D1:E1"], "区 2025_入 2025_出 2026_入 2026_出"),
        (
            "题/区,人,,,,户/,城,,乡,,/,男,女,男,女,/甲,1,2,3,4,5/乙,6,7,8,9,1",
            ["A1:F1", "A2:A4", "B2:E2", "F2:F4", "B3:C3", "D3:E3"],
            "区 人_城_男 人_城_女 人_乡_男 人_乡_女 户",
        ),
        ("202511,202512,202601/5,6,7/8,9,1", [], "202511 202512 202601"),
        ("店,202601,202602/东,5,6", [], "店 202601 202602"),
    ],
)
def test_headers(laid_out, text, merges, names):
    assert " ".join(laid_out(text, merges)[0][0]) == names


def test_a_merged_label_fills_down_and_a_merged_amount_counts_once(laid_out):
    [(_, rows, _)] = laid_out("单号,品,额/1001,茶,30/,米,/1002,油,5", ["A2:A3", "C2:C3"])
    assert rows == [(1001, "茶", 30), (1001, "米", None), (1002, "油", 5)]


def test_sections_under_one_header_get_a_column(laid_out):
    [(names, rows, _)] = laid_out("店,额/实际:,/东,1/西,2//预算:,/东,10")
    assert names == ["店", "额", "section"]
    assert rows == [("东", 1, "实际"), ("西", 2, "实际"), ("东", 10, "预算")]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("期", "2025.9 2025.10"),
        ("x", "2025.1 2025.10"),
        ("x", "2025.09 2025.10"),
        ("x", "1.1 1.9 1.10"),
        ("条款", "3.1 3.10"),
    ],
)
def test_a_zero_after_the_point_can_be_part_of_a_code(read, name, cells):
    _, rows, notes = read(f"{name},n\n" + "".join(f"{cell},1\n" for cell in cells.split()))
    assert [row[0] for row in rows] == cells.split()
    assert "left as text" in notes


def test_what_only_a_workbook_knows(read):
    def write(path):
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            sheet.write_row("A1", ["编号", "月份", "数", "额"])
            sheet.write_column("A2", [7, 12, 130], book.add_format({"num_format": "0000"}))
            sheet.write_column("B2", [2025.09, 2025.1, 2025.11], book.add_format({"num_format": "0.00"}))
            sheet.write_column("C2", [2, 0, 4])
            sheet.write_column("D2", ["=8/C2", "=8/C3", "=8/C4"])  # each is saved as 0
            sheet.set_row(3, options={"hidden": True})

    _, rows, notes = read(write, "f.xlsx")
    assert rows == [("0007", "2025.09", 2, 4), ("0012", "2025.10", 0, None), ("0130", "2025.11", 4, 2)]
    assert "were worked out: D2, D3, D4" in notes
    assert "errors, which no sum includes: D3" in notes
    assert "rows are included: 4" in notes


PAGE = """<html><meta charset="gbk"><table><tr><td colspan=3>月报</td></tr></table><table>
<tr><th>区<th>店<th>额<tr><td rowspan=2>东<td>甲<td>1,200.50
<tr><td>乙<td>&nbsp;99.50<tr><td colspan=2>合计<td>1300</table>"""
XML = """<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"
xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet ss:Name="s"><Table>
<Row><Cell><Data>区</Data></Cell><Cell><Data>店</Data></Cell><Cell><Data>额</Data></Cell></Row>
<Row><Cell ss:MergeDown="1"><Data>东</Data></Cell><Cell><Data>甲</Data></Cell><Cell><Data>1200.5</Data></Cell></Row>
<Row><Cell ss:Index="2"><Data>乙</Data></Cell><Cell><Data ss:Type="Number">99.5</Data></Cell></Row>
</Table></Worksheet></Workbook>"""


@pytest.mark.parametrize(
    "content",
    [
        PAGE.encode("gbk"),
        PAGE.replace("gbk", "utf-16").encode("utf-16"),
        f"MIME-Version: 1.0\nContent-Type: text/html; charset=gbk\n\n{PAGE}".encode("gbk"),
        XML.encode(),
        "区,\t店,\t额\n东,\t甲,\t1200.5\n东,\t乙,\t99.5\n".encode(),
    ],
)
def test_an_xls_file_is_read_as_what_it_is(use, workspace, content):
    (workspace / "t.xls").write_bytes(content)
    assert use("sql_query", sql="SELECT 区, sum(额) FROM t GROUP BY 1")["rows"] == [["东", 1300]]
    assert "<" not in use("files_read", path="t.xls")


def test_tables_are_named_by_their_titles_and_the_grid_has_every_cell(use, workspace, monkeypatch):
    (workspace / "t.xlsx").write_bytes(as_workbook(rows_of("实际/店,额/东,1/西,2//预算/店,额/东,10/西,25")))
    assert use("sql_query", sql="SELECT sum(额) FROM t_预算")["rows"] == [[35]]
    assert "The others: t_预算" in use("sql_query", sql="FROM t")["notes"][0]
    assert use("sql_query", sql="SELECT A, B FROM t_grid WHERE row = 9")["rows"] == [["西", "25"]]
    assert "A9: 西 | 25" in use("files_read", path="t.xlsx")
    monkeypatch.setenv("LONGREIN_SQL_TABLES", "t_实际*")
    with pytest.raises(ToolError, match="Refused"):
        use("sql_query", sql="FROM t_实际_grid")


def test_the_tables_of_a_document_can_be_queried(use):
    document = docx.Document()
    for title, text in (("收入", "店,额/东,1/西,2/合计,3"), ("支出", "店,额/东,10/西,25")):
        document.add_heading(title)
        table = document.add_table(0, 2)
        for row in rows_of(text):
            for cell, value in zip(table.add_row().cells, row, strict=True):
                cell.text = value
    document.save("年报.docx")
    assert "年报_支出" in use("sql_schema")
    assert use("sql_query", sql="SELECT sum(额) FROM 年报_收入")["rows"] == [[3]]


@pytest.mark.parametrize("is_direct", [False, True])
def test_a_long_file_is_read_in_parts_and_its_total_is_still_found(read, monkeypatch, is_direct):
    lines = "".join(f"店{number},{number * 7}\n" for number in range(1, 500))
    monkeypatch.setattr(delimited, "DIRECT_BYTES", 0)
    if not is_direct:
        monkeypatch.setattr(body, "ROWS_AT_ONCE", 210)
    _, rows, notes = read(f"店,额\n{lines}" + (",873250\n" if is_direct else "合计,873250\n"))
    assert total(rows) == 873250
    assert "row 501" in notes


def dressed(rng):
    """A known table, the same with a random mix of habits, and its merges."""
    groups = {
        name: [rng.randint(100, 99_999) / 100 for _ in range(rng.randint(1, 4))] for name in ("东区", "西区", "南区")
    }
    has = {habit: rng.random() < 0.4 for habit in ("title", "units", "two rows", "merges", "subtotals", "top", "gaps")}
    rows, merges = [["销售月报"], ["单位：元"], []] if has["title"] else [], []
    if has["two rows"]:
        merges += [f"{letter}{len(rows) + 1}:{letter}{len(rows) + 2}" for letter in "AB"]
        merges.append(f"C{len(rows) + 1}:D{len(rows) + 1}")
        rows += [["区域", "日期", "销售", ""], ["", "", "数量", "金额"]]
    else:
        rows.append(["区域", "日期", "数量", "金额"])
    if has["units"]:
        rows.append(["", "", "件", "元"])
    written = rng.choice(["{:.2f}", "{:,.2f}", "¥{:.2f}", " {:.2f}\t"]).format
    everything = [amount for amounts in groups.values() for amount in amounts]
    label = rng.choice(["合计", "总  计", "Total", "人民币合计", "全国", ""])
    grand = [*rng.sample([label, ""], 2), str(len(everything)), written(sum(everything))]
    if has["top"]:
        rows.append(grand)
    subtotal = rng.choice(["小计", "Subtotal", ""])
    for name, amounts in groups.items():
        if has["merges"] and len(amounts) > 1:
            merges.append(f"A{len(rows) + 1}:A{len(rows) + len(amounts)}")
        for number, amount in enumerate(amounts):
            day = date(2026, 3, rng.randint(1, 28)).isoformat()
            rows.append(["" if number and has["merges"] else name, day, "1", written(amount)])
        if has["subtotals"]:
            rows.append([rng.choice([name, ""]), subtotal, str(len(amounts)), written(sum(amounts))])
        if has["gaps"]:
            rows.append([])
    if not has["top"] and rng.random() < 0.6:
        rows.append(grand)
    rows += rng.choice([[], [["制表人：甲", "", "审核人：乙"]], [["本表仅供参考，以系统记录为准"]], [[], ["注：含税"]]])
    if rng.random() < 0.3:
        rows += [
            [],
            ["明年预算"],
            ["区域", "日期", "数量", "金额"],
            ["东区", "2027-03-01", "5", "70"],
            ["西区", "2027-03-02", "6", "81"],
        ]
    return round(Decimal(sum(everything)), 2), rows, merges


@pytest.mark.parametrize("seed", range(int(os.environ.get("DRESSINGS", 40))))
def test_any_mix_of_habits_gives_the_known_sum_or_names_the_doubt(read, seed):
    known, rows, merges = dressed(random.Random(seed))
    for name, content in (("f.csv", as_csv(rows)), ("f.xlsx", as_workbook(rows, merges, are_typed=seed % 2))):
        names, found, notes = read(content, name)[:3]
        amounts = next(column for column, each in enumerate(names) if each.endswith("金额"))
        assert total(found, amounts) == known or "data: row" in notes, as_csv(rows) + notes


def test_a_row_of_words_among_the_data_does_not_begin_another_table(laid_out):
    rows = "Round,Track,Report/1,Leeds,Report/2,York,Report/3,Hull,Report/NC,Goole,Report/4,Selby,Report/5,Ripon,Report"
    [table] = laid_out(rows)
    assert len(table[1]) == 6


@pytest.mark.parametrize("is_direct", [False, True])
def test_totals_with_ordinary_labels_are_found_in_a_long_table(read, monkeypatch, is_direct):
    rng = random.Random(1)
    groups = [[rng.randint(1000, 99_999) for _ in range(9)] for _ in range(600)]
    lines = (f"省,{sum(group)}\n" + "".join(f"市,{each}\n" for each in group) for group in groups)
    monkeypatch.setattr(delimited, "DIRECT_BYTES", 0 if is_direct else 10**9)
    assert total(read("地区,额\n" + "".join(lines))[1], 1) == sum(map(sum, groups))


def test_a_second_table_far_down_a_long_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(body, "ROWS_AT_ONCE", 210)
    with pytest.raises(ToolError, match="another table begins near row 30"):
        read("店,额\n" + "".join(f"店{n},{n * n}\n" for n in range(300)) + "\n预算\n人,部门,工资\n甲,销,10\n乙,研,25\n")
