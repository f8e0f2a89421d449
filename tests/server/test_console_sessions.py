"""The console loses nothing and repeats nothing, whichever session, tab or link it is on."""

import threading

import pytest
from console import PHONE, add_user, dialog, done, press, say, text_file
from playwright.sync_api import expect
from scripted_server import call, delta, drop_connection, error, finished, sse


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
    page.get_by_label("Delete this session").dblclick()
    expect(page.locator("dialog")).to_contain_text("About green tea")
    press(page, "Delete")
    expect(page.locator("nav")).to_have_text("No session has those words")
    press(page, "Usage")
    expect(page.locator("tr", has_text="Total").locator("td").last).to_have_text("$0.004")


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


def test_a_stopped_answer_stays_for_the_user_and_the_model_and_is_paid_for(page, server):
    server.script(sse(delta(content="The first half, "), server.hang))
    say(page, "Go")
    expect(page.locator(".answer")).to_have_text("The first half,")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("footer")).to_contain_text("Cancelled")
    page.reload()
    expect(page.locator(".answer")).to_have_text("The first half,This answer was cut off.")
    assert runs_of(page)[0]["cost"] > 0
    server.script("and the rest.")
    say(page, "Go on")
    done(page, 2)
    assert server.requests[-1]["messages"][2]["content"].startswith("The first half,\n[")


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
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.goto("about:blank")
    page.route("**/v1/me", lambda route: None, times=1)
    with page.expect_request("**/v1/me"):
        page.goto(page.api.link)
    page.reload()
    expect(page.get_by_role("link", name="First")).to_be_visible()
    assert "token" not in page.url


def test_a_session_is_renamed_found_by_its_title_and_exported(page, server):
    earlier(page, server, "First")
    page.get_by_role("link", name="First").click()
    page.get_by_label("Rename this session").click()
    page.get_by_label("Title").fill("三月对账")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("三月对账")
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
    page.get_by_role("button", name="Go to the page's content").press("Tab")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("textarea")).to_be_focused()


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_errors_are_in_chinese_and_a_stopped_service_is_named(page, server):
    say(page, "你好")
    expect(page.locator(".answer .error")).to_contain_text("返回了 HTTP 418")
    page.api.process.kill()
    expect(page.locator(".trouble")).to_contain_text("无法连接服务")


def test_nothing_crosses_between_two_users_of_one_browser(page, visit):
    ana = visit(page.api, add_user(page.api, "ana"))
    ana.locator("textarea").fill("Ana's secret")
    bo = visit(page.api, add_user(page.api, "bo"), ana.context)
    expect(bo.locator(".who")).to_have_text("bo")
    expect(bo.locator("textarea")).to_have_value("")
    ana.reload()
    expect(ana.locator(".who")).to_have_text("ana")
    expect(ana.locator("textarea")).to_have_value("Ana's secret")
    press(ana, "Sign out")
    press(dialog(ana), "Sign out")
    expect(ana.get_by_label("Token")).to_be_visible()
    assert "secret" not in ana.evaluate("JSON.stringify(localStorage)")
    bo.reload()
    expect(bo.locator(".who")).to_have_text("bo")


def test_a_user_who_is_removed_is_told_that_access_has_ended(page, visit, cli):
    ana = visit(page.api, add_user(page.api, "ana"))
    expect(ana.locator(".who")).to_have_text("ana")
    cli("users", "remove", "ana")
    expect(ana.get_by_role("alert")).to_contain_text("Your access has ended")


def test_half_an_answer_stays_when_the_model_stalls(page, server):
    server.script(sse(delta(content="The first half, "), drop_connection), then=error(400, "Gone."))
    say(page, "Go")
    for look in (page.bring_to_front, page.reload):
        look()
        expect(page.locator("footer")).to_contain_text("Failed")
        expect(page.locator(".answer")).to_contain_text("The first half,This answer was cut off.")


def test_an_answer_that_is_continued_shows_whole_and_is_exported_whole(page, server):
    go_on = threading.Event()
    server.script(sse(delta(content="Part one, "), finished("length")))
    server.script(sse(delta(content="part two, "), lambda: go_on.wait(60), delta(content="the end."), finished()))
    say(page, "Go")
    expect(page.locator(".answer")).to_have_text("Part one, part two,")
    go_on.set()
    done(page)
    expect(page.locator(".answer")).to_have_text("Part one, part two, the end.")
    assert exported(page).endswith("## Longrein\n\nPart one, part two, the end.\n")


def exported(page):
    with page.expect_download() as download:
        page.get_by_label("Export this session").click()
    return download.value.path().read_text()


