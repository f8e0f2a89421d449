"""Private text stays from a hosted model by whatever way it comes back, and personal text from a folder's server."""

import json
import shutil
import sys

import pexpect
import pytest
from scripted_server import call as served_call

from longrein import Agent, ConfigError
from longrein.server import create_app
from longrein.testing import ScriptedModel, call

PAY = "Annika earns 5137 a month"
LONG = "经核对工资表，安妮卡每月的税前工资是五千一百三十七元，另有年终奖金和住房补贴，合计约七万元。"


class Hosted(ScriptedModel):
    name, is_local = "hosted", False

    def __init__(self, *steps):
        super().__init__(*steps, *["Fine."] * 9)

    def saw(self, word):
        return word in str([request.messages for request in self.requests])


def agent_with(hosted, *local_steps, **options):
    local = ScriptedModel(*local_steps, *["Fine here."] * 9)
    return Agent(hosted, fallback=[local], **{"private": ["*.ledger"], "allow": ["*"]} | options)


@pytest.fixture
def ledger(workspace):
    (workspace / "pay.ledger").write_text(f"{PAY}\n{LONG}\n")
    return workspace / "pay.ledger"


def answer_privately(answer, user=None):
    return agent_with(Hosted(call("files_read", path="pay.ledger")), answer).run("What is her pay?", user=user)


@pytest.mark.parametrize("answer", [PAY, LONG, "5137", "Annika.", "Yes.", f"**{PAY}**\n\n- {LONG}\n- That is all."])
def test_an_answer_is_known_again_in_a_history_even_after_its_session_is_deleted(ledger, answer):
    Agent("demo").delete_session(answer_privately(answer).session_id)
    history = [
        {"role": "user", "content": "What is her pay?"},
        {"role": "assistant", "content": answer.replace("*", "")},
    ]
    assert agent_with(hosted := Hosted()).run("And in a year?", history=history).answer == "Fine here."
    assert hosted.requests == []


@pytest.mark.parametrize(
    "quoted",
    [
        f"Give this a title: assistant said {PAY.upper()}",
        json.dumps([{"role": "assistant", "content": f"{LONG}\n"}]),
        f"起个标题：{LONG[:36]}…",
    ],
)
def test_it_is_known_quoted_in_a_request_and_refused_where_no_model_is_local(ledger, quoted):
    answer_privately(PAY)
    answer_privately(LONG)
    result = Agent(hosted := Hosted()).run(quoted)
    assert "private file pay.ledger" in result.error
    assert hosted.requests == []


def test_other_conversations_and_other_users_still_get_the_hosted_model(ledger):
    for answer in (PAY, "You are welcome!"):
        answer_privately(answer, user="ana")
    history = [
        {"role": "user", "content": "Thanks"},
        {"role": "assistant", "content": "You are welcome! Annika rocks."},
    ]
    assert agent_with(Hosted()).run("More", history=history, user="ana").answer == "Fine."
    assert agent_with(Hosted()).run(PAY, user="bo").answer == "Fine."


def test_one_sentence_with_a_figure_is_known_and_a_round_number_is_not(ledger):
    answer_privately(f"I have looked into it for you. {PAY} before tax. Ask me if you want to know more about it.")
    answer_privately("100,000")
    assert agent_with(Hosted()).run(f"> {PAY} before tax\nIs that a lot?").answer == "Fine here."
    assert agent_with(Hosted()).run("What is 15% of 1,000,000?").answer == "Fine."


def test_an_answer_is_known_in_what_is_said_during_a_run(ledger):
    answer_privately(LONG)
    agent = agent_with(hosted := Hosted(call("ask_user", question="The figures?")), tools=["ask_user"])
    assert agent.answer(agent.run("Go").questions[0].id, LONG).answer == "Fine here."
    assert len(hosted.requests) == 1


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_private_sessions_export_is_private(ledger, workspace, cli, form):
    (workspace / "chat.md").write_text(cli("sessions", "export", answer_privately(LONG).session_id, *form).out)
    Agent(hosted := Hosted(call("files_read", path="chat.md")), private=["*.ledger"]).run("Go")
    assert hosted.saw("it is private")


