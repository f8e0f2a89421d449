"""A small model's answers from tables: what a query must heed, and how the answer says where it is from."""

import sqlite3
from contextlib import closing

import pytest
from small_model import ASKING, CHARTING, ONE, SEVERAL, WRITING

from longrein import Agent
from longrein.assist.prompts import FORMS

TOTALS = "SELECT town, sum(amount) AS total FROM sales GROUP BY town ORDER BY total DESC"
LEEDS = "SELECT sum(amount) AS total FROM sales WHERE town = 'Leeds'"


@pytest.fixture(autouse=True)
def sales(workspace):
    rows = "2024-03-01,Leeds,40\n2024-03-02,York,45\n2024-04-01,Leeds,31\n"
    (workspace / "sales.csv").write_text(f"day,town,amount\n{rows}")


@pytest.fixture
def ask(small):
    def answer(question, *queries, **more):
        small.says(**{"sort": ASKING, "where": "sales", "query": list(queries), "read": "NOT FOUND"} | more)
        return Agent().run(question).answer

    return answer


@pytest.mark.parametrize(
    ("question", "how"),
    [
        ("What did Leeds take?", "From sales.csv: 2 rows where town is Leeds."),
        ("Leeds 一共卖了多少钱？", "来自 sales.csv：2 行，条件是 town 为 Leeds。"),
    ],
)
def test_an_answer_gives_the_table_the_conditions_and_the_number_of_rows(ask, question, how):
    assert ask(question, LEEDS) == f"total: 71\n\n{how}"


def test_a_query_that_ignores_a_named_value_is_not_answered_from(ask, small):
    everything = "SELECT sum(amount) FROM sales"
    assert ask("What did Leeds take?", everything).startswith("I could not find that, since none of my queries")
    assert "names 'Leeds'" in small.asked("query")[1]
    assert ask("What did Leeds take?", everything, LEEDS).startswith("total: 71")


@pytest.mark.parametrize(("shape", "start"), [(ONE, "town: Leeds; total: 71"), (SEVERAL, "| town | total |")])
def test_rows_are_no_answer_to_a_question_for_one_name(ask, shape, start):
    assert ask("Best towns?", TOTALS, f"{TOTALS} LIMIT 1", shape=shape).startswith(start)


def test_a_figure_in_prose_is_no_answer_and_the_query_is_asked_for_again(ask):
    assert ask("What did Leeds take?", "Leeds took 500.", LEEDS).startswith("total: 71")


@pytest.mark.parametrize(
    ("ratio", "wanted", "result"),
    [
        ("100.0 * sum(amount) / count(town)", "amount", 35.5),
        ("100.0 * sum(amount) / count(town)", "share", 3550),
        ("100.0 * sum(amount) / sum(amount)", "amount", 100),
        ("(100.0 * sum(amount) / sum(amount)) * 100", "share", 100),
    ],
)
def test_a_ratio_is_multiplied_by_100_only_for_a_percentage_and_only_once(ask, ratio, wanted, result):
    query = f"SELECT {ratio} AS n FROM sales WHERE town = 'Leeds'"
    answer = ask("What is the ratio for Leeds?", query, ratio=FORMS["ratio"].choices[wanted])
    assert float(answer.split()[1]) == result


def test_another_value_is_not_taken_in_place_of_one_that_the_table_lacks(ask):
    queries = [f"SELECT sum(amount) FROM sales WHERE town = '{town}' AND amount > 0" for town in ("HULL", "York")]
    assert ask("What did Hull take?", *queries).startswith("I found no row that fits.")


def test_no_row_is_the_answer_where_the_conditions_are_the_users(ask, small):
    answer = ask("Which sales were over 500?", "SELECT * FROM sales WHERE amount > 500", "SELECT * FROM sales")
    assert answer == "I found no row that fits.\n\nFrom sales.csv: 0 rows where amount > 500."
    assert len(small.asked("query")) == 1


def test_no_row_is_doubted_where_the_model_made_a_value_up(ask, small):
    assert ask("What did Leeds take?", f"{LEEDS} AND year(day) = 2019", LEEDS).startswith("total: 71")
    assert "the table has no 2019" in small.asked("query")[1]


