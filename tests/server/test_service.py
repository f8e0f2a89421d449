"""The HTTP service, as a real process."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

import httpx2
import openai
import pytest
from scripted_server import Say, call, calls, delta, error, finished, sse
from waiting import eventually

from longrein import Agent
from longrein.server import create_app
from longrein.testing import ScriptedModel

EDIT = call("files_edit", path="a.txt", old="one", new="two")


@pytest.fixture
def api(serve, workspace):
    (workspace / "a.txt").write_text("one")
    return serve()


def paused(server, first="前半\u2028", rest="second half"):
    go_on = threading.Event()
    server.script(sse(delta(content=first), lambda: go_on.wait(60), delta(content=rest), finished(), "[DONE]"))
    return go_on


def test_a_run_gives_what_the_command_line_does(api, server, cli):
    server.script(call("calculate", expression="6*7"), "42", "42")
    accepted = api.start()
    result = api.settled(accepted.json()["run_id"])
    assert accepted.status_code == 202
    assert (result["answer"]) == ("42")
    assert result.keys() == cli("--json", "Go").json().keys()
    assert result["session_id"] in [each["id"] for each in api.http.get("/v1/sessions").json()["sessions"]]
    assert api.http.get(f"/v1/sessions/{result['session_id']}/runs").json()["runs"][0]["total_tokens"] == 220
    assert api.http.delete(f"/v1/sessions/{result['session_id']}").status_code == 200
    assert api.http.get(f"/v1/runs/{result['run_id']}").status_code == 404


def test_a_run_outlives_its_connection_and_a_stream_resumes_without_gap_or_repeat(api, server):
    go_on = paused(server)
    run_id = api.start().json()["run_id"]
    first = list(takewhile(lambda event: event["type"] != "delta", api.events(run_id)))
    resumed = api.events(run_id, after=first[-1]["seq"])
    early = next(resumed)
    go_on.set()
    rest = [early, *resumed]
    assert "".join(each["text"] for each in rest if each["type"] == "delta") == "前半\u2028second half"
    stored = [each for each in (*first, *rest) if each["type"] != "delta"]
    assert stored == list(api.events(run_id))
    assert stored[-1]["type"] == "run_ended"
    assert [each["seq"] for each in stored] == list(range(1, len(stored) + 1))


def test_a_reader_that_never_reads_holds_up_nobody(api, server):
    server.script(Say("word " * 400_000, piece=2000), "Next.")
    run_id = api.start().json()["run_id"]
    with api.http.stream("GET", f"/v1/runs/{run_id}/events"):
        assert api.settled(run_id)["status"] == "ok"
        assert (api.run()["answer"]) == ("Next.")


def test_a_busy_session_a_full_queue_a_repeated_key_and_a_cancel(serve, server):
    api, key = serve("--workers", "1", "--queue", "1"), {"headers": {"Idempotency-Key": "k"}}
    server.script(lambda _: server.hang(), then="Done.")
    session = api.session()
    with ThreadPoolExecutor(4) as pool:
        [first] = {each.json()["run_id"] for each in pool.map(lambda _: api.start("Go", session, **key), range(4))}
    eventually(lambda: server.requests)
    second = api.start().json()["run_id"]
    refusals = [api.start("Go", session), api.start("Other", session, **key), api.start()]
    assert [each.status_code for each in refusals] == [409, 409, 429]
    assert api.result(second)["status"] == "queued"
    api.http.post(f"/v1/runs/{second}/cancel")
    second = api.start().json()["run_id"]  # in its place
    api.http.post(f"/v1/runs/{first}/cancel")
    assert api.settled(first)["status"] == "cancelled"
    assert api.settled(second)["status"] == "ok"


def test_an_approval_survives_a_restart_is_decided_once_and_is_undone(api, serve, server, workspace):
    server.script(EDIT, "Changed.")
    run_id = api.start().json()["run_id"]
    assert list(api.events(run_id))[-1]["type"] == "run_waiting"
    api.close()
    api = serve()
    [approval] = api.http.get("/v1/approvals").json()["approvals"]
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(
            lambda _: api.http.post(f"/v1/approvals/{approval['id']}", json={"decision": "approve"}), "abc"
        )
    assert sorted(each.status_code for each in answers) == [200, 409, 409]
    assert (api.settled(run_id)["answer"]) == ("Changed.")
    assert (workspace / "a.txt").read_text() == "two"
    assert api.http.post(f"/v1/runs/{run_id}/undo").json()["restored"] == ["a.txt"]


@pytest.mark.parametrize(("stop", "code", "told"), [("terminate", 0, "paid"), ("kill", -9, "outcome is unknown")])
def test_a_restart_takes_up_running_and_queued_runs(serve, server, workspace, tmp_path, stop, code, told):
    (tmp_path / "tools.py").write_text(
        "import time\ndef pay():\n    open('begun', 'x')\n    time.sleep(1)\n    return 'paid'"
    )
    options = ("--workers", "1", "--tool-file", "../tools.py")
    server.script(call("pay"), then=lambda body: body["messages"][-1]["content"])
    api = serve(*options)
    runs = [api.start(text).json()["run_id"] for text in ("Pay", "Queued")]
    eventually((workspace / "begun").exists)
    getattr(api.process, stop)()
    assert api.process.wait() == code
    assert len(server.requests) == 1
    api = serve(*options)
    first, second = (api.settled(run)["answer"] for run in runs)
    assert told in first
    assert second == "Queued"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a signal be aimed by a thread's id")
def test_sigterm_stops_the_service_whichever_thread_receives_it(serve):
    process = serve().process
    threads = {int(name) for name in os.listdir(f"/proc/{process.pid}/task")}
    os.kill(max(threads - {process.pid}), signal.SIGTERM)
    assert process.wait(30) == 0


def test_who_may_ask(api):
    def status(path="/v1/sessions", **headers):
        return httpx2.get(api.url + path, headers=headers).status_code

    known = {"Authorization": f"Bearer {api.token}"}
    assert [status(), status(Authorization="Bearer x"), status(**known), status("/healthz"), status("/")] == [
        401,
        401,
        200,
        200,
        200,
    ]
    others = [
        {"Host": "evil.example"},
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ]
    assert [status(**known, **each) for each in others] == [403] * 4
    assert not any(name.startswith("access-control") for name in api.http.options("/v1/sessions").headers)


def test_another_workspaces_runs_are_not_served(api, server, tmp_path):
    server.script("Hi.")
    other = Agent(workspace=tmp_path).run("Hi", session="other")
    assert api.http.get(f"/v1/runs/{other.run_id}/trace").status_code == 404
    assert (api.start("Go", "other").status_code) == (404)


def test_bad_requests_are_refused_in_one_shape(api):
    path = f"/v1/sessions/{api.session()}/runs"
    bodies = [
        b"{",
        b"[]",
        b'{"input": 5}',
        b'{"input": " "}',
        b'{"input": "\xff"}',
        b'{"input": "x", "y": %s}' % (b"[" * 10**6),
    ]
    replies = [api.http.post(path, content=body) for body in (*bodies, b" " * 9_000_000)]
    replies += [api.http.get("/v1/nothing"), api.http.put("/v1/sessions"), api.http.get("/v1/runs?limit=0")]
    assert [each.status_code for each in replies] == [400] * 6 + [413, 404, 405, 400]
    assert {tuple(each.json()["error"]) for each in replies} == {("code", "message")}
    with socket.create_connection(("127.0.0.1", httpx2.URL(api.url).port)) as connection:  # before any of it is sent
        connection.sendall(b"PUT /v1/files/big HTTP/1.1\r\nHost: localhost\r\nContent-Length: 200000000\r\n\r\n")
        assert json.loads(connection.makefile("rb").read().partition(b"\r\n\r\n")[2])["error"]["code"] == "too_large"


def test_files_go_up_and_down_within_the_workspace(api, workspace):
    name, data = "/v1/files/报表/a b%23.html", b"<script>\xff"
    assert [api.http.put(name + query, content=data).status_code for query in ("", "", "?overwrite=true")] == [
        201,
        409,
        201,
    ]
    got = api.http.get(name)
    assert got.content == data
    assert got.headers["Content-Type"] == "application/octet-stream"
    assert got.headers["Content-Disposition"][:10] == "attachment"
    assert [each["path"] for each in api.http.get("/v1/files").json()["files"]] == ["a.txt", "报表/a b#.html"]
    (workspace / ".env").write_text("A=1")
    for path in ("%2E%2E/out", ".env", "a%00b", "a.txt/b"):
        assert {api.http.put(f"/v1/files/{path}").status_code, api.http.get(f"/v1/files/{path}").status_code} <= {
            400,
            404,
        }


@pytest.mark.parametrize("stream", [False, True])
def test_the_official_client_can_chat(api, server, stream):
    client = openai.OpenAI(base_url=f"{api.url}/v1", api_key=api.token)
    history = [
        ("system", "Be brief."),
        ("user", "Hi"),
        ("assistant", "Hello."),
        ("user", [{"type": "text", "text": "6*7?"}]),
    ]

    def ask():
        messages = [{"role": role, "content": content} for role, content in history]
        reply = client.chat.completions.create(model=client.models.list().data[0].id, messages=messages, stream=stream)
        return (
            "".join(each.choices[0].delta.content or "" for each in reply)
            if stream
            else reply.choices[0].message.content
        )

    server.script(call("calculate", expression="6*7"), "It is 42, 四十二.", error(400, "nope"), EDIT)
    assert ask() == "It is 42, 四十二."
    assert [each["content"] for each in server.requests[0]["messages"][1:]] == ["Be brief.\n\nHi", "Hello.", "6*7?"]
    with pytest.raises(openai.APIError, match="nope"):
        ask()
    assert "Waiting for approval" in ask()


def test_create_app_serves_a_users_own_agent_and_a_fault_in_it_fails_the_run():
    client = create_app(Agent(ScriptedModel("Mine.", KeyError("bug"))), token="t").test_client()
    question = {"json": {"messages": [{"role": "user", "content": "Hi"}]}, "headers": {"Authorization": "Bearer t"}}
    first, second = (client.post("/v1/chat/completions", **question) for _ in range(2))
    assert first.json["choices"][0]["message"]["content"] == "Mine."
    assert (second.json["error"]["message"]) == ("KeyError: 'bug'")


def test_the_specification_passes_schemathesis(api, server, tmp_path):
    """Less the check that all requests which fit the schema succeed: it cannot say which paths are in bounds."""
    server.script(then="Hi.")
    api.run()
    options = ["--max-examples", "12", "--seed", "1", "--exclude-checks", "positive_data_acceptance", "--no-color"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{api.url}/openapi.json", *options]
    done = subprocess.run(
        [*command, "-H", f"Authorization: Bearer {api.token}"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    assert "passed" in done.stdout, done.stdout[-6000:] + done.stderr


def test_a_cancel_just_before_an_approval_is_not_lost(api, server):
    def cancel_then_edit(_):
        api.http.post(f"/v1/runs/{api.http.get('/v1/runs').json()['runs'][0]['run_id']}/cancel")
        return EDIT

    server.script(cancel_then_edit)
    run_id = api.start().json()["run_id"]
    eventually(lambda: api.result(run_id)["status"] == "cancelled")


def test_two_open_approvals_can_both_be_answered_and_undo_leaves_them_alone(serve, server):
    api = serve("--ask", "calculate")
    server.script("First.", calls(("calculate", {"expression": "1+1"}), ("calculate", {"expression": "2+2"})), "Done.")
    first = api.run()
    waiting = api.run(session=first["session_id"])
    assert api.http.post(f"/v1/runs/{first['run_id']}/undo").status_code == 409
    api.close()
    api = serve("--ask", "time_now", "--ask", "calculate")  # stricter rules will do
    replies = [
        api.http.post(f"/v1/approvals/{each['id']}", json={"decision": "approve"}) for each in waiting["approvals"]
    ]
    assert replies[0].json()["status"] == "waiting"
    assert (api.settled(waiting["run_id"])["answer"]) == ("Done.")


def test_a_streamed_answer_that_is_sent_back_is_marked(api, server):
    server.script(call("plan", items=["x"]), "First.", "Second.")
    client = openai.OpenAI(base_url=f"{api.url}/v1", api_key=api.token)
    chunks = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Go"}], stream=True)
    assert "".join(each.choices[0].delta.content or "" for each in chunks) == "First.\n\n[Starting again.]\n\nSecond."
