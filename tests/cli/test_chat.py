"""The chat in a real pseudo-terminal, read through a terminal emulator."""

import threading

import pexpect
import pytest
from scripted_server import Say, call, delta, drop_connection, finished, sse
from terminal import Terminal
from waiting import eventually


@pytest.fixture
def terminal():
    opened = []

    def open_terminal(*arguments):
        opened.append(Terminal(*arguments))
        return opened[-1]

    yield open_terminal
    for each in opened:
        each.process.close(force=True)


@pytest.fixture
def chat(server, terminal, monkeypatch):
    monkeypatch.setenv("PRICE_IN", "100")
    monkeypatch.setenv("PRICE_OUT", "0")
    chat = terminal()
    chat.ready()
    return chat


def asked(server):
    return [message["content"] for message in server.requests[-1]["messages"] if message["role"] == "user"]


def test_a_conversation_and_its_commands(chat, server, workspace):
    server.script(call("calculate", expression="2*3*4"), "**Result**: 2*3*4 is <b>24", "Second.", "Summary.", "Fresh.")
    chat.say("Sum?", "cost $0.02")
    assert '✓ calculate(expression="2*3*4") → {"result":24}\nResult: 2*3*4 is <b>24\nok · 2 steps' in chat.text
    chat.say("More?", "cost $0.01")
    chat.say("/context", "Tool results")
    chat.say("/save notes.md", "Saved to")
    chat.say("/save notes.md", "File exists")
    assert "Sum?" in (workspace / "notes.md").read_text()
    chat.say("/compact", "earlier messages summarised")
    chat.say("/reset", "new session")
    chat.say("/etc/hosts 是什么", "Fresh.")
    assert asked(server) == ["/etc/hosts 是什么"]
    chat.say("/cost", "cost $0.05")
    chat.say("/tools", "weather_forecast")
    chat.say("/help", "Alt-Enter")
    chat.say("/nope", "no command /nope")
    chat.say("/model openai", "Model: openai")
    chat.say("/model demo", "not a language model")
    chat.say("1+1", "1+1 = 2")
    chat.process.send("/quit\r")
    chat.process.expect(pexpect.EOF)
    assert chat.process.wait() == 0


def test_the_first_line_names_the_folder_from_home(server, terminal, workspace, monkeypatch):
    monkeypatch.setenv("HOME", str(workspace.parent))
    chat = terminal()
    chat.ready()
    assert chat.text.splitlines()[0].endswith(" · ~/work")


def test_text_shows_as_it_streams_and_a_retry_takes_it_back(chat, server):
    seen = threading.Event()
    server.script(
        sse(delta(content="Half an ans"), lambda: seen.wait(60), drop_connection), "Whole\x1b]0;owned\x07 answer."
    )
    chat.process.send("Go\r")
    chat.until("Half an ans")
    seen.set()
    chat.ready("Whole answer.")
    assert "Half an ans" not in chat.text
    assert b"owned" not in chat.raw


def test_ctrl_c_cancels_the_turn_and_the_session_goes_on(chat, server):
    server.script(sse(delta(content="Thinking aloud"), server.hang), "Still here.")
    chat.process.send("Go\r")
    chat.until("Thinking aloud")
    chat.process.sendintr()
    chat.ready("cancelled")
    chat.say("继续", "Still here.")
    assert asked(server) == ["Go", "继续"]


def test_f7_backspace_removes_one_chinese_character_and_history_recalls(chat, server):
    server.script("One.", "Two.")
    chat.say("天气好\x7f", "One.")
    assert asked(server) == ["天气"]
    assert "好" not in chat.text
    chat.say("\x1b[A", "Two.")
    assert asked(server) == ["天气", "天气"]


PASTE = "\x1b[200~第一行\n/exit\ny\x1b[201~"


def test_f8_a_paste_is_one_message_even_during_a_turn(chat, server):
    typed = threading.Event()
    server.script(sse(delta(content="One."), lambda: typed.wait(60), finished()), Say("Two."))
    chat.process.send(f"{PASTE}\r")
    chat.until("One.")
    chat.process.send(f"{PASTE}\r")
    typed.set()
    chat.ready("Two.")
    assert asked(server) == ["第一行\n/exit\ny"] * 2


def test_with_nothing_set_a_terminal_is_offered_the_choices(terminal, make_server, monkeypatch):
    monkeypatch.setenv("OLLAMA_BASE_URL", make_server().url)
    screen = terminal("3+5")
    screen.until("Choose")
    screen.process.send("4\r")
    screen.until("ok · 2 steps")
    assert "3+5 = 8" in screen.text


def test_an_edit_is_shown_approved_and_undone(chat, server, workspace):
    (workspace / "a.txt").write_bytes(before := "苏州,12\r\n".encode("gbk"))
    server.script(call("files_edit", path="a.txt", old="12", new="13"), "Changed.")
    chat.process.send("Edit\r")
    chat.until("Allow?")
    assert "? Change a.txt\n│ @@ -1,1 +1,1 @@\n│ -苏州,12\n│ +苏州,13" in chat.text
    chat.say("y", "Changed.")
    assert (workspace / "a.txt").read_bytes() != before
    chat.say("/fork", "Now in session")
    chat.say("/undo", "Restored a.txt")
    assert (workspace / "a.txt").read_bytes() == before


