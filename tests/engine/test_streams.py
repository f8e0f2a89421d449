"""Streams that go on, that are left, and that carry sub-agents; and what may be async."""

import asyncio
import threading

import pytest

from longrein import Agent, ConfigError, ConflictError, Delta, FromSubagent, Kit, Middleware, Section, events, tool
from longrein.testing import ScriptedModel, call
from longrein.workflows import chain


@tool(read_only=True)
async def slow():
    await asyncio.sleep(60)


@tool(approval=True)
def ship(where: str = ""):
    return "shipped"


def texts(items):
    return "".join(each.text for each in items if isinstance(each, Delta))


@pytest.mark.parametrize("how", ["break", "raise", "with"])
def test_a_session_is_free_once_its_stream_is_left(how):
    agent = Agent(ScriptedModel(call("slow"), "Hello."), tools=[slow])

    async def leave():
        stream = agent.astream("Go", session="s")
        if how == "with":
            async with stream:
                kept = aiter(stream)
                while not isinstance(await anext(kept), events.ToolStarted):
                    pass
            return
        async for item in stream:
            if isinstance(item, events.ToolStarted):
                if how == "raise":
                    raise LookupError
                break

    async def main():
        try:
            await leave()
        except LookupError:
            return await agent.arun("Never mind", session="s")
        return await agent.arun("Never mind", session="s")

    assert asyncio.run(main()).answer == "Hello."
    assert [each.status for each in agent.events("s") if isinstance(each, events.RunEnded)] == ["cancelled", "ok"]


def test_a_stream_goes_on_after_an_approval_and_a_question():
    model = ScriptedModel(call("ship"), call("ask_user", question="Where?"), "Sent to Oslo.")
    agent = Agent(model, tools=[ship, "ask_user"])
    waiting = agent.run("Go")
    recorded = agent.decide(waiting.approvals[0].id, "approve", resume=False)
    assert (recorded.status, recorded.approvals, recorded.needs_human, len(model.requests)) == ("waiting", (), False, 1)
    with pytest.raises(ConflictError):
        agent.decide(waiting.approvals[0].id, "deny", resume=False)
    stream = agent.follow(waiting.run_id)
    assert [each.tool for each in stream if isinstance(each, events.ToolFinished)] == ["ship"]

    async def main():
        await agent.aanswer(stream.result.questions[0].id, "Oslo", resume=False)
        return [each async for each in agent.afollow(waiting.run_id)]

    assert texts(asyncio.run(main())) == "Sent to Oslo."
    assert list(ended := agent.follow(waiting.run_id)) == []
    assert ended.result.answer == "Sent to Oslo."


def test_a_stream_goes_on_after_a_crash():
    agent = Agent(ScriptedModel(SystemError("power cut"), "Back."), tools=[])
    with pytest.raises(SystemError):
        agent.run("Go", session="s")
    assert texts(agent.follow(agent.events("s")[0].run_id)) == "Back."


def test_following_a_run_that_another_holds_only_watches_it():
    began, may_end = threading.Event(), threading.Event()

    def hold():
        began.set()
        may_end.wait(60)

    agent = Agent(ScriptedModel(call("hold"), "Done."), tools=[hold])
    own = agent.stream("Go", session="s")
    began.wait(60)
    run_id, before = agent.events("s")[0].run_id, len(agent.events("s"))
    with agent.follow(run_id) as left:
        pass
    assert left.result.status == "running"
    watching = Agent(ScriptedModel(), tools=[hold]).follow(run_id)
    may_end.set()
    assert list(watching) == agent.events("s")[before:]
    assert watching.result.answer == own.result.answer == "Done."


def test_a_stream_carries_sub_agents_text_and_calls_by_their_tools_name():
    inner = Agent(ScriptedModel(call("calculate", expression="6*7"), "42."), tools=["calculate"])
    middle = Agent(ScriptedModel(call("sum", task="Six sevens"), "It is 42."), tools=[inner.as_tool("sum", "Sums.")])
    agent = Agent(ScriptedModel(call("dig", task="Find out"), "So 42."), tools=[middle.as_tool("dig", "Digs.")])
    items = list(agent.stream("Go", session="s"))
    passed_on = [each for each in items if isinstance(each, FromSubagent)]
    assert texts(items) == "So 42."
    assert [texts(each.item for each in passed_on if each.tool == name) for name in ("dig", "sum")] == [
        "It is 42.",
        "42.",
    ]
    started = [
        (each.tool, each.depth, each.item.tool) for each in passed_on if isinstance(each.item, events.ToolStarted)
    ]
    assert started == [("sum", 2, "calculate")]
    assert not any(isinstance(each, FromSubagent) for each in agent.events("s"))


def test_async_instructions_run_on_the_callers_loop():
    loops = []

    async def instructions(ctx):
        loops.append(asyncio.get_running_loop())
        return f"Serve {ctx.user}."

    async def main():
        await agent.arun("Go", user="ana")
        return asyncio.get_running_loop()

    agent = Agent(model := ScriptedModel("One.", "Two."), tools=[], instructions=instructions)
    assert [asyncio.run(main())] == loops
    agent.run("Go", user="bo")
    assert [each.instructions.split()[-1] for each in model.requests] == ["ana.", "bo."]


async def anything(*_):
    pass


class AsyncLayer(Middleware):
    on_tool = anything


class AsyncModel(ScriptedModel):
    complete = anything


@pytest.mark.parametrize(
    "options",
    [
        lambda: {"workflow": anything},
        lambda: {"workflow": chain(anything)},
        lambda: {"middleware": [AsyncLayer()]},
        lambda: {"tools": [Kit("k", layers=[AsyncLayer()])]},
        lambda: {"tools": [Kit("k", reviews=[anything])]},
        lambda: {"tools": [Kit("k", tools=anything)]},
        lambda: {"tools": [Kit("k", sections=[Section("s", anything)])]},
        lambda: {"model": AsyncModel()},
    ],
)
def test_whatever_else_is_async_is_refused_when_the_agent_is_made(options):
    with pytest.raises(ConfigError, match="must be a plain function"):
        Agent(**{"model": "demo"} | options())


def test_a_workflow_that_hides_an_async_one_fails():
    assert "to await" in Agent("demo", workflow=lambda flow, text: anything()).run("Go").error
