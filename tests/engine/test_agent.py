"""The library, as its users see it."""

import asyncio
import contextvars
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pydantic
import pytest
from scripted_server import delta, sse

import longrein
from longrein import Agent, ConfigError, Delta, Limits, Middleware, ToolError, testing, tool, workflows
from longrein import server as server_names
from longrein.testing import ScriptedModel, call


def test_the_public_names():
    assert set(longrein.__all__) == {
        *("Agent", "Context", "Delta", "Limits", "Result", "Stream", "Event", "FromSubagent", "Status"),
        *("RunOptions", "DecisionOptions", "Decision", "Approval", "Question", "CallRecord", "Citation"),
        *("Day", "Listed", "Undo", "Briefing", "Ending", "Host", "Review", "Tool"),
        *("Kit", "Middleware", "Output", "Run", "Section", "Setting", "mcp_tools", "tool"),
        *("Abort", "Emit", "Model", "Profile", "Reply", "Request", "Shortcut"),
        *("Message", "ToolCall", "ToolResult", "ToolSpec", "Usage", "Lines", "Part", "Picture", "Source"),
        *("ConfigError", "LongreinError", "ModelError", "SessionBusyError", "StoreError", "ToolError", "UndoError"),
        *("ConflictError", "NotFoundError", "RunError", "Cell", "Extraction", "ExtractOptions", "Row"),
    }
    assert server_names.__all__ == ["create_app", "serve"]
    assert testing.__all__ == ["ScriptedModel", "call"]
    assert workflows.__all__ == [
        *("Flow", "Step", "StepError", "ask", "chain", "gate", "orchestrate", "plan_and_execute", "refine", "route"),
        *("sections", "vote"),
    ]
    aliases = {"Emit", "Decision", "Status", "Part"}  # which have no name of their own
    assert all(getattr(longrein, name).__name__ == name for name in longrein.__all__ if name not in aliases)
    assert all(hasattr(longrein, name) for name in aliases)


def test_a_run_imports_nothing_heavy_and_an_import_leaves_no_trace(server, tmp_path):
    server.script("Hi.")
    heavy = {"pydantic", "rich", "prompt_toolkit", "jsonschema", "genai_prices", "ddgs", "numpy", "mcp", "cssselect2"}
    code = (
        "import os, sys; from longrein import Agent; assert not os.path.exists(os.environ['LONGREIN_HOME']);"
        f"print(Agent().run('Go').answer, sorted({heavy} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "Hi. []\n"


def test_a_run_with_a_tool():
    @tool(read_only=True)
    def stock(item: str, shelf: int = 1) -> int:
        return {"A-17": 42}[item]

    model = ScriptedModel(
        call("stock", item="A-17", shelf="2"), lambda request: f"We have {request.messages[-1].text}."
    )
    result = Agent(model, tools=[stock], instructions="Be curt.", limits=Limits(max_steps=10)).run("Can we ship?")
    assert result.answer == "We have 42."
    assert result.status == "ok"
    assert result.steps == 2
    assert result.needs_human is False
    assert result.to_dict()["tool_calls"] == [
        {"name": "stock", "arguments": {"item": "A-17", "shelf": 2}, "ok": True, "step": 1}
    ]
    assert model.requests[0].instructions.endswith("Be curt.")
    assert stock("A-17") == 42


def test_sessions_remember_and_are_apart():
    def heard(request):
        return "|".join(message.text for message in request.messages if message.role == "user")

    agent = Agent(ScriptedModel(*[heard] * 4))
    first = agent.run("a")
    assert agent.run("b").answer == "b"
    assert Agent(ScriptedModel(heard)).run("c", session=first.session_id).answer == "a|c"
    assert agent.run("d", session=first.session_id).answer == "a|c|d"


def test_one_agent_serves_many_threads(agent, server):
    server.script(then=lambda body: body["messages"][-1]["content"])
    with ThreadPoolExecutor(8) as pool:
        assert [result.answer for result in pool.map(agent.run, map(str, range(24)))] == list(map(str, range(24)))


def test_text_streams_before_the_reply_ends_and_leaving_cancels(agent, server):
    server.script(sse(delta(content="Early"), server.hang), "Next.")
    stream = agent.stream("Go", session="s")
    for item in stream:
        if isinstance(item, Delta):
            break
    assert item.text == "Early"
    assert stream.result.status == "cancelled"
    assert agent.run("Again", session="s").answer == "Next."


def test_async_tools_run_on_the_callers_loop_unless_the_run_blocks_it_and_see_its_context():
    user, loops = contextvars.ContextVar("user"), []

    async def whoami():
        loops.append(asyncio.get_running_loop())
        return user.get()

    agent = Agent(ScriptedModel(*[call("whoami"), lambda request: request.messages[-1].text] * 3), tools=[whoami])

    async def main():
        user.set("ada")
        loops.append(asyncio.get_running_loop())
        streamed = [item.text async for item in agent.astream("Go") if isinstance(item, Delta)]
        return (await agent.arun("Go")).answer, streamed, agent.run("Blocking, inside a loop").answer

    assert asyncio.run(main()) == ("ada", ["ada"], "ada")
    callers, streaming, awaited, blocking = loops
    assert streaming is callers
    assert awaited is callers
    assert blocking is not callers


def test_cancelling_the_task_cancels_the_run(agent, server):
    server.script(sse(server.hang))

    async def main():
        task = asyncio.create_task(agent.arun("Go", session="s"))
        while not server.requests:
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])
        return agent.events("s")[-1]

    assert asyncio.run(main()).status == "cancelled"


