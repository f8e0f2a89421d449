"""What the releases stored opens and goes on, and programs written against their manuals still work.

Each release made its own fixtures, through scripts/make-release-fixtures: release-1 is commit 22b72a5, and release-2 is
c1b33eb. When a test here fails, mend the code and leave them alone.
"""

import asyncio
import hashlib
import inspect
import json
import re
import sqlite3
from contextlib import closing
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import click
import pytest
from msgspec.structs import replace
from scripted_server import call, calls
from waiting import eventually

from longrein import Agent, Middleware, UndoError, testing, tool
from longrein.cli.main import longrein
from longrein.engine.spec import FLAGS
from longrein.server import create_app

FIXTURES = Path(__file__).parent / "fixtures"
SURFACE = json.loads((FIXTURES / "release-2/surface.json").read_text("utf-8"))
EXAMPLES = {
    f"{page.parent.name}/{name}": code
    for page in sorted(FIXTURES.glob("release-*/examples.md"))
    for name, code in re.findall(r"## (\S+)\n\n```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
}
PRICES = "价目表\r\n苹果：每斤五元\r\n香蕉：每斤三元\r\n".encode("gbk")
TOKEN = "a-long-secret"


def filled_in(name, root):
    [file] = FIXTURES.glob(f"release-*/{name}")
    served = hashlib.sha256(str(root / "work").encode()).hexdigest()[:24]
    return file.read_text("utf-8").replace("@ROOT@", str(root)).replace("@SERVED@", served)


@pytest.fixture
def restore(workspace):
    """Puts a store and its files where the release left them, and gives the result that the release printed."""

    def put_back(name):
        root = workspace.parent
        (root / "home").mkdir(exist_ok=True)
        with closing(sqlite3.connect(root / "home/longrein.db")) as db:
            db.executescript(filled_in(f"stores/{name}.sql", root))
        kept = json.loads(filled_in(f"stores/{name}.json", root))
        for relative, content in kept["files"].items():
            path = root / relative
            path.parent.mkdir(parents=True, exist_ok=True)
            path.parent.chmod(0o755)
            path.write_bytes(bytes.fromhex(content["hex"]) if "hex" in content else content["text"].encode())
            path.chmod(0o644)  # undo compares permissions too
        return kept["result"]

    return put_back


@pytest.fixture
def connect(server):
    """Gives a client of the service, over the store as it is at that moment."""

    def start(**options):
        client = create_app(Agent(**options), token=TOKEN).test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
        return client

    return start


def assert_holds(now, then, where="result"):
    """Everything that was there is unchanged. Fields may have been added."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where}.{key}"
            assert_holds(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_holds(now[index], value, f"{where}[{index}]")
    else:
        assert now == then, where


def offered(request):
    return {each["function"]["name"] for each in request["tools"]}


def text_of(request):
    return "\n".join(message["content"] for message in request["messages"])


def test_a_finished_run_gives_the_result_that_it_gave(restore, server):
    then = restore("finished")
    with Agent() as agent:
        assert_holds(agent.resume(then["run_id"]).to_dict(), then)
    assert server.requests == []


def test_a_session_goes_on_with_its_results_in_view(restore, server, cli):
    then = restore("finished")
    server.script("The band costs 430.")
    now = cli("-c", "--json", "And the band?").json()
    assert now["status"] == "ok"
    assert now["session_id"] == "fair"
    assert now["unsupported"] == []
    read, queried, charted, exported, _saved, searched = server.results()
    assert "Band: 430" in read
    assert "Hangzhou" in queried
    assert "sales.png" in charted
    assert "sales.csv" in exported
    assert "https://fair.example/dates" in searched
    assert then["answer"] in text_of(server.requests[0])


def test_a_session_that_searched_the_web_still_asks_before_it_saves_a_note(restore, server):
    restore("finished")
    server.script(call("memory_save", text="The fair opens on 18 April."), then="Saved.")
    with Agent() as agent:
        assert agent.run("Remember the date", session="fair").status == "waiting"


def test_a_session_is_found_exported_traced_and_deleted(restore, cli):
    then = restore("finished")
    assert "fair" in cli("sessions", "search", "spring").out
    assert then["answer"] in cli("sessions", "export", "fair").out
    assert "sql_export" in cli("trace", then["run_id"]).out
    assert cli("sessions", "delete", "fair").code == 0
    assert "fair" not in cli("sessions", "list", "--all", "--json").out


def test_a_stored_run_can_be_recorded_and_replayed(restore, cli):
    then = restore("finished")
    assert cli("eval", "record", then["run_id"], "--out", "case.json").code == 0
    replayed = cli("eval", "case.json")
    assert replayed.code == 0, replayed.err


def test_a_note_is_found_and_recalled(restore, server, cli):
    restore("finished")
    assert "Invoices are paid on Fridays" in cli("memory", "search", "发票").out
    server.script("On Fridays.")
    with Agent() as agent:
        agent.run("When is an invoice paid?")
    assert "Invoices are paid on Fridays" in text_of(server.requests[0])


def test_the_service_shows_a_stored_run(restore, connect):
    then, client = restore("finished"), connect()
    run = f"/v1/runs/{then['run_id']}"
    assert_holds(client.get(run).json, then)
    assert "fair" in client.get("/v1/sessions?q=spring").text
    assert then["run_id"] in client.get("/v1/sessions/fair/runs").text
    assert "web_search" in client.get(f"{run}/trace").text
    events = [json.loads(line[6:]) for line in client.get(f"{run}/events").text.splitlines() if line[:6] == "data: "]
    assert events[-1]["type"] == "run_ended"
    results = [event["text"] for event in events if event["type"] == "tool_finished"]
    assert len(results) == len(then["tool_calls"])
    last_request = [event["seq"] for event in events if event["type"] == "model_requested"][-1]
    assert "Band: 430" in client.get(f"{run}/requests/{last_request}").text


def test_undo_puts_a_gbk_file_back_byte_for_byte(restore, workspace, cli):
    restore("edited")
    assert (workspace / "价目.txt").read_bytes() != PRICES
    undone = cli("undo")
    assert undone.code == 0, undone.err
    assert (workspace / "价目.txt").read_bytes() == PRICES
    assert not (workspace / "notes/change.txt").exists()


def test_undo_spares_a_later_change(restore, workspace):
    then = restore("edited")
    (workspace / "价目.txt").write_bytes(b"mine")
    with Agent("demo") as agent:
        with pytest.raises(UndoError):
            agent.undo(then["run_id"])
        assert "价目.txt" in agent.undo(then["run_id"], force=True).restored
    assert (workspace / "价目.txt").read_bytes() == PRICES
    assert (workspace / "价目.txt.before-undo").read_bytes() == b"mine"


def test_an_approval_goes_on_from_any_folder_with_its_flags(restore, server, workspace, cli, monkeypatch):
    then = restore("waiting-command")
    server.script(
        call("stock", item="A-17"), call("files_read", path="wages.txt"), call("files_read", path="menu.txt"), then="…"
    )
    monkeypatch.chdir(workspace.parent)
    now = cli("approve", then["approvals"][0]["id"], "--json").json()
    assert (workspace / "menu.txt").read_text() == "Tea: 4\n"
    assert now["run_id"] == then["run_id"]
    assert now["status"] == "max_steps"
    first = server.requests[0]
    assert offered(first) == {"files_read", "files_edit", "stock"}
    assert "Prices are in yuan." in first["messages"][0]["content"]
    assert first["temperature"] == 0.5
    assert not first.get("stream")
    _edited, stock, wages = server.results(2)
    assert stock == "42"
    assert "5100" not in wages


def test_a_denial_reaches_the_model(restore, server, workspace, cli):
    then = restore("waiting-command")
    server.script("I left it.")
    assert cli("deny", then["approvals"][0]["id"], "Too dear").code == 0
    assert "Too dear" in server.results()[0]
    assert (workspace / "menu.txt").read_text() == "Tea: 3\n"


def test_the_library_approves_what_it_began_and_can_undo_it(restore, server, workspace):
    then = restore("waiting-library")
    server.script("Tea costs 4.")
    with Agent(tools=["files_read", "files_edit"], deny=["files_read(wages.txt)"]) as agent:
        assert agent.decide(then["approvals"][0]["id"], "approve").status == "ok"
        assert (workspace / "menu.txt").read_text() == "Tea: 4\n"
        agent.undo(then["run_id"])
    assert (workspace / "menu.txt").read_text() == "Tea: 3\n"


def test_the_librarys_rules_hold_when_the_command_line_approves(restore, server, workspace, cli):
    then = restore("waiting-library")
    server.script(call("files_read", path="wages.txt"), "Tea costs 4.")
    assert cli("approve", then["approvals"][0]["id"]).code == 0
    assert (workspace / "menu.txt").read_text() == "Tea: 4\n"
    assert "5100" not in server.results()[-1]


def test_the_service_lists_an_approval_and_takes_a_decision(restore, server, workspace, connect):
    then = restore("waiting-library")
    server.script("Tea costs 4.")
    client, approval = connect(deny=["files_read(wages.txt)"]), then["approvals"][0]["id"]
    assert approval in client.get("/v1/approvals").text
    decided = client.post(f"/v1/approvals/{approval}", json={"decision": "approve"})
    assert decided.status_code < 300, decided.text
    eventually(lambda: client.get(f"/v1/runs/{then['run_id']}").json["status"] == "ok")
    assert (workspace / "menu.txt").read_text() == "Tea: 4\n"


def test_a_service_that_lacks_a_rule_of_the_run_refuses_to_go_on(restore, workspace, connect):
    approval = restore("waiting-library")["approvals"][0]["id"]
    assert connect().post(f"/v1/approvals/{approval}", json={"decision": "approve"}).status_code == 409
    assert (workspace / "menu.txt").read_text() == "Tea: 3\n"


def test_a_run_cut_off_in_a_tool_resumes_without_repeating_it(restore, server, workspace, cli):
    restore("cut-in-a-tool")
    server.script("It may have been sent.")
    assert cli("resume", "--json").json()["status"] == "ok"
    stock, shipping = server.results()
    assert stock == "42"
    assert "unknown" in shipping
    assert (workspace / "shipped.txt").read_text() == "A-17\n"


def test_a_plan_that_was_cut_off_keeps_its_finished_steps(restore, server, cli):
    restore("cut-in-a-plan")
    server.script('{"result": "Labelled.", "succeeded": true}', "It is ready.")
    assert cli("resume", "--json").json()["answer"] == "It is ready."
    assert len(server.requests) == 2
    assert "Packed in blue." in text_of(server.requests[-1])


def test_the_same_command_resumes_an_evaluation(restore, server, cli):
    restore("cut-in-an-evaluation")
    server.script("blue")
    resumed = cli("eval", "suite.json", "--tools", "calculate")
    assert "2/2 passed" in resumed.out, resumed.err
    assert len(server.requests) == 1


def test_a_small_models_edit_that_waited_is_approved(restore, server, workspace, cli):
    then = restore("small-waiting")
    server.script("改好了。")
    now = cli("approve", then["approvals"][0]["id"], "--json", env={"LONGREIN_PROFILE": "compact"}).json()
    assert now["status"] == "ok"
    assert (workspace / "价目.txt").read_bytes() == PRICES.replace("五".encode("gbk"), "六".encode("gbk"))


def test_a_user_of_the_service_keeps_her_sessions_files_notes_and_budget(restore, connect, cli):
    then, client = restore("office")["ana"], connect()
    assert client.get(f"/v1/runs/{then['run_id']}").status_code == 404
    assert cli("users", "list", "--json").json()[0]["daily_budget"] == 2
    cli("users", "remove", "ana")
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {cli('users', 'add', 'ana').out.strip()}"
    assert_holds(client.get(f"/v1/runs/{then['run_id']}").json, then)
    assert [each["id"] for each in client.get("/v1/sessions").json["sessions"]] == [then["session_id"]]
    assert "Zanzibar" in client.get("/v1/files/trips.csv").text
    assert "Lisbon" in client.get("/v1/notes").text


def test_what_the_release_stored_of_a_user_is_hidden_from_others_and_erased_whole(restore, server, tmp_path, cli):
    then = restore("office")
    server.script(call("files_search", query="900"), "Done.", call("files_search", query="900"), "Done.")
    for user, is_found in (("cy", False), ("bo", True)):
        Agent().run("Look", user=user)
        assert ("Saxophone" in server.results()[0]) == is_found
    Agent().delete_user("bo")
    cli("sessions", "delete", then["ana"]["session_id"])
    kept = {file.name: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    assert [name for name, data in kept.items() if b"Saxophone" in data or b"Zanzibar" in data] == ["trips.csv"]


def test_the_releases_private_file_and_answer_stay_private_in_a_renamed_workspace(
    restore, server, workspace, monkeypatch
):
    then = restore("office")["private"]
    monkeypatch.setenv("LLM_MODEL", "large-cloud")  # a hosted model, though its address is this machine's
    server.script(call("files_read", path="year.txt"), "Done.")
    agent = Agent(private=["*.ledger"], workspace=workspace.rename(workspace.with_name("2027")))
    assert not agent.run("Read it").tool_calls[0].ok
    assert agent.run("More", history=[{"role": "assistant", "content": then["answer"]}]).status == "failed"
    assert "61200" not in str(server.requests)


def test_a_stored_schedule_stays_in_utc(restore, cli):
    restore("office")
    assert cli("schedule", "list", env={"TZ": "Asia/Shanghai"}).out.startswith("morning: 0 7 * * * (UTC)")


def test_undo_goes_on_from_where_the_release_left_off(restore, workspace, cli):
    restore("office")
    assert cli("undo").out == "Restored 价目.txt\n"
    assert (workspace / "价目.txt").read_bytes() == PRICES


@pytest.mark.parametrize("name", sorted(path.stem for path in FIXTURES.glob("release-*/recordings/*.json")))
def test_a_recording_replays(name, workspace, cli):
    (workspace / "case.json").write_text(filled_in(f"recordings/{name}.json", workspace.parent / "gone"), "utf-8")
    replayed = cli("eval", "case.json")
    assert replayed.code == 0, replayed.err
    assert "1/1 passed" in replayed.out


@pytest.mark.parametrize("name", [name for name in EXAMPLES if "README" not in name])
def test_an_example_of_the_manual_holds(name):
    exec(EXAMPLES[name], {"__name__": __name__})


@pytest.mark.parametrize("name", [name for name in EXAMPLES if "README" in name])
def test_the_example_of_the_readme_runs(name, server, monkeypatch, capsys):
    monkeypatch.setenv("DEEPSEEK_BASE_URL", server.url)
    monkeypatch.setenv("DEEPSEEK_API_KEY", "a-scripted-key")
    server.script(call("stock", item="A-17"), "Yes.")
    exec(EXAMPLES[name], {})
    assert server.results() == ["42"]
    assert capsys.readouterr().out.startswith("Yes. ok")


def test_middleware_sees_the_attributes_of_the_manual_and_may_change_copies():
    seen = {}

    class Rewriting(Middleware):
        def on_model(self, request, run, proceed):
            reply = proceed(replace(request, instructions="Be brief."))
            seen.update(request=request, message=request.messages[-1], reply=reply, run=run)
            return replace(reply, text=reply.text.upper())

        def on_tool(self, call, run, proceed):
            result = proceed(replace(call, arguments={"expression": "6*7"}))
            seen.update(call=call, result=result)
            return replace(result, text=f"Checked: {result.text}")

    model = testing.ScriptedModel(testing.call("calculate", expression="1+1"), "It is 42.")
    with Agent(model, middleware=[Rewriting()], store=":memory:") as agent:
        assert asyncio.run(agent.arun("Six sevens?")).answer == "IT IS 42."
    assert model.requests[1].instructions == "Be brief."
    assert model.requests[1].messages[-1].text == 'Checked: {"result":42}'
    promised = {
        "request": "instructions messages tools purpose",
        "message": "role text calls",
        "reply": "text calls reasoning usage cost model",
        "call": "id name arguments",
        "result": "text outcome",
        "run": "id session_id",
    }
    for kind, names in promised.items():
        assert [name for name in names.split() if not hasattr(seen[kind], name)] == [], kind


def test_a_tool_takes_the_options_of_the_manual(server):
    schema = {"type": "object", "properties": {"sides": {"type": "integer"}}, "required": ["sides"]}

    @tool(name="roll", description="Roll a die.", schema=schema, read_only=True, repeatable=True, timeout=30)
    async def anonymous(**arguments):
        return {"rolled": arguments["sides"]}

    @tool(approval=True, network=True)
    def post(text: str) -> str:
        """Publish a line."""
        return "Posted."

    server.script(calls(("roll", {"sides": "6"}), ("post", {"text": "Six"})), "Done.")
    with Agent(tools=[anonymous, post], store=":memory:") as agent:
        [approval] = agent.run("Roll, and post it").approvals
        assert approval.tool == "post"
        assert agent.decide(approval.id, "approve").status == "ok"
    assert server.results() == ['{"rolled":6}', "Posted."]


@pytest.mark.parametrize("module", SURFACE["names"])
def test_every_public_name_is_exported(module):
    found = import_module(module)
    assert set(SURFACE["names"][module]) - set(found.__all__) == set()
    assert [name for name in SURFACE["names"][module] if not hasattr(found, name)] == []


@pytest.mark.parametrize("name", SURFACE["parameters"])
def test_every_parameter_is_accepted(name):
    module, _, attribute = name.partition(":")
    signature = inspect.signature(attrgetter(attribute)(import_module(module)))
    signature.bind_partial(**dict.fromkeys(SURFACE["parameters"][name].split()))


@pytest.mark.parametrize("command", SURFACE["commands"], ids=lambda command: command or "question")
def test_every_flag_is_accepted(command):
    """But for the agent's flags on commands that never used them. In the list, = marks a value."""
    found = longrein.get_command(click.Context(longrein), command)
    leaves = found.commands.values() if isinstance(found, click.Group) and command else [found]
    taken = {name for leaf in leaves for option in leaf.params for name in option.opts}
    lost = set(SURFACE["commands"][command].replace("=", "").split()) - taken
    of_agents = {name for flag in FLAGS for name in flag.metadata["flag"].names.split()}
    ignored = (of_agents & set(SURFACE["commands"][command].replace("=", "").split())) - {
        "-w",
        "--workspace",
        "--agent",
    }
    assert lost == (ignored if command in ("trace", "sessions", "undo", "memory", "users") else set())


def test_a_flag_that_does_not_exist_is_refused_even_beside_help(cli):
    assert cli("resume", "--no-such-flag", "--help").code == 2


def test_every_route_is_described_and_served(connect):
    client = connect()
    paths = client.get("/openapi.json").json["paths"]
    described = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert set(SURFACE["routes"]) - described == set()
    router = client.application.url_map.bind("localhost")
    for method, path in map(str.split, SURFACE["routes"]):
        assert router.test(re.sub(r"\{\w+\}", "1", path), method), f"{method} {path}"


def test_every_variable_is_still_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in Path(__file__).parents[1].glob("docs/**/*.md"))
    assert [name for name in SURFACE["variables"] if not re.search(rf"\b{name}\b", manual)] == []


def test_variables_choose_the_model_its_prices_the_workspace_and_the_rules(make_server, tmp_path, monkeypatch):
    server, folder = make_server(), tmp_path / "elsewhere"
    folder.mkdir()
    variables = {
        "MODEL_NAME": "test-model",
        "MODEL_API_URL": f"{server.url}/chat/completions",
        "MODEL_API_KEY": "a-scripted-key",
        "PRICE_IN": "1000",
        "PRICE_OUT": "2000",
        "AGENT_WORKSPACE": str(folder),
        "LONGREIN_ALLOW": "files_edit",
        "LONGREIN_DENY": "calculate",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (folder / "menu.txt").write_text("Tea: 3\n")
    edit = {"path": "menu.txt", "old": "3", "new": "4"}
    server.script(calls(("files_edit", edit), ("calculate", {"expression": "3+1"})), "Done.")
    with Agent() as agent:
        result = agent.run("Make tea dearer")
    assert server.requests[0]["model"] == "test-model"
    assert server.headers[0]["Authorization"] == "Bearer a-scripted-key"
    assert result.cost == pytest.approx(0.24)
    assert (folder / "menu.txt").read_text() == "Tea: 4\n"
    assert not result.tool_calls[1].ok