def test_keys_typed_before_the_question_do_not_answer_it(chat, server, workspace):
    typed = threading.Event()
    server.script(lambda _: typed.wait(60) and call("python_run", code="open('ran', 'w')"), "Very well.")
    chat.process.send("Go\r")
    chat.until("Asking")
    chat.process.send("y\r")
    typed.set()
    chat.until("Allow?")
    chat.say("n 太危险", "Very well.")
    assert server.results()[0].endswith("They said: 太危险")
    assert not (workspace / "ran").exists()


def test_ctrl_c_at_an_approval_cancels_the_turn(chat, server):
    server.script(call("python_run", code="open('new.py', 'w')"), "Still here.")
    chat.process.send("Go\r")
    chat.until("Allow?")
    chat.process.sendintr()
    chat.ready("cancelled")
    chat.say("Hello", "Still here.")
    assert server.results() == ["Not run: the turn ended first."]


def test_at_completes_a_files_name_and_attaches_it(chat, server, workspace):
    (workspace / "三月 周报.txt").write_text("销售额 38048", "utf-8")
    server.script("Read.")
    chat.process.send("看看@周报")
    chat.until("三月 周报.txt")
    chat.process.send("\t")
    chat.until('@"三月 周报.txt"')
    chat.say("写给 a@b.example", "Read.")
    assert asked(server)[0].startswith("[Attached: 三月 周报.txt.]\n销售额 38048")


def test_an_earlier_session_is_picked_and_gone_on_with(chat, server):
    server.script("About tea.", "About coffee.", "More tea.")
    chat.say("Tea?", "About tea.")
    chat.say("/reset", "new session")
    chat.say("Coffee?", "About coffee.")
    chat.process.send("/sessions\r")
    chat.until("Which number?")
    chat.say("2", "Now in session")
    chat.say("More?", "More tea.")
    assert asked(server) == ["Tea?", "More?"]


def test_a_line_typed_during_a_turn_steers_it_and_a_question_is_asked_in_place(chat, server):
    steered = threading.Event()
    server.script(lambda _: steered.wait(60) and call("time_now"), call("ask_user", question="哪个城市？"), "好。")
    chat.process.send("Go\r")
    chat.until("Asking")
    chat.process.send("用中文")
    chat.until("› 用中文")
    chat.process.send("\r")
    chat.until(lambda text: "› 用中文" not in text)
    steered.set()
    chat.until("Your answer")
    chat.say("苏州", "好。")
    assert asked(server) == ["Go", "用中文"]
    assert server.results()[-1] == "苏州"


def test_the_first_start_offers_a_running_ollama_and_remembers_the_choice(terminal, make_server, cli, monkeypatch):
    ollama = make_server()
    ollama.routes["/api/tags"] = {"models": [{"name": "qwen3:32b"}]}
    ollama.script(then="Hello there.")
    monkeypatch.setenv("OLLAMA_BASE_URL", ollama.url)
    screen = terminal("Hi")
    screen.until("Choose")
    screen.process.send("\r")
    screen.until("ok · 1 step")
    assert cli("Hi").out == "Hello there.\n"
    assert ollama.requests[-1]["model"] == "qwen3:32b"


def test_a_query_is_shown_whole_and_a_files_places_on_one_line(chat, server, workspace):
    (workspace / "sales.csv").write_text("town,amount\nLeeds,71\nYork,25\n")
    sql = "SELECT town, amount FROM sales WHERE " + " AND ".join(f"amount <> {n}" for n in range(100, 112))
    server.script(call("files_read", path="sales.csv"), call("sql_query", sql=sql), "Leeds took 71.")
    chat.say("Who took most?", "3 steps")
    assert '✓ files_read(path="sales.csv") → lines 1-3\n✓ sql_query → 2 rows\n  SELECT town' in chat.text
    assert "amount <> 111" in chat.text
    assert "│ York" in chat.text
    assert chat.text.count("Source:") == 1


@pytest.mark.parametrize("is_at_work", [False, True])
def test_closing_the_terminal_ends_the_chat_and_cancels_its_turn(server, cli, terminal, is_at_work):
    terminal = terminal()
    terminal.ready()
    if is_at_work:
        server.script(sse(delta(content="Hm"), server.hang))
        terminal.process.send("Go\r")
        terminal.until("Hm")
    terminal.process.ptyproc.fileobj.close()
    eventually(lambda: not terminal.process.isalive())
    assert terminal.process.exitstatus == 129
    assert [each["status"] for each in cli("sessions", "--json").json()] == ["cancelled"] * is_at_work


def test_diff_shows_what_the_session_has_changed(chat, server, workspace):
    (workspace / "a.txt").write_text("one\n")
    chat.say("/diff", "has left no change")
    edit = call("files_edit", path="a.txt", old="one", new="two")
    server.script(call("files_write", path="b.md", content="new\n"), edit, "Edited.")
    chat.process.send("Go\r")
    chat.until("Allow?")
    chat.say("y", "Edited.")
    chat.say("/diff", "Change a.txt\n@@ -1,1 +1,1 @@\n-one\n+two\nCreate b.md\n@@ -0,0 +1,1 @@\n+new")