def test_a_correction_with_a_file_arrives_once_and_outlasts_a_reload_a_retry_and_an_edit(page, server):
    go_on = threading.Event()
    server.script(lambda _: go_on.wait(60) and "First try.", "Steered.", "Retried.")
    say(page, "Write to Acme")
    expect(page.locator("footer")).to_contain_text("Waiting for the model")
    page.locator(".composer input").set_input_files(text_file("terms.txt", "Net 45 days."))
    page.route("**/sessions/*?after=*", lambda route: route.abort())
    page.route("**/steer", lambda route: (route.fetch(), route.abort()), times=1)
    say(page, "Use these terms")
    expect(page.locator(".toast")).to_contain_text("cannot be reached")
    page.locator("textarea").press("Enter")
    expect(page.locator("textarea")).to_have_value("")
    page.unroute("**/sessions/*?after=*")
    page.reload()
    expect(page.locator(".unheard")).to_have_text("Use these termsterms.txt")
    go_on.set()
    done(page)
    expect(page.locator(".question")).to_have_text(["Write to Acme", "Use these termsterms.txt"])
    assert [each["content"] for each in server.requests[-1]["messages"][3:]] == [
        "[Attached: terms.txt.]\nNet 45 days.\n\nUse these terms"
    ]
    press(page, "Retry")
    done(page, 1)
    expect(page.locator(".answer").last).to_have_text("Retried.")
    assert [each["content"] for each in server.requests[-1]["messages"][1:]] == [
        "[Attached: terms.txt.]\nNet 45 days.\n\nWrite to Acme\n\nUse these terms"
    ]
    assert ("Retried." in (text := exported(page)), "First try." in text, "Steered." in text) == (True, False, False)
    press(page, "Edit")
    expect(page.locator("textarea")).to_have_value("Write to Acme\n\nUse these terms")


def test_the_main_box_answers_a_question(page, server):
    server.script(call("ask_user", question="Which order?"), "Refunded.")
    say(page, "Refund")
    expect(page.get_by_placeholder("Answer the question above")).to_be_visible()
    say(page, "Order 7")
    done(page)
    assert server.results() == ["Order 7"]


def test_a_draft_outlasts_an_edit_whether_that_is_sent_or_not(page, server):
    server.script(then="Noted.")
    say(page, "First")
    done(page)
    page.locator("textarea").fill("My draft")
    press(page, "Edit")
    page.reload()
    expect(page.locator("textarea")).to_have_value("First")
    press(page, "Cancel")
    expect(page.locator("textarea")).to_have_value("My draft")
    press(page, "Edit")
    say(page, "Second")
    expect(page.locator(".question:visible")).to_have_text("Second")
    expect(page.locator("textarea")).to_have_value("My draft")


def test_a_message_waits_for_an_upload_that_failed(page, server):
    server.script("Read.")
    page.route("**/files/a.txt?*", lambda route: route.abort(), times=1)
    page.locator(".composer input").set_input_files(text_file("a.txt", "Hello"))
    say(page, "Read this")
    expect(page.locator(".toast")).to_contain_text("has not been sent")
    expect(page.locator(".chip.failed")).to_contain_text("a.txt was not uploaded. The service cannot be reached")
    assert runs_of(page) == []
    press(page, "Try a.txt again")
    page.locator("textarea").press("Enter")
    done(page)
    assert "Hello" in server.requests[0]["messages"][1]["content"]


def test_undoing_the_earlier_of_two_turns_on_a_file_names_the_later(page, server, workspace):
    server.script(call("files_write", path="a.txt", content="One"), "Made.")
    server.script(call("files_edit", path="a.txt", old="One", new="Two"), "Changed.")
    for number, text in enumerate(("Make it", "Change it"), 1):
        say(page, text)
        done(page, number)
    page.get_by_role("button", name="Undo changes").first.click()
    expect(dialog(page)).to_contain_text("a later turn has changed a.txt too. First undo run “Change it”. If you go")
    press(page, "Cancel")
    assert (workspace / "a.txt").read_text() == "Two"


def test_a_search_shows_its_match_whatever_the_case(page, server):
    [session] = earlier(
        page, server, "A long way into this request, and well past what a line holds, comes ÉCOLE Привет"
    )
    page.api.http.post(f"/v1/sessions/{session}/title", json={"title": "Schools"})
    page.get_by_label("Search sessions").fill("école ПРИВЕТ")
    expect(page.locator("nav a > span")).to_have_text(["Schools", "…, comes ÉCOLE Привет"])
    expect(page.locator("nav mark")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("page", [{"viewport": {"width": 740, "height": 340}}], indirect=True)
def test_on_a_phone_held_sideways_the_sessions_can_be_reached(page, server):
    earlier(page, server, "First", "Second", "Third")
    press(page, "Menu")
    assert page.locator("nav").bounding_box()["height"] > 150
    page.get_by_role("link", name="First").click()
    expect(page.locator("h1")).to_have_text("First")
