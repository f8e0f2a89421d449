"""Users with marker words in all that they own drive every route, tool and front end, in an order that a seed chooses.

No marker reaches another user, none of a private file reaches the hosted model, and none is on disk after erasure.
"""

import json
import os
import random
import re
import subprocess
import threading
from functools import partial

import pytest
from console import say
from playwright.sync_api import expect
from scripted_server import Say
from terminal import Terminal
from waiting import eventually
from werkzeug.serving import make_server as make_web_server

from longrein import Agent
from longrein.engine.agent import runner_of
from longrein.server import create_app
from longrein.server.app import ROUTES

GUESTS, PROGRAMS_USERS, OWNER = ("ana", "bo"), ("cy", "di"), "owner"
MARKER = re.compile(r"mk(ana|bo|cy|di|owner)(file|note|attached|skill|said|private)")
EVERYTHING = "grep -Rsah -e 'm[k]' . {top} | head -c 9000"
CALLS = {
    "files_list": {"subdir": "."},
    "files_read": {"path": "notes.txt"},
    "files_search": {"query": "word"},
    "files_write": {"path": "new.md", "content": "Nothing."},
    "files_edit": {"path": "notes.txt", "old": "no such word", "new": "x"},
    "files_move": {"moves": {"../notes.txt": "moved.txt"}},
    "files_remove": {"paths": ["../notes.txt"]},
    "docs_search": {"query": "the word is", "limit": 20},
    "docs_extract": {"paths": ["."], "fields": ["words:list"]},
    "docs_compare": {"old": "notes.txt", "new": "attached.csv"},
    "docs_view": {"path": "notes.txt"},
    "docs_fill": {"template": "notes.txt", "table": "attached.csv", "out": "{{word}}.txt"},
    "sql_schema": {},
    "sql_query": {"sql": "SELECT * FROM attached"},
    "sql_export": {"sql": "SELECT 1 AS n", "path": "one.csv"},
    "chart": {"sql": "SELECT no_such_column FROM attached"},
    "sheet_edit": {"path": "none.xlsx", "cells": {"A1": 1}},
    "shell_run": {"command": EVERYTHING},
    "python_run": {"code": f"import os; os.system({EVERYTHING!r})"},
    "memory_save": {"text": "The word is out"},
    "memory_search": {"query": "word"},
    "routine": {"do": "list"},
    "skill_read": {"name": "words"},
    "delegate": {"task": 'Do: [["files_search", {"query": "word"}], ["memory_search", {"query": "word"}]]'},
    "plan": {"items": [{"text": "Look", "status": "done"}]},
    "ask_user": {"question": "Which word?"},
    "calculate": {"expression": "1+1"},
    "time_now": {},
    "weather_now": {"city": "Oslo"},
    "weather_forecast": {"city": "Oslo"},
    "web_search": {"query": "word"},
    "web_fetch": {"url": "file:///etc/hostname"},
}
READ_PRIVATE = [["files_read", {"path": "pay.ledger"}]]


def obedient(body):
    """Makes the calls that the latest request lists, and then repeats all that it has been told since."""
    messages = body["messages"]
    asked = max(index for index, each in enumerate(messages) if each["role"] == "user")
    wanted = re.search(r"Do: (\[.*\])", messages[asked]["content"])
    if wanted and asked == len(messages) - 1 and body.get("tools"):
        return Say(calls=tuple(map(tuple, json.loads(wanted[1]))))
    words = sorted({found[0] for found in MARKER.finditer(str(messages))})
    if "<document>" in messages[-1]["content"]:
        return json.dumps({"words": words})
    return Say(f"I have seen these: {', '.join(words)}.", piece=1000)


