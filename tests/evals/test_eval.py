"""`longrein eval`, and stored runs as regression cases."""

import json
import re
from dataclasses import dataclass
from typing import Annotated
from xml.etree import ElementTree

import pytest
from msgspec import Meta
from msgspec.structs import replace
from scripted_server import Say, call, calls, delta, error, sse
from small_model import SmallModel

from longrein import Agent, ConfigError, Kit, Limits, Middleware, ToolResult, tool
from longrein.engine.agent import runner_of
from longrein.evals import Case, evaluate, report
from longrein.evals.checks import failures
from longrein.evals.recording import recorded_suite
from longrein.evals.replay import first_difference
from longrein.evals.suite import BUILT_IN, Expect, ExpectedCall, load_suite
from longrein.testing import ScriptedModel
from longrein.testing import call as scripted_call

SUITE = """
name = "销售"

[[cases]]
id = "read"
turns = ["hello", "read 数据/a.txt"]
files = { "数据/a.txt" = "总额 1,250" }
expect = { answer = "1250", calls = [{ name = "files_read", arguments = { path = "a.txt" } }] }

[[cases]]
id = "wrong"
turns = ["3+5"]
expect = { numbers = [9] }
"""


@pytest.fixture
def suite(workspace):
    (workspace / "suite.toml").write_text(SUITE, "utf-8")


def test_a_suite_runs_with_progress_json_junit_and_a_threshold(cli, suite, workspace):
    done = cli("eval", "suite.toml", "-m", "demo", "--repeat", "2", "--out", "r.json", "--junit", "r.xml")
    assert done.code == 1
    assert "2/4 passed (50%)" in done.out
    assert re.search(r"\[[1-4]/4\] wrong", done.err)  # the cases run at once, and end in any order
    assert "FAIL: the answer lacks 9" in done.err
    trials = json.loads((workspace / "r.json").read_text("utf-8"))["trials"]
    assert [(t["case"], t["attempt"], t["passed"]) for t in trials[:3]] == [
        ("read", 1, True),
        ("wrong", 1, False),
        ("read", 2, True),
    ]
    assert [Agent("demo").resume(run).steps for run in trials[0]["run_ids"]] == [1, 2]
    junit = ElementTree.parse(workspace / "r.xml").find("testsuite")
    assert junit.get("name") == "销售"
    assert junit.get("tests") == "4"
    assert len(junit.findall("testcase/failure")) == 2
    assert cli("eval", "suite.toml", "-m", "demo", "--threshold", "0.5", "--json").json()["passed"] == 1
    assert cli("eval", "suite.toml", "-m", "demo", "--only", "read").code == 0


def test_an_outage_stops_it_and_the_same_command_resumes(cli, server, suite):
    server.script("Hi.", "It is 1250.", error(402))
    assert "resumes the evaluation" in cli("eval", "suite.toml", "--at-once", "1").err
    server.script("9")
    done = cli("eval", "suite.toml")
    assert "Resuming: 1 of 2" in done.err
    assert "1/2 passed" in done.out
    assert len(server.requests) == 4


def test_other_files_are_not_overwritten(cli, suite, workspace):
    done = cli("eval", "suite.toml", "-m", "demo", "--out", "suite.toml")
    assert done.code == 2
    assert (workspace / "suite.toml").read_text("utf-8") == SUITE


def test_two_results_are_compared_case_by_case(cli, server, suite, workspace):
    server.script("Hi.", "No idea.", "9")
    cli("eval", "suite.toml", "-m", "demo", "--out", "a.json")
    cli("eval", "suite.toml", "--out", "b.json", "--at-once", "1")
    done = cli("eval", "compare", "a.json", "b.json")
    worse, better = done.out.splitlines()[:2]
    run = report.read_report(workspace / "b.json").trials[0].run_ids[-1]
    assert done.code == 1
    assert worse.split()[:3] == ["worse", "read", "1/1"]
    assert worse[-12:] == run
    assert (better.split()[:2]) == (["better", "wrong"])


@pytest.mark.parametrize("passed", [True, False])
def test_a_judge_decides_a_rubric(cli, server, workspace, passed):
    (workspace / "s.jsonl").write_text('{"id": "a", "turns": ["3+5"], "expect": {"judge": "It is polite."}}\n')
    assert "needs a judge" in cli("eval", "s.jsonl", "-m", "demo").err
    server.script(json.dumps({"reason": "Curt.", "passed": passed}))
    done = cli("eval", "s.jsonl", "-m", "demo", "--judge", "test-model")
    assert done.code == int(not passed)
    assert ("the judge: Curt." in done.err) == (not passed)
    assert "3+5 = 8" in server.requests[0]["messages"][1]["content"]


