"""No user takes all the streams, threads or disk, and one who is removed takes nothing more."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_server import call
from waiting import eventually

from longrein import Agent, testing
from longrein.engine.agent import runner_of
from longrein.server import create_app
from longrein.service.dispatch import queued
from longrein.service.shares import OverloadedError, Places

TITLE = {"messages": [{"role": "user", "content": "### Task: Give this chat a title."}]}
HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


@pytest.fixture
def client_of(server, monkeypatch):
    monkeypatch.setenv("LONGREIN_USER_DISK_MB", "2")
    app = create_app(Agent(allow=["*"]), token="the-owners-token", workers=8)
    service = app.extensions["longrein"]

    def make(name=None, daily_budget=None):
        client = app.test_client()
        token = service.store.users.add(name, daily_budget) if name else app.config["TOKEN"]
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        return client

    yield make
    service.stop()


def start(client, text="Go"):
    return client.post(f"/v1/sessions/{client.post('/v1/sessions').json['id']}/runs", json={"input": text})


def run(client, text="Go"):
    path = f"/v1/runs/{start(client, text).json['run_id']}"
    eventually(lambda: client.get(path).json["status"] not in ("queued", "running"))
    return client.get(path).json


def hanging_on(word, server):
    return lambda body: server.hang() if word in body["messages"][-1]["content"] else "Hello."


@given(st.lists(st.sampled_from(["", "ana", "bo"]), min_size=1, max_size=3))
def test_whoever_takes_all_that_they_can_leaves_a_place_for_a_newcomer(greedy):
    places = Places("streams", 400, 40)
    for user in greedy:
        with pytest.raises(OverloadedError, match="your share"):
            for _ in range(400):
                places.take(user)
    assert callable(places.take("newcomer"))


def test_streams_past_a_share_are_refused_until_one_is_closed(client_of, server):
    server.script(then=hanging_on("slow", server))
    ana, bo = client_of("ana"), client_of("bo")
    path = f"/v1/runs/{start(ana, 'slow').json['run_id']}"
    streams = [ana.get(f"{path}/events") for _ in range(41)]
    assert [each.status_code for each in streams] == [200] * 40 + [429]
    assert bo.post("/v1/chat/completions", json=HELLO).status_code == 200
    assert ana.get(path).status_code == 200
    streams[0].close()
    assert ana.get(f"{path}/events").status_code == 200


def test_titles_take_a_share_of_the_streams_and_count_against_the_budget(client_of, server):
    done = threading.Event()
    server.script(then=lambda _: done.wait(30) and "A title")
    ana = client_of("ana")
    with ThreadPoolExecutor(50) as threads:
        asked = []
        for _ in range(50):
            asked.append(threads.submit(ana.post, "/v1/chat/completions", json=TITLE))
            eventually(lambda: len(server.requests) + sum(each.done() for each in asked) == len(asked))
        done.set()
    assert [each.result().status_code for each in asked] == [200] * 40 + [429] * 10
    bo = client_of("bo", daily_budget=0.0001)
    assert bo.post("/v1/chat/completions", json=TITLE).status_code == 200
    assert "cautious price" in bo.post("/v1/chat/completions", json=TITLE).json["error"]["message"]


@pytest.mark.parametrize(("name", "share"), [("ana", 4), (None, 7)])
def test_runs_past_a_share_are_refused_and_a_worker_is_left_for_the_others(client_of, server, name, share):
    server.script(then=hanging_on("slow", server))
    greedy, bo = client_of(name), client_of("bo")
    assert [start(greedy, "slow").status_code for _ in range(share + 1)] == [202] * share + [429]
    assert run(bo)["status"] == "ok"


def test_the_owner_can_have_200_runs_and_streams_beside_a_user(server, serve, cli):
    cli("users", "add", "ana")
    server.script(then=lambda _: server.hang())
    service = serve("--tools", "calculate")
    runs = [service.start().json()["run_id"] for _ in range(200)]
    with ExitStack() as streams:
        client = streams.enter_context(httpx2.Client(headers=service.http.headers, limits=httpx2.Limits()))
        opened = [streams.enter_context(client.stream("GET", f"{service.url}/v1/runs/{each}/events")) for each in runs]
        assert {each.status_code for each in opened} == {200}


def test_uploads_and_writes_past_a_share_of_the_disk_are_refused(client_of, server):
    ana, bo = client_of("ana"), client_of("bo")
    assert [ana.put(f"/v1/files/{n}.txt", data=b"x" * 900_000).status_code for n in range(3)] == [201, 201, 413]
    assert bo.put("/v1/files/a.txt", data=b"x" * 900_000).status_code == 201
    assert client_of().put("/v1/files/a.txt", data=b"x" * 3_000_000).status_code == 201
    server.script(call("files_write", path="more.txt", content="x" * 300_000), then="Done.")
    assert not run(ana)["tool_calls"][0]["ok"]
    assert ana.put("/v1/files/0.txt?overwrite=true", data=b"x").status_code == 201
    assert ana.put("/v1/files/2.txt", data=b"x" * 900_000).status_code == 201


@pytest.mark.parametrize("has_sandbox", [True, False])
def test_code_that_fills_the_disk_is_stopped_and_can_then_make_room(
    sandbox, client_of, server, monkeypatch, has_sandbox
):
    if not has_sandbox:
        monkeypatch.setenv("PATH", "")
    ana = client_of("ana")
    filling = "import time\nfor n in range(500):\n    open(f'{n}.txt', 'w').write('x' * 500_000)\n    time.sleep(0.01)"
    clearing = "from pathlib import Path\nfor file in list(Path('.').iterdir()):\n    file.unlink()"
    server.script(call("python_run", code=filling), "Done.", call("python_run", code=clearing), "Done.")
    run(ana)
    assert "share of the disk" in server.results()[0]
    assert len(ana.get("/v1/files").json["files"]) < 100
    run(ana)
    assert ana.get("/v1/files").json["files"] == []


def test_what_is_unpacked_from_a_users_files_has_a_share_too(client_of, workspace):
    write = testing.call("files_write", path="a.docx", content="A long sentence about invoices. " * 20_000)
    Agent(testing.ScriptedModel(write, "Done.")).run("Go")
    ana = client_of("ana")
    for name in "abc":
        ana.put(f"/v1/files/{name}.docx", data=(workspace / "a.docx").read_bytes())
    first, *_, last = (ana.get(f"/v1/previews/{name}.docx") for name in "abc")
    assert first.status_code == 200
    assert "share of the disk" in last.text


def test_the_services_log_tells_of_an_unknown_price(client_of, server, caplog):
    queued._log_once.cache_clear()
    server.script(then="Hello.")
    for _ in range(2):
        client_of().post("/v1/chat/completions", json=HELLO).close()
    assert caplog.text.count("cautious") == 1


def test_sessions_past_a_share_of_the_disk_are_refused_until_one_is_deleted(client_of, server):
    server.script(then="Done.")
    ana = client_of("ana")
    results = [run(ana, "word " * 220_000) for _ in range(2)]
    assert "Delete some" in ana.post("/v1/sessions").json["error"]["message"]
    ana.delete(f"/v1/sessions/{results[0]['session_id']}")
    assert run(ana)["status"] == "ok"


def test_a_removed_users_runs_stop_and_one_that_waits_does_not_go_on(client_of, server, cli):
    server.script(call("ask_user", question="Which?"), then=lambda _: server.hang())
    ana, agent = client_of("ana"), Agent()
    path = f"/v1/sessions/{ana.post('/v1/sessions').json['id']}/runs"
    asking = ana.post(path, json={"input": "Go", "can_answer": True}).json["run_id"]
    eventually(lambda: ana.get(f"/v1/runs/{asking}").json["status"] == "waiting")
    [question], working = ana.get(f"/v1/runs/{asking}").json["questions"], start(ana).json["run_id"]
    eventually(lambda: len(server.requests) == 2)
    cli("users", "remove", "ana")
    eventually(lambda: runner_of(agent).store.status_of(working) == "cancelled")
    assert agent.answer(question["id"], "This").status == "cancelled"
    assert len(server.requests) == 2
