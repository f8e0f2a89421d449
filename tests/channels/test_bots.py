"""One suite for every bot: a real service, against a stand-in of the channel."""

import io
import json
import sqlite3
import threading
from contextlib import closing
from datetime import date
from types import SimpleNamespace

import openpyxl
import pytest
import stand_ins
from scripted_server import Say, call, error
from stand_ins import SECRET, STAND_INS
from waiting import eventually

from longrein.service.users import add_user, link_account
from longrein.store.log import SqlStore

ANA, BO, OWNER, STRANGER, GROUP, OTHER_GROUP = 11, 22, 33, 44, 9000001, 8000001


def only(*kinds):
    return pytest.mark.parametrize("chat", kinds, indirect=True, ids=lambda kind: kind.name)


@pytest.fixture(params=STAND_INS, ids=lambda kind: kind.name)
def chat(request, monkeypatch):
    stand_in = request.param()
    for name, value in stand_in.settings.items():
        monkeypatch.setenv(name, value)
    yield stand_in
    stand_in.close()


@pytest.fixture
def office(chat, serve, server, tmp_path):
    store = SqlStore(tmp_path / "home/longrein.db")
    tokens = {name: add_user(store, name, None) for name in ("ana", "bo")}
    for name, sender in (("ana", ANA), ("bo", BO), ("", OWNER)):
        link_account(store, name, chat.account(sender))
    made = SimpleNamespace(store=store, tokens=tokens, service=None)

    def start(*arguments):
        if made.service:
            made.service.close()
        made.service = serve("--channel", chat.name, *arguments)

    def settle():
        """Waits until all that was sent so far has been dealt with, by the answer to one more message."""
        before = len(chat.texts(BO))
        chat.says(BO, "/help")
        eventually(lambda: len(chat.texts(BO)) > before)
        eventually(lambda: not store.database.value("SELECT 1 FROM outbox WHERE state = 'waiting'"))

    made.start, made.settle = start, settle
    yield made
    store.close()


def echo(body):
    return "Heard: " + " | ".join(each["content"] for each in body["messages"] if each["role"] == "user")


def test_each_sender_in_each_chat_has_a_conversation_and_a_stranger_gets_nothing(chat, office, server, capfd):
    server.script(then=echo)
    office.start()
    chat.says(STRANGER, "let me in")
    chat.says(STRANGER, "and here", group=GROUP)
    chat.says(ANA, "only chatter", group=GROUP, mentions=False)
    for sender, text, group in ((ANA, "a1", GROUP), (BO, "b1", GROUP), (ANA, "c1", OTHER_GROUP), (ANA, "d1", None)):
        chat.says(sender, text, group=group)
    chat.says(ANA, "a2", group=GROUP)
    assert chat.shows(GROUP, "a2") == "> a2\n\nHeard: a1 | a2"
    assert chat.shows(GROUP, "b1").endswith("Heard: b1")
    assert chat.shows(OTHER_GROUP, "c1").endswith("Heard: c1")
    assert chat.shows(ANA, "d1") == "Heard: d1"
    chat.says(ANA, "/new")
    chat.says(ANA, "d2")
    assert chat.shows(ANA, "d2") == "Heard: d2"
    assert (len(server.requests), len(chat.texts(GROUP)), chat.texts(STRANGER)) == (6, 3, [])
    assert f"longrein users link NAME {chat.account(STRANGER)}" in capfd.readouterr().err


def test_a_message_is_handled_once_through_a_slow_run_a_lost_connection_and_a_restart(chat, office, server):
    may_answer = threading.Event()
    server.script(lambda body: may_answer.wait(30) and "Slowly.", then=echo)
    office.start()
    slow = chat.says(ANA, "one")
    eventually(lambda: server.requests and chat.is_acknowledged(slow))
    chat.delivers(slow)
    eventually(lambda: chat.is_acknowledged(slow))
    chat.drops_the_connection()
    later = chat.says(ANA, "two")
    may_answer.set()
    chat.shows(ANA, "two")
    office.settle()
    office.start()
    chat.delivers(slow)
    chat.delivers(later)
    office.settle()
    assert (chat.texts(ANA), len(server.requests)) == (["Slowly.", "Heard: one | two"], 2)