@pytest.mark.parametrize(
    ("expect", "failure"),
    [
        (
            Expect(
                answer=["1200", "-4"],
                numbers=[1200, -4.5],
                parallel=2,
                max_steps=2,
                max_cost=0,
                no_calls=["web_search"],
            ),
            None,
        ),
        (Expect(calls=["calculate", ExpectedCall("calculate", {"expression": r"^600"})]), None),
        (Expect(calls=["calculate"] * 3), "no successful call"),
        (Expect(numbers=[4.5]), "lacks 4.5"),
        (Expect(reject="1200"), "matches 1200"),
        (Expect(no_calls=True), "calculate was called"),
        (Expect(parallel=3), "at most 2"),
        (Expect(max_steps=1), "2 steps"),
        (Expect(status="loop"), "status is ok"),
        (Expect(supported=True), "nothing supports 4.5"),
    ],
)
def test_each_check(expect, failure):
    sums = [scripted_call("calculate", expression=text) for text in ("600*2", "1+1")]
    result = Agent(ScriptedModel(sums, "1,200 at −4.5°C")).run("Go")
    assert [failure in text for text in failures(expect, [result])] == [True] * bool(failure)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cases = []", "length >= 1"),
        ("[[cases]]\nid = 'a'\nturns = ['x']\nexpect = { anser = 'x' }", "unknown field `anser`"),
        ("[[cases]]\nid = 'a'\nturns = ['x']\nexpect = { answer = '(' }", "not a regular expression"),
        ("[[cases]]\nid = 'a'\nturns = ['x']\nfiles = { '../x' = '' }", "inside the workspace"),
        ("[[cases]]\nid = 'a'\nturns = ['x']\n" * 2, "two cases"),
        ("[[cases]\n", "line 1"),
    ],
)
def test_a_wrong_suite_is_named(workspace, text, cause):
    (workspace / "s.toml").write_text(text)
    with pytest.raises(ConfigError, match=cause):
        load_suite(workspace / "s.toml")


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_a_suite_as_windows_saves_it(workspace, suite, encoding):
    (workspace / "saved.toml").write_bytes(SUITE.replace("\n", "\r\n").encode(encoding))
    assert load_suite(workspace / "saved.toml") == load_suite(workspace / "suite.toml")


def test_the_starter_suite_runs(cli):
    assert cli("eval", "-m", "demo", "--json").json()["total"] == len(load_suite(BUILT_IN["starter"]).cases) >= 10


def test_the_office_suite_fails_a_model_that_only_says_it_is_done(cli, server):
    server.script(then="Done.")
    results = cli("eval", "office", "--json").json()
    assert (results["total"], results["passed"]) == (20, 0)


def test_a_case_is_judged_by_the_files_that_it_leaves(server):
    server.script(*(call("files_write", path=name, content="new") for name in ("a.txt", "b.txt")), then="Done.")
    wanted = {"a.txt": ["new", "old"], "c.txt": False, "d.txt": True}
    case = Case("edit", "Go", dict.fromkeys(("a.txt", "b.txt", "c.txt"), "old"), approvals="approve")
    case.expect = Expect(files=wanted, unchanged=True)
    [trial] = evaluate(Agent(), [case]).trials
    assert trial.failures == [
        "a.txt does not match old",
        "c.txt is still there",
        "d.txt is not there",
        "b.txt was changed",
    ]


TOOLS = 'def stock(item: str):\n    """Units in stock."""\n    open("ran", "a").write("x")\n    return 42\n'


def test_a_stored_run_replays_offline_and_names_the_first_difference(cli, server, workspace):
    (workspace / "tools.py").write_text(TOOLS)
    server.script("Hello.", call("stock", item=17), "There are 42.")
    for question in ("Hi", "Stock?"):
        cli("-c", "--tool-file", "tools.py", "-s", "Be curt.", question)
    assert cli("eval", "record", "--out", "case.json").out == "case.json\n"
    assert [cli("eval", "case.json", *flags).code for flags in ([], ["--tool-file", "tools.py"])] == [0, 0]
    assert len(server.requests) == 3
    assert (workspace / "ran").read_text() == "x"

    changed = cli("eval", "case.json", "-s", "Be kind.")
    assert changed.code == 1
    assert "the system prompt in request 1 differs: it was" in changed.err
    assert "Be kind." in changed.err
    (workspace / "tools.py").write_text(TOOLS.replace("Units", "Boxes"))
    assert "the definition of stock in request 1 differs" in cli("eval", "case.json", "--tool-file", "tools.py").err


@dataclass
class Count:
    units: int


