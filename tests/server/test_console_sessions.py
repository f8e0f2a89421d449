"""The console loses nothing and repeats nothing, whichever session, tab or link it is on."""

import threading

import pytest
from console import PHONE, say
from playwright.sync_api import expect
from scripted_server import call, delta, finished, sse


def earlier(page, server, *questions):
    """A session for each question, made through the API."""
    server.script(then="Noted.")
    sessions = [page.api.run(question)["session_id"] for question in questions]
    page.reload()
    return sessions


def runs_of(page):
    return page.api.http.get("/v1/runs").json()["runs"]


def test_the_header_and_the_confirmation_name_the_open_session(page, server):
    earlier(page, server, "About green tea", "About coffee")
    page.get_by_role("link", name="About coffee").click()
    page.get_by_label("Search sessions").fill("tea  green ")
    expect(page.locator("nav a")).to_have_count(1)
    page.locator("nav a").click()
    expect(page.locator("h1")).to_have_text("About green tea")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    page.get_by_label("Delete this session").click()
    expect(page.locator("nav")).to_have_text("No session has those words")
    assert "About green tea" in asked[0]
    page.get_by_role("button", name="Usage").dblclick()
    expect(page.locator("dialog tr", has_text="Total").locator("td").last).to_have_text("$0.004")
    assert page.locator("dialog").count() == 1


def test_a_second_press_on_send_neither_cancels_nor_asks_again(page, server):
    go_on = threading.Event()
    server.script(lambda _: go_on.wait(60) and "Once.")
    page.locator("textarea").fill("Go")
    place = page.get_by_role("button", name="Send").bounding_box()
    page.mouse.click(place["x"] + 9, place["y"] + 9)
    expect(page.locator("footer")).to_contain_text("Waiting for the model · 0:0")
    page.mouse.click(place["x"] + 9, place["y"] + 9)
    go_on.set()
    expect(page.locator("footer")).to_contain_text("Done")
    assert len(runs_of(page)) == 1


def test_a_send_whose_reply_is_lost_starts_one_run(page, server):
    server.script(then="Once.")
    page.route("**/sessions/*?after=*", lambda route: route.abort())
    page.route("**/runs", lambda route: (route.fetch(), route.abort()), times=1)
    say(page, "Go")
    expect(page.locator(".toast")).to_contain_text("cannot be reached")
    page.locator("textarea").press("Enter")
    expect(page.locator("textarea")).to_have_value("")
    assert len(runs_of(page)) == 1


def test_a_stopped_answer_stays_with_an_estimate_of_its_use(page, server):
    server.script(sse(delta(content="The first half, "), server.hang))
    say(page, "Go")
    expect(page.locator(".answer")).to_have_text("The first half,")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("footer")).to_contain_text("Cancelled")
    page.reload()
    expect(page.locator(".answer")).to_have_text("The first half,This answer was cut off.")
    expect(page.locator("footer")).to_contain_text("about ")
    assert runs_of(page)[0]["cost"] > 0


def test_each_session_keeps_its_draft(page, server):
    earlier(page, server, "First")
    page.locator("textarea").fill("For a new chat")
    page.get_by_role("link", name="First").click()
    expect(page.locator("textarea")).to_have_value("")
    page.locator("textarea").fill("草稿")
    page.get_by_role("button", name="中文").click()
    expect(page.get_by_label("消息")).to_have_value("草稿")
    page.get_by_role("button", name="新对话").click()
    expect(page.locator("textarea")).to_have_value("For a new chat")


def test_every_tab_shows_every_turn(page, server):
    [session] = earlier(page, server, "First")
    page.get_by_role("link", name="First").click()
    other = page.context.new_page()
    other.goto(f"{page.api.url}/#session={session}")
    say(other, "Second")
    for tab in (page, other):
        expect(tab.locator(".question")).to_have_text(["First", "Second"])


def test_history_comes_in_one_request_and_a_turn_sent_meanwhile_is_last(page, server):
    [session] = earlier(page, server, "Turn 0")
    for number in range(1, 12):
        page.api.run(f"Turn {number}", session)
    held, asked = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.route("**/sessions/*?after=0", lambda route: held.append(route), times=1)
    page.get_by_role("link", name="Turn 0").click()
    say(page, "Turn 12")
    held[0].continue_()
    expect(page.locator(".question")).to_have_text([f"Turn {number}" for number in range(13)])
    assert len([url for url in asked if "/runs/" in url]) <= 1


def test_the_address_names_what_is_shown_after_a_slow_first_send(page, server):
    [session], held = earlier(page, server, "First"), []
    page.route("**/v1/sessions", lambda route: held.append(route))
    say(page, "Slow")
    page.get_by_role("link", name="First").click()
    expect(page.locator("h1")).to_have_text("First")
    held[0].continue_()
    expect(page.locator("nav a")).to_have_count(2)
    assert page.url.endswith(f"#session={session}")
    expect(page.locator(".question")).to_have_text(["First"])


