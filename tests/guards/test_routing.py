"""Fallback, escalation and private paths."""

import json

import pytest
from scripted_server import Say, call, calls, error

from longrein import Agent, Limits, tool
from longrein.core import events as ev

REMOTE = "deepseek/deepseek-flash"


@pytest.fixture
def remote(make_server, monkeypatch):
    """A provider at a name that is not this machine's, reached through a loopback proxy that answers for it."""
    proxy = make_server()
    monkeypatch.setenv("HTTP_PROXY", proxy.origin)
    monkeypatch.setenv("DEEPSEEK_BASE_URL", "http://provider.test/v1")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "key-of-deepseek")
    return proxy


@pytest.fixture
def payroll(workspace):
    (workspace / "hr").mkdir()
    (workspace / "hr/payroll.txt").write_text("Ada earns 91234")
    (workspace / "link.txt").symlink_to("hr/payroll.txt")


def trail(agent, result):
    events = [event for event in agent.events(result.session_id) if event.run_id == result.run_id]
    return [
        e.model if isinstance(e, ev.ModelReplied) else e.reason
        for e in events
        if isinstance(e, ev.ModelReplied | ev.Routed)
    ]


@pytest.mark.parametrize("fault", [error(503, "down"), error(402, "down")])
def test_the_next_model_takes_over_mid_run_and_the_next_run_starts_afresh(make_agent, server, remote, ran, fault):
    server.script(call("now"), then=fault)
    remote.script(call("calc", expr="1"), "Done.")
    agent = make_agent(fallback=[REMOTE])
    result = agent.run("Go", session="s")
    first, why, *rest = trail(agent, result)
    assert result.answer == "Done."
    assert first == "test-model"
    assert rest == [REMOTE] * 2
    assert len(ran) == 2
    assert "test-model failed" in why
    assert "down" in why
    server.script("Back.")
    assert trail(agent, agent.run("Again", session="s")) == ["test-model"]


def test_a_chain_that_is_all_down_fails_with_the_last_error(make_agent, server, remote, monkeypatch):
    monkeypatch.setenv("LONGREIN_FALLBACK", REMOTE)
    server.script(then=error(503))
    remote.script(then=error(500, "also down"))
    assert "also down" in make_agent().run("Go").error


@pytest.mark.parametrize(
    ("small", "why"),
    [
        (lambda body: call("now"), "repeating"),
        (lambda body: call("calc", expr=str(len(body["messages"]))), "limit of 5 steps"),
        (Say(""), "empty reply"),
        (error(500), "HTTP 500"),
    ],
)
def test_a_stronger_model_takes_over_with_its_own_steps(make_agent, server, remote, small, why):
    server.script(then=small)
    remote.script(*(call("weather", city=city) for city in "abcd"), "Solved.")
    agent = make_agent(escalate_to=REMOTE, limits=Limits(max_steps=5))
    result = agent.run("Go")
    assert result.status == "ok"
    assert result.answer == "Solved."
    assert result.needs_human is False
    assert why in trail(agent, result)[-6]


@pytest.mark.parametrize(("limits", "status"), [(Limits(), "ok"), (Limits(max_tokens=50), "budget")])
def test_neither_success_nor_a_spent_budget_escalates(make_agent, server, remote, limits, status):
    server.script(call("now"), "Noon.")
    assert make_agent(escalate_to=REMOTE, limits=limits).run("Go").status == status
    assert remote.requests == []


def test_it_escalates_only_once(make_agent, server, remote):
    for each in (server, remote):
        each.script(then=call("now"))
    assert make_agent(escalate_to=REMOTE).run("Go").status == "loop"


READS = [call("files_read", path=p) for p in ("hr/payroll.txt", "link.txt", "Payroll.TXT")] + [
    call("files_search", query="Ada")
]


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize("pattern", ["hr", "hr/", "HR/*.txt", "**/payroll.*"])
def test_a_private_read_moves_the_session_to_the_local_model_for_good(server, remote, payroll, read, pattern):
    remote.script(read, then="Leaked.")
    server.script("She earns 91234.", "Yes.")
    assert (
        Agent(REMOTE, fallback=["test-model"], private=[pattern]).run("Pay?", session="s").answer == "She earns 91234."
    )
    assert Agent(REMOTE, fallback=["test-model"]).run("Sure?", session="s").answer == "Yes."
    assert "private file" in Agent(REMOTE).run("And now?", session="s").error
    assert len(remote.requests) == 1


@pytest.mark.parametrize("read", READS)
def test_with_no_local_model_a_private_file_is_not_read(remote, payroll, read, monkeypatch):
    monkeypatch.setenv("LONGREIN_PRIVATE", "notes, hr")
    remote.script(read, "I cannot.")
    assert Agent(REMOTE).run("Pay?").status == "ok"
    assert "91234" not in json.dumps(remote.requests)


def test_a_private_session_neither_falls_back_nor_escalates(server, remote, payroll):
    server.script(READS[0], then=error(503))
    result = Agent(fallback=[REMOTE], escalate_to=REMOTE, private=["hr"]).run("Pay?")
    assert result.status == "failed"
    assert remote.requests == []
    assert "Not handed over" in result.warnings[-1]


def test_a_private_session_has_no_network_tools(server, payroll, monkeypatch):
    asked = []
    server.routes["/search"] = server.routes["/v1/search"] = lambda query, _: asked.append(query) or {}
    monkeypatch.setenv("SEARXNG_URL", server.origin)
    monkeypatch.setenv("LONGREIN_GEOCODING_URL", server.origin)
    leaks = calls(("web_search", {"query": "91234"}), ("weather_now", {"city": "91234"}), ("post", {}))
    server.script(READS[0], leaks, "Done.")
    tools = ["files_read", "web_search", "weather_now", tool(lambda: asked.append(1), name="post", network=True)]
    result = Agent(tools=tools, private=["hr"]).run("Go")
    assert [each.ok for each in result.tool_calls] == [True, False, False, False]
    assert asked == []


def test_f1_a_proxy_never_gets_loopback_traffic(make_agent, server, remote, monkeypatch):
    remote.script(then=error(502))
    server.script(then="Direct.")
    for url in (server.url, server.url.replace("127.0.0.1", "localhost")):
        monkeypatch.setenv("LLM_BASE_URL", url)
        assert make_agent().run("Go").answer == "Direct."
    assert remote.requests == []
