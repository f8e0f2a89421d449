"""A small model's answers that are read off a table, from the rows that code finds."""

import docx
import openpyxl
import pytest
from small_model import COUNTING, LOOKING

from longrein import Agent

FIND, ORDER, RECKON = (
    "Read it off certain rows",
    "Take the first, last, next or previous row",
    "Count, add up or rank many rows",
)


def called(result):
    return [each.name for each in result.tool_calls]


def save_sheet(path, rows, merges=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    book.save(path)


@pytest.fixture
def ledger(workspace):
    """Too long to be read whole."""
    rows = [f"Client {number},Hull,{1000 + number}" for number in range(1500)]
    rows[1200] = "Ada Quill,York,7351"
    (workspace / "ledger.csv").write_text("\n".join(["name,town,owed", *rows]))


@pytest.mark.parametrize("chosen", [COUNTING, LOOKING])
def test_the_neighbours_of_a_named_row_are_labelled(small, workspace, chosen):
    (workspace / "stops.csv").write_text("stop\nQuay\nBridge\nMill\nPark\nDepot\n")
    small.says(choose=chosen, how=ORDER, read_off="Park.")
    result = Agent().run("In stops.csv, what follows Mill?")
    assert (result.answer, called(result)) == ("Park.", ["files_read"])
    assert "The row before Mill: stop: Bridge\n" in small.asked("read_off")[0]
    assert "The row after Mill: stop: Park\n" in small.asked("read_off")[0]


def test_a_row_far_down_a_long_table_is_found_by_a_surname_and_its_figure_has_a_receipt(small, ledger):
    small.says(choose=LOOKING, how=FIND, read_off="Ada Quill owes 7351.")
    result = Agent().run("What does quill owe, in ledger.csv?")
    assert small.asked("read_off")[0].startswith("name: Ada Quill | town: York | owed: 7351\n\nQuestion")
    assert (result.answer, result.unsupported) == ("Ada Quill owes 7351.", ())


def test_rows_too_many_to_read_are_left_to_a_query(small, ledger):
    query = "SELECT count(*) FROM ledger WHERE town = 'Hull'"
    small.says(choose=COUNTING, how=FIND, query=query, report="I cannot open files.")
    assert Agent().run("How many in ledger.csv are from Hull?").answer == "1499"
    assert small.asked("read_off") == []


def test_a_cell_is_shown_beside_both_levels_of_its_heading(small, workspace):
    rows = [["门店", "上月", None, "本月", None], [None, "收入", "成本", "收入", "成本"]]
    rows += [["城东店", 91, 52, 97, 55], ["城西店", 63, 41, 68, 47], ["江北店", 35, 21, 38, 29]]
    save_sheet(workspace / "门店.xlsx", rows, ["A1:A2", "B1:C1", "D1:E1"])
    small.says(choose=LOOKING, how=FIND, read_off="41。")
    Agent().run("门店.xlsx 里城西店上月的成本是多少？")
    assert "门店: 城西店 | 上月_收入: 63 | 上月_成本: 41 | 本月_收入: 68" in small.asked("read_off")[0]


def test_the_first_row_of_a_form_is_not_taken_for_headings(small, workspace):
    save_sheet(workspace / "登记.xlsx", [["姓名", "林芳", "部门", "仓储"], ["事由", "探亲", "去向", "南昌"]])
    small.says(choose=LOOKING, how=FIND, read_off="南昌。")
    assert Agent().run("登记.xlsx 上写的去向是哪儿？").answer == "南昌。"
    assert "部门: 去向" not in small.asked("read_off")[0]


def test_how_many_is_read_off_a_table_of_one_row(small, workspace):
    (workspace / "fleet.csv").write_text("item,vans,lorries\nin service,17,23\n")
    small.says(choose=COUNTING, how=RECKON, read_off="23 lorries.")
    result = Agent().run("How many lorries does fleet.csv give?")
    assert (result.answer, called(result)) == ("23 lorries.", ["files_read"])


def test_a_total_is_not_the_last_row(small, workspace):
    (workspace / "costs.csv").write_text("item,cost\nRent,40\nFood,25\nFuel,30\nTotal,95\n")
    small.says(choose=COUNTING, how=ORDER, read_off="Fuel.")
    Agent().run("What is the last entry of costs.csv?")
    assert "The last row: item: Fuel" in small.asked("read_off")[0]


@pytest.mark.parametrize(("heading", "answer"), [("金额", "房租是 4100。"), ("金额（USD）", "房租是 4100 美元。")])
def test_an_amount_gets_no_currency_that_the_table_does_not_give(small, workspace, heading, answer):
    (workspace / "开支.csv").write_text(f"项目,{heading}\n房租,4100\n水电,320\n网费,99\n")
    small.says(choose=LOOKING, how=FIND, read_off="房租是 4100 美元。")
    assert Agent().run("开支.csv 里房租多少？").answer == answer


def test_a_query_is_told_of_the_columns_that_are_named_and_not_led_to_a_row_called_total(small, workspace):
    (workspace / "race.csv").write_text("Place,Crew,Boat\n1,R&D,Ash\n2,Sales,Total\n3,R&D,Elm\n")
    small.says(choose=COUNTING, how=RECKON, query="SELECT min(Place) FROM race", report="1")
    Agent().run("In race.csv, what is the best place of the total of R and D's boats?")
    assert small.asked("query")[0].partition("boats?\n")[2].splitlines() == [
        "Table race has Crew = 'R&D'.",
        "The question names the column Place, Boat.",
        "The highest Place is the smallest number.",
    ]


@pytest.mark.parametrize("how", [FIND, RECKON])
def test_a_long_document_that_was_taken_for_a_table_is_still_searched(small, workspace, how):
    document = docx.Document()
    for number in range(300):
        document.add_paragraph(f"Rule {number} says that the hall is to be left as it was found.")
    document.add_paragraph("The boathouse holds 37 kayaks.")
    document.save(workspace / "rules.docx")
    small.says(choose=COUNTING, how=how, read="It holds 37 kayaks.")
    assert Agent().run("How many kayaks does the boathouse hold, by rules.docx?").answer == "It holds 37 kayaks."