def test_files_go_in_and_out_by_their_chinese_names_and_stay_in_their_users_workspace(chat, office, server, workspace):
    (workspace / "owners.txt").write_text("mine")
    large = "".join(f"{number},{number * 7919 % 10007}\n" for number in range(70_000)).encode()
    server.script(
        call("files_read", path="inbox/租约 一.txt"),
        call("files_write", path="摘要.md", content="租金 8200 元"),
        "租金是 8200 元（inbox/租约 一.txt）。\n[file: inbox/表.csv]\n[file: ../../longrein.db]",
        call("files_list"),
        lambda body: f"Listed: {body['messages'][-1]['content']}",
    )
    office.start()
    chat.says(ANA, file=("../租约 一.txt", "每月租金 8200 元".encode()))
    chat.says(ANA, file=("表.csv", large))
    chat.shows(ANA, "inbox/表.csv")
    chat.says(ANA, "租金是多少？写个摘要，再把表发给我")
    eventually(lambda: len(chat.files_in(ANA)) == 2)
    assert "[Attached: inbox/租约 一.txt.]" in server.requests[0]["messages"][1]["content"]
    assert dict(chat.files_in(ANA)) == {"摘要.md": "租金 8200 元".encode(), "表.csv": large}
    answer = chat.shows(ANA, "租金是")
    assert "来源：inbox/租约 一.txt" in answer
    assert "未附上：无法读取 ../../longrein.db" in answer
    chat.says(BO, "What is here?", group=GROUP)
    listed = chat.shows(GROUP, "Listed")
    assert "inbox" not in listed
    assert "owners.txt" not in listed


def test_a_long_answer_arrives_whole_and_a_file_that_is_refused_is_said_to_be_missing(chat, office, server):
    lines = [f'第 {number} 行 😀 "quoted"' + "字" * 40 for number in range(180)]
    server.script(call("files_write", path="a.md", content="A"), Say("\n".join(lines), piece=5000))
    chat.refuses_files, refused = True, []
    chat.throttles = lambda sent: len(chat.texts(ANA)) == 1 and not refused and not refused.append(sent)
    office.start()
    chat.says(ANA, "Go")
    chat.shows(ANA, "Not attached: a.md")
    assert len(chat.texts(ANA)) > 2
    assert [line for line in "\n".join(chat.texts(ANA)).splitlines() if line.startswith("第")] == lines
    assert refused


def test_questions_and_approvals_are_answered_in_the_chat_and_only_by_their_user(chat, office, server, workspace):
    (workspace / "fee.txt").write_text("fee: 10\n")
    edit = call("files_edit", path="fee.txt", old="10", new="12")
    server.script(call("ask_user", question="To what?"), edit, "Changed.", then=echo)
    office.start()
    chat.says(OWNER, "Raise the fee", group=GROUP)
    chat.shows(GROUP, "To what?")
    chat.says(OWNER, "12", group=GROUP)
    asking = chat.shows(GROUP, "+fee: 12")
    assert server.results(1) == ["12"]
    yes = f"yes {asking.split()[-1]}"
    if chat.has_buttons:
        eventually(lambda: chat.sent[-1].buttons)
        yes = chat.sent[-1].buttons[0]
    for sender in (STRANGER, BO):
        chat.says(sender, yes, group=GROUP, is_press=chat.has_buttons)
    chat.shows(GROUP, "There is no such approval")
    assert (workspace / "fee.txt").read_text() == "fee: 10\n"
    chat.says(OWNER, yes, group=GROUP, is_press=chat.has_buttons)
    chat.shows(GROUP, "Changed.")
    assert (workspace / "fee.txt").read_text() == "fee: 12\n"


