"""A small model with the user's own tools, and any model's report of what it did with them."""

import pytest
from scripted_server import call
from small_model import ORDER, QUESTION, called

from longrein import Agent, tool
from longrein.assist.prompts import FORMS


@pytest.fixture
def shop(ran):
    @tool(read_only=True)
    def orders():
        """Today's orders."""
        return [{"id": "A-17", "paid": 140, "state": "lost"}]

    def refund(order: str, amount: float):
        """Pay an amount back."""
        ran.append((order, amount))
        return "done"

    return [orders, refund]


def picking(name):
    return {"gist": "The user wants it.", "tool": name}


def refunds(*pairs):
    calls = [{"tool": "refund", "arguments": {"order": order, "amount": amount}} for order, amount in pairs]
    return {"finding": "It was lost", "calls": calls}


CHANGES = "It changes something"


@pytest.fixture
def ordering(small):
    return lambda decided, tool="refund": small.says(
        which_tool=[picking(tool), picking("refund")], effect=CHANGES, mood=ORDER, decide=decided, report="It is lost."
    )


@pytest.mark.parametrize("picked", ["refund", "orders"])
def test_it_gathers_and_then_changes_once_and_code_says_what_was_done(ordering, small, shop, ran, picked):
    ordering(refunds(("A-17", 140)), picked)
    result = Agent(tools=shop).run("Refund the lost order in full")
    assert (called(result), ran) == (["orders", "refund"], [("A-17", 140)])
    assert result.answer == '- Done: refund(order="A-17", amount=140) → done'
    assert 'orders():\n{"id":"A-17"' in small.asked("decide")[0]


@pytest.mark.parametrize(("order", "amount", "lacking"), [("A-17", 99, "amount"), ("B-4", 140, "order, amount")])
def test_an_invented_value_is_asked_for_instead(ordering, shop, ran, order, amount, lacking):
    ordering(refunds((order, amount)))
    assert f"What should {lacking} be?" in Agent(tools=shop).run("Give that customer some money back").answer
    assert ran == []


def test_an_amount_from_somebody_elses_record_counts_as_invented(ordering, shop, ran):
    ordering(refunds(("B-4", 140)))
    assert "What should amount be?" in Agent(tools=shop).run("Give B-4 some money back").answer
    assert ran == []


def test_an_order_that_no_record_calls_for_is_not_reported_as_done(ordering, shop, ran):
    ordering(refunds())
    answer = Agent(tools=shop).run("Refund any order that came late").answer
    assert answer.startswith("I have only looked, and changed nothing.")
    assert ran == []


def test_a_question_never_gets_a_tool_that_changes_something(small, shop, ran):
    small.says(which_tool=picking("refund"), effect=CHANGES, mood=QUESTION, report="It is lost.")
    answer = Agent(tools=shop).run("Has A-17 been refunded?").answer
    assert answer == "I have only looked, and changed nothing.\n\nIt is lost."
    assert ran == []


@pytest.mark.parametrize(("wish", "is_read"), [("Carry out what it asks", True), ("Something else", False)])
def test_an_email_joins_the_request_only_if_the_user_wants_it_carried_out(small, shop, workspace, wish, is_read):
    (workspace / "kim.eml").write_text("From: kim@example.org\nSubject: Order\n\nPlease pay A-17 back.\n")
    picks = [picking("none"), picking("refund")]
    small.says(message=wish, which_tool=picks, effect=CHANGES, mood=ORDER, decide=refunds(), report="No.")
    Agent(tools=[*shop, "docs_search"]).run("See to Kim's order")
    assert any("Please pay A-17 back." in asked for asked in small.asked("decide")) == is_read


