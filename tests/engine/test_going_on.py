"""What holds when a run goes on later, elsewhere or in a sub-agent, and what erasing a user reaches."""

from dataclasses import dataclass

import pytest

from longrein import Agent, ConfigError, Context, ToolError, tool
from longrein.testing import ScriptedModel, call


@tool(approval=lambda amount: amount > 100)
def refund(ctx: Context, amount: int) -> str:
    if amount == 13:
        raise ToolError("The bank refused.")
    ctx.deps.append(amount)
    return "Paid."


def with_helper(helper, **options):
    model = ScriptedModel(call("helper", task="Pay"), "Done.")
    return Agent(model, tools=[helper.as_tool("helper", "Helps.")], **options)


def test_a_decision_brings_its_own_deps():
    shared, tenants = [], []
    agent = Agent(ScriptedModel(call("refund", amount=200), "Done."), tools=[refund], deps=shared)
    agent.decide(agent.run("Refund", deps=tenants).approvals[0].id, "approve", deps=tenants)
    assert (shared, tenants) == ([], [200])


def test_an_agent_that_sees_no_file_goes_on_from_another_folder_and_its_child_does_not_start_again(tmp_path):
    model, paid = ScriptedModel(call("refund", amount=5), call("refund", amount=200), "Ok."), []
    for name in ("release-1", "release-2"):
        (tmp_path / name).mkdir()
    helper = Agent(model, tools=[refund], deps=paid)
    waiting = with_helper(helper, workspace=tmp_path / "release-1").run("Refund", user="ana")
    later = Agent(ScriptedModel("Done."), tools=[helper.as_tool("helper", "Helps.")], workspace=tmp_path / "release-2")
    assert [each.id for each in later.sessions(user="ana")] == [waiting.session_id]
    assert later.decide(waiting.approvals[0].id, "approve").answer == "Done."
    assert paid == [5, 200]


def test_an_answer_keeps_to_its_schema_though_the_decision_names_no_type():
    @dataclass
    class Verdict:
        paid: int

    model = ScriptedModel(call("refund", amount=200), "Paid it.", '{"sum": 200}', '{"paid": "200"}')
    agent = Agent(model, tools=[refund], deps=[])
    assert agent.decide(agent.run("Refund", output=Verdict).approvals[0].id, "approve").output == {"paid": 200}


def test_changed_arguments_of_a_sub_agents_call_are_checked_while_the_approval_is_open():
    paid = []
    agent = with_helper(Agent(ScriptedModel(call("refund", amount=200), "Ok."), tools=[refund], deps=paid))
    approval = agent.run("Refund").approvals[0]
    with pytest.raises(ConfigError, match="amount"):
        agent.decide(approval.id, "approve", arguments={"total": 80})
    agent.decide(approval.id, "approve", arguments={"amount": 80})
    assert paid == [80]


def test_the_model_hears_of_changed_arguments_when_the_call_fails_too():
    model = ScriptedModel(call("refund", amount=200), "Sorry.")
    agent = Agent(model, tools=[refund])
    agent.decide(agent.run("Refund").approvals[0].id, "approve", arguments={"amount": 13})
    told = model.requests[-1].messages[-1].text
    assert "The bank refused." in told
    assert "13" in told


def test_steering_reaches_a_sub_agent_at_work_and_then_its_parent_once_each():
    model = ScriptedModel(call("refund", amount=200), "Ok.")
    agent = with_helper(Agent(model, tools=[refund], deps=[]))
    waiting = agent.run("Refund")
    agent.steer(waiting.run_id, "No more after this one")
    assert agent.decide(waiting.approvals[0].id, "approve").status == "ok"
    assert sum("No more after this one" in each.text for each in model.requests[-1].messages) == 1
    assert repr(agent.events(waiting.session_id)).count("No more after this one") == 1


def test_steering_that_a_run_never_got_to_hear_reaches_the_next_turn():
    model = ScriptedModel(call("refund", amount=200), "Ok.")
    agent = Agent(model, tools=[refund])
    waiting = agent.run("Refund")
    agent.steer(waiting.run_id, "I have moved to Leeds")
    agent.run("Send it by post", session=waiting.session_id)
    assert any("I have moved to Leeds" in each.text for each in model.requests[-1].messages)


def test_history_is_refused_for_a_session_that_has_its_own():
    agent, history = Agent(ScriptedModel("One."), tools=[]), [{"role": "user", "content": "Hi"}]
    agent.run("First", session="s", history=history)
    with pytest.raises(ConfigError, match="its own history"):
        agent.run("Second", session="s", history=history)


def test_erasing_a_user_reaches_their_attachments_and_a_sub_agents_notes(tmp_path, workspace):
    (table := tmp_path / "pay.csv").write_text("name,salary\nana,91000\n")
    model = ScriptedModel(call("memory_save", text="Ana keeps bees"), "Ok.")
    helper = Agent(model, tools=["memory_save"], store=tmp_path / "helper.db", allow=["memory_save"])
    agent = with_helper(helper, allow=["memory_save"])
    assert agent.run("Note it", user="ana", attachments=[table]).status == "ok"

    def traces():
        notes = [file for file in tmp_path.glob("helper.db*") if b"Ana keeps bees" in file.read_bytes()]
        return bool(notes), bool(list(workspace.rglob("attachments/*/pay.csv")))

    assert traces() == (True, True)
    agent.delete_user("ana")
    assert traces() == (False, False)
