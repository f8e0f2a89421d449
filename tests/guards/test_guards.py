"""Each guard, over real HTTP."""

import itertools
import threading
from email.utils import formatdate

import pytest
from msgspec.structs import replace
from scripted_server import Raw, Say, call, calls, delta, drop_connection, error, sse

from longrein import Agent, ConfigError, Limits, tool
from longrein.core import events as ev
from longrein.core.protocols import Request


def of_type(agent, result, kind):
    return [event for event in agent.events(result.session_id) if isinstance(event, kind)]


def endless_calls():
    numbers = itertools.count()
    return lambda body: call("calc", expr=str(next(numbers))) if body.get("tools") else "So far: little."


@pytest.mark.parametrize(
    "fault",
    [*map(error, (408, 409, 429, 500, 502, 503, 529)), Raw([b"<html>Bad gateway</html>"], 502), sse(drop_connection)],
)
def test_a_passing_fault_is_retried(agent, server, fault):
    server.script(fault, fault, "Fine.")
    result = agent.run("Hi")
    assert result.answer == "Fine."
    assert result.steps == 1
    assert len(server.requests) == 3


@pytest.mark.parametrize("status", [400, 401, 402, 403, 404, 422])
def test_a_final_fault_is_not_retried(agent, server, status):
    server.script(then=error(status, "no good"))
    result = agent.run("Hi")
    assert result.status == "failed"
    assert len(server.requests) == 1
    assert f"HTTP {status}: no good" in result.error


def test_retries_are_bounded_and_back_off_with_jitter(agent, server, monkeypatch):
    monkeypatch.setattr("longrein.guards.retry.FIRST_WAIT_SECONDS", 0.1)
    server.script(then=error(503))
    result = agent.run("Hi")
    *waits, last = [event.retry_in for event in of_type(agent, result, ev.ModelFailed)]
    assert result.status == "failed"
    assert len(server.requests) == 4
    assert last is None
    assert all(0.05 * 2**n <= wait <= 0.1 * 2**n for n, wait in enumerate(waits))


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"Retry-After": "0.4"}, 0.4),
        ({"retry-after-ms": "300", "Retry-After": "9"}, 0.3),
        ({"Retry-After": formatdate(1)}, 0),
    ],
)
def test_retry_after_sets_the_wait(agent, server, headers, wait):
    server.script(error(429, headers=headers), "Fine.")
    [failure] = of_type(agent, agent.run("Hi"), ev.ModelFailed)
    assert wait <= failure.retry_in <= wait * 1.1 + 0.01


def test_a_very_long_retry_after_fails_at_once(agent, server):
    server.script(then=error(429, headers={"Retry-After": "3600"}))
    assert "wait of 3600 s" in agent.run("Hi").error
    assert len(server.requests) == 1


def test_a_hung_tool_times_out_and_the_run_goes_on(server):
    server.script(call("hang"), "It hung.")
    result = Agent(tools=[tool(server.hang, name="hang")], limits=Limits(tool_timeout=0.1)).run("Go")
    assert result.status == "ok"
    assert result.tool_calls[0].ok is False
    assert "timed out after 0.1 seconds. It may still take effect" in server.results()[0]


@pytest.mark.parametrize(
    "body",
    [
        "def hang():\n    time.sleep(600)",
        "def hang():\n    concurrent.futures.ThreadPoolExecutor().submit(time.sleep, 600).result()",
        "async def hang():\n    await asyncio.to_thread(time.sleep, 600)",
    ],
)
def test_a_hung_tool_does_not_block_exit(server, cli, workspace, body):
    (workspace / "slow.py").write_text(f"import asyncio, concurrent.futures, time\n{body}\n")
    server.script(call("hang"), "It hung.")
    done = cli("--tool-file", "slow.py", "--tool-timeout", "0.3", "Go")
    assert done.code == 0
    assert (done.out) == ("It hung.\n")


