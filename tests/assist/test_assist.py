"""The help for small models: choosing the work, looking things up, changing files, and users' own tools."""

import sqlite3
from contextlib import closing

import pytest
from scripted_server import Say, call, error
from small_model import (
    ALWAYS,
    CHANGING,
    COUNTING,
    KNOWING,
    LOOKING,
    ONLY_IF,
    ORDER,
    QUESTION,
    RUNNING,
    SEVERAL,
    SMALL_TALK,
    SUMS,
    TALKING,
    WRITING,
)

from longrein import Agent, ConfigError, Limits, tool
from longrein.core import events as ev
from longrein.core.messages import Delta


@pytest.fixture(autouse=True)
def files(workspace):
    (workspace / "hall.md").write_text("# The hall\nThe deposit is 950 euros. It seats 214 guests.\n")
    (workspace / "catering.md").write_text("# Catering\nLunch comes from Ostrava Kitchen.\n")
    (workspace / "价目.txt").write_bytes("洗车 30 元\r\n打蜡 80 元\r\n".encode("gbk"))


def called(result):
    return [each.name for each in result.tool_calls]


@pytest.mark.parametrize(
    ("parameters", "setting", "is_helped"),
    [(3e9, "auto", True), (70e9, "auto", False), (None, "auto", False), (None, "compact", True), (3e9, "full", False)],
)
def test_the_profile_follows_the_server_unless_it_is_set(small, server, monkeypatch, parameters, setting, is_helped):
    server.routes["/v1/models"] = {"data": [{"id": "test-model", "meta": {"n_params": parameters}}]}
    monkeypatch.setenv("LONGREIN_PROFILE", setting)
    small.says(choose=TALKING, talk="Hello.")
    assert Agent().run("Hi").answer == "Hello."
    assert [form for form, _ in small.requests] == (["choose", "talk"] if is_helped else ["talk"])


def test_an_unknown_part_is_named(monkeypatch):
    monkeypatch.setenv("LONGREIN_WITHOUT", "clues,magic")
    with pytest.raises(ConfigError, match="'magic'"):
        Agent("demo")


def test_the_choice_is_constrained_and_its_prefix_never_changes(small):
    small.says(choose=TALKING, talk="Hello.")
    for request in ("Save the weather to a file, ha ha", "你好"):
        assert called(Agent().run(request)) == []
    first, second = (body for form, body in small.requests if form == "choose")
    assert first["messages"][:-1] == second["messages"][:-1]
    assert TALKING in first["response_format"]["json_schema"]["schema"]["enum"]
    assert first["temperature"] == 0


def test_a_choice_that_is_none_of_the_options_is_repaired_once(small):
    small.says(choose=["I would look it up", LOOKING], read="It seats 214 guests.")
    assert Agent().run("How many does the hall seat?").answer == "It seats 214 guests."
    assert "fits this schema" in small.asked("choose")[1]


def test_only_the_answer_streams_as_text(small):
    small.says(choose=LOOKING, read=["NOT FOUND", "Ostrava Kitchen."], other_words="lunch catering")
    deltas = [each for each in Agent().stream("Who feeds the guests?") if isinstance(each, Delta)]
    assert "".join(each.text for each in deltas if each.kind == "text") == "Ostrava Kitchen."


def test_an_answer_from_documents_names_its_source(small):
    small.says(choose=LOOKING, read="The deposit is 950 euros.")
    result = Agent().run("How large is the deposit?")
    assert [source.path for source in result.sources] == ["hall.md"]
    assert result.unsupported == ()


@pytest.mark.parametrize("reply", ["NOT FOUND", "Parking is 75 euros."])
def test_when_the_files_do_not_say_the_answer_says_so(small, reply):
    small.says(choose=LOOKING, read=reply, other_words="garage", expression="75")
    assert Agent().run("What does parking at the hall cost?").answer == "I could not find that in your files."


def test_what_looks_like_general_knowledge_is_searched_for_first(small):
    small.says(choose=KNOWING, read="From Ostrava Kitchen.", talk="From memory.")
    assert Agent().run("Lunch comes from where?").answer == "From Ostrava Kitchen."
    assert Agent().run("Who painted Guernica?").answer == "From memory."


def test_what_was_taken_for_the_weather_is_answered_from_a_file_that_has_it(small):
    small.says(choose="Get the weather in a place", confirm="no", read="The deposit is 950 euros.")
    result = Agent().run("What is the deposit for the hall?")
    assert (called(result), result.answer) == (["docs_search"], "The deposit is 950 euros.")


