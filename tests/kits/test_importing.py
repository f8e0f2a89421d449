"""Files as people save them give the same tables as clean ones, and nothing is dropped or rounded in silence."""

import csv
import io
import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from longrein import ToolError
from longrein.kits.tables.importing import delimited

SPECTRUM = Path(__file__).parents[3] / "shared/data/csv"
CLEAN = "门店,日期,金额\n东,2026-03-05,1234.5\n西,2026-03-25,-20\n"
ROWS = [("东", date(2026, 3, 5), Decimal("1234.5")), ("西", date(2026, 3, 25), -20)]


@pytest.fixture
def column(read):
    def values(*cells, name="v", delimiter=","):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([("k", name), *(("x", cell) for cell in cells)])
        _, rows, notes = read(text.getvalue())
        return [float(v) if isinstance(v, Decimal) else v for _, v in rows], notes

    return values


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN.replace("\n", "\r\n").encode("gbk"), ""),
        (CLEAN.replace(",", "\t").encode("utf-16"), ""),
        (f"\ufeffsep=|\n{CLEAN.replace(',', '|')}\x1a", ""),
        ("门店;日期;金额\n东;05.03.2026;1.234,50 €\n西;25.03.2026;-20,00 €\n", "decimal commas"),
        ('门店, 日期, 金额\n东, 2026年3月5日, "¥1,234.50"\n 西 , 2026/3/25, (¥20)', "amounts in ¥"),
        ("门店,日期,金额\n东,3/5/2026,１２３４．５\n西,3/25/2026,−20\n", "month first"),
        (
            f"三月销售,,\n制表：小王,,单位：元\n\n{CLEAN}合计,,1214.5\n\n数据来源：财务部\n",
            "Left out as a total: row 7",
        ),
        (f"Exported,2026-04-01\n\n{CLEAN}Total,,1214.5\n", "Skipped above it: Exported"),
        (f"{CLEAN},,1214.5\n", "adds up"),
        ("```csv\n门店,日期,金额\n,,元\n东,46086,1234.5\n西\0,46106,-20\n```\n", "as units"),
        (CLEAN.replace("\n西", "\n,,\n\n门店,日期,金额\n西"), "the header again"),
        ("".join(f",{line},\n" for line in CLEAN.splitlines()), ""),
    ],
)
def test_a_file_as_saved_equals_the_clean_one(read, content, said):
    names, rows, notes = read(content)
    assert names == ["门店", "日期", "金额"], notes
    assert rows == ROWS, notes
    assert said in notes, notes


@pytest.mark.parametrize(
    ("cells", "values", "said"),
    [
        (["007", "12"], ["007", "12"], ""),
        (['="0042"', "'0043"], ["0042", "0043"], ""),
        (["320502199001011234", "320502199001011235"], ["320502199001011234", "320502199001011235"], ""),
        (["12%", "7.5%", "-3 %"], [0.12, 0.075, -0.03], "12% is read as 0.12"),
        (["1.5万", "2亿", "300"], [15_000, 200_000_000, 300], "12万"),
        (["1 234,5", "1\u202f000", "3,25"], [1234.5, 1000, 3.25], "decimal commas"),
        (["1,23,456.00", "1'000", "5-"], [123456, 1000, -5], ""),
        (["1,234", "2,500"], [1234, 2500], "1,234 is ambiguous"),
        (["1.5E+03", "2"], [1500, 2], ""),
        (["3.20502E+17"], [3.20502e17], "already rounded"),
        (["5", "N/A", "-", ""], [5, None, None, None], "counts as empty"),
        (["NA", "EU"], ["NA", "EU"], ""),
        (["$5", "€6"], ["$5", "€6"], "not all written alike"),
        (["5", "6", "about 7"], ["5", "6", "about 7"], "'about 7' is no number"),
        (["01/02/2026", "03/04/2026"], ["01/02/2026", "03/04/2026"], "could be day or month first"),
        (["2026-02-27", "2026-02-28", "2026-02-30"], ["2026-02-27", "2026-02-28", "2026-02-30"], "is no date"),
        (["5 Mar 2026", "2026-03-06 1:30 PM"], [datetime(2026, 3, 5), datetime(2026, 3, 6, 13, 30)], ""),
        (["TRUE", "false"], [True, False], ""),
    ],
)
def test_values(column, cells, values, said):
    found, notes = column(*cells)
    assert found == values, notes
    assert said in notes, notes


