"""A small model in a conversation: messages that lean on the turn before."""

import pytest
from small_model import CHANGING, CHARTING, COUNTING, LOOKING, ORDER, QUESTION, REMEMBERING, TALKING, WRITING

from longrein import Agent

TOTALS = "SELECT town, sum(amount) AS total FROM sales GROUP BY town ORDER BY total DESC"
EMAIL = "Dear Kim,\n\nplease send **six** chairs.\n\nSam"


@pytest.fixture(autouse=True)
def files(workspace):
    (workspace / "hall.md").write_text("# The hall\nThe deposit is 950 euros. It seats 214 guests.\n")
    (workspace / "sales.csv").write_text("town,amount\nLeeds,40\nYork,25\nLeeds,31\n")


@pytest.fixture
def talk():
    """Says each message in one session, and gives the last result."""
    agent = Agent()
    return lambda *messages: [agent.run(message, session="one") for message in messages][-1]


def test_a_follow_up_is_made_to_stand_alone(small, talk):
    small.says(choose=LOOKING, read=["950 euros.", "214 guests."], standalone="How many guests does the hall seat?")
    assert talk("What is the hall's deposit?", "And guests?").answer == "214 guests."
    assert small.asked("choose")[1] == "How many guests does the hall seat?"


@pytest.mark.parametrize(
    ("message", "rewritten"),
    [
        ("And the mean?", "The mean of the numbers is (4 + 10) / 2 = 7.5"),
        ("And the mean?", "The mean of the two numbers is 7."),
        ("哪个更大", "Which of the two numbers is larger?"),
        ("Put them in a short, funny rhyme", "4 and 10, and home again"),
        ("Use them in a note", "Use a note: our numbers keep growing, sales look splendid, everyone deserves cake"),
    ],
)
def test_a_rewrite_that_answers_or_translates_the_message_is_not_taken_for_it(small, talk, message, rewritten):
    small.says(choose=TALKING, talk="They are 4 and 10.", standalone=rewritten)
    talk("Name two numbers", message)
    assert small.asked("choose")[1] == message


def test_the_rewrite_sees_neither_recalled_notes_nor_an_undo(small, talk):
    agent = Agent()
    small.says(choose=REMEMBERING, confirm="yes")
    agent.run("Keep in mind that I like chairs")
    small.says(choose=[WRITING, TALKING], confirm="yes", file_name={"path": "a.txt"}, content="Chairs", standalone="Hi")
    agent.undo(talk("Write of chairs in a.txt").run_id)
    talk("Hi")
    [asked] = small.asked("standalone")
    assert asked.startswith("User: Write of chairs in a.txt\nAssistant: Saved a.txt:\n\nChairs\n\nNew message: Hi\n")


@pytest.mark.parametrize(("message", "is_shown"), [("那最少的呢", True), ("How many rows has the table?", False)])
def test_only_a_follow_up_is_shown_the_query_before(small, talk, message, is_shown):
    small.says(choose=COUNTING, query=TOTALS, standalone=message)
    talk("What did each town take?", message)
    assert (f"Its query: {TOTALS}" in small.asked("query")[1]) == is_shown


def test_a_sentence_that_names_who_is_given_how_much(small, talk):
    small.says(choose=COUNTING, query=f"{TOTALS} LIMIT 1", report="Leeds took the most.")
    assert talk("Which town took most?").answer == "Leeds took the most. (total: 71)"


@pytest.mark.parametrize(
    ("message", "make", "file", "made"),
    [
        ("Draw that", "bar chart", "", "Takings.png"),
        ("Put it in out.csv", "csv file", "out.csv", "out.csv"),
        ("Export that from sales.csv", "csv file", "sales.csv", "Takings.csv"),
        ("Export it", "xlsx file", "guessed.xlsx", "Takings.xlsx"),
    ],
)
def test_rows_are_drawn_or_exported_under_a_name_that_the_user_gave(small, talk, workspace, message, make, file, made):
    wanted = {"make": make, "title": "Takings", "file": file}
    small.says(choose=[COUNTING, CHARTING], confirm="yes", query=TOTALS, standalone=message, make=wanted)
    assert talk("What did each town take?", message).answer == f"Saved {made}."
    assert (workspace / made).stat().st_size


def test_a_works_own_question_is_confirmed_beside_an_example_of_a_yes(small, talk):
    small.says(choose=CHARTING, confirm="no", talk="No.", needed="none")
    talk("Tell me a joke")
    *examples, asked = (
        each["content"] for each in next(b for form, b in small.requests if form == "confirm")["messages"]
    )
    question = asked.partition("\n")[2]
    assert {examples[at + 1] for at, each in enumerate(examples) if each.endswith(question)} == {'"yes"', '"no"'}


@pytest.mark.parametrize(
    ("message", "saved"),
    [
        ("save it as kim.txt", EMAIL),
        ("Keep the email in kim.txt, please", EMAIL),
        ("把这个存到 kim.txt 里", EMAIL),
        ("Save it in French as kim.txt", "Chère Kim"),
    ],
)
def test_the_last_answer_is_saved_as_it_is_unless_more_is_asked(small, talk, workspace, message, saved):
    replies = {"standalone": message, "file_name": {"path": "kim.txt"}, "content": "Chère Kim"}
    small.says(choose=[TALKING, WRITING], talk=EMAIL, confirm="yes", **replies)
    talk("Draft an email to Kim", message)
    assert (workspace / "kim.txt").read_text("utf-8") == f"{saved}\n"
    assert all(EMAIL in asked for asked in small.asked("content"))


def test_in_talk_it_is_told_what_it_can_do(small, talk):
    small.says(choose=TALKING, talk="Much.")
    talk("What can you do?")
    assert LOOKING in small.requests[-1][1]["messages"][0]["content"]


