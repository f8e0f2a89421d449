"""A workspace that an editor and other sessions use too: no work is lost, and none of theirs is undone."""

import hashlib
import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from waiting import eventually

from longrein import Agent, UndoError, tool
from longrein.formats.text_file import TextFile
from longrein.guards.undo import entries
from longrein.machine.sandbox import bubblewrap
from longrein.testing import ScriptedModel, call


def agent_for(*steps, **options):
    return Agent(ScriptedModel(*steps, "Done."), allow=["*"], **options)


def texts(workspace):
    return {file.name: file.read_text() for file in workspace.iterdir() if file.is_file()}


@pytest.fixture
def paused(sandbox, workspace):
    """Runs a command with a pause in it, in which `meanwhile` is called. Gives the function that undoes it."""

    def run(first, meanwhile, then="true"):
        command = f"{first}; sleep 0.3; mkdir paused; until [ -d go ]; do sleep 0.02; done; {then}"
        agent = agent_for(call("shell_run", command=command))
        stream = agent.stream("Go")
        eventually((workspace / "paused").exists)
        meanwhile()
        (workspace / "go").mkdir()
        assert stream.result.status == "ok"
        return lambda **options: agent.undo(stream.result.run_id, **options)

    return run


def test_undo_leaves_what_others_did_during_a_command(paused, workspace):
    for name in ("thesis.txt", "old.txt", "own.txt"):
        (workspace / name).write_text("first")

    def meanwhile():
        (workspace / "thesis.txt").write_text("from an editor")
        (workspace / "old.txt").unlink()
        assert agent_for(call("files_write", path="report.md", content="another's")).run("Go").status == "ok"

    done = paused("echo more >> own.txt; echo new > made.txt", meanwhile)()
    assert done.set_aside == ()
    assert texts(workspace) == {"thesis.txt": "from an editor", "own.txt": "first", "report.md": "another's"}


def test_undo_goes_back_to_what_an_editor_saved_before_the_command_came_to_the_file(paused, workspace):
    (workspace / "a.txt").write_text("first")
    paused("true", lambda: (workspace / "a.txt").write_text("saved"), then="echo over > a.txt")()
    assert texts(workspace) == {"a.txt": "saved"}


@pytest.mark.parametrize("then", ["true", "echo more >> a.txt"])
def test_undo_refuses_where_an_editor_saved_over_the_commands_work(paused, workspace, then):
    (workspace / "a.txt").write_text("first")
    undo = paused("sed -i s/first/second/ a.txt", lambda: (workspace / "a.txt").write_text("saved"), then)
    with pytest.raises(UndoError, match=r"a\.txt"):
        undo()
    undo(force=True)
    assert texts(workspace)["a.txt"] == "first"
    assert texts(workspace)["a.txt.before-undo"].startswith("saved")


def test_a_file_that_a_command_holds_open_is_its_own_to_the_end(paused, workspace):
    paused("exec 3> log.txt; echo one >&3", lambda: None, then="echo two >&3")()
    assert texts(workspace) == {}


def test_where_nothing_watches_undo_keeps_both_versions(paused, workspace, monkeypatch):
    monkeypatch.setattr(bubblewrap, "_can_watch", lambda program: False)
    (workspace / "a.txt").write_text("first")
    done = paused("true", lambda: (workspace / "a.txt").write_text("saved"))()
    assert done.set_aside == ("a.txt.before-undo",)
    assert texts(workspace) == {"a.txt": "first", "a.txt.before-undo": "saved"}


