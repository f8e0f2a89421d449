"""Evaluations of a program's own agent, from Python and from a suite."""

import re
import threading
from dataclasses import dataclass

import pytest
from scripted_server import call as served_call
from scripted_server import error

from longrein import Agent, ConfigError, Context, LongreinError, ModelError, tool
from longrein.evals import Case, Expect, evaluate
from longrein.testing import ScriptedModel, call


@dataclass
class Count:
    units: int


@tool(approval=True)
def drop(table: str):
    return f"dropped {table}"


def who(ctx: Context):
    return f"{ctx.user} {ctx.data} {ctx.deps}"


def echo(request):
    return request.messages[-1].text


def failures(agent, **case):
    return evaluate(agent, [{"id": "a", "turns": "Go"} | case]).trials[0].failures


def test_a_case_gives_its_user_context_deps_notes_and_type_and_leaves_nothing_behind():
    model = ScriptedModel(call("who"), '{"units": 3}', "Nothing.")
    agent = Agent(model, tools=[who, "memory_search"], deps="real")
    case = Case(
        id="a",
        turns="How many teas do I drink?",
        user="ana",
        context={"tier": "gold"},
        deps="fake",
        notes=["I drink three teas a day."],
        output=Count,
        expect=Expect(output={"units": 3}),
        checks=[lambda result: result.output == Count(3)],
    )
    report = evaluate(agent, [case])
    assert (report.passed, report.trials[0].output) == (1, {"units": 3})
    assert "three teas" in model.requests[0].messages[0].text
    assert echo(model.requests[1]) == "ana {'tier': 'gold'} fake"
    assert (agent.sessions(user="ana"), agent.usage(user="ana")) == ([], [])
    agent.run("How many teas do I drink?", user="ana")
    assert "three teas" not in model.requests[2].messages[0].text


@pytest.mark.parametrize(
    ("approvals", "outcomes"),
    [
        (None, [False]),
        ("approve", [True, True]),
        (["deny", "approve"], [False, True]),
        ({"drop": "deny"}, [False, False]),
        (lambda approval: approval.arguments["table"] == "a", [True, False]),
    ],
)
def test_a_case_decides_each_approval(approvals, outcomes):
    agent = Agent(ScriptedModel(call("drop", table="a"), call("drop", table="b"), "Done."), tools=[drop])
    expect = {"status": "ok" if approvals else "waiting"}
    checks = [lambda result: [each.ok for each in result.tool_calls] == outcomes]
    assert failures(agent, approvals=approvals, expect=expect, checks=checks) == []


def test_a_case_answers_a_question():
    agent = Agent(ScriptedModel(call("ask_user", question="Where?"), echo), tools=["ask_user"])
    assert failures(agent, answers=["Oslo"], expect={"answer": "Oslo"}) == []


def test_each_way_in_which_a_check_fails_is_named():
    def asserts(result):
        assert result.answer == "Hi."

    def is_long(result):
        raise AssertionError("too short")

    async def is_french(result):
        return False

    checks = [asserts, is_long, is_french, lambda result: None, lambda result: result.output.units]
    report = evaluate(Agent(ScriptedModel("Hi."), tools=[]), [Case("a", "Go", checks=checks)])
    assert report.trials[0].failures == [
        "is_long failed: too short",
        "is_french failed",
        "check 4 failed",
        "check 5 raised AttributeError: 'NoneType' object has no attribute 'units'",
    ]
    with pytest.raises(AssertionError, match=f"0 of 1 passed.\na .run {report.trials[0].run_ids[0]}.: is_long"):
        report.raise_for_failures()


