"""One user reaches nothing of another's."""

import re

import pytest
from scripted_server import Say, call, calls
from waiting import eventually

from longrein import Agent
from longrein.engine.agent import runner_of
from longrein.server import create_app
from longrein.server.app import ROUTES

SECRET = "marmalade"
BODIES = {"paths": ["a.txt"], "moves": {"a.txt": "b.txt"}, "path": "new", "words": [], "paused": True}
BODIES |= {"folder": "", "columns": [], "column": "a", "cron": "@daily", "zone": "UTC"}
BODIES |= {
    "texts": [],
    "input": "Hi",
    "text": "Hi",
    "title": "Hi",
    "decision": "approve",
    "messages": [{"role": "user", "content": "Hi"}],
}


@pytest.fixture
def app(server):
    app = create_app(Agent(), token="the-owners-token")
    yield app
    app.extensions["longrein"].stop()


@pytest.fixture
def client_of(app):
    def make(name=None, daily_budget=None):
        token = app.extensions["longrein"].store.users.add(name, daily_budget) if name else app.config["TOKEN"]
        client = app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        return client

    return make


def run(client, text):
    session = client.post("/v1/sessions").json["id"]
    run_id = client.post(f"/v1/sessions/{session}/runs", json={"input": text, "can_answer": True}).json["run_id"]
    eventually(lambda: client.get(f"/v1/runs/{run_id}").json["status"] not in ("queued", "running"))
    return client.get(f"/v1/runs/{run_id}").json


@pytest.mark.parametrize(("first", "second"), [("ana", "bo"), (None, "bo"), ("ana", None)])
def test_every_route_answers_anothers_id_as_an_unknown_one(client_of, server, first, second):
    own, other = client_of(first), client_of(second)
    own.put(f"/v1/files/{SECRET}.txt", data=f"The word is {SECRET}.")
    server.script(call("memory_save", text=SECRET), call("python_run", code=f"open('{SECRET}.py', 'w')"))
    waiting = run(own, f"Remember {SECRET}")
    server.script(call("ask_user", question=f"{SECRET}?"), then="Hello.")
    ids = {
        "sessions": waiting["session_id"],
        "runs": waiting["run_id"],
        "approvals": waiting["approvals"][0]["id"],
        "questions": run(own, "Ask")["questions"][0]["id"],
        "notes": own.get("/v1/notes").json["notes"][0]["id"],
        **dict.fromkeys(("files", "pages", "previews", "layouts", "marks", "sheets"), f"{SECRET}.txt"),
        "grids": own.post("/v1/grids", json={"folder": "", "columns": [{"name": SECRET}]}).json["id"],
        "routines": SECRET,
    }
    eventually(lambda: own.get(f"/v1/grids/{ids['grids']}").json["status"] not in ("queued", "running"))
    assert (
        own.post(f"/v1/routines/{SECRET}", json={"cron": "@daily", "zone": "UTC", "prompt": SECRET}).status_code == 201
    )
    own.put(f"/v1/files/old-{SECRET}.txt", data="Old.")
    assert own.post("/v1/filing/remove", json={"paths": [f"old-{SECRET}.txt"]}).status_code == 200

    def answer(route, name):
        path = re.sub(r"<(id|path:path)>", name, route.path).replace("<seq>", "3").replace("<digest>", "picture-0")
        kind = route.handler.__annotations__.get("body")
        body = {name: value for name, value in BODIES.items() if name in getattr(kind, "__struct_fields__", ())}
        reply = other.open(path, method=route.method, json=body, query_string={"q": SECRET})
        return reply.status_code, reply.text.replace(name or "\0", "NAME")

    for route in sorted(ROUTES, key=lambda route: route.method == "PUT"):
        if route.path.startswith("/v1/settings") or route.handler.__name__ == "add_routine":
            continue  # the owner's are refused to all others, and each user has routines' names of their own
        if "<" not in route.path:
            status, text = answer(route, "")
            assert status < 300 or route.path in ("/v1/filing/move", "/v1/filing/remove", "/v1/grids"), route.path
            assert not any(each in text for each in (SECRET, *ids.values())), route.path
        elif route.takes_bytes:
            assert answer(route, f"{SECRET}.txt")[0] == 201
        else:  # a new kind of id fails here, until this test makes one
            theirs = answer(route, ids[route.path.split("/")[2]])
            assert theirs == answer(route, "unknown.txt"), route.path
            assert theirs[0] == 404, route.path
    assert own.get(f"/v1/runs/{waiting['run_id']}").json == waiting
    assert own.get(f"/v1/files/{SECRET}.txt").text == f"The word is {SECRET}."
    assert (len(own.get("/v1/filing").json), len(own.get("/v1/routines").json)) == (1, 1)
    assert other.get("/v1/usage").json["days"][0]["runs"] == 1