def test_processes_that_edit_one_file_lose_no_edit(workspace, tmp_path):
    (workspace / "todo.txt").write_text("".join(f"[ ] {number}.\n" for number in range(30)))
    program = """if True:
        import sys
        from longrein import Agent
        from longrein.testing import ScriptedModel, call
        numbers = range(int(sys.argv[1]), 30, 3)
        edits = [call("files_edit", path="todo.txt", old=f"[ ] {n}.", new=f"[x] {n}.") for n in numbers]
        print(flush=True), input()
        Agent(ScriptedModel(*edits, "Done."), allow=["*"], store=sys.argv[2]).run("Tick them")"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    commands = ([sys.executable, "-c", program, str(first), tmp_path / f"{first}.db"] for first in range(3))
    processes = [subprocess.Popen(command, **pipes) for command in commands]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        os.write(process.stdin.fileno(), b"\n")
    for process in processes:
        process.communicate()
    assert (workspace / "todo.txt").read_text().count("[x]") == 30


def test_a_file_is_not_replaced_if_it_has_changed_since_the_model_read_it(workspace):
    (workspace / "a.txt").write_text("first")

    def late(request):
        (workspace / "a.txt").write_text("first, and more")
        return call("files_write", path="a.txt", content="FIRST")

    read, write = call("files_read", path="a.txt"), call("files_write", path="a.txt", content="FIRST, AND MORE")
    result = agent_for(read, late, read, write, call("files_write", path="a.txt", content="last")).run("Go")
    assert [each.ok for each in result.tool_calls] == [True, False, True, True, True]


def during_an_edit(monkeypatch, action):
    """The edit is worked out once for the policy, and then again to be made."""
    replaced, times = TextFile.replaced, []

    def replaced_slowly(self, *arguments):
        times.append(1)
        if len(times) == 2:
            action()
        return replaced(self, *arguments)

    monkeypatch.setattr(TextFile, "replaced", replaced_slowly)


def test_an_edit_gives_way_to_a_save_that_comes_while_it_is_worked_out(workspace, monkeypatch):
    (workspace / "a.txt").write_text("first")
    during_an_edit(monkeypatch, lambda: (workspace / "a.txt").write_text("saved"))
    agent = agent_for(call("files_edit", path="a.txt", old="first", new="second"))
    result = agent.run("Go")
    assert not result.tool_calls[0].ok
    assert agent.undo(result.run_id).restored == ()
    assert texts(workspace) == {"a.txt": "saved"}


def test_an_edit_that_is_cancelled_midway_never_lands(workspace, monkeypatch):
    (workspace / "a.txt").write_text("first")
    begun, cancelled = threading.Event(), threading.Event()
    during_an_edit(monkeypatch, lambda: (begun.set(), cancelled.wait(30)))
    stream = agent_for(call("files_edit", path="a.txt", old="first", new="second")).stream("Go")
    begun.wait(30)
    stream.cancel()
    cancelled.set()
    assert stream.result.status == "cancelled"
    assert texts(workspace) == {"a.txt": "first"}


def test_a_cancel_waits_for_a_users_tool_that_changes_a_file(workspace):
    begun = threading.Event()

    @tool(changes_workspace=lambda arguments: "a.txt")
    def slow():
        begun.set()
        time.sleep(0.3)
        (workspace / "a.txt").write_text("late")

    agent = agent_for(call("slow"), tools=[slow])
    stream = agent.stream("Go")
    begun.wait(30)
    stream.cancel()
    assert agent.undo(stream.result.run_id).removed == ("a.txt",)


def test_a_later_turn_reads_and_copies_only_what_has_changed(sandbox, workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(entries, "_COARSEST_CLOCK_NS", 0)
    for number in range(20):
        (workspace / f"{number}.jpg").write_bytes(os.urandom(100))
    agent_for(call("shell_run", command="ls")).run("Go")
    (workspace / "3.jpg").write_bytes(b"retouched")
    read, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(
        hashlib, "file_digest", lambda file, how: read.append(Path(file.name).name) or file_digest(file, how)
    )
    agent_for(call("shell_run", command="ls")).run("Go")
    assert read == ["3.jpg"]
    with closing(sqlite3.connect(tmp_path / "home/longrein.db")) as store:
        assert store.execute("SELECT count(*) FROM copies").fetchone() == (21,)  # with the list of them


def test_deleting_a_session_drops_the_copies_of_its_workspace(sandbox, workspace, tmp_path, cli):
    (workspace / "a.txt").write_text("first")
    cli("sessions", "delete", agent_for(call("shell_run", command="ls")).run("Go").session_id)
    with closing(sqlite3.connect(tmp_path / "home/longrein.db")) as store:
        assert store.execute("SELECT count(*) FROM copies").fetchone() == (0,)


def test_files_behind_thousands_of_others_are_found_and_a_listing_stays_short(workspace, use):
    for folder in ("photos", "reports/2026"):
        (workspace / folder).mkdir(parents=True)
    for number in range(20_500):
        (workspace / f"photos/{number}.jpg").touch()
    (workspace / "reports/2026/sales.csv").write_text("a,b\n1,2\n")
    assert use("sql_query", sql="SELECT * FROM sales")["rows"] == [[1, 2]]
    assert "1| a,b" in use("files_read", path="sales.csv")
    assert "And 20,300 more: 20,300 .jpg" in use("files_list", subdir="photos")
