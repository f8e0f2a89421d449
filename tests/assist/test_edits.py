"""A small model's changes to files: it points at lines, and code changes those and no others."""

import pytest
from small_model import ASKING, CHANGING, GIVEN, RUNNING, TALKING, WRITING, called

from longrein import Agent
from longrein.assist.prompts import FORMS

LOANS = "day,flat,item\n2026-03-02,B12,ladder\n2026-03-09,C31,cordless drill\n"


@pytest.fixture
def loans(workspace):
    (file := workspace / "loans.csv").write_text(LOANS)
    return file


def test_an_edit_waits_for_approval_and_keeps_the_files_encoding_and_line_ends(small, workspace):
    (workspace / "价目.txt").write_bytes("洗车 30 元\r\n打蜡 80 元\r\n".encode("gbk"))
    small.says(sort=CHANGING, which_file="价目.txt", edits=({"line": 1, "old": "30", "new": "25"},))
    waiting = Agent().run("洗车降到 25")
    assert waiting.status == "waiting"
    asked = len(small.requests)
    result = Agent().decide(waiting.approvals[0].id, "approve")
    assert (workspace / "价目.txt").read_bytes() == "洗车 25 元\r\n打蜡 80 元\r\n".encode("gbk")
    assert result.answer == "已修改 价目.txt：\n\n```diff\n- 洗车 30 元\n+ 洗车 25 元\n```"
    assert len(small.requests) == asked


def test_a_declined_edit_is_reported_as_not_done(small):
    small.says(sort=CHANGING, edits=({"line": 2, "old": "950", "new": "900"},))
    waiting = Agent().run("The deposit is 900 now, fix hall.md")
    assert Agent().decide(waiting.approvals[0].id, "deny").answer.startswith("That was not done")


@pytest.mark.parametrize(
    ("edit", "doubt"),
    [
        ({"line": 3, "old": "2026-03-09,C31,cordless drill", "new": "2026-03-11,D40,ladder"}, "not speak of"),
        ({"line": 3, "old": "hammer", "new": "ladder"}, "does not have"),
        ({"after": 3, "add": "2019-03-11,D40,ladder"}, "Nobody gave the figure 2019"),
        ({"after": 3, "add": "D40 took the ladder on 11 March, put it with the loans"}, "the request itself"),
        ({"after": 3, "add": "D40,ladder"}, "just these columns: day,flat,item"),
        ({"after": 3, "add": "2026-03-11,D40,garden hose"}, "does not ask for"),
    ],
)
def test_an_edit_in_doubt_is_sent_back_once_and_then_left(small, talk, loans, edit, doubt):
    small.says(sort=CHANGING, which_file="loans.csv", edits=(edit,))
    assert "loans.csv is as it was" in talk("D40 took the ladder on 11 March, put it with the loans").answer
    assert doubt in small.asked("edits")[1]
    assert loans.read_text() == LOANS


@pytest.mark.parametrize(
    ("message", "new", "is_changed"),
    [
        ("D40 took the ladder on 11 March, note it in loans.csv", "2026-03-11,D40,ladder", False),
        ("The ladder went on 11 March, fix loans.csv", "2026-03-11,B12,ladder", True),
        ("The ladder went to D40 on 11 March and not to B12, fix loans.csv", "2026-03-11,D40,ladder", True),
    ],
)
def test_a_new_record_never_overwrites_one_that_is_like_it(small, talk, loans, message, new, is_changed):
    small.says(sort=CHANGING, edits=({"line": 2, "old": "2026-03-02,B12,ladder", "new": new},))
    talk(message)
    assert loans.read_text() == (LOANS.replace("2026-03-02,B12,ladder", new) if is_changed else LOANS)


def test_a_line_is_added_and_a_line_is_removed(small, talk, loans):
    edits = ({"line": 2, "remove": "ladder"}, {"after": 3, "add": "2026-03-11,D40,ladder"})
    small.says(sort=CHANGING, which_file="loans.csv", edits=edits)
    talk("B12 is off the loans, and D40 took the ladder on 11 March")
    assert loans.read_text() == "day,flat,item\n2026-03-09,C31,cordless drill\n2026-03-11,D40,ladder\n"