def test_a_long_result_is_cut_and_can_be_paged_to_its_end(server):
    text = "".join(f"行{n} " for n in range(700))
    pages = []

    def page_on(body):
        page, _, note = body["messages"][-1]["content"].partition("\n[Cut")
        note, _, end = note.partition("\n[Its last 333 characters:]\n")
        assert end == ("" if pages else text[-333:])
        pages.append(page)
        assert "result_read" in [each["function"]["name"] for each in body["tools"]]
        return call("result_read", id=note.split('"')[1], offset=int(note.split()[-1][:-2])) if note else "Read."

    server.script(call("dump"), then=page_on)
    result = Agent(tools=[tool(lambda: text, name="dump")], limits=Limits(max_result_chars=1000)).run("Go")
    assert result.status == "ok"
    assert "".join(pages) == text
    assert len(pages[0]) == 667
    assert max(map(len, pages)) <= 1000
    assert len(server.requests[0]["tools"]) == 1


def test_five_megabytes_do_not_reach_the_model(server):
    server.script(call("dump"), "Big.")
    assert Agent(tools=[tool(lambda: "x" * 5_000_000, name="dump")]).run("Go").status == "ok"
    assert len(server.results()[0]) < 40_200


@pytest.mark.parametrize("circle", [["1+1"], ["A", "B"], ["A", "B", "C"]])
def test_w26_repeats_get_a_hint_and_then_end_the_run(agent, server, ran, circle):
    expressions = itertools.cycle(circle)
    server.script(then=lambda body: call("calc", expr=next(expressions)) if body.get("tools") else "Stuck.")
    result = agent.run("Go")
    assert result.status == "loop"
    assert result.needs_human is True
    assert result.answer == "Stuck."
    assert len(ran) == 2 * len(circle)
    assert "already made this same call" in server.results(-2)[-1]


def test_a_model_that_takes_the_hint_finishes(agent, server):
    server.script(*[call("now")] * 3, "Noon.")
    assert agent.run("Go").status == "ok"


def test_two_effects_that_undo_each_other_are_a_loop(agent, server, ran):
    texts = itertools.cycle("ab")
    server.script(then=lambda _: call("write_file", path="f", text=next(texts)))
    assert agent.run("Go").status == "loop"
    assert len(ran) <= 5


def test_checking_again_after_each_change_is_no_repeat(agent, server, ran):
    server.script(*(step for n in "abcd" for step in (call("write_file", path="f", text=n), call("now"))), "Done.")
    assert all(each.ok for each in agent.run("Go").tool_calls)


@pytest.mark.parametrize("options", [{"read_only": True}, {"repeatable": True}])
def test_polling_is_no_repeat(server, options):
    counter = itertools.count()
    server.script(*[call("poll")] * 6, "Done.")
    result = Agent(tools=[tool(lambda: next(counter), name="poll", **options)]).run("Go")
    assert [each.ok for each in result.tool_calls] == [True] * 6


def test_the_same_bad_call_is_a_loop_too(agent, server):
    server.script(then=call("no_such_tool"))
    assert agent.run("Go").status == "loop"


@pytest.mark.parametrize(
    ("limits", "status", "steps"),
    [
        (Limits(max_steps=3), "max_steps", 3),
        (Limits(max_tokens=200), "budget", 2),
        (Limits(max_cost=0.45), "budget", 4),
    ],
)
def test_a_limit_asks_once_without_tools_and_counts_afresh(make_agent, server, monkeypatch, limits, status, steps):
    monkeypatch.setenv("PRICE_IN", "1000")
    monkeypatch.setenv("PRICE_OUT", "2000")
    server.script(then=endless_calls())
    agent = make_agent(limits=limits)
    for _ in range(2):
        server.requests.clear()
        result = agent.run("Go", session="s")
        assert result.status == status
        assert result.steps == steps
        assert result.needs_human is True
        assert result.answer == "So far: little."
        assert ["tools" in request for request in server.requests] == [True] * steps + [False]
        assert result.cost == pytest.approx(0.12 * (steps + 1))


