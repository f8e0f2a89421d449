"""What in an answer is backed by the user's words or a tool's result."""

import pytest
from scripted_server import call as served_call

from longrein import Agent, tool
from longrein.core import events as ev
from longrein.core.messages import Lines
from longrein.guards.receipts.equations import with_sums_redone
from longrein.testing import ScriptedModel, call
from longrein.tools.output import Output


def unsupported(result_text, answer, question="Look it up"):
    model = ScriptedModel(call("look"), answer)
    return Agent(model, tools=[tool(lambda: result_text, name="look", read_only=True)]).run(question).unsupported


@pytest.mark.parametrize(
    ("result", "answer"),
    [
        ("47104101", "It is 47,104,101."),
        ("47104101", "About 47.1 million, or 47,000,000."),
        ("38048", "总额３８０４８元，约 3.8万。"),
        ("-0.666666", "平均零下0.7度，即 −0.67°C"),
        ("0.1734", "That is 17.3%."),
        ('{"humidity_percent":63}', "湿度 63%"),
        ("1349.50", r"\$1{,}349.5"),
        ("a,120,345", "120 and 345"),
        ("120 345", "分别是120，345"),
        ("2026-03-15T14:25", "On March 15, 2026 at 14:25"),
        ("code E4417", "It reported E4417."),
        ("347 and 86", "347 seats × $86 = $29,842, so **29,842** dollars."),
        ("7.3 9.1 -18.4", "(7.3 + 9.1 - 18.4) / 3 = -2 / 3 ≈ -0.67"),
        ("1288，八五折", "1288 × 0.85 = 1094.8；1094.8 - 60 = 1034.8 元"),
        ("nothing", "There are 3 steps:\n15. One\n```\nx = 99999\n```"),
        ("a.txt (37 B), b.txt (115 B)", "There are 2 files."),
        ("Notice is three days, or 14 days in summer", "You need 3 days."),
        ("提前两天，旺季 14 天", "提前 2 天。"),
        ("1288, with 15% off", "1288 × 0.85 = 1094.8"),
        ("Rooms K2 and k-05", "K5 is free, and takes A4 paper."),
        ("ok", "It is in table_204_17, from 表_k35CD.xlsx, at row 48."),
        ("A17: rent | 950", "Cell A17 has 950."),
        ("14 hours", "14 hours × 60 = 840"),
        ("see https://www.a.example/docs/page", "See [it](https://a.example/docs/page/), or https://a.example。"),
    ],
)
def test_rounding_and_format_are_allowed_for(result, answer):
    assert unsupported(result, answer) == ()


@pytest.mark.parametrize(
    ("result", "answer", "marked"),
    [
        ("38048", "The total is 38,148.", ("38,148",)),
        ("18.4", "It is 18.6 degrees.", ("18.6",)),
        ("Fast for 9 hours; the fee is 80.", "Fast for 7 hours.", ("7",)),
        ("押金 14 天内退还，月租 800 元", "押金 30 天内退还。", ("30",)),
        ('{"rows":[[8]]}', "We sold 2.", ("2",)),
        ("Rooms K2 and K3, on floor 5", "K5 is free.", ("5",)),
        ("1288, with 15% off", "1288 × 0.75 = 966", ("0.75",)),
        ("347 and 86", "347 × 86 = 29,742", ("29,742",)),
        ("1956, 1946, 1995, 39", "1995 - 1946 = 39", ("39",)),
        ("A16: rent | 950\nA17: fee | 80", "The fee is 17.", ("17",)),
        ("比例 20.00", "比例为 24.00。", ("24.00",)),
        ("每日 0.5%，9400 元，完成", "9400 × 1.5%", ("1.5%",)),
        ("347", "347 × 95 = 32,965", ("95", "32,965")),
        (Output(parts=[Lines(46, ("ok",))]), "There were 46 errors.", ("46",)),
        ("https://a.example/page-1", "See https://a.example/page.", ("https://a.example/page",)),
        ("ok", "I have saved the summary to notes.md.", ("I have saved the summary to notes.md.",)),
        ("ok", "结果已保存到 out.csv。", ("已保存到 out.csv",)),
    ],
)
def test_what_came_from_nowhere_is_marked(result, answer, marked):
    assert unsupported(result, answer) == marked


