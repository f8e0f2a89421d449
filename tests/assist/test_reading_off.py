"""A small model's answers that are read off a table, from the rows that code finds."""

import docx
import openpyxl
import pytest
from small_model import ASKING, FIND, RECKON, called

from longrein import Agent


def save_sheet(path, rows, merges=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    book.save(path)


@pytest.fixture
def ledger(workspace):
    def write(length):
        rows = [f"Client {number},Hull,{1000 + number}" for number in range(length)]
        rows[170] = "Ada Quill,York,7351"
        (workspace / "ledger.csv").write_text("\n".join(["name,town,owed", *rows]))

    return write


def test_a_short_table_is_read_whole_and_the_answer_says_so(small, workspace):
    (workspace / "stops.csv").write_text("stop\nQuay\nBridge\nMill\nPark\nDepot\n")
    small.says(sort=ASKING, how=FIND, read_off="Park.")
    result = Agent().run("In stops.csv, what follows Mill?")
    assert (result.answer, called(result)) == ("Park.\n\nRead from the rows of stops.csv.", ["files_read"])


def test_a_row_far_down_a_long_table_is_found_by_a_surname_and_its_figure_has_a_receipt(small, ledger):
    ledger(200)
    small.says(sort=ASKING, how=FIND, read_off="Ada Quill owes 7351.")
    result = Agent().run("What does quill owe, in ledger.csv?")
    assert "Row 172 | name: Ada Quill | town: York | owed: 7351\nRow 173" in small.asked("read_off")[0]
    assert result.answer.startswith("Ada Quill owes 7351.") and result.unsupported == ()


def test_rows_too_many_to_read_are_left_to_a_query(small, ledger):
    ledger(1500)
    small.says(sort=ASKING, how=FIND, query="SELECT count(*) FROM ledger WHERE town = 'Hull'", read_off="8.")
    assert Agent().run("How many in ledger.csv are from Hull?").answer.startswith("count: 1499")
    assert small.asked("read_off") == []


def test_a_cell_is_shown_beside_both_levels_of_its_heading(small, workspace):
    rows = [["门店", "上月", None, "本月", None], [None, "收入", "成本", "收入", "成本"]]
    rows += [["城东店", 91, 52, 97, 55], ["城西店", 63, 41, 68, 47], ["江北店", 35, 21, 38, 29]]
    save_sheet(workspace / "门店.xlsx", rows, ["A1:A2", "B1:C1", "D1:E1"])
    small.says(sort=ASKING, how=FIND, read_off="41。")
    Agent().run("门店.xlsx 里城西店上月的成本是多少？")
    assert "门店: 城西店 | 上月_收入: 63 | 上月_成本: 41 | 本月_收入: 68" in small.asked("read_off")[0]


def test_the_first_row_of_a_form_is_not_taken_for_headings(small, workspace):
    save_sheet(workspace / "登记.xlsx", [["姓名", "林芳", "部门", "仓储"], ["事由", "探亲", "去向", "南昌"]])
    small.says(sort=ASKING, how=FIND, read_off="南昌。")
    assert Agent().run("登记.xlsx 上写的去向是哪儿？").answer.startswith("南昌。")
    assert "部门: 去向" not in small.asked("read_off")[0]


def test_how_many_is_read_off_a_table_of_one_row(small, workspace):
    (workspace / "fleet.csv").write_text("item,vans,lorries\nin service,17,23\n")
    small.says(sort=ASKING, how=RECKON, read_off="23 lorries.")
    result = Agent().run("How many lorries does fleet.csv give?")
    assert result.answer.startswith("23 lorries.") and called(result) == ["files_read"]


@pytest.mark.parametrize(("heading", "answer"), [("金额", "房租是 4100。"), ("金额（USD）", "房租是 4100 美元。")])
def test_an_amount_gets_no_currency_that_the_table_does_not_give(small, workspace, heading, answer):
    (workspace / "开支.csv").write_text(f"项目,{heading}\n房租,4100\n水电,320\n网费,99\n")
    small.says(sort=ASKING, how=FIND, read_off="房租是 4100 美元。")
    assert Agent().run("开支.csv 里房租多少？").answer.startswith(answer)


def test_a_query_is_not_led_to_a_row_called_total(small, workspace):
    (workspace / "race.csv").write_text("Place,Crew,Boat\n1,R&D,Ash\n2,Sales,Total\n3,R&D,Elm\n4,Sales,Oak\n")
    small.says(sort=ASKING, how=RECKON, query="SELECT min(Place) FROM race WHERE Crew = 'R&D'")
    Agent().run("In race.csv, what is the best place of the total of R and D's boats?")
    assert small.asked("query")[0].endswith("boats?\nThere is Crew = 'R&D'.")


@pytest.mark.parametrize("how", [FIND, RECKON])
def test_a_long_document_that_was_taken_for_a_table_is_still_searched(small, workspace, how):
    document = docx.Document()
    for number in range(300):
        document.add_paragraph(f"Rule {number} says that the hall is to be left as it was found.")
    document.add_paragraph("The boathouse holds 37 kayaks.")
    document.save(workspace / "rules.docx")
    small.says(sort=ASKING, how=how, read="It holds 37 kayaks.")
    assert Agent().run("How many kayaks does the boathouse hold, by rules.docx?").answer == "It holds 37 kayaks."
