"""One definition, with another model, other tools or other deps for a while."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from scripted_server import call as served_call

from longrein import Agent, ConfigError, Context
from longrein.testing import ScriptedModel, call

MINE = """
from longrein import Agent
helper = Agent({helper}, tools=["files_list"]).as_tool("helper", "Helps.")
agent = Agent("deepseek/deepseek-flash", tools=[helper], instructions="Be brief.", fallback=["qwen/qwen-plus"])
"""


def whose(ctx: Context):
    return ctx.deps


def echo(request):
    return request.messages[-1].text


def test_an_override_nests_keeps_the_store_and_ends_with_its_block():
    agent = Agent("demo", tools=["calculate"], deps="real", store=":memory:")
    with agent.override(model=ScriptedModel(*[call("whose"), echo] * 2), tools=[whose]):
        with agent.override(deps="fake"):
            assert agent.run("Go", session="s").answer == "fake"
        assert agent.run("Go").answer == "real"
    assert agent.run("6*7", session="s").answer == "6*7 = 42"
    assert agent.sessions()[0].runs == 2


def test_an_override_holds_for_its_own_thread_or_task():
    agent = Agent(ScriptedModel("Own.", "Own."), tools=[])
    with ThreadPoolExecutor() as pool, agent.override(model=ScriptedModel()):
        assert pool.submit(agent.run, "Go").result().answer == "Own."

    async def answer(barrier, **changes):
        with agent.override(**changes):
            await barrier.wait()
            return (await agent.arun("Go")).answer

    async def main():
        barrier = asyncio.Barrier(2)
        return await asyncio.gather(answer(barrier), answer(barrier, model=ScriptedModel("Other.")))

    assert asyncio.run(main()) == ["Own.", "Other."]


def test_a_sub_agent_follows_its_parents_override_unless_it_has_its_own(server):
    deps = object()
    alike, apart = Agent(tools=[whose], deps=deps), Agent(ScriptedModel("Apart."), tools=[])
    agent = Agent(tools=[alike.as_tool("alike", "A."), apart.as_tool("apart", "B.")], deps=deps)
    steps = (call("alike", task="Go"), call("whose"), echo, echo, call("apart", task="Go"), echo)
    with agent.override(model=ScriptedModel(*steps, call("alike", task="Go"), echo), deps="fake"):
        assert [agent.run("Go").answer for _ in range(2)] == ["fake", "Apart."]
        with alike.override(model=ScriptedModel("Its own.")):
            assert agent.run("Go").answer == "Its own."
    assert server.requests == []


def test_an_override_reaches_past_a_sub_agent_that_it_does_not_change(server):
    deps = object()
    leaf = Agent("demo", tools=[whose], deps=deps).as_tool("leaf", "L.")
    middle = Agent(ScriptedModel(call("leaf", task="Go"), echo), tools=[leaf]).as_tool("middle", "M.")
    agent = Agent("demo", tools=[middle], deps=deps)
    with agent.override(model=ScriptedModel(call("middle", task="Go"), call("whose"), echo, echo), deps="fake"):
        assert agent.run("Go").answer == "fake"


@pytest.mark.parametrize("helper", ["None", "'deepseek/deepseek-flash'"])
def test_another_model_stands_in_for_an_agent_that_cannot_reach_its_own(cli, server, workspace, helper):
    (workspace / "mine.py").write_text(MINE.format(helper=helper))
    (workspace / "other").mkdir()
    (workspace / "other/seen.txt").touch()
    own = ("--agent", "mine:agent")
    assert "DEEPSEEK_API_KEY" in cli(*own, "Go", env={"LLM_BASE_URL": "", "LLM_MODEL": ""}).err
    server.script(served_call("helper", task="List"), served_call("files_list"), "Listed.", "Done.")
    assert cli(*own, "-m", "stand-in", "-w", "other", "Go").out == "Done.\n"
    assert [each["model"] for each in server.requests] == ["stand-in"] * 4
    assert server.requests[0]["messages"][0]["content"].count("Be brief.") == 1
    assert "seen.txt" in server.results(2)[0]


def test_a_sub_agent_that_cannot_reach_its_model_is_refused_before_the_run(cli, workspace):
    (workspace / "mine.py").write_text(MINE.format(helper="'qwen/qwen-plus'"))
    refused = cli("--agent", "mine:agent", "-m", "demo", "Go")
    assert refused.code == 2
    assert "qwen-plus" in refused.err


def install(folder, name):
    (info := folder / f"{name}-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[longrein.kits]\n{name} = {name}_kit:kit\nnot_{name} = {name}_kit:roll\n")
    code = f"from longrein import Kit\nopen('{name} loaded', 'w')\ndef roll(): return 4\nkit = Kit('{name}', [roll])"
    (folder / f"{name}_kit.py").write_text(code)


def test_an_installed_kit_is_used_only_when_it_is_named(cli, workspace, monkeypatch):
    install(packages := workspace.parent / "site-packages", "dice")
    install(workspace, "planted")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (packages, workspace))))
    assert "roll" not in [each["name"] for each in cli("tool").json()["tools"]]
    assert not (workspace / "dice loaded").exists()
    assert cli("tool", "--kit", "dice", "roll").json() == {"result": 4}
    (packages / "dice_kit.py").rename(workspace / "dice_kit.py")  # as an editable install has it
    assert cli("tool", "--kit", "dice", "roll").json() == {"result": 4}
    (workspace / "dice_kit.py").rename(packages / "dice_kit.py")
    assert "On offer: dice, not_dice" in cli("tool", "--kit", "planted").err
    monkeypatch.syspath_prepend(packages)
    assert Agent(ScriptedModel(call("roll"), echo), tools=["dice"]).run("Go").answer == "4"
    with pytest.raises(ConfigError, match="is not a Kit"):
        Agent("demo", tools=["not_dice"])
