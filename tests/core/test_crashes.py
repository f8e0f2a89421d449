"""A crash at any point loses nothing and repeats nothing."""

import itertools
import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest
from scripted_server import call, calls
from waiting import eventually

from longrein import Agent, SessionBusyError, UndoError, tool
from longrein.core import events as ev
from longrein.engine.agent import runner_of
from longrein.store.log import SqlStore

STEPS = (
    calls(("look", {"at": "a"}), ("look", {"at": "b"}), ("pay", {"who": "first"})),
    call("files_edit", path="a.txt", old="one", new="one+"),
    call("pay", who="second"),
    "Done.",
)


class Crash(BaseException):
    pass


def by_history(body):
    return STEPS[sum(message["role"] == "assistant" for message in body["messages"])]


@pytest.mark.parametrize("committed", [False, True], ids=["before the commit", "after it"])
def test_a_crash_at_every_effect_boundary(server, workspace, tmp_path, monkeypatch, committed):
    """Every effect lies between two commits, so these are all the places where a crash can differ."""
    server.script(then=by_history)
    append, paid, outcomes = SqlStore.append, [], set()
    tools = [tool(lambda at: at, name="look", read_only=True), tool(lambda who: paid.append(who), name="pay")]

    def finish(agent):
        store = runner_of(agent).store
        run_id = store.unfinished_run("s") or store.latest_run(str(workspace))
        result = agent.resume(run_id) if run_id else agent.run("Go", session="s")
        return agent.decide(result.approvals[0].id, "approve") if result.approvals else result

    for fatal in itertools.count():
        commits, paid[:] = itertools.count(), []
        (workspace / "a.txt").write_text("one")
        options = {"tools": [*tools, "files_edit"], "store": tmp_path / f"{fatal}.db"}

        def dying(store, lease, events, commits=commits, fatal=fatal):
            number = next(commits)
            if number < fatal + committed:
                append(store, lease, events)
            if number >= fatal:  # and at every later one: a dead process cleans nothing up
                raise Crash

        with monkeypatch.context() as patch, suppress(Crash), Agent(**options) as doomed:
            patch.setattr(SqlStore, "append", dying)
            finish(doomed)
            break
        with Agent(**options) as agent:
            kept = agent.events("s")
            result = finish(agent)
            log = agent.events("s")
            assert result.answer == "Done."
            assert log[: len(kept)] == kept

            told = [event.outcome for event in log if isinstance(event, ev.ToolFinished)]
            done = [paid.count("first"), (workspace / "a.txt").read_text().count("+"), paid.count("second")]
            assert len(told) == 5
            assert told[:2] == ["ok", "ok"]
            outcomes |= set(zip(told[2:], done, strict=True))

            with suppress(UndoError):  # where the crash left a doubt, it wants force
                agent.undo(result.run_id)
            agent.undo(result.run_id, force=True)
            assert (workspace / "a.txt").read_text() == "one"
    assert fatal > 20
    assert {("ok", 1), ("unknown", 0 if committed else 1)} <= outcomes <= {("ok", 1), ("unknown", 0), ("unknown", 1)}


@pytest.fixture
def under_way(server, workspace, tmp_path):
    """A real process, in the middle of a tool with a side effect."""
    (tmp_path / "tools.py").write_text(
        "import time\ndef pay():\n    with open('ledger', 'a') as file:\n        file.write('x')\n    time.sleep(600)\n"
    )
    server.script(call("pay"), then="Checked.")
    command = [sys.executable, "-m", "longrein", "--session", "s", "--tool-file", "../tools.py", "Pay"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: (workspace / "ledger").exists() and (workspace / "ledger").read_text())
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("command", ["resume", "-c"])
def test_after_kill_9_the_run_goes_on_and_the_model_is_told(cli, server, workspace, under_way, command):
    under_way.kill()
    under_way.wait()
    assert (cli(command).out) == ("Checked.\n")
    assert ((workspace / "ledger").read_text()) == ("x")
    assert "outcome is unknown" in server.results()[0]


def test_a_second_process_cannot_act_on_the_session(cli, workspace, under_way):
    for arguments in (["resume"], ["-c", "More"], ["sessions", "delete", "s"]):
        done = cli(*arguments)
        assert done.code == 1
        assert f"in use by process {under_way.pid}" in done.err
    with pytest.raises(SessionBusyError):
        Agent().run("More", session="s")
    assert (workspace / "ledger").read_text() == "x"


def test_a_full_disk_is_named_and_the_run_resumes(cli, server, workspace):
    """A limit on file size fails a write as a full disk does, and needs no mount."""
    (workspace / "big.txt").write_text("\n".join(f"{n} " * 20 for n in range(3000)))
    reads = [call("files_read", path="big.txt", start_line=100 * n + 1) for n in range(20)]
    server.script(then=lambda body: [*reads, "Done."][sum(m["role"] == "assistant" for m in body["messages"])])
    full = subprocess.run(
        [sys.executable, "-m", "longrein", "Go"],
        input="",
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000)),
    )
    assert full.returncode == 1
    assert "disk may be full" in full.stderr
    assert "Traceback" not in full.stderr
    with closing(sqlite3.connect(f"{os.environ['LONGREIN_HOME']}/longrein.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    resumed = cli("resume", "--json").json()
    assert (resumed["answer"]) == ("Done.")
    assert len(resumed["tool_calls"]) == 20


TIDY = "mkdir kept; mv old-* kept; for n in 1 2 3; do echo more >> log-$n.txt; done; rm stale.txt; echo new > new.txt"
# The process kills itself as it is about to make its Nth change to the workspace.
DYING = """
import itertools, os, sys
from longrein.cli.main import main
from longrein.tools import effects

make, count, fatal = effects._make, itertools.count(), int(sys.argv.pop(1))
effects._make = lambda *arguments: os.kill(os.getpid(), 9) if next(count) == fatal else make(*arguments)
main()
"""


@pytest.mark.parametrize("fatal", [0, 2, 5, 7])
def test_a_kill_while_an_overlay_is_applied(cli, sandbox, server, workspace, fatal):
    def files():
        return {str(each.relative_to(workspace)): each.read_text() for each in workspace.rglob("*") if each.is_file()}

    for name in ("old-1.txt", "old-2.txt", "log-1.txt", "log-2.txt", "log-3.txt", "stale.txt"):
        (workspace / name).write_text(f"{name}\n")
    before = files()
    server.script(call("shell_run", command=TIDY), then="Tidied.")
    [approval] = cli("--json", "Tidy").json()["approvals"]
    assert subprocess.run([sys.executable, "-c", DYING, str(fatal), "approve", approval["id"]]).returncode == -9
    assert {text.partition("\n")[0] for text in files().values()} >= set(before)

    assert cli("resume").out == "Tidied.\n"
    assert "Removed 1: stale.txt" in server.results()[0]
    logs = {f"log-{n}.txt": f"log-{n}.txt\nmore\n" for n in (1, 2, 3)}
    assert files() == logs | {"kept/old-1.txt": "old-1.txt\n", "kept/old-2.txt": "old-2.txt\n", "new.txt": "new\n"}
    assert cli("undo", "--force").code == 0
    assert {name: text for name, text in files().items() if "before-undo" not in name} == before
