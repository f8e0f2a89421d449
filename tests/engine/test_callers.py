"""What a program needs to put an agent in front of many users."""

import asyncio
import subprocess
import sys

import pytest
from scripted_server import call as scripted_call

from longrein import Agent, ConfigError, Context, Kit, Limits, Middleware, Profile, Reply, Usage, tool
from longrein.core import events as ev
from longrein.engine.agent import runner_of
from longrein.server import create_app
from longrein.testing import ScriptedModel, call


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    return request.getfixturevalue("database_url") if request.param == "postgres" else tmp_path / "store.db"


@tool(approval=lambda amount, ctx: amount > ctx.data.get("limit", 100))
def refund(ctx: Context, order: str, amount: float = 500) -> str:
    ctx.deps.append((ctx.user, ctx.data, ctx.call_id, amount))
    return "Paid."


def test_the_context_holds_after_an_approval_in_another_agent_and_in_a_sub_agent(store):
    model, paid = ScriptedModel(call("delegate", task="Pay"), call("refund", order="7", amount=300), "Ok.", "Done."), []
    options = {"tools": [refund, "delegate"], "store": store}
    waiting = Agent(model, deps=[], **options).run("Refund", user="c-17", context={"limit": 200})
    assert Agent(model, deps=paid, **options).decide(waiting.approvals[0].id, "approve").status == "ok"
    [(user, data, call_id, _)] = paid
    assert (user, data) == ("c-17", {"limit": 200})
    assert call_id
    assert list(model.requests[0].tools[0].parameters["properties"]) == ["order", "amount"]


@pytest.mark.parametrize(
    ("arguments", "status"), [({"amount": "100"}, "ok"), ({"amount": 101}, "waiting"), ({}, "waiting")]
)
def test_an_approval_depends_on_the_validated_arguments_and_their_defaults(arguments, status):
    agent = Agent(ScriptedModel(call("refund", order="7", **arguments), "Done."), tools=[refund], deps=[])
    assert agent.run("Refund").status == status


def test_a_rule_that_fails_asks_and_one_that_names_no_argument_is_refused():
    def pay(amount: int): ...

    result = Agent(ScriptedModel(call("pay", amount=0)), tools=[tool(pay, approval=lambda amount: 1 / amount)]).run(
        "Go"
    )
    assert result.status == "waiting"
    assert "ZeroDivisionError" in result.warnings[0]
    with pytest.raises(ConfigError, match="takes total"):
        tool(pay, approval=lambda total: True)


def test_a_decision_may_change_the_arguments_and_says_who_made_it():
    model, paid = ScriptedModel(call("refund", order="7", amount=300), "Done."), []
    agent = Agent(model, tools=[refund], deps=paid)
    [approval] = agent.run("Refund", session="s").approvals
    with pytest.raises(ConfigError, match="amount"):
        agent.decide(approval.id, "approve", arguments={"order": "7", "amount": "much"})
    result = agent.decide(approval.id, "approve", arguments={"order": "7", "amount": 180}, by="lead-2")
    assert paid[0][3] == 180
    assert result.tool_calls[0].arguments["amount"] == 180
    assert "180" in model.requests[-1].messages[-1].text
    assert [each.by for each in agent.events("s") if isinstance(each, ev.ApprovalDecided)] == ["lead-2"]


def test_changed_arguments_still_meet_the_deny_rules():
    paid = []
    agent = Agent(ScriptedModel(call("refund", order="7"), "No."), tools=[refund], deps=paid, deny=["refund(9)"])
    agent.decide(agent.run("Refund").approvals[0].id, "approve", arguments={"order": "9"})
    assert paid == []


def test_a_question_waits_and_is_answered_by_another_agent(store):
    model = ScriptedModel(call("ask_user", question="Which order?"), "Done.")
    waiting = Agent(model, tools=["ask_user"], store=store, allow=["ask_user"]).run("Refund")
    [question], agent = waiting.questions, Agent(model, tools=["ask_user"], store=store)
    assert question.text == "Which order?"
    assert waiting.approvals == ()
    with pytest.raises(ConfigError, match="is a question"):
        agent.decide(question.id, "approve")
    assert agent.answer(question.id, "第 7 单").status == "ok"
    assert model.requests[-1].messages[-1].text == "第 7 单"


def test_no_question_is_offered_to_a_program_that_did_not_ask_for_it():
    Agent(model := ScriptedModel("Hi.")).run("Hi")
    assert "ask_user" not in [each.name for each in model.requests[0].tools]


def test_a_small_model_asks_for_an_argument_that_it_would_have_made_up(small):
    def pay(order: str, amount: float) -> str:
        """Pay an amount back."""
        return "Paid."

    first, second = (({"tool": "pay", "arguments": {"order": "A7", "amount": amount}},) for amount in (99, 40))
    replies = {"mood": "Asks to do something", "effect": "It changes something", "fill": second}
    small.says(which_tool={"gist": "", "tool": "pay"}, decide={"finding": "", "calls": first}, **replies)
    agent = Agent(tools=[pay, "ask_user"])
    [question] = agent.run("Refund order A7").questions
    assert "amount" in question.text
    assert agent.answer(question.id, "40 yuan").tool_calls[-1].arguments == {"order": "A7", "amount": 40}