@pytest.mark.parametrize(
    ("usual", "late", "first", "last"),
    [
        ("1", "2.125", 1, 2.125),
        ("1.5", "0.123456", 1.5, 0.123456),
        ("1", "007", "1", "007"),
        ("1", "123456789012345678", "1", "123456789012345678"),
        ("1.5", "1234567890123.25", 1.5, 1234567890123.25),
        ("1", " 2 ", 1, 2),
        ("", "7", None, 7),
        ("1,234", "1,5", 1.234, 1.5),
        ("1.234", "1.234,5", 1234, 1234.5),
        ("01/02/2026", "13/02/2026", date(2026, 2, 1), date(2026, 2, 13)),
        ("2026-01-01", "2026-01-02 10:30:00", datetime(2026, 1, 1), datetime(2026, 1, 2, 10, 30)),
    ],
)
def test_a_late_surprise_decides_the_whole_column(column, usual, late, first, last):
    values, _ = column(*[usual] * 600, late)
    assert len(values) == 601
    assert values[0] == first
    assert values[-1] == last


@settings(max_examples=25)
@given(st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=5), st.sampled_from([",.", ".,", " ,"]))
def test_any_amounts_in_any_style_read_back(column, amounts, marks):
    cells = [f"{amount:,.2f}".translate(str.maketrans(",.", marks)) for amount in amounts]
    assert column(*cells, delimiter=";")[0] == list(map(float, amounts))


@pytest.mark.parametrize(
    ("content", "names", "rows", "said"),
    [
        ("a,A,,a_2\n1,2,3,4\n", ["a", "A_3", "column_3", "a_2"], [(1, 2, 3, 4)], "Column 3 has no name"),
        ("x,1\ny,2\n", ["column_1", "column_2"], [("x", 1), ("y", 2)], "no header"),
        ("区,2025,2026\n东,1,2\n", ["区", "2025", "2026"], [("东", 1, 2)], ""),
        (
            "店,一月,,二月,\n,量,额,量,额\n东,1,2,3,4\n",
            ["店", "一月_量", "一月_额", "二月_量", "二月_额"],
            [("东", 1, 2, 3, 4)],
            "",
        ),
        ("firm,n\nBP,1\nShell,2\nTotal,7\n", ["firm", "n"], [("BP", 1), ("Shell", 2), ("Total", 7)], "so it is data"),
        ("firm,n\nBP,1\nShell,2\nTotal,3\n", ["firm", "n"], [("BP", 1), ("Shell", 2)], "as a total"),
        (
            "a,b\nx,1\ny\nz,2,extra\n",
            ["a", "b", "column_3"],
            [("x", 1, None), ("y", None, None), ("z", 2, "extra")],
            "row 4",
        ),
        ('a,b\n5" pipe,"two\r\nlines"\n', ["a", "b"], [('5" pipe', "two\r\nlines")], ""),
        ("金额\n1,5\n2,25\n", ["金额"], [(Decimal("1.5"),), (Decimal("2.25"),)], ""),
        ("name\nAda\nBo\n", ["name"], [("Ada",), ("Bo",)], ""),
        ("a,b\n", ["a", "b"], [], ""),
    ],
)
def test_shapes(read, content, names, rows, said):
    found = read(content)
    assert (*found[:2], said in found[2]) == (names, rows, True), found[2]


def test_an_open_quote_is_named_rather_than_swallowing_rows(read):
    with pytest.raises(ToolError, match="line 3 is never closed"):
        read('a,b\nx,1\n"y,2\nz,3\n')


@pytest.mark.parametrize("oddity", ["", "合计,,5\n", ",,\n", "南\n", "南,2026-01-01,1,9\n", '"南\n区",,\n', '5",,\n'])
def test_the_quick_way_for_large_files_reads_what_the_careful_way_does(read, monkeypatch, oddity):
    content = f"标题\n{CLEAN}" + (CLEAN.partition("\n")[2] * 300).join(["", oddity, ""])
    careful = read(content)
    monkeypatch.setattr(delimited, "DIRECT_BYTES", 0)
    assert read(content) == careful


@pytest.mark.parametrize("merged", [False, True])
def test_a_workbook_with_a_title_and_a_total(read, merged):
    def write(path):
        with xlsxwriter.Workbook(path) as book:
            sheet, other = book.add_worksheet("三月"), book.add_worksheet("Staff")
            book.add_worksheet("Empty")
            sheet.merge_range("A1:B1", "三月销售") if merged else sheet.write("A1", "三月销售")
            for number, row in enumerate([("门店", "金额"), ("东", 10), ("西", 20), ("合计", 30)], 2):
                sheet.write_row(number, 0, row)
            other.write_row("A1", ["team", "id", "pay", "since"])
            other.merge_range("A2:A3", "dev")
            other.write_row("B2", ["007", 0.1 + 0.2, date(2026, 3, 5)], book.add_format())
            other.write_datetime("D2", date(2026, 3, 5), book.add_format({"num_format": "yyyy年m月d日"}))
            other.write_row("B3", ["008", 1])

    names, rows, notes, _, staff, _ = read(write, "f.xlsx")
    assert names == ["门店", "金额"]
    assert rows == [("东", 10), ("西", 20)]
    assert "The header is row 3" in notes
    assert "Left out as a total: row 6" in notes
    assert staff == [("dev", "007", Decimal("0.3"), date(2026, 3, 5)), ("dev", "008", 1, None)]


