"""What is erased is gone from the disk, and what is forgotten reaches no model again."""

import threading

import pytest
from prompt_toolkit.history import FileHistory

from longrein import Agent
from longrein.core.abort import Abort
from longrein.engine.agent import runner_of
from longrein.kits.memory.erasure import forget
from longrein.testing import ScriptedModel, call

WORD = "zanzibar"
NOTE = f"My diagnosis is {WORD}."
USES = [call("sql_query", sql=f"SELECT * FROM pay WHERE name = '{WORD}'"), call("docs_search", query="name pay")]


def holding(folder, word=WORD):
    return [file.name for file in folder.rglob("*") if file.is_file() and word.encode() in file.read_bytes()]


@pytest.fixture
def pay(tmp_path_factory):
    (file := tmp_path_factory.mktemp("outside") / "pay.csv").write_text(f"name,pay\n{WORD},1\n")
    return file


@pytest.mark.parametrize(("user", "whole_user"), [(None, False), ("ana", False), ("ana", True)])
def test_erasure_leaves_no_word_and_takes_nobody_elses(pay, workspace, tmp_path, user, whole_user):
    (workspace / "shared.csv").write_text("name,pay\nlisbon,2\n")
    other = call("sql_query", sql="SELECT 'porto', * FROM shared")
    agent = Agent(ScriptedModel(other, "Done.", USES, call("delegate", task="Look"), USES[0], "Found.", "Done."))
    agent.run("Go", user="bo")
    result = agent.run(f"About {WORD}", user=user, attachments=[pay])
    assert {"index.db", "sql-audit.jsonl", "pay.csv"} <= set(holding(tmp_path))
    agent.delete_user(user) if whole_user else agent.delete_session(result.session_id)
    assert holding(tmp_path) == []
    assert {"index.db", "0.duckdb"} <= set(holding(tmp_path / "home", "lisbon"))
    assert "sql-audit.jsonl" in holding(tmp_path, "porto")
    assert pay.exists()


def test_the_audit_keeps_that_a_query_ran(workspace, tmp_path):
    (workspace / "pay.csv").write_text("name,pay\nA,1\n")
    agent = Agent(ScriptedModel(USES[0], "Done."))
    agent.delete_session((result := agent.run("Go")).session_id)
    assert f'"run_id":"{result.run_id}","outcome":"ok"' in (tmp_path / "home/sql-audit.jsonl").read_text()


def test_what_a_session_wrote_and_undid_leaves_the_index_even_of_a_renamed_workspace(tmp_path):
    (tmp_path / "first").mkdir()
    steps = [call("files_write", path="pay.csv", content=f"name,pay\n{WORD},1\n"), USES, "Done."]
    agent = Agent(ScriptedModel(*steps), workspace=tmp_path / "first")
    agent.undo((result := agent.run("Go")).run_id)
    (tmp_path / "first").rename(tmp_path / "second")
    Agent("demo", workspace=tmp_path / "second").delete_session(result.session_id)
    assert holding(tmp_path) == []


def test_a_copy_stays_while_another_session_has_it_or_once_it_is_changed(pay, workspace):
    agent = Agent(ScriptedModel(*["Kept."] * 3))
    first, second = (agent.run("Keep it", attachments=[pay]).session_id for _ in range(2))
    agent.delete_session(first)
    copy = workspace / "attachments/pay.csv"
    assert copy.exists()
    copy.write_text("name,pay\nmine,2\n")
    agent.delete_session(second)
    assert copy.read_text() == "name,pay\nmine,2\n"


def test_the_chats_history_of_lines_loses_those_of_the_session(tmp_path):
    agent = Agent(ScriptedModel("Fine."))
    session = agent.run(f"About\n{WORD}").session_id
    for line in ("Before", f"About\n{WORD}", "After"):
        FileHistory(tmp_path / "home/history").store_string(line)
    agent.delete_session(session)
    assert list(FileHistory(tmp_path / "home/history").load_history_strings()) == ["After", "Before"]


def test_erasing_a_user_stops_her_run_first(server, tmp_path):
    asked = threading.Event()
    server.script(lambda _: asked.set() or server.hang())
    stream = Agent().stream(f"About {WORD}", user="ana")
    assert asked.wait(30)
    Agent().delete_user("ana")
    assert stream.result.status == "cancelled"
    assert holding(tmp_path) == []


@pytest.mark.parametrize(
    "steps",
    [
        ["Hello."],
        [call("memory_search", query="diagnosis"), f"You told me: {NOTE.lower()}"],
        [call("memory_save", text="My diagnosis is pending", replaces="ID"), "Saved."],
    ],
    ids=["recalled", "found and quoted", "replaced"],
)
@pytest.mark.parametrize("then", ["goes on", "is forked", "is compacted"])
def test_a_forgotten_note_leaves_every_session_that_had_it(cli, tmp_path, steps, then):
    note = cli("memory", "add", NOTE).out.strip()
    cli("memory", "add", "I take tea")
    steps = [call(s.name, **s.arguments | {"replaces": note}) if "replaces" in str(s) else s for s in steps]
    model = ScriptedModel(*steps, *[lambda request: request.messages[0].text] * 3)
    agent, session = Agent(model), "s"
    agent.run("Hello", session=session)
    if then == "is forked":
        session = agent.fork(session)
    elif then == "is compacted":
        runner_of(agent).compact(session, Abort())
    cli("memory", "forget", note)
    agent.run("Hello again", session=session)
    assert WORD not in str(model.requests[-1].messages)
    assert "I take tea" in str(model.requests[-1].messages)
    assert holding(tmp_path) == []


def test_it_leaves_the_calls_that_it_was_copied_into(cli, tmp_path):
    note = cli("memory", "add", NOTE).out.strip()
    steps = [call("plan", items=[{"text": NOTE, "status": "done"}]), call("delegate", task=f"Mind this: {NOTE}")]
    Agent(ScriptedModel(*steps, "Minded.", "Done.")).run("Hello")
    cli("memory", "forget", note)
    assert holding(tmp_path) == []


def test_forgetting_a_note_of_one_word_leaves_that_word_in_the_conversation(cli):
    note = cli("memory", "add", "Python").out.strip()
    agent = Agent(model := ScriptedModel("Run python app.py", "Done."))
    agent.run("How do I start it?", session="s")
    cli("memory", "forget", note)
    agent.run("Thanks", session="s")
    assert [each.text for each in model.requests[-1].messages] == ["How do I start it?", "Run python app.py", "Thanks"]


def test_a_note_that_is_forgotten_during_a_run_is_gone_at_its_next_step(workspace):
    (workspace / "letter.txt").write_text(NOTE)

    def wait() -> None:
        forget(store, "", store.notes.latest(str(workspace), 1)[0].id)

    model = ScriptedModel(call("memory_save", text=NOTE), call("files_read", path="letter.txt"), call("wait"), "Done.")
    agent = Agent(model, tools=["memory_save", "files_read", wait])
    store = runner_of(agent).store
    assert agent.run(f"Remember: {NOTE}").status == "ok"
    assert [each.text for each in model.requests[-1].messages if WORD in str(each)] == [f"1| {NOTE}"]
