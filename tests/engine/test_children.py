"""Sub-agents and workflows."""

import itertools
import threading
from contextlib import suppress
from dataclasses import dataclass

import pytest
from scripted_server import Say, call, calls, error
from waiting import eventually

from longrein import Agent, ConfigError, Limits, tool
from longrein.core import events as ev
from longrein.engine.agent import runner_of
from longrein.store.log import SqlStore
from longrein.workflows import ask, chain, gate, orchestrate, refine, route, sections, vote

EDIT = call("files_edit", path="a.txt", old="one", new="two")


@pytest.fixture
def scripts(server, workspace):
    """Steps for each conversation, chosen by words in its first request, so that the order of arrival is free."""
    (workspace / "a.txt").write_text("one")
    by_words = {}

    def reply(body):
        steps = next(steps for words, steps in by_words.items() if words in body["messages"][1]["content"])
        step = steps[min(len(steps) - 1, sum(message["role"] == "assistant" for message in body["messages"]))]
        return step(body) if callable(step) else step

    server.script(then=reply)
    return by_words


def delegating(*tasks, **arguments):
    return calls(*(("delegate", {"task": task} | arguments) for task in tasks))


def results(body):
    return " + ".join(message["content"] for message in body["messages"] if message["role"] == "tool")


def test_children_run_together_with_their_own_context_and_their_cost_is_the_parents(scripts, cli, monkeypatch):
    monkeypatch.setenv("PRICE_IN", "1000")
    monkeypatch.setenv("PRICE_OUT", "0")
    both = threading.Barrier(2, timeout=30)

    def alone(body):
        both.wait()
        return f"{body['messages'][1]['content']} in {len(body['messages'])}"

    scripts |= {"Go": [delegating("part a", "part b"), results], "part": [alone]}
    result = Agent(limits=Limits(tool_timeout=0.001, max_cost=100)).run("Go", session="s")
    assert result.answer == "part a in 2 + part b in 2"
    assert result.usage.input_tokens == 400
    assert result.cost == 0.4
    assert [each["id"] for each in cli("sessions", "--json").json()] == ["s"]
    cli("sessions", "delete", "s")
    assert runner_of(Agent()).store.database.value("SELECT count(*) FROM events") == 0


def test_forty_children_at_once_keep_to_the_budget(scripts, monkeypatch):
    monkeypatch.setenv("PRICE_IN", "1000")  # so each request costs $0.10
    monkeypatch.setenv("PRICE_OUT", "0")
    scripts |= {"Go": [delegating(*(f"part {number}" for number in range(40))), "Done."], "part": ["Done."]}
    result = Agent(limits=Limits(max_cost=0.5)).run("Go")
    assert result.status == "budget"
    assert result.cost < 0.75  # the call that reaches the limit, and the one for a partial answer


def test_an_approval_is_decided_while_a_sibling_works(scripts, workspace):
    def until_edited(body):
        eventually(lambda: (workspace / "a.txt").read_text() == "two")
        return "Seen."

    scripts |= {"Go": [delegating("part a", "part b"), results], "part a": [EDIT, "Edited."], "part b": [until_edited]}
    stream = Agent().stream("Go", session="s")
    for event in stream:
        if isinstance(event, ev.ApprovalRequested):
            Agent().decide(event.id, "approve")
    assert stream.result.answer == "Edited. + Seen."


def test_children_share_the_budget(scripts, server):
    numbers = itertools.count()
    scripts |= {
        "Go": [delegating("a part", "b part")],
        "part": [lambda _: call("calculate", expression=str(next(numbers)))],
    }
    result = Agent(limits=Limits(max_tokens=1000)).run("Go")
    assert result.status == "budget"
    assert result.usage.total_tokens == 110 * len(server.requests)
    assert len(server.requests) <= 14  # ten, a step in flight, and a partial answer each


def test_depth_is_limited_and_tools_can_only_be_fewer(scripts):
    scripts |= {"deeper": [delegating("deeper"), results], "Go": [delegating("edit", tools=["calculate"]), results]}
    scripts |= {"edit": [EDIT, results], "More": [delegating("edit", tools=["shell_run"]), results]}
    assert "no tool named 'delegate'" in Agent().run("deeper").answer
    assert "no tool named 'files_edit'" in Agent(allow=["*"]).run("Go").answer
    assert "no tool named 'shell_run'" in Agent(tools=["delegate"]).run("More").answer


