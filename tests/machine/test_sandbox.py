"""Commands and Python under the real bubblewrap, and what happens without it."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from scripted_server import call
from waiting import eventually

from longrein import Abort, Agent, Limits
from longrein.machine.sandbox import process, watch


@pytest.fixture
def ran(acting, server):
    def run(tool, text, **options):
        name = "command" if tool == "shell_run" else "code"
        acting(call(tool, **{name: text}), allow=[tool], **options)
        [result] = server.results()
        return json.loads(result) if result.startswith("{") else result

    return run


@pytest.fixture
def shell(sandbox, ran):
    return lambda command, **options: ran("shell_run", command, **options)


@pytest.fixture
def no_bubblewrap(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))


def running(marker):
    def command_line(path):
        try:
            return path.read_bytes()
        except OSError:
            return b""

    return [path for path in Path("/proc").glob("[0-9]*/cmdline") if marker.encode() in command_line(path)]


def test_only_the_workspace_can_be_written(shell, workspace):
    targets = ("made.txt", "../out.txt", "/usr/out.txt", "/out.txt", f"{sys.prefix}/lib/out.txt")
    shell("; ".join(f"echo hi > {target}" for target in targets))
    assert [os.path.exists(workspace / target) for target in targets] == [True, False, False, False, False]


def test_secrets_the_store_and_the_home_folder_are_out_of_sight(shell, workspace, monkeypatch, tmp_path):
    monkeypatch.setenv("SOME_PASSWORD", "MARKER")
    monkeypatch.setenv("LONGREIN_HOME", str(workspace / "own"))
    for name in (".env", "deep/id_rsa", ".ssh/config", ".git/config", "own/config.toml", "hr/pay.txt", "../beside.txt"):
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).write_text("# MARKER\n")
    (workspace / "link").symlink_to(tmp_path / "beside.txt")
    (workspace / "plain.txt").write_text("# MARKER\n")
    command = "grep -Rls 'MARK[E]R' . .. /proc/[0-9]*/environ | xargs -n1 basename | sort -u; ls /etc/shadow own/*"
    assert shell(command, private=["hr"])["stdout"] == "plain.txt\n"
    shell("echo x > .env; rm -rf .ssh own hr; mkdir .git/hooks", private=["hr"])
    assert ((workspace / ".env").read_text()) == ("# MARKER\n")
    assert not (workspace / ".git/hooks").exists()
    assert all((workspace / name).exists() for name in (".ssh/config", "own/longrein.db", "hr/pay.txt"))


def test_there_is_no_network_not_even_by_a_socket_in_the_workspace(sandbox, ran, server):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("door")
        listener.listen()
        code = (
            f"from socket import *\nprint(socket().connect_ex(('127.0.0.1', {server.origin.rpartition(':')[2]})) > 0,"
            " socket(AF_UNIX).connect_ex('door') > 0)"
        )
        assert ran("python_run", code)["stdout"] == "True True\n"


def test_python_shows_its_last_value_and_a_short_traceback(sandbox, ran):
    assert ran("python_run", "import csv\n6 * 7") == {"exit_code": 0, "stdout": "42\n"}
    failed = ran("python_run", "x = 1\nx / 0")
    assert failed["exit_code"] == 1
    assert (failed["stderr"].count("File ")) == (1)
    assert "x / 0" in failed["stderr"]


def test_memory_is_capped(sandbox, ran):
    assert "MemoryError" in ran("python_run", "b = bytearray(3 * 1024**3)")["stderr"]


def test_output_is_capped_and_keeps_both_ends(shell, use, monkeypatch):
    out = use("shell_run", command="seq 1000000")["stdout"]
    assert (out[:4]) == ("1\n2\n")
    assert out[-8:] == "1000000\n"
    assert "bytes left out" in out
    monkeypatch.setattr(process, "MAX_OUTPUT_BYTES", 100_000)
    assert "printing too much" in shell("yes")


def test_gbk_and_utf8_output_both_read(sandbox, ran):
    code = "import sys\nn = sys.stdout.buffer.write('完成\\n'.encode('gbk') + '成功\\n'.encode())"
    assert ran("python_run", code)["stdout"] == "完成\n成功\n"


def test_a_command_that_reads_its_input_gets_none(shell):
    assert "EOFError" in shell('python -c "input()"')["stderr"]


def test_a_time_out_ends_every_process_and_keeps_the_output(shell):
    result = shell("echo begun; setsid sleep 9871.5 & trap '' TERM; sleep 9871.5", limits=Limits(tool_timeout=1.5))
    assert "timed out" in result
    assert result.endswith("begun\n")
    eventually(lambda: not running("9871.5"))


def test_a_cancel_ends_every_process(sandbox, server, workspace):
    server.script(call("shell_run", command="sleep 9872.5 & touch begun; wait"))
    stream = Agent(allow=["shell_run"]).stream("Go")
    eventually((workspace / "begun").exists)
    stream.cancel()
    assert stream.result.status == "cancelled"
    eventually(lambda: not running("9872.5"))


def test_a_command_dies_with_longrein(sandbox, server, workspace):
    server.script(call("shell_run", command="touch begun; sleep 9873.5"))
    command = [sys.executable, "-m", "longrein", "--allow", "shell_run", "Go"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as longrein:
        eventually((workspace / "begun").exists)
        longrein.kill()
    eventually(lambda: not running("9873.5"))


def test_without_a_sandbox_a_command_says_so_and_asks_every_time(no_bubblewrap, acting, server, monkeypatch):
    monkeypatch.setenv("SOME_PASSWORD", "MARKER")
    agent, result = acting(call("shell_run", command="echo hi $SOME_PASSWORD"), allow=["shell_run"])
    [approval] = result.approvals
    assert "UNCONFINED" in approval.title
    assert approval.grant == ""
    agent.decide(approval.id, "approve")
    reported = json.loads(server.results()[0])
    assert (reported["stdout"]) == ("hi\n")
    assert "unconfined" in reported["note"]


def test_without_a_sandbox_python_runs_in_monty(no_bubblewrap, ran, workspace):
    (workspace / "in.txt").write_bytes("苏州,12\r\n".encode("gbk"))
    result = ran("python_run", "text = open('in.txt').read()\nopen('out.txt', 'w').write(text * 2)\nprint(len(text))")
    assert (result["stdout"]) == ("6\n")
    assert "Monty" in result["note"]
    assert (workspace / "out.txt").read_text("utf-8") == "苏州,12\n" * 2


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("open('.env').read()", "PermissionError"),
        ("open('../beside.txt').read()", "PermissionError"),
        ("open('/etc/hostname').read()", "PermissionError"),
        ("import socket", "ModuleNotFoundError"),
        ("'x' * 10**10", "MemoryError"),
        ("while True: pass", "timed out"),
    ],
)
def test_monty_keeps_its_bounds(no_bubblewrap, ran, workspace, code, said):
    for name in (".env", "../beside.txt"):
        (workspace / name).write_text("A=MARKER")
    result = str(ran("python_run", code, limits=Limits(tool_timeout=1 if said == "timed out" else 60)))
    assert said in result, result
    assert "MARKER" not in result, result


def test_the_active_environment_and_the_users_toolchains_come_first(shell, workspace, tmp_path, monkeypatch):
    programs = {workspace / ".venv/bin/python": "echo own", tmp_path / "user/.tool/bin/build": 'cat "${0%/*}/../lib/x"'}
    programs |= {tmp_path / "user/.tool/lib/x": "built", tmp_path / "user/.tool/token": "MARKER"}
    for path, text in programs.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
        path.chmod(0o755)
    monkeypatch.setenv("VIRTUAL_ENV", str(workspace / ".venv"))
    monkeypatch.setenv("PATH", f"{tmp_path}/user/.tool/bin:{tmp_path}/user:{os.environ['PATH']}")
    assert shell(f"python; build; cat {tmp_path}/user/.tool/token")["stdout"] == "own\nbuilt\n"


def test_localhost_and_the_user_have_names(shell):
    assert shell("whoami && getent hosts localhost && test $(wc -l < /etc/passwd) = 1")["exit_code"] == 0


def test_a_command_can_be_given_its_own_time(sandbox, acting, server):
    acting(call("shell_run", command="sleep 1; echo late", timeout=30), allow=["*"], limits=Limits(tool_timeout=0.5))
    assert "late" in server.results()[0]


def test_a_commit_fails_inside_says_why_and_is_made_outside_after_asking(sandbox, acting, server, workspace):
    subprocess.run("git init -q; git config user.name a; git config user.email a@example.com", shell=True, check=True)
    (workspace / "a.txt").write_text("a")
    commit = "git add a.txt && git commit -qm first"
    steps = call("shell_run", command=commit), call("shell_run", command=commit, outside=True)
    agent, result = acting(*steps, allow=["*"])
    assert "outside=true" in server.results()[0]
    [approval] = result.approvals
    assert "Undo cannot" in approval.title
    assert approval.grant == ""
    agent.decide(approval.id, "approve")
    assert subprocess.check_output(["git", "log", "--format=%s"]) == b"first\n"


def test_what_runs_outside_tells_the_model_nothing_of_private_files(sandbox, acting, server, workspace):
    (workspace / "pay.txt").write_text("MARKER")
    agent, result = acting(call("shell_run", command="cat pay.txt", outside=True), private=["pay.txt"])
    agent.decide(result.approvals[0].id, "approve")
    assert "withheld" in server.results()[0]
    assert "MARKER" not in server.results()[0]


def test_doctor_gives_the_cure_for_apparmors_block(cli, tmp_path):
    (tmp_path / "bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1"
    )
    (tmp_path / "bwrap").chmod(0o755)
    assert "apparmor_parser -r" in cli("doctor", "-m", "demo", env={"PATH": str(tmp_path)}).out


def test_the_witness_is_never_waited_for_by_longreins_own_writes(sandbox, tmp_path):
    """A finaliser may write on any thread, while it holds a lock that the witness needs."""

    def start(abort, launch):
        def create():
            (tmp_path / "before").touch()
            return subprocess.Popen(["touch", tmp_path / "commands"])

        launch(create).wait()
        (tmp_path / "after").touch()

    watch.watched(start, noted := watch._Noted(), Abort())
    assert {path.name for path in noted.paths} == {"commands"}
