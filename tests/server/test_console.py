"""The console in a real browser."""

import re
import threading

import pytest
from console import PHONE, press, say
from playwright.sync_api import expect
from scripted_server import call, delta, finished, sse


def test_chat_with_a_number_that_links_to_its_result(page, server):
    server.script(
        call("calculate", expression="48213*977"),
        "It is **47,104,101**, not 55,555.\n\n- a\n  1. `b`\n\n|x|y|\n|-|-|\n|z|1|",
    )
    say(page, "What is 48213 * 977?")
    expect(page.locator("footer")).to_contain_text(re.compile(r"^Done[\d.]+ m?s · \$0\.004Retry"))
    expect(page.locator(".answer li li code, .answer td.number, .unsupported")).to_have_text(["55,555", "b", "1"])
    page.get_by_role("button", name="47,104,101").click()
    expect(page.locator(".tool mark")).to_have_text("47104101")
    expect(page.locator("nav a")).to_contain_text("What is 48213")
    assert "token" not in page.url


def test_a_reload_in_mid_stream_loses_and_repeats_nothing(page, server):
    go_on = threading.Event()
    server.script(
        sse(delta(content="First half, "), lambda: go_on.wait(60), delta(content="second half."), finished(), "[DONE]")
    )
    say(page, "Go")
    expect(page.locator(".answer")).to_have_text("First half,")
    page.reload()
    expect(page.locator(".answer")).to_have_text("First half,")
    go_on.set()
    expect(page.locator("footer")).to_contain_text("Done")
    expect(page.locator(".answer")).to_have_text("First half, second half.")


def test_an_approval_on_a_diff_then_undo_then_a_denial(page, server, workspace):
    (workspace / "a.txt").write_text("价格\none\n", "utf-8")
    edit = call("files_edit", path="a.txt", old="one", new="two")
    server.script(edit, "Changed.", edit, "Very well.", edit)
    say(page, "Change it")
    expect(page.locator(".diff .removed, .diff .added")).to_have_text(["-one", "+two"])
    page.get_by_role("button", name="Approve", exact=True).press("Enter")
    page.get_by_role("button", name="Undo changes").click()
    expect(page.locator("footer")).to_contain_text("Restored: a.txt")
    assert (workspace / "a.txt").read_text("utf-8") == "价格\none\n"
    say(page, "Again")
    page.get_by_label("Why not").fill("too soon")
    page.get_by_role("button", name="Deny").click()
    expect(page.locator("footer").last).to_contain_text("Done")
    assert server.results()[-1].endswith("too soon")
    say(page, "Once more")
    expect(page.locator("footer").last).to_contain_text("Waiting for you")


def test_an_upload_then_a_table_and_a_chart(page, server, workspace):
    content = "城市,金额,单号\n苏州,1200.5,320502199001011234\n杭州,860,320502199001011235\n".encode("gbk")
    page.locator(".composer input").set_input_files({"name": "销售.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.locator(".tray")).to_have_text("销售.csv")
    server.script(
        call("sql_query", sql="FROM 销售"),
        call("chart", sql="SELECT 城市, 金额 FROM 销售", title="销售额"),
        "苏州最高。",
    )
    page.locator("textarea").press("Enter")
    expect(page.locator(".tool td").nth(2)).to_have_text("320502199001011234")
    expect(page.locator(".tool img")).to_have_js_property("naturalWidth", 1280)
    page.get_by_role("button", name="Files", exact=True).click()
    with page.expect_download() as download:
        press(page, "Download 销售.csv")
    assert download.value.path().read_bytes() == content


def test_a_trace_shows_each_step_and_its_request(page, server):
    server.script(call("calculate", expression="6*7"), "42")
    say(page, "Six sevens?")
    page.get_by_role("button", name="Trace").click()
    expect(page.locator(".waterfall .name small")).to_have_text(["run", "model", "tool", "model"])
    page.locator(".waterfall summary").last.click()
    page.get_by_role("button", name="Show the request").click()
    expect(page.locator(".sent dd").last).to_have_text('{"result":42}')


def test_cancel_and_cost_over_time(page, server):
    server.script(call("time_now"), lambda _: server.hang())
    say(page, "Go")
    expect(page.locator("[data-outcome=ok]")).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("footer")).to_contain_text("Cancelled")
    page.get_by_role("button", name="Usage").click()
    # The first request cost $0.002. The one that was stopped is counted at an estimate of what it sent.
    expect(page.locator("tr", has_text="Total").locator("td").last).to_contain_text(re.compile(r"\$0\.0[3-9]"))


def test_text_from_anywhere_stays_text(page, server, workspace):
    hostile = "<img src=x onerror=alert(1)> [a](javascript:alert) ![b](https://a.example/p.png) <script>x</script>"
    (workspace / "a.txt").write_text(hostile)
    server.script(call("files_read", path="a.txt"), f"{hostile}\n\n{'> ' * 5000}{'*[' * 20_000}")
    say(page, hostile)
    expect(page.locator("footer")).to_contain_text("Done")
    expect(page.locator(".answer")).to_contain_text("<img src=x")
    assert page.locator(".turn img, .turn script, nav img").count() == 0
    assert [link.get_attribute("href") for link in page.locator(".turn a").all()] == ["https://a.example/p.png"]


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_chinese_on_a_phone_where_enter_during_composition_does_not_send(page, server):
    server.script(
        call("plan", items=[{"text": "查看", "status": "done"}, "统计"]),
        call("shell_run", command="touch a.py # " + "长" * 80, outside=True),
    )
    box, browser = page.get_by_label("消息"), page.context.new_cdp_session(page)
    box.focus()
    browser.send("Input.imeSetComposition", {"text": "tongji", "selectionStart": 6, "selectionEnd": 6})
    page.keyboard.press("Enter")
    assert page.locator(".turn").count() == 0
    box.fill("统计一下行数")
    page.get_by_role("button", name="发送").tap()
    expect(page.get_by_role("button", name="批准", exact=True)).to_be_in_viewport()
    assert server.requests[0]["messages"][1]["content"] == "统计一下行数"
    assert (page.locator(".scroller").evaluate("e => e.scrollWidth")) == (375)


def test_without_the_token_it_asks_for_it(page):
    expect(page.get_by_text("What shall we work on?")).to_be_visible()  # so the link's token has been stored
    page.evaluate("localStorage.token = sessionStorage.token = 'wrong'")
    page.reload()
    page.get_by_label("Token").fill(page.api.token)
    page.keyboard.press("Enter")
    expect(page.get_by_text("What shall we work on?")).to_be_visible()