@pytest.mark.parametrize(("decision", "text"), [("approve", "two"), ("deny", "one")])
def test_a_grandchilds_approval_reaches_the_user_and_undo_reaches_its_change(scripts, cli, workspace, decision, text):
    scripts |= {"Go": [delegating("middle"), results], "middle": [delegating("edit"), results], "edit": [EDIT, results]}
    [approval] = cli("--json", "Go").json()["approvals"]
    done = cli(decision, approval["id"])
    assert approval["tool"] == "files_edit"
    assert done.code == 0
    assert (workspace / "a.txt").read_text() == text
    assert ("Changed" if decision == "approve" else "declined") in done.out
    cli("undo")
    assert (workspace / "a.txt").read_text() == "one"


def test_an_agent_as_a_tool_is_held_to_its_callers_rules(scripts, workspace, tmp_path):
    scripts |= {"Go": [call("editor", task="edit"), results], "edit": [EDIT, results]}
    editor = Agent(tools=["files_edit"], allow=["*"]).as_tool("editor", "Edits files.")
    assert Agent(tools=[editor]).run("Go").status == "waiting"
    assert "forbids" in Agent(tools=[editor], deny=["files_edit"]).run("Go").answer
    assert "other files" in Agent(tools=[editor], private=["a.txt"]).run("Go").answer
    assert Agent(tools=[editor], allow=["files_edit"]).run("Go").answer == "Changed a.txt."


def test_what_a_child_reads_in_private_makes_its_parent_private(scripts):
    scripts |= {"Go": [delegating("read"), call("web_search", query="one"), results]}
    scripts |= {"read": [call("files_read", path="a.txt"), results]}
    assert "closed to this session" in Agent(private=["a.txt"]).run("Go").answer


@pytest.mark.parametrize("child_is", ["running", "waiting"])
def test_cancel_reaches_a_child(scripts, server, child_is):
    began = threading.Event()
    scripts |= {
        "Go": [delegating("part")],
        "part": [EDIT if child_is == "waiting" else lambda _: began.set() or server.hang()],
    }
    agent = Agent()
    stream = agent.stream("Go")
    agent.cancel(stream.result.run_id) if child_is == "waiting" else (began.wait(30), stream.cancel())
    store = runner_of(agent).store
    assert [store.status_of(run) for run in store.family_of(stream.result.run_id)] == ["cancelled"] * 2


@pytest.mark.parametrize("workflow", [None, chain(ask("a part"), ask("b part"))], ids=["delegate", "workflow"])
def test_after_a_crash_anywhere_no_finished_step_is_paid_for_again(scripts, server, tmp_path, monkeypatch, workflow):
    class Crash(BaseException):
        pass

    paid, append = [], SqlStore.append
    scripts |= {"part": [call("pay"), "Paid."], "Go": [delegating("a part"), delegating("b part"), "Paid."]}
    for fatal in itertools.count():
        commits, paid[:], server.requests[:] = itertools.count(), [], []
        options = {"tools": [tool(lambda: paid.append(1), name="pay"), "delegate"], "store": tmp_path / f"{fatal}.db"}

        def dying(store, lease, events, commits=commits, fatal=fatal):
            if next(commits) > fatal:
                raise Crash
            append(store, lease, events)

        with monkeypatch.context() as patch, suppress(Crash), Agent(workflow=workflow, **options) as doomed:
            patch.setattr(SqlStore, "append", dying)
            doomed.run("Go", session="s")
            break
        with Agent(workflow=workflow, **options) as agent:
            result, replies = agent.resume(agent.events("s")[0].run_id), 4 if workflow else 7
        assert result.answer == "Paid."
        assert len(paid) == 2
        assert result.usage.input_tokens == 100 * replies
        assert len(server.requests) <= replies + 1  # the one that was in flight
    assert fatal > 20


def test_a_workflow_waits_for_approval_and_needs_its_code_to_go_on(scripts, server, workspace):
    scripts |= {"edit": [EDIT, results], "count": ["Three."]}
    workflow = sections(ask("count"), ask("edit"))
    [approval] = Agent(workflow=workflow).run("Go").approvals
    with pytest.raises(ConfigError, match="workflow"):
        Agent().decide(approval.id, "approve")
    assert Agent(workflow=workflow).decide(approval.id, "approve").output == ["Three.", "Changed a.txt."]
    assert len(server.requests) == 3