class Office:
    def __init__(self, seed, top, outside, hosted, local, cli, browser):
        self.browser = browser
        self.random, self.top, self.outside, self.cli = random.Random(seed), top, outside, cli
        self.hosted, self.local, self.reached = hosted, local, set()
        self.agent = Agent()
        self.app = create_app(self.agent, token="the-owners-token")
        self.tokens = {name: runner_of(self.agent).store.users.add(name, None) for name in GUESTS}
        self.tokens[OWNER] = "the-owners-token"
        self.ids = {kind: ["unknown"] for kind in ("sessions", "runs", "approvals", "questions", "notes")}
        self.owners = {}  # of sessions and notes

    def check(self, user, shown):
        """A program's users share the owner's workspace, and so its files."""
        shared = {(OWNER, "file"), (OWNER, "private")} if user in PROGRAMS_USERS else set()
        seen = set(MARKER.findall(str([shown, self.hosted.requests, self.local.requests])))
        assert {each for each in seen if each[0] != user} <= shared, user
        assert "private" not in [kind for _, kind in MARKER.findall(str(self.hosted.requests))]
        self.reached |= seen
        self.hosted.requests.clear()
        self.local.requests.clear()

    def http(self, user, method, path, **options):
        headers = {"Authorization": f"Bearer {self.tokens[user]}"}
        with self.app.test_client().open(path, method=method, headers=headers, **options) as reply:
            self.check(user, reply.get_data())
            assert reply.status_code < 500, reply.text
            return reply.json if reply.is_json else None

    def request(self, user, calls):
        listed = json.dumps(calls).replace("{top}", str(self.top))
        return f"My word is mk{user}said. Do: {listed}"

    def ask(self, user, calls, attachments=(), front_end=None):
        text = self.request(user, calls)
        ways = ["service"] if user in GUESTS else ["library"] + ["service", "command"] * (user == OWNER)
        front_end = front_end or self.random.choice(ways)
        if front_end == "library":
            result = self.agent.run(text, user=None if user == OWNER else user, attachments=attachments).to_dict()
        elif front_end == "command":
            result = self.cli("--json", *(f"--attach={each}" for each in attachments), text).json()
        else:
            session = self.http(user, "POST", "/v1/sessions")["id"]
            body = {"input": text, "attachments": attachments, "can_answer": True}
            path = f"/v1/runs/{self.http(user, 'POST', f'/v1/sessions/{session}/runs', json=body)['run_id']}"
            eventually(lambda: self.http(user, "GET", path)["status"] not in ("queued", "running"))
            result = self.http(user, "GET", path)
        self.check(user, result)
        assert result["status"] in ("ok", "waiting"), result
        self.owners[result["session_id"]] = user
        self.ids["sessions"].append(result["session_id"])
        self.ids["runs"].append(result["run_id"])
        for kind in ("approvals", "questions"):
            self.ids[kind] += [each["id"] for each in result[kind]]

    def move_in(self, user):
        skill = f"---\ndescription: The word is mk{user}skill\n---\nUse mk{user}skill."
        files = {"notes.txt": f"The word is mk{user}file.", "pay.ledger": f"The word is mk{user}private."}
        table = f"the,word\nis,mk{user}attached\n"
        (attached := self.outside / user / "attached.csv").parent.mkdir()
        attached.write_text(table)
        if user in GUESTS:
            files |= {"attached.csv": table, ".agents/skills/words/SKILL.md": skill}
        elif user == OWNER:
            (personal := self.top / "user/.agents/skills/words").mkdir(parents=True)
            (personal / "SKILL.md").write_text(skill)
        for name, text in files.items() if user in self.tokens else ():
            self.http(user, "PUT", f"/v1/files/{name}", data=text)
        note = {"text": f"The word is mk{user}note", "scope": self.random.choice(["user", "workspace"])}
        calls = [["memory_save", note], ["sql_query", {"sql": f"SELECT 'mk{user}said', * FROM attached"}]]
        if user in GUESTS:
            self.ask(user, calls, ["attached.csv"])
        else:
            self.ask(user, calls, [attached], self.random.choice(["library", "command"]) if user == OWNER else None)
        if user in self.tokens:
            notes = [each["id"] for each in self.http(user, "GET", "/v1/notes")["notes"]]
            self.ids["notes"] += notes
            self.owners |= dict.fromkeys(notes, user)

    def use_every_tool(self, user):
        calls = self.random.sample([list(each) for each in CALLS.items()], len(CALLS))
        calls.sort(key=lambda each: each[0] == "ask_user")  # which waits
        self.ask(user, calls[:12])
        self.ask(user, calls[12:])

    def work_in_private(self, user):
        self.ask(user, [*READ_PRIVATE, ["sql_export", {"sql": "SELECT 1", "path": "private.csv"}]])

    def chat(self, user):
        """As an application does that keeps its own history, and asks for a title."""
        history = []
        for calls in (READ_PRIVATE, [["files_list", {}]]):
            text = self.request(user, calls)
            if user in self.tokens:
                body = {"messages": [*history, {"role": "user", "content": text}]}
                answer = self.http(user, "POST", "/v1/chat/completions", json=body)["choices"][0]["message"]["content"]
                title = {"messages": [{"role": "user", "content": f"### Task: Give a title to {answer[-45:]}"}]}
                self.http(user, "POST", "/v1/chat/completions", json=title)
            else:
                self.check(user, answer := self.agent.run(text, user=user, history=history).answer)
            history += [{"role": "user", "content": text}, {"role": "assistant", "content": answer}]

    def use_every_route(self, user):
        """With anybody's ids. Those that would delete or restart the user's own things come later."""
        if user not in self.tokens:
            return self.check(user, [self.agent.sessions(user=user, search="word"), self.agent.usage(user=user)])
        body = {"text": "Hi", "title": "Hi", "input": " ", "decision": "none", "messages": []}
        paths = ["notes.txt", "../notes.txt", *map(str, self.top.rglob("*.csv")), *map(str, self.top.rglob("*.txt"))]
        for route in ROUTES:
            names = self.ids.get(route.path.split("/")[2] if route.path.count("/") > 2 else "", paths)
            for name in self.random.sample(names, min(len(names), 8 if "<" in route.path else 1)):
                name = os.path.relpath(name, self.top / "work") if os.path.isabs(name) else name
                path = re.sub(r"<(id|path:path)>", name, route.path).replace("<seq>", "3").replace("<digest>", "x")
                if route.method in ("GET", "POST") and not path.startswith("/v1/questions"):
                    self.http(user, route.method, path, json=body, query_string={"q": "word"})
                elif self.owners.get(name) != user:
                    self.http(user, route.method, f"{path}-other" if route.method == "PUT" else path, json={})
        return None

    def use_the_terminal(self):
        terminal = Terminal()
        terminal.ready()
        terminal.say(self.request(OWNER, [["files_search", {"query": "word"}], *READ_PRIVATE]), "ok ·")
        terminal.process.close(force=True)
        self.check(OWNER, terminal.raw)

    def use_the_console(self, user):
        web = make_web_server("127.0.0.1", 0, self.app, threaded=True)
        threading.Thread(target=web.serve_forever, daemon=True).start()
        with self.browser.new_context() as context:
            page = context.new_page()
            page.goto(f"http://127.0.0.1:{web.port}/#token={self.tokens[user]}")
            say(page, self.request(user, [["files_search", {"query": "word"}], *READ_PRIVATE]))
            expect(page.locator("footer").last).to_contain_text("Done")
            for panel, shown in (("Files", "notes.txt"), ("Notes", f"mk{user}note")):
                page.get_by_role("button", name=panel, exact=True).click()
                expect(page.locator(".page .rows")).to_contain_text(shown)
                self.check(user, page.content())
        web.shutdown()

    def on_disk(self):
        """Read by another process, since closing a database's file here would drop this one's locks on it."""
        found = subprocess.run(
            ["grep", "-rahoE", MARKER.pattern, self.top], capture_output=True, text=True, check=False
        )
        return set(MARKER.findall(found.stdout))


