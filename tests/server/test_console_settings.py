"""The owner's settings in the console."""

import threading

import httpx2
import pytest
from console import add_user, dialog, done, press, say
from playwright.sync_api import expect
from scripted_server import Raw, call, error
from stand_ins import Telegram, WeCom
from tiny_model import tiny_smollm3
from waiting import eventually

from longrein.models.local import shared
from longrein.server.app import ROUTES

KEY = "sk-0123456789abcdef-typed"


@pytest.fixture
def no_model(server, monkeypatch):
    for name in ("LLM_BASE_URL", "LLM_MODEL"):
        monkeypatch.delenv(name)


def add_model(page, provider, model, key, address):
    page.get_by_label("Provider").select_option(provider)
    page.get_by_label("Model", exact=True).fill(model)
    page.get_by_label("API key").fill(key)
    if not page.get_by_label("Address").is_visible():
        page.get_by_text("Use another address").click()
    page.get_by_label("Address").fill(address)
    press(page, "Try it and save")


def test_a_first_start_leads_to_a_working_model_whose_key_is_never_shown(no_model, visit, serve, server, tmp_path):
    (config := tmp_path / "home/config.toml").parent.mkdir()
    config.write_text('# Mine\nLONGREIN_DENY = [\n  "web_search",\n]\n')
    page, replies = visit(serve()), []
    page.on("response", lambda reply: "/settings/" in reply.url and replies.append(reply))
    expect(page.locator("h1")).to_have_text("Choose a model")
    server.script(error(401, "Bad key sk-0123456789abcdef-wrong"), "OK", "Hello.", "Again.")
    add_model(page, "deepseek", "deepseek-flash", "sk-0123456789abcdef-wrong", server.url)
    expect(page.locator(".adding")).to_contain_text("was not added")
    assert "abcdef" not in config.read_text() + page.content()
    add_model(page, "deepseek", "deepseek-flash", KEY, server.url)
    say(page, "Hi")
    done(page)
    press(page, "Settings")
    expect(page.get_by_label("API key")).to_have_attribute("placeholder", "Leave empty to use the saved key")
    assert "abcdef" not in page.content() + "".join(each.text() for each in replies)
    assert (config.stat().st_mode & 0o777, config.read_text().startswith("# Mine\nLONGREIN_DENY = [\n")) == (
        0o600,
        True,
    )
    page.api.close()
    assert serve().run()["answer"] == "Again."


def test_a_saved_key_is_not_sent_to_a_new_address(no_model, visit, serve, server, make_server):
    server.script("OK")
    add_model(page := visit(serve()), "deepseek", "deepseek-flash", KEY, server.url)
    expect(page.locator("textarea")).to_be_visible()
    heard, other = [], make_server()
    other.routes["/v1/chat/completions"] = lambda _, headers: heard.append(str(headers)) or error(401)
    press(page, "Settings")
    add_model(page, "deepseek", "deepseek-pro", "", other.url)
    expect(page.locator(".adding")).to_contain_text("was not added")
    assert heard
    assert KEY not in str(heard)


def test_the_local_model_is_downloaded_with_progress_and_warmed_when_the_chat_opens(
    no_model, folder, hub, visit, serve
):
    hub.publish("HuggingFaceTB/SmolLM3-3B", files := tiny_smollm3())
    seen, weights = threading.Event(), files["model.safetensors"]
    hub.routes["/cdn/model.safetensors"] = Raw([weights[:50_000], lambda: seen.wait(60), weights[50_000:]])
    press(page := visit(serve()), "Download the local model")
    expect(page.locator(".adding")).to_contain_text("Downloading · 5")
    seen.set()
    expect(page.locator(".model")).to_have_text("Local model")
    shared.stop(folder)
    page.reload()
    eventually(lambda: (record := shared.current(folder)) and record.url and folder.slot.exists())
    assert page.api.http.get("/v1/runs").json()["runs"] == []