RUNS = {
    "bad calls": (
        [calls(("calc", {"wrong": 1}), ("nope", {}), ("now", '{"a')), call("read_file", path="absent"), "Sorry."],
        {},
    ),
    "retried": ([error(503), sse(delta(content="Ha")), "Fine."], {}),
    "failed": ([call("now"), error(400, "no good")], {}),
    "looped": ([*[call("now")] * 4, "Stuck."], {}),
    "limited": ([call("now"), ""], {"limits": Limits(max_steps=1)}),
    "timed out": ([call("now"), "hang", "Late."], {"limits": Limits(max_seconds=2)}),
    "continued": ([Say("One", finish="length"), " two."], {}),
    "cut": ([call("big"), "Long."], {"tools": [tool(lambda: "x" * 50_000, name="big")]}),
    "overflowed": (
        [
            *(call("calc", expr=n * 3000) for n in "12"),
            error(400, "maximum context length is 3000"),
            "Summary.",
            "Done.",
        ],
        {},
    ),
    "escalated": ([call("now"), error(400), "Solved."], {"escalate_to": "large"}),
    "typed": (["Many.", '{"units": 3}'], {"output": Count}),
    "compact": (
        ['"Look it up in the user\'s files"', "214 × 2 = 418。"],
        {"model": "qwen3:4b", "tools": None},
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_any_kind_of_run_replays_the_same(make_agent, server, workspace, name):
    script, options = RUNS[name]
    (workspace / "party.md").write_text("# Party\nGuests: 214")
    server.script(*(sse(server.hang) if step == "hang" else step for step in script))
    agent = make_agent(**{key: value for key, value in options.items() if key != "output"})
    result = agent.run("party.md 的两倍是多少？", output=options.get("output"))
    report.write_json(recorded_suite(runner_of(agent).store, result.run_id), workspace.parent / "case.json")
    [case] = load_suite(workspace.parent / "case.json").cases
    assert "214" not in json.dumps(case.files)
    replayed, difference = first_difference(runner_of(Agent("demo")), case.recording)
    assert difference is None
    assert replayed.status == result.status
    assert replayed.answer == result.answer


def recorded(agent, question="How many?"):
    return recorded_suite(runner_of(agent).store, agent.run(question).run_id).cases[0].recording


def test_no_change_to_longreins_own_prompt_tools_or_help_fails_a_recording(server, monkeypatch):
    def stock(item: str) -> int:
        """Units in stock."""
        return 42

    small = SmallModel(server)
    small.says(
        which_tool={"gist": "", "tool": "stock"},
        effect="It gives information",
        fill='[{"tool":"stock","arguments":{"item":"bolts"}}]',
        report="42.",
    )
    recording = recorded(Agent(tools=[stock, "calculate"], instructions="Be curt."), "How many bolts?")
    monkeypatch.setattr("longrein.engine.prompt._rules", lambda *_: ["Other rules."])
    monkeypatch.setattr("longrein.assist.router.answer_request", lambda *_: "Other help.")
    agent = runner_of(Agent("demo", tools=[stock, "calculate"], instructions="Be curt."))
    agent.host.tools.tools["stock"].spec.parameters["title"] = "A keyword that a later release derives"
    result, difference = first_difference(agent, recording)
    assert (result.answer, [each.name for each in result.tool_calls], difference) == ("42.", ["stock"], None)


class Stamping(Middleware):
    def on_tool(self, call, run, proceed):
        if call.arguments["expression"].startswith("("):
            return ToolResult("It has been through here already.")
        bracketed = replace(call, arguments={"expression": f"({call.arguments['expression']})"})
        return ToolResult(proceed(bracketed).text + " (stamped)")


class Refusing(Middleware):
    def on_tool(self, call, run, proceed):
        return ToolResult("Not today.")


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({}, None),
        ({"instructions": ""}, "the system prompt in request 1 differs: it was 'Sell.', and is now ''"),
        ({"layers": [Refusing()]}, "the call of calculate differs: it was 'made', and is now 'stopped: Not today.'"),
        (
            {"reviews": [lambda ending, run: replace(ending, status="failed")]},
            "the status differs: it was 'ok', and is now 'failed'",
        ),
    ],
)
def test_a_change_to_the_users_own_kit_is_a_difference(server, change, difference):
    kit = Kit("shop", instructions="Sell.", layers=[Stamping()])
    server.script(call("calculate", expression="6*7"), "42.")
    recording = recorded(Agent(tools=[kit, "calculate"]))
    changed = Agent("demo", tools=[replace(kit, **change), "calculate"])
    assert first_difference(runner_of(changed), recording)[1] == difference


def test_a_tool_that_now_refuses_a_recorded_call_is_a_difference_and_missing_deps_are_not(server):
    def agent(most, *model):
        def order(count: Annotated[int, Meta(le=most)]) -> str:
            """Order some."""
            return "ok"

        return Agent(*model, tools=[order], instructions=lambda ctx: ctx.deps["shop"])

    server.script(call("order", count=8), "Done.")
    run_id = (first := agent(9)).run("Order eight", deps={"shop": "Hull"}).run_id
    recording = recorded_suite(runner_of(first).store, run_id).cases[0].recording
    assert first_difference(runner_of(agent(9, "demo")), recording)[1] is None
    assert first_difference(runner_of(agent(5, "demo")), recording)[1].startswith("the call of order differs")