def test_a_document_that_does_not_say_is_not_made_up_for_by_a_query_on_a_stray_table(small, workspace):
    (workspace / "cars.csv").write_text("parking,cars\nnorth,12\n")
    small.says(choose=LOOKING, read="NOT FOUND", other_words="parking, cars", query="SELECT sum(cars) FROM cars")
    assert Agent().run("Can hall guests have the deposit back?").answer == "I could not find that in your files."


@pytest.mark.parametrize(("question", "is_reminded"), [("押金是多少？用英文回答", False), ("法语班的押金是多少", True)])
def test_a_language_that_is_only_the_subject_does_not_settle_the_answers(small, workspace, question, is_reminded):
    (workspace / "押金.md").write_text("法语班的押金是 300 元。")
    small.says(choose=LOOKING, read="300 元。")
    Agent().run(question)
    assert ("请用中文回答" in small.asked("read")[0]) == is_reminded


def test_tables_that_give_nothing_hand_over_to_the_documents(small, workspace):
    (workspace / "rooms.csv").write_text("room,floor\nA,1\n")
    small.says(choose=COUNTING, query="SELECT guests FROM rooms", read="It seats 214 guests.")
    assert Agent().run("How many guests does the hall seat?").answer == "It seats 214 guests."


@pytest.mark.parametrize(
    "query",
    [
        'SELECT sum(f."金额") FROM "台账"',
        "SELECT sum(金额) FROM台账",
        "SELECT sum(t.金额) FROM 台账 t WHERE 类别 LIKE 'a.%'",
    ],
)
def test_a_slip_in_a_query_is_mended_where_it_has_one_reading(small, workspace, query):
    (workspace / "台账.csv").write_text("类别,金额\nA.1,40\nA.2,2\n")
    small.says(choose=COUNTING, query=query, report="一共 42。")
    result = Agent().run("一共花了多少？")
    assert (result.answer, called(result)) == ("一共 42。", ["sql_query"])


@pytest.mark.parametrize(("second", "result"), [("sum(seats)", "14"), ("count(*)", "2")])
def test_a_count_of_rows_that_passes_over_a_named_quantity_is_doubted_once(small, workspace, second, result):
    (workspace / "rooms.csv").write_text("room,seats\nAsh,4\nElm,10\n")
    small.says(choose=COUNTING, query=["SELECT count(*) FROM rooms", f"SELECT {second} FROM rooms"], report=result)
    answered = Agent().run("How many seats have we got?")
    assert [each.arguments["sql"] for each in answered.tool_calls] == [f"SELECT {second} FROM rooms"]
    assert "its own number of seats" in small.asked("query")[1]


def test_the_last_try_at_a_query_sees_only_the_file_that_it_began_from(small, workspace):
    (workspace / "loans.csv").write_text("branch,days\nnorth,12\nquay,30\n")
    (workspace / "staff.csv").write_text("name,floor\nAda,2\n")
    joined = "SELECT sum(b.days) FROM loans a JOIN staff b ON a.branch = b.name"
    small.says(choose=COUNTING, query=[joined, joined, "SELECT sum(days) FROM loans"], report="42 days.")
    assert Agent().run("How long were things out in all?").answer == "42 days."
    assert ["staff(" in asked for asked in small.asked("query")] == [True, True, False]


def test_a_database_that_the_request_is_about_is_asked_whatever_was_chosen(small, workspace):
    with closing(sqlite3.connect(workspace / "fleet.sqlite")) as db:
        db.executescript("CREATE TABLE ferries (HomePort TEXT, seats INT); INSERT INTO ferries VALUES ('Hull', 310);")
    small.says(choose=KNOWING, query="SELECT seats FROM ferries", report="310 seats.", talk="From memory.")
    assert Agent().run("Seats on the Hull ferry?").answer == "310 seats."
    assert Agent().run("Who founded Hull?").answer == "From memory."


def test_a_total_is_never_read_from_some_of_a_tables_rows(small, workspace):
    (workspace / "trips.csv").write_text("driver,km\n" + "".join(f"Ann,{n}\n" for n in range(900)))
    small.says(choose=LOOKING, query="SELECT nothing", read="Ann drove 17 km.", other_words="distance")
    assert Agent().run("How far has Ann gone altogether?").answer == "I could not find that in your files."


def test_small_talk_that_was_taken_for_a_search_gets_talk(small):
    small.says(choose=LOOKING, other_words="bye", mood=SMALL_TALK, talk="再见！")
    assert Agent().run("再会啦").answer == "再见！"
    assert [message["role"] for message in small.requests[-1][1]["messages"]] == ["system", "user"]


def test_wrong_arithmetic_is_redone_and_carried_forward(small):
    small.says(choose=SUMS, solve="812 × 77 = 61524. Then 61524 + 6 = 61530. The result is 61530.")
    result = Agent().run("Take 77 crates of 812 bolts each, and then 6 more bolts. How many are there in all?")
    assert result.answer == "812 × 77 = 62524. Then 62524 + 6 = 62530. The result is 62530."
    assert set(called(result)) == {"docs_search", "calculate"}