@pytest.mark.parametrize(
    "last",
    [Say(""), call("calc", expr="again"), error(500), Say('<tool_call>{"name":"now","arguments":{}}</tool_call>')],
)
def test_a_partial_answer_is_written_from_the_results_if_the_model_gives_none(make_agent, server, ran, last):
    server.script(call("weather", city="苏州"), last)
    result = make_agent(limits=Limits(max_steps=1)).run("Go")
    assert result.status == "max_steps"
    assert len(server.requests) == 2
    assert (ran) == ([("weather", "苏州")])
    assert "苏州: 7 degrees" in result.answer


def test_an_answer_on_the_last_step_is_no_limit(make_agent, server):
    server.script(call("now"), "Noon.")
    assert make_agent(limits=Limits(max_steps=2)).run("Go").status == "ok"


def test_the_time_budget_ends_a_silent_model(make_agent, server):
    server.script(sse(delta(content="Hm"), server.hang), "Out of time.")
    result = make_agent(limits=Limits(max_seconds=1.5)).run("Go")
    assert result.status == "timeout"
    assert result.needs_human is True
    assert result.answer == "Out of time."


def test_the_time_budget_ends_a_slow_tool_and_skips_the_next(server):
    server.script(calls(("hang", {}), ("hang", {})), "Out of time.")
    result = Agent(tools=[tool(server.hang, name="hang")], limits=Limits(max_seconds=1.5)).run("Go")
    assert result.status == "timeout"
    assert ["outcome is unknown" in text for text in server.results()] == [True, False]


def test_the_rest_of_the_token_budget_caps_the_reply(make_agent, server):
    server.script(call("now"), "Noon.")
    make_agent(limits=Limits(max_tokens=2000)).run("Go")
    assert [request["max_tokens"] for request in server.requests] == [2000, 1890]


def test_a_money_budget_with_no_price_warns(make_agent, server):
    server.script("Hi.")
    result = make_agent(limits=Limits(max_cost=0.1)).run("Hi")
    assert result.cost is None
    assert "PRICE_IN" in result.warnings[0]


@pytest.mark.parametrize(
    "bad", [{"max_steps": 0}, {"max_steps": 1.5}, {"max_cost": float("nan")}, {"tool_timeout": None}]
)
def test_a_senseless_limit_is_refused(bad):
    with pytest.raises(ConfigError, match=next(iter(bad))):
        Limits(**bad)


def test_read_only_calls_run_together_and_are_shown_in_call_order(server):
    barrier, last_done = threading.Barrier(3, timeout=20), threading.Event()

    @tool(read_only=True)
    def look(n: int):
        barrier.wait()
        last_done.set() if n == 2 else last_done.wait(20)
        return f"saw {n}"

    server.script(calls(*[("look", {"n": n}) for n in range(3)]), "Done.")
    Agent(tools=[look]).run("Go")
    assert server.results() == ["saw 0", "saw 1", "saw 2"]


def test_a_call_with_effects_runs_alone_and_in_order(agent, server):
    server.script(calls(("now", {}), ("write_file", {"path": "a", "text": "b"}), ("calc", {"expr": "1"})), "Done.")
    events = of_type(agent, agent.run("Go"), ev.ToolStarted | ev.ToolFinished)
    assert [type(event) for event in events] == [ev.ToolStarted, ev.ToolFinished] * 3


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (call("wether", city="x"), "Did you mean weather(city: string)?"),
        (call("天气", city="x"), "The tools are: weather, calc"),
        (
            call("weather", town="x"),
            "city is missing; there is no parameter town. Call it again as weather(city: string)",
        ),
        (calls(("weather", "[1]")), "not one valid JSON object"),
        (call("read_file", path="absent"), "FileNotFoundError"),
    ],
)
def test_a_bad_call_goes_back_with_how_to_put_it_right(agent, server, bad, told):
    server.script(bad, "Sorry.")
    result = agent.run("Go")
    assert result.status == "ok"
    assert result.tool_calls[0].ok is False
    assert told in server.results()[0]


def test_a_changed_request_is_estimated_afresh():
    request = Request(model=None, instructions="", messages=[])
    assert request.estimate() + 100 == replace(request, instructions="x" * 300).estimate()