def test_users_sessions_notes_and_usage_are_apart_and_one_call_erases_a_user(store, tmp_path):
    model = ScriptedModel(call("memory_save", text="Lives in Quanzhou", scope="user"), "Noted.")
    agent = Agent(model, store=store)
    session = agent.run("I live in Quanzhou", user="ana").session_id
    for user, is_known in (("bo", False), (None, False), ("ana", True)):
        Agent(model := ScriptedModel(call("memory_search", query="lives"), "So."), store=store).run("Hi", user=user)
        assert ("Quanzhou" in str([each.text for each in model.requests[-1].messages])) == is_known
    assert [each.id for each in agent.sessions(user="ana", search="Quanzhou noted")] == [session]
    assert agent.sessions(user="bo", search="Quanzhou") == []
    for other in ("bo", None):
        with pytest.raises(ConfigError, match="not this user's"):
            agent.run("Go on", session=session, user=other)
    spent = agent.usage(user="ana")
    agent.delete_session(session)
    assert agent.usage(user="ana") == spent
    assert spent[0].runs == 2
    agent.delete_user("ana")
    database = runner_of(agent).store.database
    for table in ("sessions", "notes", "spending"):
        assert database.value(f"SELECT count(*) FROM {table} WHERE owner = 'ana'") == 0
    assert not [file for file in tmp_path.glob("store.db*") if b"Quanzhou" in file.read_bytes()]
    assert len(agent.sessions(user="bo")) == 1


@pytest.mark.parametrize("moment", ["in a tool", "in the last reply", "as the run ends"])
def test_steering_reaches_the_model_once_whenever_it_comes(store, moment):
    left = [moment]

    def steer_if(now, run_id):
        if now in left:
            left.clear()
            assert Agent("demo", store=store).steer(run_id, "In French.")

    def work(ctx: Context):
        steer_if("in a tool", ctx.run_id)

    class Watching(Middleware):
        def on_model(self, request, run, proceed):
            if run.state.calls:
                steer_if("in the last reply", run.id)
            return proceed(request)

    def reply(request):
        return "Fini." if request.messages[-1].text == "In French." else "Done."

    kit = Kit("late", reviews=[lambda ending, run: steer_if("as the run ends", run.id) or ending])
    agent = Agent(ScriptedModel(call("work"), reply, reply), tools=[work, kit], middleware=[Watching()], store=store)
    result = agent.run("Go")
    assert result.answer == "Fini."
    assert sum(isinstance(each, ev.Steered) for each in agent.events(result.session_id)) == 1
    assert not agent.steer(result.run_id, "Too late.")


def test_history_system_instructions_and_limits_for_one_run():
    model = ScriptedModel(call("calculate", expression="1+1"), "So far.", "Hi.")
    agent = Agent(model, system="You are Mo.", instructions=lambda ctx: f"Serve {ctx.user or 'anyone'}.")
    history = [{"role": "user", "content": "I am Li."}, {"role": "assistant", "content": "Hello, Li."}]
    result = agent.run("Sum", user="li", history=history, instructions="Rhyme.", limits=Limits(max_steps=1))
    agent.run("Hi")
    assert result.status == "max_steps"
    assert model.requests[0].instructions == "You are Mo.\n\nServe li.\n\nRhyme."
    assert [each.text for each in model.requests[0].messages] == ["I am Li.", "Hello, Li.", "Sum"]
    assert model.requests[-1].instructions == "You are Mo.\n\nServe anyone."


@pytest.mark.parametrize(
    "options",
    [{"user": ""}, {"user": 7}, {"context": {"db": object()}}, {"history": [{"role": "tool"}]}, {"limits": 3}],
)
def test_what_cannot_be_stored_with_a_run_is_refused(options):
    with pytest.raises(ConfigError):
        Agent("demo").run("Hi", **options)


def test_async_tools_run_on_the_callers_loop_also_after_an_approval():
    @tool(approval=True)
    async def on_own_loop(ctx: Context) -> bool:
        return asyncio.get_running_loop() is ctx.deps

    async def main():
        model = ScriptedModel(call("on_own_loop"), "Done.", call("on_own_loop"), "Done.")
        agent = Agent(model, tools=[on_own_loop], deps=asyncio.get_running_loop())
        await agent.adecide((await agent.arun("Go")).approvals[0].id, "approve")
        agent.decide(agent.run("Go").approvals[0].id, "approve")  # which blocks the loop, and so cannot use it
        return [model.requests[at].messages[-1].text for at in (1, 3)]

    assert asyncio.run(main()) == ["true", "false"]


def test_a_model_can_be_written_from_the_exported_names():
    class Echo:
        name, is_local = "echo", True

        def profile(self, abort):
            return Profile(window=4096)

        def complete(self, request, emit, abort):
            return Reply(request.messages[-1].text, usage=Usage(1, 1), model=self.name)

    assert Agent(Echo(), tools=[]).run("Hello").answer == "Hello"


