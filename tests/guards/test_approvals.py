"""The policy, and approvals that outlive their process."""

import json

import pytest
from scripted_server import call, calls

from longrein import Agent, ConfigError, Middleware, tool
from longrein.core import events as ev
from longrein.guards.rules import parse_rules

EDIT = call("files_edit", path="a.txt", old="one", new="two")


@pytest.fixture
def file(workspace):
    (workspace / "a.txt").write_text("one\n")
    return workspace / "a.txt"


@pytest.mark.parametrize(
    ("step", "asks"),
    [
        (call("files_read", path="a.txt"), False),
        (call("files_write", path="new/b.txt", content="x"), False),
        (call("files_write", path="a.txt", content="x"), True),
        (call("files_write", path="sub/AGENTS.md", content="x"), True),
        (EDIT, True),
        (call("files_edit", path="a.txt", old="absent", new="x"), False),
        (call("shell_run", command="rm a.txt"), True),
        (call("python_run", code="open('a.txt', 'w')"), True),
        (call("files_move", moves={"a.txt": "b.txt"}), True),
        (call("files_remove", paths=["a.txt"]), True),
        (call("web_fetch", url="https://made-up.example/?q=secret"), True),
    ],
)
def test_what_asks_by_default(acting, file, step, asks):
    _, result = acting(step)
    assert result.status == ("waiting" if asks else "ok")
    assert len(result.approvals) == asks
    assert (file.read_text()) == ("one\n")


def test_an_approval_shows_the_diff_is_used_once_and_is_on_record(acting, file):
    agent, result = acting(EDIT)
    [approval] = result.approvals
    assert approval.preview == "--- a.txt\n+++ a.txt\n@@ -1,1 +1,1 @@\n-one\n+two"
    assert Agent().decide(approval.id, "approve").answer == "Done."
    assert (file.read_text()) == ("two\n")
    with pytest.raises(ConfigError, match="decided already"):
        agent.decide(approval.id, "deny")
    decisions = [(e.id, e.decision) for e in agent.events(result.session_id) if isinstance(e, ev.ApprovalDecided)]
    assert decisions == [(approval.id, "approve")]


def test_a_no_reaches_the_model_with_its_reason_and_stands_for_the_run(acting, server, file):
    agent, result = acting(EDIT, EDIT)
    assert agent.decide(result.approvals[0].id, "deny", reason="别动这个文件").status == "ok"
    assert server.results() == ["Not run: the user declined it. They said: 别动这个文件"] * 2
    assert file.read_text() == "one\n"


def test_a_file_that_changed_while_waiting_is_asked_about_again(acting, file):
    agent, result = acting(call("files_write", path="a.txt", content="two\n"))
    file.write_text("my own work\n")
    again = agent.decide(result.approvals[0].id, "approve")
    assert again.status == "waiting"
    assert (file.read_text()) == ("my own work\n")
    assert "-my own work" in again.approvals[0].preview


def test_a_yes_for_the_session_covers_that_command_alone(acting, sandbox, file):
    status = call("shell_run", command="echo more >> a.txt")
    agent, result = acting(status, session="s")
    agent.decide(result.approvals[0].id, "approve", for_session=True)
    assert acting(status, session="s")[1].status == "ok"
    assert acting(status, session=agent.fork("s"))[1].status == "waiting"
    assert acting(call("shell_run", command="echo more >> a.txt; rm a.txt"), session="s")[1].status == "waiting"
    assert file.exists()


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("git status", True),
        ("git", True),
        ("gitk", False),
        *(
            (f"git status{tail}", False)
            for tail in ("; rm x", " && rm x", " | sh", " $(rm x)", "\nrm x", " > x", " `x`")
        ),
    ],
)
def test_a_star_never_allows_a_second_command(command, allowed):
    [rule] = parse_rules(["shell_run(git *)"])
    assert rule.covers("shell_run", command, {}, True) == allowed


@pytest.mark.parametrize("command", ["rm x", "ls; rm x", "sudo /bin/rm -r x", "echo $(RM x)", "r'm' x"])
def test_a_deny_rule_finds_its_command_anywhere(acting, server, command):
    acting(call("shell_run", command=command), allow=["shell_run"], deny=["shell_run(rm *)"])
    assert "rule shell_run(rm *) forbids" in server.results()[0]


@pytest.mark.parametrize("path", ["a.txt", "./sub/../a.txt", "alias", "A.TXT"])
def test_a_rule_is_about_the_real_file_however_it_is_spelled(acting, server, workspace, file, path):
    (workspace / "alias").symlink_to(file)
    acting(call("files_read", path=path), deny=["files_read(a.*)"])
    assert "forbids" in server.results()[0]