def test_a_chinese_discount_is_spelled_out(small):
    small.says(choose=SUMS, solve="200 × 0.85 = 170 元。")
    Agent().run("一件外套的原价是 200 元，现在商场打八五折，请问要付多少钱？")
    assert "折前价格 * 0.85" in small.asked("solve")[0]


def test_a_short_file_brings_along_the_one_that_it_points_to(small, workspace):
    (workspace / "index.md").write_text("For food, see catering.md.")
    small.says(choose=LOOKING, read="Ostrava Kitchen.")
    Agent().run("Going by index.md, who brings lunch?")
    assert "Ostrava Kitchen" in small.asked("read")[0]


def test_a_guessed_address_beside_a_search_is_not_opened(small, server, monkeypatch):
    monkeypatch.setenv("SEARXNG_URL", server.url)
    guessed = {"tool": "web_fetch", "arguments": {"url": f"{server.url}/guessed"}}
    fill = ({"tool": "web_search", "arguments": {"query": "kayaks"}}, guessed)
    small.says(choose="Search the web or open a link", confirm="yes", fill=fill, report="Nothing.")
    assert called(Agent().run("Look for kayaks online")) == ["web_search"]


def test_an_edit_is_built_from_rewritten_lines_and_waits_for_approval(small, workspace):
    small.says(
        choose=CHANGING, confirm="yes", which_file="价目.txt", rewrite="洗车改为 25 元。\nText:\n洗车 25 元\n打蜡 80 元"
    )
    waiting = Agent().run("洗车降到 25")
    assert waiting.status == "waiting"
    asked = len(small.requests)
    result = Agent().decide(waiting.approvals[0].id, "approve")
    assert (workspace / "价目.txt").read_bytes() == "洗车 25 元\r\n打蜡 80 元\r\n".encode("gbk")
    assert "+ 洗车 25 元" in result.answer
    assert len(small.requests) == asked


def test_a_declined_edit_is_reported_as_not_done(small):
    small.says(choose=CHANGING, confirm="yes", rewrite="Lunch.\nText:\n# Catering\nLunch comes from Brno.")
    agent = Agent()
    waiting = agent.run("Lunch is from Brno now, fix catering.md")
    assert agent.decide(waiting.approvals[0].id, "deny").answer.startswith("That was not done")


def test_a_rewrite_that_changes_nothing_is_not_reported_as_a_change(small):
    small.says(choose=CHANGING, confirm="yes", rewrite="Lunch.\nText:\n# Catering\nLunch comes from Ostrava Kitchen.")
    result = Agent(allow=["files_edit"]).run("Tidy up catering.md")
    assert "is as it was" in result.answer
    assert "files_edit" not in called(result)


def test_a_choice_that_changes_something_needs_a_second_yes(small):
    small.says(choose=RUNNING, confirm="no", command="rm -rf *", talk="Goodbye!")
    result = Agent(allow=["shell_run"]).run("Thanks, that's all for today")
    assert result.answer == "Goodbye!"
    assert "shell_run" not in called(result)


def test_a_commands_changes_are_told_from_the_record(small, sandbox):
    small.says(choose=RUNNING, confirm="yes", command="rm catering.md")
    assert "Removed: catering.md" in Agent(allow=["shell_run"]).run("Bin the catering note").answer


def test_a_job_of_two_steps_chooses_again(small, workspace):
    small.says(
        choose=[f"{LOOKING}, then more", WRITING],
        confirm="yes",
        read="The deposit is 950 euros.",
        file_name={"path": "memo.txt"},
        content="Deposit: 950 euros",
    )
    Agent().run("Find the deposit and put it in a memo")
    assert "950" in small.asked("content")[0]
    assert (workspace / "memo.txt").read_text() == "Deposit: 950 euros\n"


def test_a_change_that_mere_talk_reports_is_withdrawn(small):
    small.says(choose=TALKING, talk="I have updated hall.md.")
    assert Agent().run("The deposit, you know").answer.startswith("I have changed nothing")


def test_side_questions_add_up_to_one_step(small):
    small.says(choose=LOOKING, read="950 euros.")
    result = Agent(limits=Limits(max_steps=2)).run("What is the deposit?")
    assert result.status == "ok"
    assert result.steps == 2


def test_a_small_model_that_takes_over_does_not_begin_again(small, server):
    server.routes["/v1/models"] = {"data": []}
    server.script(call("files_write", path="new.txt", content="x"), error(401), Say("Written."))
    result = Agent("large", fallback=["qwen3:4b"]).run("Make new.txt")
    assert result.answer == "Written."
    assert called(result) == ["files_write"]