@dataclass
class Verdict:
    ship: bool
    units: int


class VerdictModel(pydantic.BaseModel):
    ship: bool
    units: int


@pytest.mark.parametrize("kind", [Verdict, VerdictModel])
def test_typed_output_is_checked_and_sent_back_until_it_fits(kind):
    model = ScriptedModel("Yes, ship it.", '{"ship": true}', 'Here:\n```json\n{"ship": "yes", "units": "40"}\n```')
    assert Agent(model).run("Ship?", output=kind).output == kind(ship=True, units=40)
    assert '"units"' in model.requests[0].messages[0].text
    assert "units" in model.requests[2].messages[-1].text


def test_output_that_never_fits_fails():
    result = Agent(ScriptedModel(*["[1, 2"] * 3)).run("Go", output=list[int])
    assert result.status == "failed"
    assert result.output is None
    assert result.steps == 3


def test_middleware_wraps_both_calls_and_sees_final_arguments():
    seen = []

    class Audit(Middleware):
        def on_model(self, request, run, proceed):
            seen.append(run.session_id)
            return proceed(request)

        def on_tool(self, call, run, proceed):
            seen.append(call.arguments)
            raise ToolError("Not today.")

    model = ScriptedModel(call("calculate", expression=5), lambda request: request.messages[-1].text)
    assert Agent(model, middleware=[Audit()]).run("Go", session="s").answer == "Error: Not today."
    assert seen == ["s", {"expression": "5"}, "s"]


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda: Agent("demo").run("  "), "empty"),
        (lambda: Agent("demo").run("x" * 2_000_001), "over 2,000,000"),
        (lambda: Agent("demo").run("Go", session="../a b"), "cannot name a session"),
        (lambda: Agent("demo").run("Go", output=object()), "not a type"),
        (lambda: Agent("demo").resume("nope"), "no run nope"),
        (lambda: Agent("demo", tools=["calc"]), "no tool named 'calc'"),
        (lambda: Agent("demo", tools="calculate"), "must be a list"),
        (lambda: Agent("demo", tools=["calculate"] * 2), "Two tools"),
        (lambda: Agent("demo", workspace="absent"), "not a folder"),
        (lambda: Agent("nonsense"), "Unknown model"),
        (lambda: Agent("deepseek/deepseek-flash"), "DEEPSEEK_API_KEY"),
        (lambda: Agent(), "No model is set"),
    ],
)
def test_wrong_use_names_its_cause(act, cause):
    with pytest.raises(ConfigError, match=cause):
        act()


def test_typed_output_is_found_among_other_brackets():
    model = ScriptedModel('Going by [1], it is {"ship": false, "units": 0}.')
    assert Agent(model).run("Ship?", output=Verdict).output == Verdict(False, 0)


def test_a_fault_in_a_validator_or_in_writing_the_result_goes_back_to_the_model():
    @dataclass
    class Code:
        name: str

        def __post_init__(self):
            raise KeyError(self.name)

    def look_up(code: Code): ...

    nested = {"properties": {"x": {"anyOf": [{"type": ["string", "null"]}, {"type": "integer"}]}}}
    tools = [look_up, tool(lambda x: 10**5000, name="huge", schema=nested)]
    model = ScriptedModel([call("look_up", code={"name": "a"}), call("huge", x=1)], "Sorry.")
    assert Agent(model, tools=tools).run("Go").status == "ok"
    first, second = (message.text for message in model.requests[1].messages[-2:])
    assert "KeyError" in first
    assert "huge ran, but" in second