def test_a_monday_routine_made_in_a_chat_delivers_its_workbook_once_though_the_service_is_killed(
    chat, office, server, tmp_path
):
    is_asked, sql = threading.Event(), "SELECT shop, sum(amount) AS total FROM sales GROUP BY shop ORDER BY shop"
    server.script(
        call("routine", do="add", name="sales", when="0 9 * * 1", zone="Asia/Shanghai", prompt="Sum up the sales"),
        "It is set up.",
        call("sql_export", sql=sql, path="week.xlsx"),
        lambda body: is_asked.set() or server.hang(),
        "Here is the week.",
    )
    office.start()
    chat.says(ANA, file=("sales.csv", b"shop,amount\nNorth,5\nSouth,7\nNorth,6\n"))
    chat.shows(ANA, "inbox/sales.csv")
    chat.says(ANA, "Every Monday at nine, sum up the sales and send it to the group", group=GROUP)
    asking = chat.shows(GROUP, "Make the routine sales")
    days = [date.fromisoformat(line.split()[0]) for line in asking.splitlines() if "09:00 Monday" in line]
    assert [(day.weekday(), (day - days[0]).days) for day in days] == [(0, 0), (0, 7), (0, 14)]
    assert "Asia/Shanghai" in asking
    assert "It is sent to this chat." in asking
    chat.says(ANA, "好的", group=GROUP)
    chat.shows(GROUP, "It is set up.")
    office.settle()

    with closing(sqlite3.connect(tmp_path / "home/longrein.db", timeout=30)) as db, db:  # a Monday has come
        db.execute("DELETE FROM firings")
        db.execute("UPDATE schedules SET fired_at = fired_at - 7 * 86400")
    assert is_asked.wait(30)
    office.settle()
    refused = []
    chat.throttles = lambda sent: sent.file and not refused.append(sent)
    office.start()  # killed in its run
    eventually(lambda: refused)
    office.service.close()  # and between its text and its file
    chat.throttles = lambda sent: False
    office.start()
    eventually(lambda: chat.files_in(GROUP))
    office.settle()
    [(name, data)] = chat.files_in(GROUP)
    assert (name, list(openpyxl.load_workbook(io.BytesIO(data)).active.values)[1:]) == (
        "week.xlsx",
        [("North", 11), ("South", 7)],
    )
    assert sum("Here is the week." in text for text in chat.texts(GROUP)) == 1
    assert len(server.requests) == 5


def test_a_wrong_secret_is_named_and_never_shown(chat, office, cli, capfd, monkeypatch):
    def checked():
        return next(
            each for each in cli("doctor", "-m", "demo", "--json").json()["checks"] if each["name"] == chat.name
        )

    assert checked()["status"] == "ok"
    chat.secret = "another"
    assert checked()["status"] == ("ok" if chat.name == "wecom" else "fail")
    office.start()
    eventually(lambda: chat.name in office.service.http.get("/healthz").json().get("problem", ""))
    logged = capfd.readouterr().err
    assert f"The {chat.name} bot has stopped." in logged
    assert SECRET not in logged
    monkeypatch.delenv(name := next(iter(chat.settings)))
    assert name in cli("serve", "-m", "demo", "--channel", chat.name).err


@only(stand_ins.WeCom)
def test_wecom_subscribes_anew_for_a_reply_and_stays_away_once_evicted(chat, office, server):
    server.script(lambda body: chat.subscribed.clear() or "Kept.")
    office.start()
    chat.says(ANA, "Go")
    chat.shows(ANA, "Kept.")
    evicted = {"cmd": "aibot_event_callback", "body": {"event": {"eventtype": "disconnected_event"}}}
    chat.socket.send(json.dumps(evicted))
    eventually(lambda: office.service.http.get("/healthz").json()["status"] == "degraded")
    assert (chat.connections, chat.texts(ANA)) == (2, ["Kept."])


@only(stand_ins.DingTalk)
def test_dingtalk_answers_pings_and_sends_by_rest_once_a_webhook_has_ended(chat, office, server):
    server.script("Late.")
    chat.has_webhooks = False
    office.start()
    chat.says(ANA, "Go")
    chat.shows(ANA, "Late.")
    assert chat.pongs[0] == '{"a":1}'


@only(stand_ins.Feishu)
def test_feishu_pings_renews_its_token_and_mentions_nobody(chat, office, server):
    server.script(lambda body: setattr(chat, "token", "gone") or 'Hi <at user_id="all"></at> ![x](http://a.example/b)')
    office.start()
    chat.says(ANA, "Go")
    answer = chat.shows(ANA, "Hi")
    assert ("<at" in answer, "![" in answer, chat.pings) == (False, False, 1)