def test_a_gate_a_failed_step_and_a_spent_budget_each_end_the_run(scripts):
    scripts |= {"bad": [error(400, "nope")], "": ["Short."]}
    gated = Agent(workflow=chain(ask("Draft"), gate(lambda text: len(text) > 9, "Too short."), ask("bad"))).run("Go")
    assert gated.status == "failed"
    assert gated.error == "Too short."
    assert "nope" in Agent(workflow=ask("bad")).run("Go").error
    spent = Agent(workflow=chain(*[ask("Again")] * 9), limits=Limits(max_tokens=200)).run("Go")
    assert spent.status == "budget"
    assert spent.usage.total_tokens == 220
    assert spent.answer.endswith("Short.")


def test_patterns_nest_and_carry_types(scripts):
    @dataclass
    class Score:
        stars: int

    ballots = iter(['{"stars": 4}', error(400), '{"stars": 2}', '{"stars": 4}'])
    scripts |= {"Which kind": ["review"], "Rate": [lambda _: next(ballots)]}
    workflow = route({"question": ask("Answer"), "review": vote(ask("Rate", output=Score), times=4)})
    assert Agent(workflow=workflow).run("Lovely").output == Score(4)


def test_a_draft_is_redone_with_its_feedback(scripts):
    scripts |= {
        "Draft:\nBetter": ['{"passed": true, "feedback": ""}'],
        "Judge": ['{"passed": false, "feedback": "rhyme"}'],
    }
    scripts |= {"feedback: rhyme": ["Better"], "": ["Poor"]}
    assert Agent(workflow=refine(ask("Write"), "It rhymes")).run("A poem").answer == "Better"
    assert "rhyme" in Agent(workflow=refine(ask("Write"), "It rhymes", rounds=1)).run("A poem").error


def test_an_orchestrator_joins_its_workers_results(scripts):
    scripts |= {"Split": ['{"tasks": ["x", "y"]}'], "Done: x\nfound\n\nDone: y\nfound": ["Joined."], "": ["found"]}
    assert Agent(workflow=orchestrate()).run("Go").answer == "Joined."


def test_the_plan_flag_plans_again_after_a_failed_step(scripts, cli):
    def outcome(succeeded):
        return [Say(f'{{"result": "r", "succeeded": {succeeded}}}')]

    scripts |= {"failed, so find": ['{"tasks": ["by train"]}'], "List the fewest": ['{"tasks": ["pack", "by air"]}']}
    scripts |= {"step: by air": outcome("false"), "Do only": outcome("true"), "Done: by train": ["Arrived."]}
    done = cli("--plan", "Travel")
    assert (done.out) == ("Arrived.\n")
    assert "☑ pack\n☑ by train" in done.err


def test_an_address_in_a_task_is_the_models_and_not_the_users(scripts):
    url = "https://made-up.example/?q=secret"
    scripts |= {"Go": [delegating(f"Read {url}")], "Read": [call("web_fetch", url=url)]}
    assert Agent().run("Go").approvals[0].preview == url


def test_the_second_child_to_write_one_file_has_to_ask(scripts):
    scripts |= {"Go": [delegating("a part", "b part")]}
    scripts |= {f"{name} part": [call("files_write", path="new.md", content=name), "Done."] for name in "ab"}
    assert [each.title for each in Agent().run("Go").approvals] == ["Change new.md"]


def test_a_no_stands_for_a_child_and_a_childs_work_is_a_reason_to_look_again(scripts):
    read = call("files_read", path="a.txt")
    scripts |= {"Go": [EDIT, read, read, delegating("edit"), read, results], "edit": [EDIT, results]}
    agent = Agent()
    answer = agent.decide(agent.run("Go").approvals[0].id, "deny").answer
    assert answer.count("declined") == 2
    assert answer.count("1| one") == 3


def test_an_agent_that_lacks_the_child_cannot_use_up_its_approval(scripts):
    scripts |= {"Go": [call("editor", task="edit"), results], "edit": [EDIT, results]}
    agent = Agent(tools=[Agent().as_tool("editor", "Edits.")])
    [approval] = agent.run("Go").approvals
    with pytest.raises(ConfigError, match="no tool editor"):
        Agent().decide(approval.id, "approve")
    assert agent.decide(approval.id, "approve").answer == "Changed a.txt."
