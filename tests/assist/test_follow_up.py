"""A small model in a conversation: messages that lean on the turns before."""

import pytest
from small_model import ASKING, CHANGING, GIVEN, LAST_ANSWER, REMEMBERING, SEVERAL, SUMS, TALKING, WRITING, sorted_as

from longrein import Agent

TOTALS = "SELECT town, sum(amount) AS total FROM sales GROUP BY town ORDER BY total DESC"
EMAIL = "Dear Kim,\n\nplease send **six** chairs.\n\nSam"
DEPOSIT = "What is the hall's deposit?"


@pytest.fixture(autouse=True)
def sales(workspace):
    (workspace / "sales.csv").write_text("town,amount\nLeeds,40\nYork,25\nLeeds,31\n")


def test_the_deciding_question_has_the_users_own_words_and_the_file_that_they_concerned(small, talk):
    small.says(sort=ASKING, where="hall.md", read=["950 euros.", "214."])
    assert talk(DEPOSIT, "how big is it").answer == "214."
    asked = small.asked("read")[1]
    assert "It seats 214 guests." in asked
    assert asked.endswith(f"Earlier:\nUser: {DEPOSIT}\nAssistant: 950 euros. [hall.md]\n\nQuestion: how big is it")


def test_the_turns_are_shown_without_recalled_notes_or_an_undo(small, talk):
    small.says(sort=REMEMBERING)
    Agent().run("Keep in mind that I like chairs")
    small.says(sort=[WRITING, TALKING], origin=GIVEN, file_name={"path": "a.txt"}, content="Chairs")
    Agent().undo(talk("Write of chairs in a.txt").run_id)
    talk("Hi")
    assert small.asked("sort")[-1] == "User: Write of chairs in a.txt\nAssistant: Saved a.txt: Chairs\nRequest: Hi"


def test_a_query_is_shown_the_one_before_across_a_turn_of_talk(small, talk):
    small.says(sort=[ASKING, TALKING, ASKING], where="sales", query=TOTALS, shape=SEVERAL, talk="Good.")
    talk("What did each town take?", "Thanks", "那最少的呢")
    assert f"Query: {TOTALS}" in small.asked("query")[1]


def test_a_sum_goes_on_from_figures_that_were_given_two_turns_ago(small, talk):
    small.says(sort=[SUMS, TALKING, SUMS], solve=["18 × 35 = 630.", "(18 - 4) × 35 = 480."], talk="Good.")
    result = talk("18 guests at 35 each?", "Thanks", "4 have cancelled. And now?")
    assert (result.answer, result.unsupported) == ("(18 - 4) × 35 = 490.", ())


def test_a_part_of_a_tables_total_is_queried_and_not_worked_out(small, talk):
    leeds = "SELECT sum(amount) AS n FROM sales WHERE town = 'Leeds'"
    small.says(sort=[ASKING, SUMS], where="sales", query=["SELECT sum(amount) FROM sales", leeds], solve="48.")
    assert talk("What did we take?", "just the Leeds share of that").answer.startswith("n: 71")


def test_a_figure_that_a_follow_up_invents_is_refused(small, talk):
    small.says(sort=ASKING, where="hall.md", read=["950 euros.", "On Sundays it is 1375 euros."], expression="1375")
    assert talk(DEPOSIT, "And on Sundays?").answer == "I could not find that in your files."


@pytest.mark.parametrize(("keep", "saved"), [(LAST_ANSWER, EMAIL), (GIVEN, "Chère Kim")])
def test_the_last_answer_is_saved_as_it_is_unless_more_is_asked(small, talk, workspace, keep, saved):
    replies = {"file_name": {"path": "kim.txt"}, "content": "Chère Kim"}
    small.says(sort=[TALKING, WRITING], talk=EMAIL, origin=keep, **replies)
    talk("Draft an email to Kim", "Save it as kim.txt")
    assert (workspace / "kim.txt").read_text("utf-8") == f"{saved}\n"


