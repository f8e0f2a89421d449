"""A workbook is read as a person sees it, in each of its formats."""

import io
import random
import zipfile
from decimal import Decimal

import pytest
import xlsxwriter
import xlwt

from longrein.formats.sheets import grids_in
from longrein.kits.tables.importing import delimited


def xlsx(cells, comment=None):
    with xlsxwriter.Workbook(output := io.BytesIO()) as book:
        sheet = book.add_worksheet("s")
        for (row, column), (value, code) in cells.items():
            sheet.write(row, column, value, book.add_format({"num_format": code}))
        if comment:
            sheet.write_comment(*comment)
    return output.getvalue()


def xls(cells, hidden=None):
    book, output = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("s")
    for (row, column), (value, code) in cells.items():
        sheet.write(row, column, value, xlwt.easyxf(num_format_str=code))
    if hidden:
        sheet.row(hidden).hidden = True
    book.save(output)
    return output.getvalue()


def fees(first="General", second="General"):
    rows = [
        [("item", "General"), ("fee", first)],
        [("hall", first), (0.125, first)],
        [("band", "General"), (-900, second)],
    ]
    return {(row, column): cell for row, cells in enumerate(rows) for column, cell in enumerate(cells)}


@pytest.mark.parametrize(("ending", "make"), [("xlsx", xlsx), ("xls", xls), ("et", xls)])
@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("0.0%", ["12.5%", "-90000%"]),
        ('"¥"#,##0.000', ["¥0.125", "-¥900"]),
        ("#,##0.00\\ [$€-407]", ["€0.125", "-€900"]),
        ('0.00"元"', ["0.125元", "-900元"]),
        ('0.00"%"', ["0.125", "-900"]),
        ("[$-409]0.00", ["0.125", "-900"]),
    ],
)
def test_a_number_has_the_currency_or_percent_that_its_format_shows(use, workspace, ending, make, code, shown):
    (workspace / f"t.{ending}").write_bytes(make(fees(code, code)))
    assert [row[1] for row in next(grids_in(workspace / f"t.{ending}")).rows] == ["fee", *shown]
    assert [Decimal(str(fee)) for _, fee in use("sql_query", sql="FROM t")["rows"]] == [Decimal("0.125"), -900]


def test_two_currencies_are_not_added_up(read):
    _, rows, notes = read(xlsx(fees('"$"0.00', '"¥"0.00')), "t.xlsx")
    assert rows == [("hall", "$0.125"), ("band", "-¥900")]
    assert "not all written alike" in notes


def test_an_amount_that_is_given_in_its_cells_currency_stays_a_number(use, workspace):
    (workspace / "t.xlsx").write_bytes(xlsx(fees('"$"0.00', '"$"0.00')))
    use("sheet_edit", path="t.xlsx", cells={"B2": "$1,000"})
    assert 'r="B2" s="2"><v>1000' in zipfile.ZipFile(workspace / "t.xlsx").read("xl/worksheets/sheet1.xml").decode()


def test_a_comment_is_beside_its_cell_and_in_the_notes_of_a_query(use, workspace):
    (workspace / "t.xlsx").write_bytes(xlsx(fees(), comment=("B3", "此笔已作废")))
    assert "band | -900 [comment: 此笔已作废]" in use("files_read", path="t.xlsx")
    result = use("sql_query", sql="SELECT min(fee) FROM t")
    assert (result["rows"], result["notes"]) == ([[-900]], ["t.xlsx: Cells have comments: B3: 此笔已作废."])


def test_a_hidden_row_of_an_xls_file_is_included_and_named(read):
    _, rows, notes = read(xls(fees(), hidden=2), "t.xls")
    assert (len(rows), notes) == (2, "Hidden or filtered rows are included: 3.")


@pytest.mark.parametrize(
    ("place", "value", "note"), [((1_048_575, 25), " ", ""), ((1_048_575, 16_383), "end", "XFD1048576: end")]
)
def test_a_stray_cell_far_away_makes_the_grid_no_larger(tmp_path, place, value, note):
    (tmp_path / "t.xlsx").write_bytes(xlsx(fees() | {place: (value, "General")}))
    [grid] = grids_in(tmp_path / "t.xlsx")
    assert [row for row in grid.rows if any(row)] == [["item", "fee"], ["hall", "0.125"], ["band", "-900"]]
    assert len(grid.rows) < 10
    assert [note in each for each in grid.notes] == [True] * bool(note)


def test_a_stray_cell_of_an_xls_file_is_named_and_in_no_table(read):
    _, rows, notes = read(xls(fees() | {(9000, 150): ("end", "General")}), "t.xls")
    assert (len(rows), "EU9001: end" in notes) == (2, True)


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(("count", "is_above"), [(1200, False), (3000, False), (3000, True)])
def test_the_subtotal_of_a_long_group_counts_once(read, monkeypatch, count, is_above, is_large):
    monkeypatch.setattr(delimited, "DIRECT_BYTES", 1000 if is_large else 10**9)
    lines, total, chance = ["town,van,km"], 0, random.Random(count)
    for town in ("Hull", "York", "Ely"):
        amounts = [chance.randint(100, 9999) for _ in range(count)]
        own, subtotal = [f"{town},v{n},{km}" for n, km in enumerate(amounts)], f"{town} area,,{sum(amounts)}"
        lines += [subtotal, *own] if is_above else [*own, subtotal]
        total += sum(amounts)
    assert sum(row[2] for row in read("\n".join(lines))[1]) == total


@pytest.mark.parametrize("amount", ["共计59万元", "合计人民币伍拾玖万元整", "Total USD 590"])
def test_an_amount_that_is_worded_as_a_total_is_no_total_row(read, amount):
    rows = ["合同,金额,费率", "甲公司,人民币34万元,5%", f"乙公司,{amount},5%", "丙公司,82万元,5%", "丁公司,71万元,5%"]
    assert len(read("\n".join(rows))[1]) == 4