def test_an_attachment_is_cited_and_not_an_earlier_passage_that_shares_a_figure(small, talk, workspace):
    (workspace / "lease.md").write_text("The lease runs for 214 days, and the tenant repairs the windows.")
    small.says(choose=LOOKING, read="214 guests.", talk="The tenant repairs windows for 214 days.", standalone="Sum up")
    talk("How many guests does the hall seat?")
    result = Agent().run("Sum up", session="one", attachments=[workspace / "lease.md"])
    assert [source.path for source in result.sources] == ["lease.md"]


def test_an_answer_that_nothing_was_found_has_no_source(small, talk):
    small.says(choose=COUNTING, query=f"{TOTALS} LIMIT 0", read="NOT FOUND", other_words="none")
    result = talk("Which town has a harbour?")
    assert (result.answer, result.sources) == ("I could not find that in your files.", ())


def test_more_about_an_answer_from_the_files_is_read_there_and_not_made_up(small, talk):
    small.says(choose=[LOOKING, TALKING], mood=QUESTION, read=["950 euros.", "214."], standalone="It holds 80 or so.")
    assert talk("What is the hall's deposit?", "how big is it").answer == "214."
    assert "The question before: What is the hall's deposit?" in small.asked("read")[1]


def test_an_order_about_an_answer_from_the_files_stays_talk(small, talk):
    small.says(
        choose=[LOOKING, TALKING], mood=ORDER, read="950 euros.", talk="950 Euro.", standalone="Say it in German"
    )
    assert talk("What is the hall's deposit?", "Say it in German").answer == "950 Euro."


def test_a_change_goes_to_the_file_just_talked_of_when_the_search_agrees(small, talk, workspace):
    rewrite = "It is 900.\nText:\n# The hall\nThe deposit is 900 euros. It seats 214 guests."
    replies = {"read": "950 euros.", "confirm": "yes", "standalone": "Make the deposit 900", "which_file": "sales.csv"}
    small.says(choose=[LOOKING, CHANGING], rewrite=rewrite, **replies)
    Agent().run("What is the hall's deposit?", session="one")
    Agent(allow=["files_edit"]).run("Make the deposit 900", session="one")
    assert "900 euros" in (workspace / "hall.md").read_text()


def test_an_earlier_passage_is_not_cited_for_a_figure_that_a_query_gave(small, talk):
    query = "SELECT town, 214 AS guests, 950 AS euros FROM sales"
    small.says(choose=[LOOKING, COUNTING], read="950 euros.", query=query, standalone="List the towns")
    assert [each.path for each in talk("What is the hall's deposit?", "List the towns").sources] == ["sales.csv"]


@pytest.mark.parametrize(("message", "is_marked"), [("Draft a sign", False), ("Give me its exact wording", True)])
def test_a_drafted_text_in_quotation_marks_is_no_quotation(small, talk, message, is_marked):
    sign = '"Welcome to our lovely old hall"'
    small.says(choose=[LOOKING, TALKING], mood=ORDER, read="950 euros.", talk=sign, standalone=message)
    assert bool(talk("What is the hall's deposit?", message).unsupported) == is_marked


def test_the_clock_is_not_read_for_a_request_that_was_only_taken_for_one(small, talk):
    small.says(choose="Tell the date or time", confirm="no", talk="Guten Tag.", needed="none")
    result = talk("Now in German")
    assert result.answer == "Guten Tag."
    assert "time_now" not in [each.name for each in result.tool_calls]


def test_queries_that_all_failed_are_not_passed_off_as_an_empty_table(small, talk):
    small.says(choose=COUNTING, query="SELECT sum(town) FROM sales", read="NOT FOUND", other_words="none")
    assert "None of my queries ran" in talk("What did we take?").answer


def test_told_only_to_remember_it_keeps_the_last_answer(small, talk):
    small.says(choose=[LOOKING, REMEMBERING], read="950 euros.", confirm="yes", standalone="remember that")
    [saved] = talk("What is the hall's deposit?", "remember that").tool_calls
    assert saved.arguments == {"text": "950 euros."}


def test_a_chart_is_shown_the_last_query_across_a_turn_of_talk(small, talk):
    wanted = {"make": "pie chart", "title": "Takings", "file": ""}
    replies = {"talk": "Good.", "confirm": "yes", "standalone": "OK", "mood": ORDER}
    small.says(choose=[COUNTING, TALKING, CHARTING], query=TOTALS, make=wanted, **replies)
    assert talk("What did each town take?", "Thanks", "来个饼图").answer == "已保存 Takings.png。"
    assert f"Its query: {TOTALS}" in small.asked("query")[1]
    assert "用中文改写" in small.asked("standalone")[1]


def test_a_question_behind_a_greeting_is_looked_up(small, talk):
    small.says(choose=TALKING, mood=QUESTION, read="950 euros.", needed="hall.md", talk="I have no hall.")
    assert talk("Morning! What deposit does the hall take?").answer == "950 euros."


def test_a_new_file_with_a_chinese_name_is_made_and_no_other_is_changed(small, talk, workspace):
    replies = {"confirm": "yes", "which_file": "hall.md", "file_name": {"path": "押金.txt"}, "content": "950"}
    small.says(choose=CHANGING, **replies)
    talk("把 deposit 加到押金.txt")
    assert (workspace / "押金.txt").read_text() == "950\n"


def test_an_export_needs_no_clause_that_writes_the_file(small, talk, workspace):
    wanted = {"make": "csv file", "title": "Takings", "file": ""}
    small.says(choose=CHARTING, confirm="yes", query=f"{TOTALS} INTO OUTFILE '/a.csv' WITH (HEADER=1);", make=wanted)
    assert talk("Export the takings").answer == "Saved Takings.csv."