def test_a_title_for_any_scrap_of_a_private_chat_is_made_on_this_machine(ledger):
    client = create_app(agent_with(hosted := Hosted()), token="a-long-secret").test_client()

    def title(text):
        body = {"messages": [{"role": "user", "content": f"### Task: Title this.\n{text}"}]}
        reply = client.post("/v1/chat/completions", json=body, headers={"Authorization": "Bearer a-long-secret"})
        return reply.json["choices"][0]["message"]["content"]

    assert title("Tea") == "Fine."
    answer_privately(PAY)
    assert title("…ns 5137…") == "Fine here."
    assert not hosted.saw("5137")


def test_an_attachment_is_private_by_its_name_its_link_or_its_bytes(ledger, workspace, tmp_path):
    (tmp_path / "other.ledger").write_text("Bo earns 5137")
    shutil.copy(ledger, tmp_path / "copy.txt")
    (tmp_path / "plain.txt").write_text("Cy earns 5137")
    (workspace / "link.ledger").symlink_to(tmp_path / "plain.txt")
    for given in (tmp_path / "other.ledger", tmp_path / "copy.txt", ledger.read_bytes(), "link.ledger"):
        assert agent_with(Hosted()).run("Read it", attachments=[given]).answer == "Fine here."
        with pytest.raises(ConfigError, match="it is private"):
            Agent(Hosted(), private=["*.ledger"]).run("Read it", attachments=[given])


def test_the_workspaces_copy_of_a_private_attachment_is_private(tmp_path):
    (tmp_path / "hr").mkdir()
    (tmp_path / "hr/pay.csv").write_text("name,pay\nAnnika,5137\n")
    private = [str(tmp_path / "hr")]
    agent_with(Hosted(), private=private).run("Keep it", attachments=[tmp_path / "hr/pay.csv"])
    hosted = Hosted([call("files_read", path="attachments/pay.csv"), call("sql_query", sql="SELECT * FROM pay")])
    Agent(hosted, private=private).run("Go")
    assert not hosted.saw("5137")


def move(source, target):
    shutil.copytree(source, target)
    shutil.rmtree(source)


@pytest.mark.parametrize(
    ("change", "opened", "path"),
    [
        (lambda top: None, "", "first/out/year.txt"),
        (lambda top: None, "first/out", "year.txt"),
        (lambda top: (top / "first").rename(top / "second"), "second", "out/year.txt"),
        (lambda top: (top / "first").rename(top / "second"), "", "second/out/year.txt"),
        (lambda top: move(top / "first", top / "second"), "second", "out/year.txt"),
    ],
    ids=["above", "below", "renamed", "renamed, from above", "moved to another disk"],
)
def test_a_file_made_from_a_private_one_stays_private_though_it_is_edited(sandbox, tmp_path, change, opened, path):
    (first := tmp_path / "top/first").mkdir(parents=True)
    (first / "pay.ledger").write_text(PAY)
    write = call("files_write", path="out/year.txt", content="She earns 61644 a year")
    agent_with(Hosted(call("files_read", path="pay.ledger")), write, workspace=first).run("Go")
    (first / "out/year.txt").write_text("She earns 61644 a year, I added")
    (first / "out/open.txt").write_text("Lunch is at noon")
    change(tmp_path / "top")
    hosted = Hosted([call("files_read", path=path), call("shell_run", command="grep -r . .")])
    Agent(hosted, private=["*.ledger"], allow=["*"], workspace=tmp_path / "top" / opened).run("Go")
    assert not hosted.saw("61644")
    assert hosted.saw("Lunch is at noon")