@only(stand_ins.Telegram)
def test_a_yes_from_before_the_question_approves_nothing_and_other_words_decline(chat, office, server, workspace):
    (workspace / "fee.txt").write_text("fee: 10\n")
    may_answer, edit = threading.Event(), call("files_edit", path="fee.txt", old="10", new="12")
    server.script(lambda body: may_answer.wait(30) and edit, "Left alone.", then=echo)
    office.start()
    chat.says(OWNER, "Raise the fee")
    early = chat.says(OWNER, "yes")
    eventually(lambda: chat.is_acknowledged(early))
    may_answer.set()
    chat.shows(OWNER, "+fee: 12")
    chat.says(OWNER, "yes, but only to 11")
    chat.shows(OWNER, "Heard: Raise the fee | yes")
    assert "yes, but only to 11" in server.results(1)[0]
    assert (workspace / "fee.txt").read_text() == "fee: 10\n"


@only(stand_ins.Telegram)
def test_nothing_of_a_private_file_reaches_a_chat(chat, office, server, workspace, monkeypatch):
    (workspace / "pay.txt").write_text("Lin earns 91000")
    monkeypatch.setenv("VLLM_BASE_URL", server.url)
    monkeypatch.setenv("LONGREIN_PROFILE", "full")
    server.script("Here.\n[file: pay.txt]", call("files_read", path="pay.txt"), "Lin earns 91000.", then=echo)
    office.start("--private", "pay.txt", "-m", "vllm/m")
    chat.says(OWNER, "Send it")
    chat.shows(OWNER, "Not attached: a private file.")
    chat.says(OWNER, "What does Lin earn?")
    chat.shows(OWNER, "stays on this machine")
    assert "Lin earns" in server.results(2)[0]
    assert "91000" not in str(chat.sent)


@only(stand_ins.Telegram)
def test_budgets_stopping_failures_and_removal_hold_in_a_chat(chat, office, server, cli):
    assert cli("users", "add", "cy", "--daily-budget", "0").code == 0
    assert cli("users", "link", "cy", "telegram:55").code == 0
    assert "someone else" in cli("users", "link", "--owner", "telegram:55").err
    assert "no user" in cli("users", "link", "di", "telegram:66").err
    server.script(error(400, "no such model"), lambda body: server.hang())
    office.start()
    chat.says(55, "Go")
    assert "budget" in chat.shows(55, "$0")
    chat.says(ANA, "Go")
    assert "no such model" in chat.shows(ANA, "This was not finished")
    chat.says(ANA, "Again")
    eventually(lambda: len(server.requests) == 2)
    chat.says(ANA, "/stop")
    chat.shows(ANA, "I have stopped.")
    assert cli("users", "remove", "ana", "--erase").code == 0
    chat.says(ANA, "Still there?")
    office.settle()
    assert (len(server.requests), len(chat.texts(ANA))) == (2, 2)
    assert not office.store.database.query("SELECT 1 FROM inbox WHERE owner = 'ana'")


@only(stand_ins.Telegram)
def test_a_routine_that_waits_asks_in_its_chat_and_tells_of_a_lost_delivery(chat, office, server, workspace):
    (workspace / "log.txt").write_text("runs: 1\n")
    hook = stand_ins.Http(lambda *_: (403, {"error": "no"}))
    server.script(
        lambda body: call("routine", do="add", name="log", when="@daily", prompt="Count", to=["here", _handle(body)]),
        "Made.",
        call("routine", do="run", name="log"),
        then=_by_request,
    )
    office.start()
    for request, asking in ((f"Daily, here and to webhook:{hook.url}/in/Zq81kkd0a", "Make the"), ("Run it", "Run the")):
        chat.says(OWNER, request)
        chat.shows(OWNER, asking)
        chat.says(OWNER, "yes")
        chat.shows(OWNER, "Made." if asking == "Make the" else "Started.")
    approval = chat.shows(OWNER, "+runs: 2").split()[-1]
    chat.says(OWNER, f"同意 {approval}")
    chat.shows(OWNER, "Counted.")
    assert "403" in chat.shows(OWNER, "Not delivered to webhook:127.0.0.1#")
    assert "Zq81kkd0a" not in str([server.requests, chat.sent])
    hook.close()


def _handle(body):
    return body["messages"][-1]["content"].split()[-1]


def _by_request(body):
    if body["messages"][1]["content"] != "Count":
        return "Started."
    return "Counted." if len(body["messages"]) > 2 else call("files_edit", path="log.txt", old="1", new="2")