@pytest.mark.parametrize(
    "query",
    [
        'SELECT sum(f."金额") AS n FROM "台账"',
        "SELECT sum(金额) AS n FROM台账",
        "SELECT sum(t.金额) AS n FROM 台账 t WHERE 类别 LIKE 'a.%'",
        "SELECT sum(金额) AS n FROM 台账 INTO OUTFILE '/a.csv' WITH (HEADER=1);",
    ],
)
def test_a_slip_in_a_query_is_mended_where_it_has_one_reading(ask, small, workspace, query):
    (workspace / "台账.csv").write_text("类别,金额\nA.1,40\nA.2,2\n")
    assert ask("一共花了多少？", query, where="台账").startswith("n: 42")
    assert len(small.asked("query")) == 1


def test_groups_that_are_ranked_by_a_bare_column_are_ranked_by_its_sum(ask):
    answer = ask("Which town took most?", "SELECT town FROM sales GROUP BY town ORDER BY amount DESC LIMIT 1")
    assert answer == "town: Leeds\n\nFrom sales.csv: 3 rows, ranked by SUM(amount)."


def test_code_joins_the_table_that_a_column_points_to(ask, small, workspace):
    (workspace / "towns.csv").write_text("name,manager\nLeeds,Ada Quill\nYork,Tom Reyes\n")
    answer = ask("What did Ada Quill's towns take?", "SELECT sum(amount) AS n FROM sales WHERE manager = 'Ada Quill'")
    assert answer.startswith("n: 71") and "towns.csv" in answer
    assert "manager TEXT" in small.asked("query")[0]


def test_a_table_that_lacks_it_hands_over_to_the_documents(ask):
    assert ask("How many guests does the hall seat?", "NOT FOUND", read="214 guests.") == "214 guests."


def test_the_choice_of_a_place_is_told_which_table_has_a_named_value(ask, small):
    ask("What did Leeds take?", LEEDS)
    assert small.asked("where")[0].endswith("sales has Leeds.")


def test_a_document_that_lacks_it_hands_over_to_the_tables(ask):
    assert ask("What deposit did Leeds take?", LEEDS, where="hall.md", which_table="sales").startswith("total: 71")


def test_a_database_is_among_the_places(ask, workspace):
    with closing(sqlite3.connect(workspace / "fleet.sqlite")) as db:
        db.executescript("CREATE TABLE ferries (HomePort TEXT, seats INT); INSERT INTO ferries VALUES ('Hull', 310);")
    query = "SELECT seats FROM ferries WHERE HomePort = 'Hull'"
    assert ask("Seats on the Hull ferry?", query, where="ferries").startswith("seats: 310")


def test_a_total_is_never_read_from_some_of_a_tables_rows(ask, workspace):
    (workspace / "trips.csv").write_text("driver,km\n" + "".join(f"Ann,{n}\n" for n in range(900)))
    answer = ask("How far has Ann gone altogether?", "NOT FOUND", where="trips", read="Ann drove 17 km.")
    assert answer == "I could not find that in your files."


@pytest.mark.parametrize(("file", "made"), [("", "Takings.png"), ("out.png", "out.png"), ("guess.png", "Takings.png")])
def test_a_chart_gets_a_name_only_if_the_user_gave_it(ask, workspace, file, made):
    chart = {"kind": "bar", "title": "Takings", "file": file}
    assert ask("Draw the takings, perhaps as out.png", TOTALS, sort=CHARTING, chart=chart).endswith(f"Saved {made}.")
    assert (workspace / made).stat().st_size


def test_rows_go_to_a_file_without_passing_through_the_model(ask, small, workspace):
    ask("Export each town's takings", TOTALS, sort=WRITING, file_name={"path": "takings.csv"})
    assert (workspace / "takings.csv").read_text("utf-8-sig").splitlines() == ["town,total", "Leeds,71", "York,45"]
    assert small.asked("content") == []


def test_a_value_that_is_part_of_a_stored_one_may_be_completed(ask):
    queries = [f"SELECT sum(amount) AS n FROM sales WHERE town = '{town}' AND amount > 0" for town in ("Leed", "Leeds")]
    assert ask("What did Leed take?", *queries).startswith("n: 71")
