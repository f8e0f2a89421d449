"""Long sessions: compaction, windows, and the history that every request must have."""

import itertools
import json
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted_server import Say, call, calls, delta, error, sse, whole

from longrein import Agent, Limits, tool
from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.engine.agent import runner_of


def tokens_of(body):
    """The stand-in's own tokenizer, which is not Longrein's estimate."""
    text = json.dumps([body["messages"], body.get("tools")], ensure_ascii=False)
    chinese = sum(letter > "\x7f" for letter in text)
    return int((len(text) - chinese) / 3.6 + chinese * 1.2)


def is_summary(body):
    return body["messages"][0]["content"].startswith("You summarise")


def within(window, reply, overflow=None):
    """A server that counts tokens, and refuses what does not fit."""

    def step(body):
        if (size := tokens_of(body)) + body.get("max_tokens", 0) > window:
            return overflow or error(400, f"This model's maximum context length is {window} tokens.")
        said = reply(body)
        said = Say(said, piece=400) if isinstance(said, str) else said
        if isinstance(said, Say):
            said.usage = {"prompt_tokens": size, "completion_tokens": 20}
        return said

    return step


@tool(read_only=True)
def fetch(size: int, tag: str = ""):
    return f"page {tag}: " + "数据 data " * (size // 8)


def fetch_then_answer(size, summary="They fetched pages."):
    def reply(body):
        last = body["messages"][-1]
        if is_summary(body):
            return summary
        return call("fetch", size=size, tag=last["content"][:8]) if last["role"] == "user" else "An answer. " * 30

    return reply


def compactions(agent, session="s"):
    return [event for event in agent.events(session) if isinstance(event, ev.Compacted)]


def test_500_turns_in_an_8000_token_window(server):
    rng = random.Random(3)

    def reply(body):
        if is_summary(body):
            return rng.choice(["The user asked many things. " * 20, "", error(400)])
        assert question in [m["content"] for m in body["messages"]]
        if rng.random() < 0.55:
            return "回答 answer " * rng.randint(1, 20)
        sizes = rng.choices([20, 300, 1500, 40_000], [40, 40, 10, 1], k=rng.randint(1, 3))
        return calls(*[("fetch", {"size": size, "tag": str(rng.random())}) for size in sizes])

    server.routes["/props"] = {"default_generation_settings": {"n_ctx": 8000}}
    server.script(then=within(8000, reply))
    agent = Agent(tools=[fetch], store=":memory:")
    for turn in range(500):
        question = f"Question {turn}: " + "请看 look " * rng.randint(1, 15)
        assert agent.run(question, session="s").status == "ok"

    assert max(map(tokens_of, server.requests)) <= 8000
    steps = [request["messages"] for request in server.requests if not is_summary(request)]
    prefix_kept = sum(after[: len(before)] == before for before, after in itertools.pairwise(steps))
    assert prefix_kept > 0.9 * len(steps)
    assert {event.by_rule for event in compactions(agent) if event.cut} == {True, False}


def test_old_results_are_cleared_first_and_can_be_read_again(server, monkeypatch):
    monkeypatch.setenv("LONGREIN_CONTEXT_WINDOW", "8000")
    server.script(then=within(8000, fetch_then_answer(3000)))
    agent = Agent(tools=[fetch])
    for turn in range(6):
        agent.run(f"turn {turn}", session="s")
    [event] = compactions(agent)
    assert event.cut == 0
    assert server.results()[0][:8] == "[Cleared"
    server.script(call("result_read", id=server.results()[0].split('"')[1]), "Read.")
    agent.run("Again", session="s")
    assert server.results()[-1] == fetch(3000, "turn 0")


@pytest.mark.parametrize("summary", ["Their name is 小王.", "", error(500), Say("Their na", finish="length")])
def test_a_summary_is_the_models_or_else_written_by_rule(server, monkeypatch, summary):
    monkeypatch.setenv("LONGREIN_CONTEXT_WINDOW", "4000")
    server.script(then=within(4000, lambda body: summary if is_summary(body) else "Noted. " * 200))
    agent = Agent(tools=[])
    for text in ["I am 小王.", *(f"turn {n}" for n in range(9))]:
        assert agent.run(text, session="s").status == "ok"
    assert compactions(agent)[0].by_rule == (summary != "Their name is 小王.")
    assert "小王" in server.requests[-1]["messages"][1]["content"]

    asked = len(server.requests)
    Agent(tools=[]).run("A new process does not summarise again", session="s")
    assert len(server.requests) == asked + 1


def test_the_request_survives_a_long_run_word_for_word(server, monkeypatch):
    monkeypatch.setenv("LONGREIN_CONTEXT_WINDOW", "3000")
    request, numbers = "Keep  this,\n一字不差 exactly.", itertools.count()

    def reply(body):
        if is_summary(body):
            return "Fetched."
        assert {"role": "user", "content": request} in body["messages"]
        return call("fetch", size=900, tag=str(n)) if (n := next(numbers)) < 80 else "Done."

    server.script(then=within(3000, reply))
    agent = Agent(tools=[fetch], limits=Limits(max_steps=100))
    assert agent.run(request, session="s").answer == "Done."
    assert any(event.cut for event in compactions(agent))


def test_w22_many_results_at_once_share_the_window(server):
    server.routes["/v1/models"] = {"data": [{"id": "test-model", "owned_by": "vllm", "max_model_len": 4000}]}
    big = [("fetch", {"size": 9000, "tag": str(n)}) for n in range(8)]
    server.script(calls(("fetch", {"size": 16}), *big), then=within(4000, lambda _: "Done."))
    assert Agent(tools=[fetch]).run("Go").answer == "Done."
    assert len(server.requests) == 2
    assert server.results()[0] == fetch(16)
    assert all("数据" in text and "result_read" in text for text in server.results()[1:])


@pytest.mark.parametrize(
    "overflow",
    [
        error(400, "too big", code="context_length_exceeded"),
        error(400, "This model's maximum context length is 6,000 tokens. However, you requested 7000 tokens"),
        error(400, "prompt is too long: 7000 tokens > 6000 maximum"),
        whole(
            [
                {
                    "error": {
                        "message": "The input token count (7000) exceeds the maximum number of tokens allowed (6000)."
                    }
                }
            ],
            400,
        ),
        error(400, "Range of input length should be [1, 6000]"),
        error(400, "Your request exceeded model token limit: 6000"),
        error(400, "Prompt 超长", code="1261"),
        error(400, type="exceed_context_size_error", n_prompt_tokens=7000, n_ctx=6000),
        whole({"error": "The number of tokens to keep is greater than the context length"}, 400),
        sse({"error": {"code": 400, "metadata": {"error_type": "context_length_exceeded"}}}),
    ],
)
def test_an_overflow_is_recovered_from_and_its_window_learned(server, overflow):
    server.script(then=within(6000, fetch_then_answer(2000), overflow))
    agent = Agent(tools=[fetch])
    assert {agent.run(f"turn {n}", session="s").status for n in range(16)} == {"ok"}
    assert [event.reason for event in compactions(agent)][:2] == ["overflow", "full"]
    assert sum(tokens_of(request) > 6000 for request in server.requests) == 1


def test_a_request_that_can_never_fit_fails_clearly_and_the_session_goes_on(server):
    server.script(then=within(3000, lambda _: "Fine."))
    agent = Agent(tools=[])
    assert "too long" in agent.run("word " * 9000, session="s").error
    assert agent.run("A short one", session="s").answer == "Fine."


@pytest.mark.parametrize(
    ("model", "routes"),
    [
        ("llamacpp", {"/props": {"default_generation_settings": {"n_ctx": 4321}}}),
        ("vllm", {"/v1/models": {"data": [{"id": "m", "max_model_len": 4321}]}}),
        ("ollama/m", {"/api/ps": {"models": [{"name": "m:latest", "context_length": 4321}]}}),
        ("lmstudio/m", {"/api/v0/models": {"data": [{"id": "m", "loaded_context_length": 4321}]}}),
    ],
)
def test_the_window_is_learned_from_the_server(make_server, monkeypatch, model, routes):
    server = make_server()
    server.routes = routes
    monkeypatch.setenv("LLM_BASE_URL", server.url)
    assert runner_of(Agent(model)).models.first.profile(Abort()).window == 4321


@pytest.mark.parametrize(
    ("usage", "warned"),
    [
        ({"prompt_tokens": 2050}, True),
        ({"prompt_tokens": 9100}, False),
        ({"prompt_tokens": 2050, "prompt_tokens_details": {"cached_tokens": 7000}}, False),
    ],
)
def test_w24_silent_truncation_is_named_with_the_servers_setting(server, usage, warned):
    server.routes["/v1/models"] = {"data": [{"id": "test-model", "owned_by": "library"}]}
    server.script(Say("Fine.", usage=usage))
    warnings = Agent(tools=[]).run("word " * 9000).warnings
    assert ["OLLAMA_CONTEXT_LENGTH" in text for text in warnings] == [True] * warned


class Crash(BaseException):
    pass


def test_whatever_happened_earlier_each_request_is_well_formed(server, monkeypatch):
    """The server checks the leading system message, the turns, and one result for each call."""
    monkeypatch.setenv("LONGREIN_CONTEXT_WINDOW", "2500")
    monkeypatch.setattr("longrein.guards.retry.FIRST_WAIT_SECONDS", 0)
    agent = Agent(tools=[fetch, tool(lambda: 1 / 0, name="fail")], store=":memory:", limits=Limits(max_steps=4))
    store, sessions = runner_of(agent).store, itertools.count()
    commit = store.append
    one_call = st.sampled_from(
        [("fetch", {"size": 50}), ("fetch", {"size": 9000}), ("fail", {}), ("?", ""), ("fetch", '{"si')]
    )
    replies = st.lists(one_call, min_size=1, max_size=3).map(lambda made: calls(*made)) | st.sampled_from(
        [
            "Fine.",
            "",
            Say("Long. " * 400, piece=999),
            Say("Cut", finish="length"),
            sse(delta(content="Ear")),
            error(400),
            error(400, code="context_length_exceeded"),
        ]
    )
    afterwards = st.sampled_from(["nothing", "resume", "compact", "drop"])
    turns = st.lists(st.tuples(st.lists(replies, max_size=5), st.none() | st.integers(1, 14), afterwards), max_size=5)

    @settings(max_examples=60)
    @given(turns)
    def check(turns):
        session = f"s{next(sessions)}"
        for number, (script, crash_at, then) in enumerate(turns):
            question, appends = f"Request {number} of {session}", itertools.count()

            def append(lease, events, appends=appends, crash_at=crash_at):
                if crash_at is not None and next(appends) >= crash_at:
                    raise Crash
                commit(lease, events)

            server.steps[:], server.otherwise, server.requests[:] = script, "Done.", []
            with monkeypatch.context() as patch, suppress(Crash):
                patch.setattr(store, "append", append)
                agent.run(question, session=session)
            started = [event for event in agent.events(session) if isinstance(event, ev.RunStarted)]
            if then == "resume" and started[-1].input == question:
                agent.resume(started[-1].run_id)
            for request in server.requests:
                said = [m["content"] for m in request["messages"] if m["role"] == "user"]
                assert is_summary(request) or any(question in text for text in said)
            if then == "compact":
                runner_of(agent).compact(session, Abort())
            elif then == "drop":
                agent.drop_results(session)
            assert server.refusals == []

    check()


@pytest.mark.parametrize(("turns", "read"), [(["word " * 1800] * 3, 2050), (["数据分析" * 2250], 4096)])
def test_w24_truncation_of_a_growing_history_or_of_chinese(server, turns, read):
    server.script(then=Say("Fine.", usage={"prompt_tokens": read}))
    agent = Agent(tools=[])
    *_, last = (agent.run(turn, session="s") for turn in turns)
    assert "truncated" in last.warnings[0]