def test_typed_output_has_its_type_under_strict_mypy(workspace):
    program = """
from typing import Literal
from longrein import Agent, Result
agent = Agent()
reveal_type(agent.run("", output=list[int], user="a").output)
reveal_type(agent.stream("", output=int).result.output)
plain: Result = agent.run("")
other = agent.run("", output=Literal["a", "b"])
from longrein import Context, Status
from typing import assert_type
def instructions(ctx: Context[float]) -> str: return ""
typed = Agent(deps=1.5, output=list[int], instructions=instructions)
assert_type(typed, Agent[float, list[int]])
assert_type(typed.follow("").result.raise_for_status().output, list[int])
assert_type(typed.decide("", "deny", output=bool, deps=2.5).output, bool)
assert_type(plain.status, Status)
typed.run("", deps="text")  # type: ignore[call-overload]
"""
    (workspace / "program.py").write_text(program)
    cache = ["--cache-dir", str(workspace.parents[1] / "mypy")]
    said = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", *cache, "program.py"], capture_output=True, text=True
    )
    assert [line.split('"')[1].replace("builtins.", "") for line in said.stdout.splitlines()[:2]] == [
        "list[int]",
        "int",
    ]
    assert said.returncode == 0, said.stdout


OWN = """
from longrein import Agent, Context, tool

@tool(approval=True)
def pay(ctx: Context) -> str:
    return ctx.deps

agent = Agent(tools=[pay], deps="from the module", instructions="Be curt.", store="own.db")
"""


def test_the_command_line_runs_a_programs_own_agent_and_approves_for_it(server, cli, workspace):
    (workspace / "shop.py").write_text(OWN)
    server.script(scripted_call("pay"), "Paid.")
    [approval] = cli("--agent", "shop:agent", "-s", "Rhyme.", "--json", "Pay").json()["approvals"]
    assert cli("approve", approval["id"], "--agent", "shop.py:agent").out == "Paid.\n"
    assert server.results() == ["from the module"]
    assert server.requests[-1]["messages"][0]["content"].endswith("Be curt.\n\nRhyme.")
    assert "no Agent named pay" in cli("--agent", "shop:pay", "Hi").err


def test_an_evaluation_uses_a_programs_own_agent(server, cli, workspace):
    (workspace / "shop.py").write_text(OWN)
    (workspace / "suite.json").write_text('{"cases": [{"id": "a", "turns": ["Pay"], "expect": {"answer": ["Paid"]}}]}')
    server.script(scripted_call("pay"), "Paid.")
    assert "1/1 passed" in cli("eval", "suite.json", "--agent", "shop:agent", "--allow", "pay").out
    assert server.results() == ["from the module"]


def test_a_review_that_forgets_to_return_the_ending_does_not_hold_up_the_run():
    assert (
        Agent(ScriptedModel("Done."), tools=[Kit("k", reviews=[lambda ending, run: None])]).run("Go").answer == "Done."
    )


@pytest.mark.parametrize("given_to", ["run", "an earlier decision"])
def test_a_run_with_deps_of_its_own_goes_on_only_with_deps(given_to):
    paid = []

    @tool(approval=True)
    def pay(ctx: Context[str], order: str) -> None:
        """Pay an order back."""
        paid.append(ctx.deps)

    agent = Agent(ScriptedModel(call("pay", order="1"), call("pay", order="2"), "Done."), tools=[pay], deps="agent's")
    first = agent.run("Go", deps="own" if given_to == "run" else None)
    [second] = agent.decide(first.approvals[0].id, "approve", deps="own").approvals
    for go_on in (lambda: agent.decide(second.id, "approve"), lambda: agent.resume(first.run_id)):
        with pytest.raises(ConfigError, match="deps of its own"):
            go_on()
    client = create_app(agent, token="a-long-secret").test_client()
    headers = {"Authorization": "Bearer a-long-secret"}
    assert client.post(f"/v1/approvals/{second.id}", json={"decision": "approve"}, headers=headers).status_code == 409
    assert agent.decide(second.id, "approve", deps="own").status == "ok"
    assert paid == ["own", "own"]
    assert agent.resume(first.run_id).status == "ok"


@pytest.mark.parametrize(("subagents", "got"), [(None, "own"), ("agent's", "own"), ("another kind", "another kind")])
def test_a_runs_deps_stand_in_for_its_agents_in_a_sub_agent_too(subagents, got):
    def whose(ctx: Context[str]) -> str:
        return ctx.deps

    helper = Agent(inner := ScriptedModel(call("whose"), "Done."), tools=[whose], deps=subagents).as_tool(
        "helper", "Helps."
    )
    agents = subagents if subagents == "agent's" else "agent's"
    Agent(ScriptedModel(call("helper", task="Go"), "Done."), tools=[helper], deps=agents).run("Go", deps="own")
    assert inner.requests[-1].messages[-1].text == got