@pytest.mark.parametrize(
    ("line", "after"), [(2, "Open:\n- gate\nDone:\n- roof\n"), (3, "Open:\n- roof\n- gate\nDone:\n")]
)
def test_a_line_is_moved_whole_if_the_request_speaks_of_it(small, talk, workspace, line, after):
    (workspace / "jobs.txt").write_text("Open:\n- roof\n- gate\nDone:\n")
    small.says(sort=CHANGING, edits=({"line": line, "move_after": 4},))
    talk("The roof is mended, shift it in jobs.txt")
    assert (workspace / "jobs.txt").read_text() == after


def test_a_line_that_has_none_of_the_users_words_is_not_changed_in_place_of_one_that_has(small, talk, workspace):
    (workspace / "tools.txt").write_text("Ladder: out\nDrill: out\n")
    small.says(sort=CHANGING, edits=[({"line": number, "old": "out", "new": "back"},) for number in (1, 2)])
    talk("We have the drill again, mark it in tools.txt")
    assert (workspace / "tools.txt").read_text() == "Ladder: out\nDrill: back\n"


def test_a_miscounted_line_is_taken_for_the_one_that_fits_the_request(small, talk, workspace):
    (workspace / "fees.txt").write_text("Fees\nLadder: 12\nDrill: 12\n")
    small.says(sort=CHANGING, edits=({"line": 1, "old": "12", "new": "15"},))
    talk("The drill costs 15 now, in fees.txt")
    assert (workspace / "fees.txt").read_text() == "Fees\nLadder: 12\nDrill: 15\n"


def test_facts_about_something_else_are_not_written(small, talk, workspace):
    small.says(sort=WRITING, where="hall.md", file_name={"path": "memo.txt"}, content="NOT FOUND")
    assert "memo.txt is not written" in talk("Find the hall's deposit for weddings and put it in a memo").answer
    assert not (workspace / "memo.txt").exists()


def test_a_value_that_the_user_names_changes_wherever_it_is_in_the_line(small, talk, workspace):
    (workspace / "phones.txt").write_text("Repairs: 4410. Keys: 4410. Nights: 4499.\n")
    small.says(sort=CHANGING, edits=({"line": 1, "old": "4410", "new": "4520"},))
    talk("4410 is 4520 now, in phones.txt")
    assert (workspace / "phones.txt").read_text() == "Repairs: 4520. Keys: 4520. Nights: 4499.\n"


@pytest.mark.parametrize(("message", "figure"), [("The hall's deposit is 900 now", "900"), ("Write 900 words", "950")])
def test_talk_is_taken_for_a_change_only_if_it_speaks_of_a_file(small, talk, workspace, message, figure):
    edits, wish = ({"line": 2, "old": "950", "new": "900"},), FORMS["wish"].choices["change"]
    small.says(sort=TALKING, wish=wish, which_file="hall.md", edits=edits, talk="Very well.")
    talk(message)
    assert figure in (workspace / "hall.md").read_text()


def test_with_no_file_in_sight_it_asks(small, talk):
    small.says(sort=CHANGING, which_file="none of these")
    assert talk("Make it Tuesday").answer == "I have changed nothing. Which file do you mean?"


def test_with_two_files_that_fit_it_asks(small, talk, workspace):
    (workspace / "annex.md").write_text((workspace / "hall.md").read_text())
    small.says(sort=CHANGING, which_file="hall.md", edits=({"line": 2, "old": "950", "new": "900"},))
    result = talk("The deposit is 900 now")
    assert result.answer == "I have changed nothing. Do you mean hall.md or annex.md?"
    assert "files_edit" not in called(result)


def test_a_choice_against_the_file_that_the_request_speaks_of_is_thought_about(small, talk, workspace):
    (workspace / "minutes.md").write_text("We agreed on a deposit of 900 for the hall.\n")
    small.says(sort=CHANGING, which_file=["minutes.md", "hall.md"], edits=({"line": 2, "old": "950", "new": "900"},))
    assert talk("Put the deposit that we agreed on in the hall note").answer.startswith("Changed hall.md")
    assert small.thought_about() == ["which_file", "edits"]


