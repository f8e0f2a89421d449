"""The log: durability, leases, and intent before outcome."""

import os
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from scripted_server import call, calls

from longrein import Agent, Limits, SessionBusyError, StoreError, tool
from longrein.core import events as ev
from longrein.store import log, migrations
from longrein.store.log import SqlStore
from longrein.testing import ScriptedModel


def sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def test_the_intent_is_committed_before_the_tool_acts(server):
    def look():
        return type(SqlStore("log.db").read("s")[-1]).__name__

    server.script(call("look"), "Done.")
    agent = Agent(tools=[look], store="log.db")
    agent.run("Go", session="s")
    assert server.results() == ["ToolStarted"]
    assert [event.__struct_config__.tag for event in agent.events("s")] == [
        *("run_started", "configured", "model_requested", "warned", "model_replied", "tool_started", "tool_finished"),
        *("model_requested", "model_replied", "run_ended"),
    ]


def test_the_prefix_is_logged_once_and_stays_the_same(agent, server):
    server.script(call("now"), "Noon.", "Yes.")
    for text in ("Time?", "Sure?"):
        agent.run(text, session="s")
    assert sum(isinstance(event, ev.Configured) for event in agent.events("s")) == 1
    first, second, third = (request["messages"] for request in server.requests)
    assert second[: len(first)] == first
    assert third[: len(second)] == second


CRASHING_TOOLS = """
import os, pathlib
from longrein import tool

def act(name):
    with open("effects", "a") as file:
        file.write(name + " ")
    if name == os.environ.get("DIE_IN"):
        os._exit(9)
    return name + " done"

@tool(read_only=True)
def look():
    return act("look")

@tool
def pay():
    return act("pay")
"""


@pytest.mark.parametrize(
    ("die_in", "effects", "last"), [("look", "look look pay ", "pay done"), ("pay", "look pay ", "outcome is unknown")]
)
def test_after_a_crash_only_a_read_only_call_runs_again(server, cli, workspace, die_in, effects, last):
    from longrein.engine.tool_files import load_tools

    (workspace / "tools.py").write_text(CRASHING_TOOLS)
    server.script(calls(("look", {}), ("pay", {})), "Done.")
    assert cli("--tool-file", "tools.py", "--session", "s", "Go", env={"DIE_IN": die_in}).code == 9
    agent = Agent(tools=load_tools("tools.py"))
    run_id = agent.events("s")[0].run_id
    assert agent.resume(run_id).answer == agent.resume(run_id).answer == "Done."
    assert (workspace / "effects").read_text() == effects
    assert last in server.results()[1]


def test_a_new_question_closes_a_crashed_run(server, cli, workspace):
    (workspace / "tools.py").write_text(CRASHING_TOOLS)
    server.script(call("pay"), "Moved on.")
    cli("--tool-file", "tools.py", "Go", env={"DIE_IN": "pay"})
    assert cli("-c", "Never mind").out == "Moved on.\n"
    assert "outcome is unknown" in server.results()[0]


def test_a_session_has_one_writer_and_another_process_can_cancel_it(server, cli):
    started = threading.Event()
    server.script(call("hang"))
    agent = Agent(tools=[tool(lambda: (started.set(), server.hang()), name="hang")])
    stream = agent.stream("Go", session="s")
    assert started.wait(20)
    with pytest.raises(SessionBusyError):
        agent.run("Me too", session="s")
    other = cli("--session", "s", "Me too")
    assert other.code == 1
    assert f"in use by process {os.getpid()}" in other.err
    run_id = agent.events("s")[0].run_id
    subprocess.run([sys.executable, "-c", f"import longrein; assert longrein.Agent().cancel({run_id!r})"], check=True)
    assert stream.result.status == "cancelled"
    assert not agent.cancel(run_id)


def test_a_writer_that_lost_its_lease_cannot_append(monkeypatch):
    monkeypatch.setattr(log, "LEASE_SECONDS", -1)
    stalled, successor = SqlStore("log.db"), SqlStore("log.db")
    old, new = stalled.acquire("s", "."), successor.acquire("s", ".")
    with pytest.raises(SessionBusyError, match="taken over"):
        stalled.append(old, [ev.Nudged("late", "x", seq=1)])
    successor.append(new, [ev.Nudged("on time", "x", seq=1)])
    assert [event.kind for event in stalled.read("s")] == ["on time"]


def test_an_append_is_all_or_nothing():
    store = SqlStore("log.db")
    lease = store.acquire("s", ".")
    with pytest.raises(StoreError):
        store.append(lease, [ev.RunStarted("a", Limits(), seq=1, run_id="r"), ev.Nudged("same seq", "x", seq=1)])
    assert store.read("s") == []
    assert (store.status_of("r")) is None


def test_many_can_open_a_new_store_at_once():
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda _: Agent(ScriptedModel("Hi."), store="log.db").run("Go").answer, range(8))
    assert list(answers) == ["Hi."] * 8
    assert os.stat("log.db").st_mode & 0o077 == 0


def test_a_later_format_is_reached_by_migration_and_refused_by_an_earlier_version(monkeypatch):
    Agent(ScriptedModel("Hi."), store="log.db").run("Go", session="s")
    with monkeypatch.context() as later:
        later.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, ("notes", ("CREATE TABLE later (text)",))))
        assert SqlStore("log.db").read("s")[0].input == "Go"
    assert sql("log.db", "SELECT * FROM later") == []
    with pytest.raises(StoreError, match="newer Longrein"):
        SqlStore("log.db")


def test_a_file_that_is_not_a_store_is_left_alone(workspace):
    sql("theirs.db", "CREATE TABLE sales (amount)")
    (workspace / "text.db").write_text("not a database " * 20)
    for name, cause in (("theirs.db", "another program's"), ("text.db", "not a database")):
        before = (workspace / name).read_bytes()
        with pytest.raises(StoreError, match=cause):
            SqlStore(name)
        assert (workspace / name).read_bytes() == before


def test_a_damaged_event_is_named_and_not_skipped():
    Agent(ScriptedModel("Hi."), store="log.db").run("Go", session="s")
    sql("log.db", "UPDATE events SET body = '{' WHERE seq = 3")
    with pytest.raises(StoreError, match="Event 3"):
        SqlStore("log.db").read("s")


def test_a_store_of_format_1_opens_whole(workspace, server):
    """The fixture is a dump of a real store. Never change it: add one for each later format."""
    dump = (Path(__file__).parents[1] / "fixtures/store-1.sql").read_text("utf-8")
    with closing(sqlite3.connect("../old.db")) as db:
        db.executescript(dump.replace("/WORKSPACE", str(workspace)))
    (workspace / "a.txt").write_text("two")
    (workspace / "a.txt").chmod(0o644)
    server.script(then="Done.")
    agent = Agent(store="../old.db")
    first, waiting = (event.run_id for event in agent.events("s") if isinstance(event, ev.RunStarted))
    assert agent.resume(first).answer == "改好了。"
    assert agent.resume(first).usage.input_tokens == 600
    assert agent.decide(agent.resume(waiting).approvals[0].id, "deny").answer == "Done."
    assert agent.undo(first).restored == ("a.txt",)
    assert (workspace / "a.txt").read_text() == "one"
    agent.run("我住在哪里？")
    assert "我住在苏州" in server.requests[-1]["messages"][1]["content"]