def test_each_turn_keeps_its_own_chart_and_what_an_undo_did(page, server, workspace):
    (workspace / "a.csv").write_text("x,y\na,1\nb,2\n")
    server.script(call("chart", sql="FROM a", path="c.png"), "One.")
    say(page, "Draw")
    page.get_by_role("button", name="Undo changes").click()
    expect(page.locator(".undone > div")).to_have_text("Removed: c.png")
    server.script(call("chart", sql="FROM a", path="c.png", kind="line"), "Two.")
    say(page, "Again")
    expect(page.locator("footer").nth(1)).to_contain_text("Done")
    page.reload()
    expect(page.locator(".tool img")).to_have_count(2)
    expect(page.locator(".undone > div")).to_have_text("Removed: c.png")
    assert len({picture.screenshot() for picture in page.locator(".tool img").all()}) == 2


def test_an_undo_is_taken_back(page, server, workspace):
    server.script(call("files_write", path="a.txt", content="Kept"), "Written.")
    say(page, "Write")
    page.get_by_role("button", name="Undo changes").click()
    expect(page.locator(".undone > div")).to_have_text("Removed: a.txt")
    page.get_by_role("button", name="Redo changes").click()
    expect(page.get_by_role("button", name="Undo changes")).to_be_visible()
    assert (workspace / "a.txt").read_text() == "Kept"


def test_an_old_link_says_so_and_signs_nobody_out(page):
    expect(page.get_by_text("What shall we work on?")).to_be_visible()
    other = page.context.new_page()
    other.goto(f"{page.api.url}/#token=an-old-one")
    expect(other.locator(".toast")).to_contain_text("That token is wrong")
    assert page.evaluate("localStorage.token") == page.api.token


def test_a_failed_turn_is_retried_and_an_edited_question_replaces_the_last(page, server):
    say(page, "What is the capitol?")
    expect(page.locator("footer")).to_contain_text("Failed")
    server.script("Of what?", "Paris.")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator(".answer").last).to_have_text("Of what?")
    page.get_by_role("button", name="Edit").click()
    expect(page.locator("textarea")).to_have_value("What is the capitol?")
    say(page, "What is the capital of France?")
    expect(page.locator(".answer").last).to_have_text("Paris.")
    assert [each["content"] for each in server.requests[-1]["messages"][1:]] == ["What is the capital of France?"]


def test_a_question_is_answered_and_a_run_steered(page, server):
    go_on = threading.Event()
    server.script(
        call("ask_user", question="Which order?"), sse(lambda: go_on.wait(60), delta(content="Ok."), finished())
    )
    server.script("D'accord.")
    say(page, "Refund")
    page.get_by_label("Your answer").fill("Order 7")
    page.keyboard.press("Enter")
    expect(page.locator("footer")).to_contain_text("Waiting for the model")
    say(page, "In French")
    expect(page.locator(".unheard")).to_have_text("In French")
    go_on.set()
    expect(page.locator(".answer")).to_have_text("D'accord.")
    expect(page.locator(".question")).to_have_text(["Refund", "In French"])
    assert server.results() == ["Order 7"]


def test_a_reload_while_the_link_is_being_checked_still_signs_in(page, server):
    earlier(page, server, "First")
    expect(page.get_by_role("link", name="First")).to_be_visible()
    page.evaluate("localStorage.clear()")
    page.goto("about:blank")
    page.route("**/v1/models", lambda route: None, times=1)
    with page.expect_request("**/v1/models"):
        page.goto(page.api.link)
    page.reload()
    expect(page.get_by_role("link", name="First")).to_be_visible()
    assert "token" not in page.url


def test_a_session_is_renamed_found_by_its_title_and_exported(page, server):
    earlier(page, server, "First")
    page.get_by_role("link", name="First").click()
    page.on("dialog", lambda dialog: dialog.accept("三月对账"))
    page.get_by_label("Rename this session").click()
    page.get_by_label("Search sessions").fill("对账")
    expect(page.locator("nav a > span")).to_have_text("三月对账")
    with page.expect_download() as download:
        page.get_by_label("Export this session").click()
    assert "## You\n\nFirst" in download.value.path().read_text()


def test_the_list_goes_on_past_a_hundred_and_the_box_is_one_key_away(page):
    for number in range(101):
        page.api.http.post(f"/v1/sessions/{page.api.session()}/title", json={"title": f"Session {number}"})
    page.reload()
    page.get_by_role("button", name="Show older sessions").click()
    expect(page.locator("nav a")).to_have_count(101)
    page.get_by_role("button", name="Go to the message box").press("Tab")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("textarea")).to_be_focused()


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_errors_are_in_chinese_and_a_stopped_service_is_named(page, server):
    say(page, "你好")
    expect(page.locator(".answer .error")).to_contain_text("返回了 HTTP 418")
    page.api.process.kill()
    expect(page.locator(".trouble")).to_contain_text("无法连接服务")