def test_a_change_goes_to_the_file_just_talked_of(small, talk, workspace):
    edits = ({"line": 2, "old": "950", "new": "900"},)
    small.says(sort=[ASKING, CHANGING], where="hall.md", read="950 euros.", which_file="hall.md", edits=edits)
    talk("What is the hall's deposit?", "Make that 900")
    assert "900 euros" in (workspace / "hall.md").read_text()


def test_a_new_file_with_a_chinese_name_is_made_and_no_other_is_changed(small, talk, workspace):
    small.says(sort=CHANGING, which_file="hall.md", origin=GIVEN, file_name={"path": "押金.txt"}, content="950")
    talk("把 deposit 950 加到押金.txt")
    assert (workspace / "押金.txt").read_text() == "950\n"


@pytest.mark.parametrize(("figure", "is_written"), [("950", True), ("590", False)])
def test_what_was_found_is_written_and_a_figure_from_nowhere_is_not(small, talk, workspace, figure, is_written):
    small.says(sort=WRITING, where="hall.md", file_name={"path": "memo.txt"}, content=f"Deposit: {figure} euros")
    answer = talk("Find the deposit and put it in a memo").answer
    assert (workspace / "memo.txt").exists() == is_written
    assert ("memo.txt is not written" in answer) != is_written


def test_when_the_first_step_fails_the_second_is_left_and_the_answer_says_so(small, talk, loans, workspace):
    small.says(sort=WRITING, where="loans", query="SELECT flat FROM loans WHERE item = 'saw'")
    answer = talk("List who has a saw in saws.txt").answer
    assert answer.startswith("I found no row that fits.") and answer.endswith("So I have changed nothing.")
    assert not (workspace / "saws.txt").exists()


@pytest.mark.parametrize(
    ("request_", "is_doubted"), [("4410 is 4520 now", True), ("For keys, 4410 is 4520 now", False)]
)
def test_other_lines_with_the_old_value_are_pointed_out_unless_the_request_singles_one_out(
    small, talk, workspace, request_, is_doubted
):
    (workspace / "phones.txt").write_text("Keys: 4410\nRepairs: 4410\n")
    first, second = ({"line": number, "old": "4410", "new": "4520"} for number in (1, 2))
    small.says(sort=CHANGING, edits=[(first,), (first, second)])
    talk(f"{request_}, in phones.txt")
    assert ("Repairs: 4520" in (workspace / "phones.txt").read_text()) == is_doubted


def test_the_report_says_where_a_replaced_phone_number_still_stands(small, talk, workspace):
    (workspace / "phones.txt").write_text("Keys: 555-4410\nRepairs: 555-4410\nPost: 555-4410\n")
    small.says(sort=CHANGING, edits=({"line": 1, "old": "555-4410", "new": "555-4520"},))
    assert talk("Keys are on 555-4520 now, in phones.txt").answer.endswith("Lines that still have 555-4410: 2.")


def test_a_removal_that_is_no_command_is_tried_as_an_edit(small, talk, loans):
    small.says(sort=RUNNING, command="NONE", edits=({"line": 2, "remove": "ladder"},))
    talk("Delete the ladder from loans.csv")
    assert loans.read_text() == "day,flat,item\n2026-03-09,C31,cordless drill\n"


@pytest.mark.parametrize(
    "edits",
    [
        ({"line": 1, "old": "[x]", "new": "[ ]"},),
        ({"line": 1, "remove": "post letters"}, {"after": 1, "add": "- [x] rent paid"}),
    ],
)
def test_a_line_that_nobody_spoke_of_is_neither_changed_nor_removed(small, talk, workspace, edits):
    (workspace / "jobs.md").write_text(before := "- [x] post letters\n- [ ] pay rent\n")
    small.says(sort=CHANGING, edits=edits)
    assert "is as it was" in talk("The rent is paid, tick it in jobs.md").answer
    assert (workspace / "jobs.md").read_text() == before


def test_a_line_is_not_overwritten_with_another_matter(small, talk, workspace):
    (workspace / "jobs.md").write_text(line := "ladder: oil both hinges before winter storage\n")
    small.says(sort=CHANGING, which_file="jobs.md", edits=({"line": 1, "old": line.strip(), "new": "ladder: paint"},))
    talk("The ladder needs paint, put that with the jobs")
    assert "would lose" in small.asked("edits")[1]
    assert (workspace / "jobs.md").read_text() == line