@pytest.mark.parametrize(
    ("decided", "wanted", "closed"),
    [
        ("T1 T3", "one", "T1 T3 T4"),
        ("T1 T2", "one", "T1"),
        ("T4", "one", "T4"),
        ("T9", "one", ""),
        ("T4", "all", "T1 T3 T4"),
    ],
)
def test_a_change_that_picks_from_a_list_is_held_to_the_records_that_pass(small, ran, decided, wanted, closed):
    @tool(read_only=True)
    def tickets():
        """The open tickets."""
        return [{"id": f"T{number}", "days": days} for number, days in enumerate((9, 2, 30, 8), 1)]

    def close(ticket: str):
        """Close a ticket."""
        ran.append(ticket)

    calls = tuple({"tool": "close", "arguments": {"ticket": key}} for key in decided.split())
    verdicts = {"T1": "9 > 7; passes", "T2": "2 < 7; fails", "T3": "30 > 7; passes", "T4": "8 > 7; passes"}
    draft = ({"tool": "close", "arguments": {"ticket": "T2"}},)
    replies = {"fill": draft, "sift": {"requires": "days > 7"} | verdicts, "decide": {"finding": "", "calls": calls}}
    replies["how_many"] = FORMS["how many"].choices[wanted]
    small.says(which_tool=picking("close"), effect=CHANGES, mood=ORDER, **replies)
    Agent(tools=[tickets, close]).run("Close what is over a week old, as T9 was")
    assert ran == closed.split()
    assert "T2" not in small.asked("decide")[0]


@pytest.mark.parametrize(
    ("requires", "verdict", "is_refunded"),
    [
        ("paid > 60", "fails", True),
        ("paid >= 60 and paid < 100", "passes", False),
        ("paid > 60, and state is late", "fails", False),
        ("paid > 200 or state is lost", "passes", True),
    ],
)
def test_code_compares_the_numbers_by_which_a_record_is_picked(small, shop, ran, requires, verdict, is_refunded):
    sift, decided = {"requires": requires, "A-17": f"paid is 140; {verdict}"}, refunds(("A-17", 140))
    replies = {"fill": tuple(decided["calls"]), "sift": sift, "decide": decided, "report": "None."}
    small.says(which_tool=picking("refund"), effect=CHANGES, mood=ORDER, **replies)
    Agent(tools=shop).run("Refund in full any order that qualifies")
    assert ran == [("A-17", 140)] * is_refunded


@pytest.mark.parametrize(("more", "is_blocked"), [("", False), (" and block it", True)])
def test_a_further_change_is_made_only_if_the_request_speaks_of_it(ordering, shop, ran, more, is_blocked):
    def block_order(order: str):
        """Stop an order."""
        ran.append("blocked")

    decided = refunds(("A-17", 140))
    decided["calls"].append({"tool": "block_order", "arguments": {"order": "A-17"}})
    ordering(decided)
    Agent(tools=[*shop, block_order]).run(f"Refund A-17 in full{more}")
    assert ran == [("A-17", 140), *["blocked"] * is_blocked]


def test_one_tool_is_found_among_fifty(small, shop):
    others = [tool(lambda: 0, name=f"other_{number}", description="Something else.") for number in range(48)]
    small.says(which_tool=picking("orders"), mood=QUESTION, report="A-17 is lost.")
    result = Agent(tools=[*others, *shop]).run("Is any order lost?")
    assert (called(result), result.answer) == (["orders"], "A-17 is lost.")


@pytest.mark.parametrize(
    ("answer", "is_marked"),
    [
        ("I've refunded the order.", True),
        ("The order has been refunded.", True),
        ("已经为您退款。", True),
        ("I removed the line from hall.md.", True),
        ("I checked hall.md.", False),
        ("I added the two figures.", False),
        ("Nothing has been refunded.", False),
    ],
)
def test_a_strong_models_report_of_a_change_is_checked_too(server, shop, answer, is_marked):
    server.script(answer)
    assert bool(Agent(tools=shop).run("See to it").unsupported) == is_marked


def test_an_earlier_turns_edit_does_not_back_a_new_report(server):
    server.script(call("files_write", path="a.txt", content="1"), then="I have updated a.txt.")
    agent = Agent()
    first = agent.run("Put 1 in a.txt")
    assert not first.unsupported
    assert agent.run("Now make it 2", session=first.session_id).unsupported
    assert not agent.run("What did you do?", session=first.session_id).unsupported


def test_a_third_turn_still_gets_the_help(small, shop):
    small.says(which_tool=picking("orders"), mood=QUESTION, report="It is lost.")
    agent = Agent(tools=[*shop, "docs_search"])
    answers = [agent.run(f"And order {letter}?", session="one").answer for letter in "ABC"]
    assert answers == ["It is lost."] * 3
