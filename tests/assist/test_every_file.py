"""A small model's answer to a question about all the documents of a folder."""

import pytest
from clerk import invoices
from small_model import ASKING, WRITING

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
