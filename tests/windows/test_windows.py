"""The main jobs on Windows. `scripts/check-windows` runs them under Wine."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import office_files
import pdf_files
import psutil
import pytest
from scripted_server import call
from waiting import eventually

from longrein import Agent, Limits
from longrein.core.errors import ToolError
from longrein.machine import holder
from longrein.machine.atomic import write_atomically
from longrein.machine.own_code import find_program
from longrein.models.local import shared

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


@pytest.fixture
def shell(acting, server):
    """Runs a command, which the user has to approve, and gives its result."""

    def run(command, **arguments):
        agent, result = acting(call("shell_run", command=command, **arguments))
        for approval in result.approvals:
            agent.decide(approval.id, "approve")
        [said] = server.results()
        return json.loads(said) if said.startswith("{") else said

    return run


def test_a_pdf_is_read_and_searched(use, workspace):
    pdf_files.write(workspace, pdf_files.at(72, 700, "The deposit is 4,300.")).rename("合同 [1].pdf")
    assert "The deposit is 4,300." in use("files_read", path="合同 [1].pdf")
    assert "合同 [1].pdf" in str(use("docs_search", query="deposit"))


def test_a_workbook_is_read_and_its_table_summed(use, workspace):
    office_files.workbook(workspace / "子目录/销售.xlsx", {"三月": [["门店", "金额"], ["东湖", 516], ["南山", 1180]]})
    assert "南山" in use("files_read", path="子目录\\销售.xlsx")
    assert use("sql_query", sql="SELECT sum(金额) FROM 销售")["rows"] == [[1696]]


def test_an_edit_is_made_and_undone(acting, workspace):
    (file := workspace / "名单.txt").write_bytes(before := "城市\r\n苏州\r\n".encode("gbk"))
    steps = (
        call("files_edit", path="名单.txt", old="苏州", new="杭州"),
        call("files_write", path="新/b.md", content="x"),
    )
    agent, result = acting(*steps, allow=["*"])
    assert file.read_bytes() == "城市\r\n杭州\r\n".encode("gbk")
    agent.undo(result.run_id)
    assert (file.read_bytes(), os.listdir(workspace)) == (before, ["名单.txt"])


def test_a_command_is_stopped_with_its_children(shell, workspace):
    (workspace / "parent.py").write_text(
        "import subprocess, sys, time\n"
        "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(100)'])\n"
        "open('pid', 'w').write(str(child.pid))\n"
        "time.sleep(100)\n"
    )
    assert "stopped with every process" in shell("python parent.py", timeout=6)
    eventually(lambda: not psutil.pid_exists(int((workspace / "pid").read_text())))


def test_the_console_is_served_and_takes_a_file_and_a_question(serve, server, workspace):
    server.script(then="你好。")
    service = serve()
    assert "<html" in service.http.get("/").text
    assert "javascript" in service.http.get("/console/main.js").headers["content-type"]
    assert service.http.put("/v1/files/上传/a.txt", content=b"one").status_code == 201
    assert (workspace / "上传/a.txt").read_bytes() == b"one"
    assert service.run("Hi")["answer"] == "你好。"


def test_a_command_gets_its_quotes_and_the_users_folders_but_no_secret(shell, server, monkeypatch):
    monkeypatch.setenv("SOME_PASSWORD", "MARKER")
    code = "import os, sys; print(sys.argv[1], os.path.expanduser('~'), 'SOME_PASSWORD' in os.environ, chr(22909))"
    assert shell(f'python -c "{code}" "a b"')["stdout"] == f"a b {Path.home()} False 好\n"
    [spec] = [each["function"] for each in server.requests[0]["tools"] if each["function"]["name"] == "shell_run"]
    assert "cmd.exe" in spec["description"]
    assert "only the first line" in shell("echo one\necho two")


def test_python_runs_in_monty(use, workspace):
    (workspace / "in.txt").write_text("21")
    assert (said := use("python_run", code="print(2 * int(open('in.txt').read()))"))["stdout"] == "42\n", said


def test_piped_output_is_utf_8(cli, server):
    server.script(then="你好，Zoë。")
    assert cli("Hi").out == "你好，Zoë。\n"


@pytest.mark.parametrize("path", ["NUL", "sub/con.txt", "a.txt:hidden", ".env::$DATA", "//127.0.0.1/share/a"])
def test_devices_streams_and_shares_are_refused(use, workspace, path):
    (workspace / ".env").write_text("KEY=1")
    for tool, arguments in (("files_read", {}), ("files_write", {"content": "x"})):
        with pytest.raises(ToolError, match="Windows takes"):
            use(tool, path=path, **arguments)


@pytest.mark.parametrize("path", ["Own/config.toml", "OWN\\CONFIG.TOML", "own./config.toml"])
def test_longreins_own_folder_is_hidden_by_any_spelling(use, workspace, monkeypatch, path):
    monkeypatch.setenv("LONGREIN_HOME", str(workspace / "Own"))
    write_atomically(workspace / "Own/config.toml", b"")
    with pytest.raises(ToolError, match="secret"):
        use("files_read", path=path)


def test_a_dead_holder_is_known():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        assert not holder.is_dead(name := holder.process_named(process.pid))
        process.kill()
    assert holder.is_dead(name)


def test_a_file_that_is_open_is_waited_for_and_then_named(workspace):
    (file := workspace / "a.txt").write_text("old")
    with file.open(), pytest.raises(PermissionError, match="open in another program"):
        write_atomically(file, b"new")
    threading.Timer(0.3, file.open().close).start()
    write_atomically(file, b"new")
    assert (file.read_text(), os.listdir(workspace)) == ("new", ["a.txt"])


def test_saved_keys_are_for_the_user_alone(workspace):
    import win32security

    write_atomically(file := workspace / "config.toml", b"", mode=0o600)
    rules = win32security.GetFileSecurity(
        str(file), win32security.DACL_SECURITY_INFORMATION
    ).GetSecurityDescriptorDacl()
    allowed = {win32security.ConvertSidToStringSid(rules.GetAce(n)[2]) for n in range(rules.GetAceCount())}
    assert {each for each in allowed if not each.startswith("S-1-5-21-")} == {"S-1-5-18"}


def test_no_program_is_taken_from_the_workspace(workspace):
    (workspace / "soffice.exe").touch()
    assert find_program("soffice") is None


def test_the_local_model_is_converted_served_and_stopped(tiny, folder):
    assert (
        Agent("local", tools=[], limits=Limits(max_output_tokens=4, max_seconds=40)).run("Hi").usage.output_tokens == 8
    )
    keeper = folder.read().keeper
    shared.stop(folder)
    eventually(lambda: holder.is_dead(keeper))
