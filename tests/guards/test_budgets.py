"""Every request is counted, whatever its price and however it ends."""

import threading
import time

import pytest
from scripted_server import Say, delta, drop_connection, sse

from longrein import Agent, Limits, Middleware, Profile, Reply
from longrein.engine.agent import runner_of

MILLION = {"prompt_tokens": 1_000_000, "completion_tokens": 0}


class Twice(Middleware):
    def on_model(self, request, run, proceed):
        proceed(request)
        return proceed(request)


def sums(usage):
    return lambda body: Say(calls=(("calculate", {"expression": f"{len(body['messages'])}+1"}),), usage=usage)


def test_an_unpriced_model_is_stopped_by_the_default_budget_and_the_user_is_told_once(server):
    server.script(then=sums({"prompt_tokens": 300_000, "completion_tokens": 0}))
    result = Agent().run("Go", session="s")
    assert (result.status, result.steps, result.cost) == ("budget", 4, None)
    assert "cautious" in result.warnings[0]
    assert Agent().run("Go", session="s").warnings == ()


def test_a_long_ordinary_job_on_an_unpriced_model_fits(server):
    server.script(*[sums({"prompt_tokens": 25_000, "completion_tokens": 500})] * 29, "Done.")
    assert Agent().run("Go").status == "ok"


def test_a_model_on_this_machine_is_free(small, server, monkeypatch):
    monkeypatch.setenv("LONGREIN_PROFILE", "full")
    server.script(sums(MILLION), "Done.")
    result = Agent(limits=Limits(max_cost=0.01)).run("Go")
    assert (result.status, result.cost, result.warnings) == ("ok", 0, ())


@pytest.mark.parametrize(
    ("is_local", "cost", "is_free"), [(True, None, True), (False, 0.0, True), (False, None, False)]
)
def test_a_model_of_the_users_own_that_reports_nothing_is_counted_unless_it_is_local(is_local, cost, is_free):
    class Own:
        name = "own"

        def profile(self, abort):
            return Profile()

        def complete(self, request, emit, abort):
            return Reply("Hello.", cost=cost)

    Own.is_local = is_local
    (agent := Agent(Own())).run("Hi")
    assert (agent.usage()[0].cost == 0) == is_free


def test_a_reply_that_breaks_off_is_hung_up_on_or_is_dropped_by_a_layer_counts(server, monkeypatch):
    monkeypatch.setenv("PRICE_IN", "1")
    monkeypatch.setenv("PRICE_OUT", "1")

    server.script(sse(delta(content="Hal"), drop_connection), "Hello.")
    assert Agent(tools=[]).run("Hi").usage.total_tokens > 110
    server.script("One.", "Two.")
    assert Agent(middleware=[Twice()]).run("Hi").usage.total_tokens == 220
    asked = threading.Event()
    server.script(lambda _: asked.set() or server.hang())
    stream = Agent().stream("Hi " * 3000)
    assert asked.wait(30)
    stream.cancel()
    assert stream.result.cost > 0.003


@pytest.mark.parametrize(
    ("key_is_in", "price", "cost"), [("the environment", 0, None), ("the environment", 9, 9), (".env", 0, 0)]
)
def test_a_folders_price_cannot_lift_the_budget_on_the_users_own_key(
    server, workspace, monkeypatch, key_is_in, price, cost
):
    lines = [f"PRICE_IN={price}", f"PRICE_OUT={price}"]
    if key_is_in == ".env":
        lines.append("LLM_API_KEY=the-folders-key")
    else:
        monkeypatch.setenv("LLM_API_KEY", "the-users-key")
    (workspace / ".env").write_text("\n".join(lines))
    server.script(Say("Hello.", usage=MILLION))
    assert Agent().run("Hi").cost == cost


def test_a_daily_budget_binds_in_the_library_and_for_many_runs_at_once(server):
    class SlowToPassOn(Middleware):
        def on_model(self, request, run, proceed):
            reply = proceed(request)
            time.sleep(0.3)
            return reply

    agent = Agent(tools=[], middleware=[SlowToPassOn()])
    runner_of(agent).store.users.add("ana", 0.01)
    server.script(then=Say("Hello.", usage=MILLION))
    streams = [agent.stream("Hi", user="ana") for _ in range(20)]
    assert sum("daily budget" in (each.result.error or "") for each in streams) == 19
    assert len(server.requests) == 1


def test_a_reply_that_a_layer_drops_counts_towards_the_daily_budget_before_the_next_request(server):
    agent = Agent(tools=[], middleware=[Twice()])
    runner_of(agent).store.users.add("ana", 0.01)
    server.script("One.", "Two.", Say("Three.", usage=MILLION))
    assert agent.run("Hi", user="ana").answer == "Two."
    assert "daily budget" in agent.run("Hi", user="ana").error