def test_other_formats(read):
    def old_workbook(path):
        book = xlwt.Workbook()
        sheet = book.add_sheet("s")
        for number, row in enumerate(csv.reader(CLEAN.splitlines())):
            for place, cell in enumerate(row):
                sheet.write(number, place, float(cell) if number and place == 2 else cell)
        book.save(path)

    def parquet(path):
        duckdb.execute(f"COPY (FROM (VALUES ('东', DATE '2026-03-05', 1234.5), ('西', '2026-03-25', -20))) TO '{path}'")

    lines = '{"a": "东", "b": "2026-03-05", "c": 1234.5}\n\n{"c": -20, "b": "2026-03-25", "a": "西"}\n'
    files = {"a.xls": old_workbook, "b.parquet": parquet, "c.jsonl": lines, "text.xls": CLEAN.replace(",", "\t")}
    assert [read(content, name)[1] for name, content in files.items()] == [ROWS] * 4
    assert read('{"id": 123456789012345678, "x": {"y": [1.10]}}', "f.jsonl")[1] == [
        ("123456789012345678", '{"y": [1.10]}')
    ]
    with pytest.raises(ToolError, match="line 2 is not valid JSON"):
        read('{"a": 1}\n{"a":', "f.jsonl")


@pytest.mark.skipif(not SPECTRUM.is_dir(), reason="csv-spectrum is not here")
def test_csv_spectrum(read):
    files = sorted(SPECTRUM.glob("*.csv"))
    for file in files:
        names, rows, _ = read(file.read_bytes())
        found = [{name: "" if v is None else str(v) for name, v in zip(names, row, strict=True)} for row in rows]
        assert found == json.loads(file.with_suffix(".json").read_text("utf-8"))
    assert files


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        *((f"东,10/西,20/{label},30", "东西") for label in ("合计（元）", "合计金额", "合\u3000计", "华东区合计")),
        ("E,10/W,20/Total,30/Average,15", "EW"),
        ("A,10/B,20/East Total,30/C,11/West Total,11/Grand Total,41", "ABC"),
        ("A,10.33/B,20.33/C,5.33/Total,36.00", "ABC"),
        ("A,3/Colgate Total,4/Total Wine,9/混合计量,1", "ACT混"),
    ],
)
def test_totals_are_told_from_data(read, rows, kept):
    assert "".join(name[0] for name, _ in read("name,n\n" + rows.replace("/", "\n"))[1]) == kept


@pytest.mark.parametrize(
    ("content", "names", "count"),
    [
        ("Account,12345678/Currency,GBP/Date,What,Amount/2026-01-02,Tea,3/2026-01-03,Bus,4", "Date What Amount", 2),
        ("Sales report,2026-03-31/store,amount/E,10/W,20", "store amount", 2),
        ("Sales report,,March/store,qty,amount/E,1,10", "store qty amount", 1),
        ("# of units,city/1,Rome", "# of units city", 1),
        ("Name:,Age:/Ann,3", "Name: Age:", 1),
        (",name,score/x,Ann,NULL/y,Bob,5", "column_1 name score", 2),
        ("name,,city/Ann,x,Rome/Bob,y,Oslo/Cy,7,Bern", "name column_2 city", 3),
        ("who,qty,amount/A,1,10/B,1,20/,2,99", "who qty amount", 3),
    ],
)
def test_awkward_headers_lose_no_row(read, content, names, count):
    found, rows, _ = read(content.replace("/", "\n"))
    assert " ".join(found) == names
    assert len(rows) == count


def test_what_is_assumed_is_said(column, read):
    assert column("9", "10", name="mobile_sales")[0] == [9, 10]
    assert column("13800138000", name="手机号")[0] == ["13800138000"]
    assert "ambiguous" in column("1.250", "980", delimiter="\t")[1]
    assert column("26/03/05", "26/04/30")[0] == [date(2026, 3, 5), date(2026, 4, 30)]
    assert column("25/03/26", "01/04/26")[0] == [date(2026, 3, 25), date(2026, 4, 1)]
    assert "may really be rows" in read('a\tb\n1\t"Hello\n2\tfoo\n3\tbar"\n4\tx\n')[2]
    assert read('{"a": 1.125, "b": "1,5"}', "f.jsonl")[1] == [(Decimal("1.125"), Decimal("1.5"))]