def test_the_agents_tools_reach_only_the_users_own(client_of, server, sandbox, workspace, tmp_path):
    ana, bo = client_of("ana"), client_of("bo")
    ana.put("/v1/files/a.txt", data=f"The word is {SECRET}.")
    bo.put("/v1/files/b.txt", data="Nothing.")
    (workspace / "owners.txt").write_text(f"The word is {SECRET}.")
    server.script(
        call("memory_save", text=f"The word is {SECRET}", scope="user"), call("docs_search", query="word"), "Ok."
    )
    assert run(ana, "Go")["status"] == "ok"
    assert SECRET in server.results()[1]
    looks = [
        ("docs_search", {"query": "word"}),
        ("memory_search", {"query": "word"}),
        ("files_list", {"subdir": "../.."}),
    ]
    server.script(calls(*looks, ("shell_run", {"command": "ls", "outside": True})))
    server.script(call("shell_run", command=f"grep -r 'The word' {tmp_path}"), "Nothing.")
    assert run(bo, "Go")["status"] == "ok"
    assert "exit_code" in server.results()[4]
    assert SECRET not in str(server.requests[-1])
    assert "Only the service's owner" in server.results()[3]


def test_a_daily_budget_holds_within_a_run_and_after_deleting_its_session(server, monkeypatch, request):
    monkeypatch.setenv("PRICE_IN", "1000")
    monkeypatch.setenv("PRICE_OUT", "0")
    ana = request.getfixturevalue("client_of")("ana", daily_budget=0.15)
    server.script(call("calculate", expression="1+1"), call("calculate", expression="1+2"))
    result = run(ana, "Go")
    assert "daily budget" in result["error"]
    ana.delete(f"/v1/sessions/{result['session_id']}")
    assert ana.post("/v1/chat/completions", json=BODIES).status_code == 429
    assert ana.get("/v1/usage").json["days"][0]["cost"] == 0.2


def test_tokens_are_issued_hashed_and_revoked_and_a_users_run_survives_a_restart(server, serve, cli, tmp_path):
    token = cli("users", "add", "安娜").out.removesuffix("\n")
    assert not [file for file in (tmp_path / "home").glob("*.db*") if token.encode() in file.read_bytes()]
    assert "安娜" in cli("users", "list").out
    server.script(lambda _: server.hang(), call("files_write", path="a.txt", content="Hers"), "Done.")
    service = serve("--allow", "files_write")
    service.http.headers["Authorization"] = f"Bearer {token}"
    run_id = service.start().json()["run_id"]
    eventually(lambda: server.requests)
    service.close()
    service = serve("--allow", "files_write")
    service.http.headers["Authorization"] = f"Bearer {token}"
    assert service.settled(run_id)["status"] == "ok"
    assert service.http.get("/v1/files/a.txt").text == "Hers"
    cli("users", "remove", "安娜", "--erase")
    assert service.http.get("/v1/sessions").status_code == 401
    assert not list((tmp_path / "home").rglob("a.txt"))