def test_a_sub_agent_works_in_the_cases_copy_and_its_calls_are_seen(workspace):
    (workspace / "a.txt").write_text("one")
    (workspace / "secret.txt").write_text("private")
    steps = (call("files_list"), call("files_edit", path="a.txt", old="one", new="two"), "Edited.")
    options = {"workspace": workspace, "private": ["secret.txt"]}
    helper = Agent(model := ScriptedModel(*steps), tools=["files_list", "files_edit"], **options).as_tool("edit", "E.")
    agent = Agent(ScriptedModel(call("edit", task="Edit"), "Done."), tools=[helper], **options)
    expect = {"calls": ["files_edit"], "no_calls": ["files_edit"], "parallel": 2}
    assert failures(agent, approvals="approve", expect=expect) == [
        "files_edit was called",
        "at most 1 calls were made in one step, not 2",
    ]
    assert "secret" not in echo(model.requests[1])
    assert (workspace / "a.txt").read_text() == "one"


def test_cases_run_side_by_side_and_are_reported_in_order(server):
    together = threading.Barrier(4)

    def meet():
        return together.wait(60)

    server.script(then=lambda body: "Met." if body["messages"][-1]["role"] == "tool" else served_call("meet"))
    cases = [Case(name, "Go", expect=Expect(calls=["meet"])) for name in "ba"]
    trials = evaluate(Agent(tools=[meet]), cases, repeat=2).trials
    assert [(each.case, each.attempt, each.passed) for each in trials] == [(c, n, True) for n in (1, 2) for c in "ba"]


def test_an_outage_is_no_failure_of_a_case():
    with pytest.raises(LongreinError, match="no money"):
        failures(Agent(ScriptedModel(ModelError("no money", "account")), tools=[]))


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ({"approvals": "yes"}, "approvals must be"),
        ({"approvals": {"drop": True}}, "approvals must be"),
        ({"checks": ["text"]}, "must be a function"),
        ({"output": {"type": "thing"}}, "not valid JSON Schema"),
        ({"expect": {"output": {"name": "("}}}, "not a regular expression"),
        ({"notes": [" "]}, "0 characters"),
        ({"check": []}, "unknown field `check`"),
    ],
)
def test_a_wrong_case_is_named(case, cause):
    with pytest.raises(LongreinError if "notes" in case else ConfigError, match=cause):
        failures(Agent("demo"), **case)


def test_a_recording_keeps_a_sub_agents_calls(cli, server, workspace):
    server.script(served_call("delegate", task="Sum"), served_call("calculate", expression="1+1"), "2.", "2.")
    cli("Go")
    cli("eval", "record", "--out", "run.json")
    file = workspace / "run.json"
    file.write_text(file.read_text().replace('"expect": {}', '"expect": {"no_calls": ["calculate"]}'))
    assert evaluate(Agent(), file).trials[0].failures == ["calculate was called"]


def test_an_exception_fails_its_case_and_no_other():
    agent = Agent("demo", workflow=lambda flow, text: Count(int(text)))
    cases = [Case(text, text, expect=Expect(output=Count(1))) for text in ("x", "1")]
    cases.append(Case("checked", "1", checks=[lambda result: pytest.fail("no")]))
    assert [each.failures for each in evaluate(agent, cases).trials] == [
        ["ValueError: invalid literal for int() with base 10: 'x'"],
        [],
        ["check 1 raised Failed: no"],
    ]


def test_an_evaluation_starts_again_once_its_agent_has_changed(cli, server, workspace):
    (workspace / "s.jsonl").write_text('{"id": "a", "turns": "Go", "user": "ana"}\n{"id": "b", "turns": "Go"}')
    for words in ("Be brief.", "Be very brief."):
        (workspace / "mine.py").write_text(f"from longrein import Agent\nagent = Agent(instructions={words!r})")
        server.script("Hi.", error(402))
        said = cli("eval", "s.jsonl", "--agent", "mine:agent", "--at-once", "1").err
        assert said.startswith("[1/2]")
    run_id = re.search(r"run (\w+)", said)[1]
    assert cli("eval", "record", run_id).code == 0
    Agent().delete_user("ana")
    assert cli("trace", run_id).code == 2