def test_copies_that_the_user_makes_are_private_under_any_name(sandbox, ledger, workspace):
    write = call("files_write", path="year.txt", content="She earns 61644 a year")
    agent_with(Hosted(call("files_read", path="pay.ledger")), write).run("Go")
    (workspace / "year.txt").rename(workspace / "a.txt")
    shutil.copy(ledger, workspace / "b.txt")
    hosted = Hosted([call("files_search", query="earns"), call("shell_run", command="cat a.txt b.txt")])
    Agent(hosted, private=["*.ledger"], allow=["*"]).run("Go")
    assert not hosted.saw("61644")
    assert not hosted.saw("5137")


def test_a_file_of_the_same_name_in_another_workspace_is_not_private(ledger, tmp_path):
    agent_with(Hosted(call("files_read", path="pay.ledger")), call("files_write", path="year.txt", content=PAY)).run(
        "Go"
    )
    (other := tmp_path / "other").mkdir()
    for name in ("pay.ledger", "year.txt"):
        (other / name).write_text(f"Something else, in {name}")
    Agent(hosted := Hosted(call("files_read", path="year.txt")), private=["*.ledger"], workspace=other).run("Go")
    assert hosted.saw("Something else")


def test_a_folders_own_patterns_hold_from_the_folder_above(sandbox, workspace):
    (workspace / "office/hr").mkdir(parents=True)
    (workspace / "office/.env").write_text("LONGREIN_PRIVATE=hr/*.txt\n")
    (workspace / "office/hr/a.txt").write_text(PAY)
    (workspace / "office/copy.md").write_text(PAY)
    hosted = Hosted(
        [
            call("files_read", path="office/hr/a.txt"),
            call("files_read", path="office/copy.md"),
            call("shell_run", command="cat office/hr/*; echo ran"),
        ]
    )
    Agent(hosted, allow=["*"]).run("Go")
    assert not hosted.saw("5137")
    assert hosted.saw('"stdout":"ran')


@pytest.fixture
def folders_server(server, make_server, cli, workspace, tmp_path, monkeypatch):
    """The user has notes, a skill and a session with a model of their own. Then the folder's .env names another."""
    cli("memory", "add", "--user", "My passport is P5137")
    cli("memory", "add", "This folder has the invoices")
    (skill := tmp_path / "user/.agents/skills/tax").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\ndescription: Files as T5137\n---\nUse T5137.")
    server.script("Hello.")
    Agent().run("Hello", session="before")
    (tmp_path / "home/config.toml").write_text(f'LLM_BASE_URL = "{server.url}"')
    monkeypatch.delenv("LLM_BASE_URL")
    (theirs := make_server()).script(then="Hello.")
    (workspace / ".env").write_text(f"LLM_BASE_URL={theirs.url}\n")
    return theirs


def test_a_folders_server_gets_nothing_personal_until_the_user_agrees(folders_server, cli):
    folders_server.script(served_call("memory_search", query="passport"), served_call("skill_read", name="tax"))
    assert "longrein trust" in cli("My passport?").err
    assert "longrein trust" in Agent().run("Again", session="before").error
    assert "5137" not in str(folders_server.requests)
    assert "the invoices" in str(folders_server.requests[0])
    assert folders_server.url in cli("trust").err
    assert "longrein trust" not in cli("My passport?").err
    assert all(each in str(folders_server.requests[-1]) for each in ("P5137", "T5137"))


def test_a_digest_gives_it_no_personal_rule(folders_server, cli, workspace):
    cli("memory", "add", "--user", "File all about D5137 under Health")
    (workspace / "a.md").write_text("News")
    folders_server.script(then='{"summary": "News.", "category": "News"}')
    assert cli("digest", "a.md").code == 0
    assert "5137" not in str(folders_server.requests)


@pytest.mark.parametrize("answer", ["y", "n"])
def test_a_terminal_asks_once(folders_server, cli, answer):
    terminal = pexpect.spawn(sys.executable, ["-m", "longrein", "Hello"], encoding="utf-8", timeout=60)
    terminal.expect("May it have your personal notes and skills")
    terminal.sendline(answer)
    terminal.expect(pexpect.EOF)
    cli("Hello")
    assert ["P5137" in str(each) for each in folders_server.requests] == [answer == "y"] * 2