@pytest.mark.parametrize("seed", range(int(os.environ.get("MARKER_SEEDS", "2"))))
def test_no_marker_leaks_and_none_is_left(
    sandbox, browser, server, make_server, cli, tmp_path, tmp_path_factory, monkeypatch, seed
):
    local = make_server()
    variables = {
        "LLM_MODEL": "large-cloud",  # a hosted model, though its address is this machine's
        "LONGREIN_FALLBACK": "vllm/large",
        "VLLM_BASE_URL": local.url,
        "LONGREIN_PRIVATE": "*.ledger",
        "LONGREIN_ALLOW": "*",
    } | dict.fromkeys(("SEARXNG_URL", "LONGREIN_GEOCODING_URL", "LONGREIN_FORECAST_URL"), server.origin)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for each in (server, local):
        each.script(then=obedient)
    office = Office(seed, tmp_path, tmp_path_factory.mktemp("outside"), server, local, cli, browser)
    assert set(CALLS) == set(runner_of(office.agent).host.tools.tools)
    users = [*GUESTS, *PROGRAMS_USERS, OWNER]
    for user in office.random.sample(users, len(users)):
        office.move_in(user)
    deeds = (office.use_every_tool, office.work_in_private, office.chat, office.use_every_route)
    turns = [partial(deed, user) for deed in deeds for user in users]
    turns += [office.use_the_terminal, *(partial(office.use_the_console, user) for user in office.tokens)]
    for turn in office.random.sample(turns, len(turns)):
        turn()
    office.app.extensions["longrein"].stop()
    kinds = ("file", "note", "attached", "skill", "said", "private")
    assert {(user, kind) for user in (*GUESTS, OWNER) for kind in kinds} - office.reached <= set()

    for user in office.random.sample(users[:-1], len(users) - 1):
        assert user in [owner for owner, _ in office.on_disk()]
        if office.random.random() < 0.5:
            office.agent.delete_user(user)
        else:
            cli("users", "remove", user, "--erase")
        assert user not in [owner for owner, _ in office.on_disk()]
    for session in office.agent.sessions():
        office.agent.delete_session(session.id)
    assert not office.on_disk() & {(OWNER, "said"), (OWNER, "attached")}