def test_a_conversation_and_its_helpers_keep_their_own_model(no_model, visit, serve, server, make_server):
    other, page = make_server(), visit(serve())
    server.script("OK", "From the usual one.")
    other.script("OK", call("delegate", task="Look"), "Looked.", "From the other.", then="Still the other.")
    add_model(page, "deepseek", "deepseek-flash", KEY, server.url)
    expect(page.locator("textarea")).to_be_visible()
    press(page, "Settings")
    add_model(page, "vllm", "large", "", other.url)
    expect(page.locator(".rows .about")).to_have_text(["deepseek/deepseek-flash", "vllm/large"])
    press(page, "New chat")
    page.get_by_label("Model for this conversation").select_option("vllm/large")
    say(page, "One")
    done(page)
    page.reload()
    say(page, "Two")
    done(page, 2)
    expect(page.locator(".answer")).to_have_text(["From the other.", "Still the other."])
    assert page.api.run()["answer"] == "From the usual one."
    press(page, "Settings")
    press(page, "Make it the usual one")
    expect(page.locator(".rows .about").first).to_have_text("vllm/large")
    assert page.api.run()["answer"] == "Still the other."


def test_users_and_budgets_are_managed_and_only_by_the_owner(page, visit, server):
    press(page, "Settings")
    expect(page.locator(".rows")).to_contain_text("The usual model is fixed by LLM_MODEL")
    press(page, "Users")
    press(page, "Add a user")
    page.keyboard.type("安娜")
    page.get_by_label("Dollars a day").press_sequentially("0\n")
    token = page.locator(".secret").inner_text().partition("#token=")[2]
    press(page, "Close")
    say(ana := visit(page.api, token), "Hi")
    expect(ana.locator(".toast")).to_contain_text("budget")
    press(page, "Budget")
    page.get_by_label("Dollars a day").fill("2.5")
    press(page, "Save")
    expect(page.locator(".rows")).to_contain_text("$0 of $2.50 today")
    server.script("Hello.")
    ana.locator("textarea").press("Enter")
    done(ana)

    assert ana.get_by_role("button", name="Settings").count() == 0
    theirs = httpx2.Client(base_url=page.api.url, headers={"Authorization": f"Bearer {token}"})
    owners = [route for route in ROUTES if route.handler.__module__.endswith("settings")]
    assert {theirs.request(each.method, each.path.replace("<id>", "mail")).status_code for each in owners} == {403}
    session = theirs.post("/v1/sessions").json()["id"]
    assert theirs.post(f"/v1/sessions/{session}/runs", json={"input": "Hi", "model": "demo"}).status_code == 403
    press(page, "Remove 安娜")
    press(dialog(page), "Remove")
    expect(ana.get_by_role("alert")).to_contain_text("Your access has ended")


@pytest.mark.parametrize(("kind", "label"), [(Telegram, "Telegram"), (WeCom, "WeCom")])
def test_a_bot_is_set_up_answers_a_linked_account_and_is_turned_off(page, server, tmp_path, kind, label):
    chat, row = kind(), page.locator(".rows > div", has_text=label)
    server.script("Hello, Ana.")
    add_user(page.api, "ana")
    press(page, "Settings")
    press(page, "Channels")
    press(row, "Set up")
    for name, value in chat.settings.items():
        page.locator(f"input[name={name}]").fill(value)
    press(dialog(page), "Try it and save")
    expect(row.locator(".status")).to_have_text("On")
    assert [value for value in chat.settings.values() if value in page.content()] == []
    chat.says(4711, "Hi")
    expect(row).to_contain_text(f"linked to no user: {(account := chat.account(4711).partition(':')[2])}")
    press(page, "Users")
    press(page.locator(".rows > div", has_text="ana"), "Link a chat account")
    dialog(page).get_by_label("Channel").first.select_option(label)
    page.get_by_label("Account's id").fill(account)
    press(page, "Save")
    expect(page.locator(".chip")).to_have_text(chat.account(4711))
    chat.says(4711, "Hi again")
    chat.shows(4711, "Hello, Ana.")
    assert f'LONGREIN_CHANNELS = "{chat.name}"' in (tmp_path / "home/config.toml").read_text()
    press(page, "Channels")
    press(row, "Turn off")
    press(dialog(page), "Turn off")
    expect(row.locator(".status")).to_have_text("Off")
    assert (tmp_path / "home/config.toml").read_text().strip() == ""
    chat.close()