def test_the_users_own_numbers_count_and_each_receipt_names_its_source():
    agent = Agent(ScriptedModel(call("calculate", expression="48213*977"), "48213 times 977 is 47,104,101."))
    events = agent.events(agent.run("What is 48213 * 977?").session_id)
    call_id = next(event.call_id for event in events if isinstance(event, ev.ToolFinished))
    assert [(r.text, r.source) for r in events[-2].receipts] == [
        ("48213", "user"),
        ("977", "user"),
        ("47,104,101", call_id),
    ]


@pytest.mark.parametrize(
    ("question", "answer", "marked"),
    [
        ("Hi!", "Hello! I can help with 101 things.", ()),
        ("How many people live in France?", "About 68 million, as of 2024.", ()),
        ("What happened in 1969?", "Apollo 11 landed on July 20, watched by 650 million.", ()),
        ("Can you save it?", "I have not saved any file. The file was created by your editor.", ()),
        ("What is 48213 * 977?", "It is 47,104,201.", ("47,104,201",)),
    ],
)
def test_with_no_tool_call_only_a_calculation_is_checked(question, answer, marked):
    assert Agent(ScriptedModel(answer)).run(question).unsupported == marked


@pytest.mark.parametrize(
    ("question", "answer", "is_marked"),
    [
        ("再说一遍总价", "总价为88000元。", True),
        ("Come again?", "88000.", True),
        ("再说一遍总价", "总价为72900元。", False),
        ("How high is Everest?", "Everest is 8849 metres high.", False),
    ],
)
def test_a_follow_up_is_checked_though_it_calls_nothing(question, answer, is_marked):
    model = ScriptedModel(call("look"), "总价为72900元。", answer)
    agent = Agent(model, tools=[tool(lambda: "合同总价为72900元。", name="look", read_only=True)])
    agent.run("总价是多少？", session="s")
    assert bool(agent.run(question, session="s").unsupported) == is_marked


def test_a_guess_does_not_become_a_fact_by_passing_through_the_calculator():
    model = ScriptedModel(call("calculate", expression="38148"), "It is 38148.")
    assert Agent(model).run("Total?").unsupported == ("38148",)


@pytest.mark.parametrize(("path", "backed"), [("notes.md", True), ("other.md", False)])
def test_a_claim_of_writing_needs_a_call_that_wrote_that_file(make_agent, path, backed):
    model = ScriptedModel(call("write_file", path=path, text="x"), "I saved it to notes.md.")
    assert (make_agent(model).run("Save it").unsupported == ()) == backed


def test_a_strong_model_is_marked_in_the_terminal_and_pays_for_no_extra_request(server, cli):
    server.script(served_call("calculate", expression="20*21"), "It is 999.")
    done = cli("--json", "Twenty by twenty-one?")
    assert done.code == 0
    assert done.json()["unsupported"] == ["999"]
    assert len(server.requests) == 2
    assert "unsupported by any tool result or by your words: 999" in done.err


@pytest.mark.parametrize(
    ("written", "redone"),
    [
        ("支付违约金,2600 × 0.15 × 7 = 1825 元", "支付违约金,2600 × 0.15 × 7 = 2730 元"),
        ("先付 150 元,20 × 3 = 50 元", "先付 150 元,20 × 3 = 60 元"),
        ("15箱×28元/箱=400元", "15箱×28元/箱=420元"),
        ("60 km/h × 3 h = 170 km", "60 km/h × 3 h = 180 km"),
        ("1,200 × 3 = 3,500", "1,200 × 3 = 3600"),
        ("Fees:\n- 20 × 3 = 50\n* 4 × 4 = 15", "Fees:\n- 20 × 3 = 60\n* 4 × 4 = 16"),
        ("月租 × 0.15 × 7 = 2730", None),
        ("The fee is rent x 0.15 x 7 = 2730", None),
        ("price - 5 - 3 = 92", None),
    ],
)
def test_a_sum_is_redone_whole_or_not_at_all(written, redone):
    assert with_sums_redone(written)[0] == (redone or written)