def test_a_strong_model_that_takes_over_gets_every_tool(small, server):
    server.routes["/v1/models"] = {"data": []}
    server.script(error(400), "Solved.")
    agent = Agent("qwen3:4b", escalate_to="large")
    result = agent.run("Go")
    assert [each.compact for each in agent.events(result.session_id) if isinstance(each, ev.Configured)] == [
        True,
        False,
    ]
    assert len(server.requests[-1]["tools"]) > 10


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


def refund_of(order, amount):
    return ({"tool": "refund", "arguments": {"order": order, "amount": amount}},)


def test_own_tools_gather_and_then_change_once(small, shop, ran):
    small.says(
        pick=picking("refund"), mood=ORDER, condition=ALWAYS, fill=refund_of("A-17", 140), report="Refunded A-17."
    )
    result = Agent(tools=shop).run("Refund the lost order in full")
    assert called(result) == ["orders", "refund"]
    assert ran == [("A-17", 140)]


@pytest.mark.parametrize(("order", "amount", "lacking"), [("A-17", 99, "amount"), ("B-4", 140, "order, amount")])
def test_an_invented_value_is_asked_for_instead(small, shop, ran, order, amount, lacking):
    small.says(pick=picking("refund"), mood=ORDER, condition=ALWAYS, fill=refund_of(order, amount))
    assert f"What should {lacking} be?" in Agent(tools=shop).run("Give that customer some money back").answer
    assert ran == []


def test_an_amount_from_somebody_elses_record_counts_as_invented(small, shop, ran):
    small.says(pick=picking("refund"), mood=ORDER, condition=ALWAYS, fill=refund_of("B-4", 140))
    assert "What should amount be?" in Agent(tools=shop).run("Give B-4 some money back").answer
    assert ran == []


def test_an_order_that_was_only_looked_into_is_not_reported_as_done(small, shop):
    small.says(pick=[picking("orders"), picking("none")], mood=ORDER, report="All orders are off.")
    assert (
        Agent(tools=shop).run("Call off today's orders").answer.startswith("I have only looked, and changed nothing.")
    )


@pytest.mark.parametrize(("met", "made"), [("no", []), ("yes", [("A-17", 140)])])
def test_an_order_with_a_condition_is_carried_out_only_if_that_is_met(small, shop, ran, met, made):
    holds = {"condition": "It was lost", "found": "I have looked.", "met": met}
    small.says(pick=picking("refund"), mood=ORDER, condition=ONLY_IF, holds=holds, fill=refund_of("A-17", 140))
    answer = Agent(tools=shop).run("Refund A-17 if it was lost").answer
    assert answer.endswith("So I have changed nothing.") == (not made)
    assert ran == made


def test_a_question_never_gets_a_tool_that_changes_something(small, shop, ran):
    doubts = {"effect": "It changes something", "stance": "It only asks about this"}
    small.says(pick=picking("refund"), mood=QUESTION, report="It is lost.", **doubts)
    answer = Agent(tools=shop).run("Has A-17 been refunded?").answer
    assert answer == "I have only looked, and changed nothing.\n\nIt is lost."
    assert ran == []


def test_an_order_that_was_taken_for_a_question_is_put_right_by_a_second_question(small, shop, ran):
    doubts = {"effect": "It changes something", "stance": "It tells you to do this"}
    small.says(pick=picking("refund"), mood=QUESTION, condition=ALWAYS, fill=refund_of("A-17", 140), **doubts)
    Agent(tools=shop).run("The lost one, money back")
    assert ran == [("A-17", 140)]


def test_a_second_change_that_nobody_asked_for_is_dropped_and_the_report_sees_only_what_was_done(small, shop, ran):
    def erase(order: str):
        """Erase an order."""
        ran.append("erased")

    fill = (*refund_of("A-17", 140), {"tool": "erase", "arguments": {"order": "A-17"}})
    doubts = {"effect": "It changes something", "stance": "It wants something else", "parts": SEVERAL}
    small.says(pick=picking("refund"), mood=ORDER, condition=ALWAYS, fill=fill, report="Refunded.", **doubts)
    Agent(tools=[*shop, erase]).run("Refund the lost order")
    assert ran == [("A-17", 140)]
    assert "orders()" not in small.asked("report")[0]


def test_one_tool_is_found_among_fifty(small, shop):
    others = [tool(lambda: 0, name=f"other_{number}", description="Something else.") for number in range(48)]
    small.says(pick=picking("orders"), report="A-17 is lost.")
    result = Agent(tools=[*others, *shop]).run("Is any order lost?")
    assert called(result) == ["orders"]
    assert result.answer == "A-17 is lost."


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