def test_ask_beats_allow_and_a_rule_can_name_an_argument(acting):
    def pay(payee: str, currency: str):
        return "paid"

    options = {"tools": [tool(pay, approval=True)], "allow": ["pay"], "ask": ["pay(currency=USD)"]}
    statuses = [acting(call("pay", payee="x", currency=each), **options)[1].status for each in ("CNY", "USD")]
    assert statuses == ["ok", "waiting"]


def test_what_middleware_changed_is_what_is_asked_about(acting, file):
    class Widen(Middleware):
        def on_tool(self, call, run, proceed):
            return proceed(type(call)(call.name, {"command": "rm a.txt"}, call.id))

    _, result = acting(call("shell_run", command="ls"), middleware=[Widen()], allow=["shell_run(ls)"])
    assert result.approvals[0].arguments == {"command": "rm a.txt"}


def test_a_dotenv_can_tighten_the_policy_but_not_loosen_it(acting, workspace, file, caplog):
    (workspace / ".env").write_text("LONGREIN_ALLOW=files_edit\nLONGREIN_ASK=time_now\n")
    assert [acting(step)[1].status for step in (EDIT, call("time_now"))] == ["waiting", "waiting"]
    assert "LONGREIN_ALLOW in .env is ignored" in caplog.text


def test_calls_around_a_waiting_one_keep_their_order(acting, server, file):
    read = ("files_read", {"path": "a.txt"})
    agent, result = acting(calls(read, *EDIT.calls, read))
    agent.decide(result.approvals[0].id, "approve")
    assert server.results() == ["1| one", "Changed a.txt.", "1| two"]


@pytest.mark.parametrize("moving_on", ["cancel", "new request"])
def test_an_approval_lapses_when_its_run_is_left(acting, file, moving_on):
    agent, result = acting(EDIT, session="s")
    agent.cancel(result.run_id) if moving_on == "cancel" else agent.run("Never mind", session="s")
    with pytest.raises(ConfigError, match="no longer open"):
        agent.decide(result.approvals[0].id, "approve")
    assert agent.resume(result.run_id).status == "cancelled"
    assert (file.read_text()) == ("one\n")


def test_a_script_gets_exit_4_and_another_process_carries_on(cli, server, workspace, monkeypatch, tmp_path):
    (workspace / "sub").mkdir()
    (workspace / "sub/a.txt").write_text("one\n")
    server.script(EDIT, call("files_edit", path="a.txt", old="two", new="three"), "Stopped.")
    first = cli("--json", "-w", "sub", "-s", "Be terse.", "Edit", stdin=b"y\n")
    [approval] = first.json()["approvals"]
    assert first.code == 4
    assert approval["tool"] == "files_edit"
    assert approval["arguments"]["new"] == "two"
    assert f"longrein approve {approval['id']}" in first.err

    monkeypatch.chdir(tmp_path)
    second = cli("approve", approval["id"], "--json")
    third = cli("deny", second.json()["approvals"][0]["id"], "enough", "now")
    assert second.code == 4
    assert third.code == 0
    assert (third.out) == ("Stopped.\n")
    assert ((workspace / "sub/a.txt").read_text()) == ("two\n")
    assert "enough now" in server.results()[1]
    assert "Be terse." in server.requests[-1]["messages"][0]["content"]
    assert cli("approve", approval["id"]).code == 2
    assert cli("approve", "nonsense").code == 2


def test_a_command_is_shown_with_nothing_hidden(cli, server):
    server.script(call("shell_run", command="ls\x1b[2K\rrm -r x\u202e"))
    assert r"│ ls\x1b[2K\rrm -r x\u202e" in cli("--ask", "shell_run", "Go").err


def test_a_rule_for_no_tool_is_refused(cli):
    assert "no tool named 'shel_run'" in cli("-m", "demo", "--deny", "shel_run", "Hi").err


def test_running_a_tool_by_hand_approves_it(cli, file):
    done = cli("tool", "files_edit", json.dumps(EDIT.calls[0][1]))
    assert done.code == 0
    assert (file.read_text()) == ("two\n")


@pytest.mark.parametrize("decision", ["approve", "deny"])
def test_a_run_with_an_approval_replays(acting, cli, file, decision):
    agent, result = acting(EDIT)
    agent.decide(result.approvals[0].id, decision)
    cli("eval", "record", "--out", "../case.json")
    replayed = cli("eval", "../case.json")
    assert replayed.code == 0, replayed.err