def test_the_last_answers_rows_are_exported_by_its_query(small, talk, workspace):
    replies = {"query": TOTALS, "shape": SEVERAL, "origin": LAST_ANSWER, "file_name": {"path": "out.csv"}}
    small.says(sort=[ASKING, WRITING], where="sales", **replies)
    assert talk("What did each town take?", "Put it in out.csv").answer == "Saved out.csv."
    assert "Leeds,71" in (workspace / "out.csv").read_text()


def test_told_only_to_remember_it_keeps_the_last_answer(small, talk):
    small.says(sort=[ASKING, REMEMBERING], where="hall.md", read="950 euros.", origin=LAST_ANSWER)
    [saved] = talk(DEPOSIT, "remember that").tool_calls
    assert saved.arguments == {"text": "950 euros."}


def test_an_attachment_is_cited_and_not_an_earlier_passage_that_shares_a_figure(small, talk, workspace):
    (workspace / "lease.md").write_text("The lease runs for 214 days, and the tenant repairs the windows.")
    small.says(sort=ASKING, where="hall.md", read="214 guests.", talk="The tenant repairs windows for 214 days.")
    talk("How many guests does the hall seat?")
    result = Agent().run("Sum up", session="one", attachments=[workspace / "lease.md"])
    assert [source.path for source in result.sources] == ["lease.md"]


def test_an_earlier_passage_is_not_cited_for_a_figure_that_a_query_gave(small, talk):
    query = "SELECT town, 214 AS guests, 950 AS euros FROM sales"
    small.says(sort=ASKING, where=["hall.md", "sales"], read="950 euros.", query=query, shape=SEVERAL)
    assert [each.path for each in talk(DEPOSIT, "List the towns").sources] == ["sales.csv"]


@pytest.mark.parametrize(("message", "is_marked"), [("Draft a sign", False), ("Give me its exact wording", True)])
def test_a_drafted_text_in_quotation_marks_is_no_quotation(small, talk, message, is_marked):
    small.says(sort=[ASKING, TALKING], where="hall.md", read="950 euros.", talk='"Welcome to our lovely old hall"')
    assert bool(talk(DEPOSIT, message).unsupported) == is_marked


def test_after_a_side_question_the_turn_that_is_meant_comes_last(small, talk):
    replies = {"where": "hall.md", "read": "950 euros.", "thread": "18 guests at 35 each?"}
    small.says(sort=[SUMS, ASKING], solve=["18 × 35 = 630.", "14 × 35 = 490."], **replies)
    assert talk("18 guests at 35 each?", DEPOSIT, "Only 14 are coming. And now?").answer == "14 × 35 = 490."
    assert small.asked("solve")[1].startswith(f"Earlier:\nUser: {DEPOSIT}")


@pytest.mark.parametrize("taken_for", [CHANGING, sorted_as("talk", "Asks for Leeds only.")])
def test_a_narrower_question_is_neither_a_change_nor_talk(small, talk, taken_for):
    queries = ["SELECT sum(amount) FROM sales", "SELECT sum(amount) AS n FROM sales WHERE town = 'Leeds'"]
    small.says(sort=[ASKING, taken_for], wish="An answer", where="sales", query=queries, talk="n: 5")
    assert talk("What did we take?", "Leeds only").answer.startswith("n: 71")


def test_a_follow_up_stays_with_the_table_that_has_its_words(small, talk, workspace):
    (workspace / "fuel.csv").write_text("van,cost\nV1,9\n")
    queries = ["SELECT count(*) FROM sales", "SELECT sum(amount) AS n FROM sales"]
    small.says(sort=ASKING, where=["sales", "fuel"], query=queries)
    assert talk("How many sales were there?", "And what amount in all?").answer.startswith("n: 96")
    assert "fuel(" not in small.asked("query")[1]