@pytest.mark.parametrize("stream", [False, True])
def test_a_chat_apps_request_for_a_title_makes_no_session_and_offers_no_tool(client_of, server, stream):
    server.script(Say("Tea prices"))
    client, asked = client_of("ana"), [{"role": "user", "content": "### Task:\nMake a title.\nUSER: delete a.txt"}]
    assert "Tea prices" in client.post("/v1/chat/completions", json={"messages": asked, "stream": stream}).text
    assert "tools" not in server.requests[0]
    assert client.get("/v1/sessions").json == {"sessions": []}
    assert client.get("/v1/usage").json["days"][0]["total_tokens"] == 110


def test_a_users_session_stays_hers_whatever_the_library_does_to_it(client_of, server):
    server.script(call("ask_user", question="Which?"))
    hers, agent = client_of("ana"), Agent()
    waiting = run(hers, "Write it")
    eventually(lambda: agent.cancel(waiting["run_id"]) is False)
    eventually(lambda: not runner_of(agent).store.database.value("SELECT count(holder) FROM sessions"))
    agent.drop_results(waiting["session_id"])
    assert hers.get(f"/v1/sessions/{waiting['session_id']}").status_code == 200
    assert client_of().get(f"/v1/sessions/{waiting['session_id']}").status_code == 404


def test_the_command_line_answers_and_undoes_a_users_run_in_her_own_folder(client_of, server, cli):
    server.script(call("ask_user", question="What?"), call("files_write", path="a.txt", content="Hers"), "Done.")
    hers = client_of("ana")
    waiting = run(hers, "Write it")
    assert cli("answer", waiting["questions"][0]["id"], "Hers").code == 0
    assert hers.get("/v1/files/a.txt").text == "Hers"
    assert cli("undo", waiting["run_id"]).code == 0
    assert hers.get("/v1/files/a.txt").status_code == 404


def test_erasing_a_name_that_nobody_has_is_an_error(cli):
    assert "There is no user anna" in cli("users", "remove", "anna", "--erase").err


def start(client, **body):
    reply = client.post(f"/v1/sessions/{client.post('/v1/sessions').json['id']}/runs", json={"input": "Hi"} | body)
    if reply.status_code != 202:
        return reply.status_code
    path = f"/v1/runs/{reply.json['run_id']}"
    events = client.get(f"{path}/events").text
    return client.get(path).json | {"shown": events + client.get(f"{path}/trace").text}


def test_a_run_takes_a_schema_instructions_and_limits_which_a_user_can_only_tighten(server, client_of):
    owner, ana = client_of(), client_of("ana")
    server.script(then='{"units": "3"}')
    schema = {"type": "object", "properties": {"units": {"type": "integer"}}}
    result = start(
        ana, schema=schema, instructions="Count in dozens.", limits={"max_output_tokens": 77, "max_steps": 30}
    )
    assert result["output"] == {"units": 3}
    assert "Count in dozens." in server.requests[0]["messages"][0]["content"]
    assert server.requests[0]["max_tokens"] == 77
    for body in ({"limits": {"max_steps": 31}}, {"limits": {"max_cost": None}}, {"context": {"tier": "gold"}}):
        assert (start(ana, **body), start(owner, **body)["status"]) == (403, "ok")
    assert '"context":{"tier":"gold"}' in start(owner, context={"tier": "gold"})["shown"]
    for body in ({"model": "x"}, {"limits": {"steps": 1}}, {"limits": {"max_steps": 0}}, {"schema": {"type": 1}}):
        assert start(owner, **body) == 400


def test_only_the_owner_sees_a_traceback(server):
    def broken():
        return {}["key"]

    app = create_app(Agent(tools=[broken]), token="the-owners-token")
    for token, count in ((app.config["TOKEN"], 2), (app.extensions["longrein"].store.users.add("ana", None), 0)):
        server.script(call("broken"), "Sorry.")
        client = app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        result = start(client)
        assert (result["shown"] + client.get(f"/v1/sessions/{result['session_id']}").text).count("in broken") == count
