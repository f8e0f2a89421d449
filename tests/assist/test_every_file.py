"""A small model's answer to a question about all the documents of a folder."""

import pytest
from clerk import invoices
from small_model import ASKING, RECKON, SEVERAL, WRITING

from longrein import Agent

FEE = ({"name": "fee", "type": "number", "about": "The fee"},)


@pytest.fixture
def ask(small, workspace):
    def answer(question, count, query, **more):
        invoices(workspace / "bills", count)
        small.says(
            **{
                "sort": ASKING,
                "where": f"all {count} in bills",
                "scope": "Every one of them",
                "fields": FEE,
                "query": query,
            }
            | more
        )
        return Agent().run(question).answer

    return answer


def test_every_file_is_read_and_a_query_gives_the_total(ask, workspace):
    answer = ask("What does each invoice fee come to?", 7, "SELECT sum(fee) AS total FROM files")
    assert answer.startswith("total: 2803.5")
    assert "From the documents in bills/: 7 rows." in answer
    assert sorted(each.name for each in workspace.iterdir()) == ["bills", "hall.md"]


def test_a_list_is_never_taken_from_one_document_of_a_series(ask, small):
    ask("List each invoice fee", 3, "SELECT fee FROM files")
    one = small.asked("where")[0].partition("Documents:\n")[2].partition(":")[0]
    answer = ask("List each invoice fee", 3, "SELECT fee FROM files", where=one, shape=SEVERAL)
    assert "From the documents in bills/: 3 rows." in answer


def test_a_field_that_holds_the_samples_own_value_is_asked_for_again(ask, small):
    fields = [({"name": "fee", "type": "number", "about": "100.50"},), FEE]
    assert ask("Each invoice fee?", 3, "SELECT sum(fee) AS n FROM files", fields=fields).startswith("n: 601.5")
    assert len(small.asked("fields")) == 2


@pytest.mark.parametrize(("is_one_broken", "start"), [(False, "n: 3"), (True, "I found no row")])
def test_a_document_that_is_silent_on_a_term_lacks_it_unless_one_was_not_read(ask, workspace, is_one_broken, start):
    if is_one_broken:
        (workspace / "bills").mkdir()
        (workspace / "bills/scan.pdf").write_bytes(b"%PDF-1.4 cut off")
    fields, query = (*FEE, {"name": "late", "type": "flag", "about": "A late fee"}), "SELECT count(*) AS n FROM files"
    where = f"all {3 + is_one_broken} in bills"
    assert ask("Each invoice fee?", 3, f"{query} WHERE NOT late", fields=fields, where=where).startswith(start)


def test_a_question_on_an_extracted_workbook_is_not_shown_its_sheet_of_sources(small, workspace):
    invoices(workspace / "bills", 5)
    Agent().extract("bills", {"type": "object", "properties": {"fee": {"type": "number"}}}, out="bills.xlsx")
    small.says(sort=ASKING, how=RECKON, query="SELECT sum(fee) AS n FROM bills_Table")
    assert Agent().run("What is the sum of the fees in bills.xlsx?").answer.startswith("n: 1502.5")
    [asked] = small.asked("query")
    assert "Sources" not in asked and "bills.xlsx is the whole table" in asked


def test_the_values_can_go_on_to_a_file(ask, workspace):
    ask("List each invoice fee", 3, "SELECT fee FROM files", sort=WRITING, file_name={"path": "fees.csv"})
    assert list(map(float, (workspace / "fees.csv").read_text("utf-8-sig").split()[1:])) == [100.5, 200.5, 300.5]


def test_what_no_file_has_is_not_found(ask):
    fields = ({"name": "tax", "type": "number", "about": "The tax"},)
    answer = ask("The tax on each invoice fee?", 3, "SELECT count(*) FROM files", fields=fields)
    assert answer == "I could not find that in your files."


@pytest.mark.parametrize(("count", "question"), [(30, "Which has a harbour?"), (5, "Has Town 1 a harbour, or Town 2?")])
def test_neither_many_unlike_documents_nor_named_ones_are_offered_as_a_whole(small, workspace, count, question):
    for number in range(count):
        words = " ".join(f"{letter * 3}{chr(97 + number % 26) * (2 + number // 26)}" for letter in "bcdfghjk")
        (workspace / f"Town {number}.md").write_text(f"A harbour. {words}")
    small.says(sort=ASKING, read="NOT FOUND")
    Agent().run(question)
    assert "Town" in small.asked("where")[0].partition("Request")[0] and "\nall " not in small.asked("where")[0]
