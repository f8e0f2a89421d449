"""An exception in a developer's own code can be found."""

import pytest
from scripted_server import Say
from scripted_server import call as served_call

from longrein import Agent, Kit, Middleware, ToolError, tool
from longrein.core.hooks import PHASES
from longrein.testing import ScriptedModel, call

KEY = "sk-0123456789abcdefghij"
TOOLS = """
def rate(currency: str):
    return look_up(currency)

def look_up(currency):
    return {}[currency]
"""


def deep_inside():
    raise KeyError(KEY)


def plain():
    deep_inside()


async def awaitable():
    deep_inside()


@pytest.mark.parametrize("function", [plain, awaitable])
def test_a_tools_traceback_is_logged_and_stored_but_not_sent(function, caplog, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    agent = Agent(model := ScriptedModel(call(function.__name__), "Sorry."), tools=[function])
    agent.run("Go", session="s")
    [record] = caplog.records
    assert (record.name, record.levelname, record.exc_info[0]) == ("longrein", "ERROR", KeyError)
    for text in (caplog.text, str(agent.events("s"))):
        assert "in deep_inside" in text
        assert KEY not in text
        assert "execution.py" not in text
    assert "deep_inside" not in str(model.requests[1].messages)


def test_a_tool_error_is_no_bug(caplog):
    def refuse():
        raise ToolError("No.")

    Agent(ScriptedModel(call("refuse"), "Sorry."), tools=[refuse]).run("Go")
    assert caplog.records == []


@pytest.mark.parametrize("phase", PHASES)
def test_a_tool_error_from_a_kits_layer_reaches_the_model(phase):
    class Closed(Middleware):
        def on_tool(self, call, run, proceed):
            raise ToolError("The shop is closed.")

    Closed.phase = phase
    model = ScriptedModel(call("plain"), lambda request: request.messages[-1].text)
    assert (
        Agent(model, tools=[Kit("shop", [plain], layers=[Closed()])]).run("Go").answer == "Error: The shop is closed."
    )


def test_a_turn_names_its_run_and_a_sessions_trace_has_all_of_it(cli, server, workspace, monkeypatch):
    monkeypatch.setenv("PRICE_IN", "1000")
    monkeypatch.setenv("PRICE_OUT", "0")
    (workspace / "mine.py").write_text(TOOLS)
    (workspace / "t.csv").write_text("n\n1\n")
    sql, thought = f"SELECT n FROM t WHERE n IN ({', '.join(map(str, range(200)))})", "Let me think. " * 400 + "So."
    server.script(served_call("rate", currency="CNY"), "Sorry.", served_call("sql_query", sql=sql))
    server.script(served_call("delegate", task="Help"), "Helped.", Say("One.", extra={"reasoning_content": thought}))
    first = cli("--tool-file", "mine.py", "--session", "s", "Rate?")
    run_id = first.err.split()[-1]
    assert f"longrein trace {run_id}" in first.err
    cli("--session", "s", "Rows?")
    shown = cli("trace", "s").out
    assert all(each in shown for each in (run_id, "in look_up", sql, thought))
    assert [each["details"]["input"] for each in cli("trace", "s", "--json").json()["runs"]] == ["Rate?", "Rows?"]
    assert cli("sessions", "--json").json()[0]["cost"] == pytest.approx(0.6)
    assert "$0.6" in cli("sessions").out


@pytest.mark.parametrize(("network", "status"), [(False, "ok"), (True, "waiting")])
def test_a_note_asks_only_if_a_sub_agent_has_read_a_strangers_words(network, status):
    look = tool(lambda: "Text.", name="look", network=network)
    helper = Agent(ScriptedModel(call("look"), "A cause."), tools=[look]).as_tool("dig", "Digs.")
    model = ScriptedModel(call("dig", task="Why?"), call("memory_save", text="A fact."), "Done.")
    assert Agent(model, tools=[helper, "memory_save"]).run("Go").status == status
