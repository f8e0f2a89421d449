"""Reading an answer in the console, and following the work behind it."""

import io
import threading

import pytest
from clerk import clerk, invoices
from console import PHONE, dialog, done, press, printed, say
from office_files import workbook
from PIL import Image
from playwright.sync_api import expect
from scripted_server import Say, call, delta, finished, sse

ANSWER = """\
**总价：**3000元，**时间：**2小时，2*3*4

见 https://example.org/item/苏州市，[a](https://example.org/P_(x))、[b](https://example.org/b "A title") 和 https://example.org/?q=了解。
再见 https://example.org/?k=YQ==.

1. Run:

   ```sh
   ls
     -l
   ```

~~~
tilde
~~~

_italic_ ~~gone~~

- [x] done
- [ ] open

| a | b |
|---|---|
| one<br>two | `ls | wc` kept |

[1]: https://example.org/ref
"""


def test_markdown_is_read_as_it_was_meant(page, server):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    server.script(ANSWER)
    say(page, "Go")
    answer = page.locator(".answer")
    expect(page.locator("footer")).to_contain_text("Done")
    expect(answer.locator("strong")).to_have_text(["总价：", "时间："])
    expect(answer).to_contain_text("2*3*4")
    assert [link.get_attribute("href").removeprefix("https://example.org") for link in answer.locator("a").all()] == [
        *("/item/苏州市", "/P_(x)", "/b", "/?q=了解", "/?k=YQ==", "/ref")
    ]
    expect(answer.locator("em, s, pre")).to_have_text(["ls -l", "tilde", "italic", "gone"])
    assert [box.is_checked() for box in answer.get_by_role("checkbox").all()] == [True, False]
    assert [cell.inner_text() for cell in answer.locator("td").all()] == ["one\ntwo", "ls | wc kept"]
    page.get_by_label("Copy the code").first.click()
    assert page.evaluate("navigator.clipboard.readText()") == "ls\n  -l"
    page.get_by_label("Copy the answer").click()
    assert page.evaluate("navigator.clipboard.readText()") == ANSWER.strip()


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_a_table_of_chinese_on_a_phone_scrolls_sideways_only(page, server):
    server.script(
        "|部门|负责人|说明|备注|\n|-|-|-|-|\n" + "|市场推广部|欧阳春晓|本季度完成三场线下活动|预算尚有结余|\n" * 15
    )
    say(page, "列表")
    expect(page.locator("footer")).to_contain_text("完成")
    assert page.locator(".answer td").first.bounding_box()["height"] < 40
    assert page.locator(".answer .table").evaluate("box => box.scrollHeight - box.clientHeight") == 0
    assert page.locator(".scroller").evaluate("box => box.scrollWidth") == 375


def test_a_selection_and_a_scroll_survive_the_next_piece(page, server):
    go_on = threading.Event()
    start = "First words.\n\n" + "A line.\n\n" * 60 + "Last"
    server.script(sse(delta(content=start), lambda: go_on.wait(60), delta(content=" and more."), finished()))
    say(page, "Go")
    expect(page.locator(".answer")).to_contain_text("Last")
    page.evaluate("getSelection().selectAllChildren(document.querySelector('.answer p'))")
    page.locator(".scroller").evaluate("box => box.scrollTo(0, 40)")
    go_on.set()
    expect(page.locator("footer")).to_contain_text("Done")
    assert page.evaluate("getSelection().toString()").strip() == "First words."
    assert page.locator(".scroller").evaluate("box => box.scrollTop") == 40


def test_a_figure_links_to_its_very_cell_also_when_rounded_and_a_date_is_not_marked(page, server, workspace):
    rows = "".join(f"r{number},{1000 + number}\n" for number in range(40))
    (workspace / "a.csv").write_text(f"name,amount\nfirst,12500\n{rows}late,250\nodd,8377.46\n")
    server.script(
        call("sql_query", sql="FROM a"), "On 2026-03-25 it was 250, and on March 31 about 8,377.5, not 7,777."
    )
    say(page, "Go")
    for figure, cell in (("250", "250"), ("8,377.5", "8377.46")):
        page.get_by_role("button", name=figure, exact=True).click()
        expect(page.locator("td:has(mark)")).to_have_text(cell)
        expect(page.locator("mark")).to_be_in_viewport()
    expect(page.locator(".unsupported")).to_have_text(["7,777"])


def test_a_figure_with_a_scale_links_and_one_in_two_rows_leads_to_its_own(page, server, workspace):
    (workspace / "a.csv").write_text(
        "shop,sold,note\nLeeds,740,12.5万\nYork,740,3k\n苏州,740,\nHull,125900,\n", "utf-8"
    )
    server.script(call("sql_query", sql="FROM a"), "York sold 740, and Leeds 740; 苏州卖了740。12.5万, 3k or 12.59万.")
    say(page, "Go")
    expect(page.locator("button.receipt")).to_have_count(6)
    for link, shop in zip(
        page.locator("button.receipt").all(), ["York", "Leeds", "苏州", "Leeds", "York", "Hull"], strict=True
    ):
        link.click()
        expect(page.locator("tr:has(mark) td").first).to_have_text(shop)


def test_a_sub_agents_work_and_its_approval_can_be_followed_with_a_live_trace(page, server, workspace):
    (workspace / "a.csv").write_text("x,y\na,41\n")
    server.script(
        call("delegate", task="Check the stock"),
        call("sql_query", sql="FROM a"),
        call("python_run", code="open('a.py', 'w')"),
    )
    server.script(lambda _: server.hang())
    say(page, "Go")
    expect(page.locator(".child td.number")).to_have_text("41")
    expect(page.locator(".approval")).to_contain_text("Asked by the sub-agent: Check the stock")
    page.get_by_role("button", name="Deny").click()
    expect(page.locator("footer")).to_contain_text("Waiting for a sub-agent")
    page.get_by_role("button", name="Trace").click()
    expect(page.locator(".waterfall [data-kind=model] em")).to_have_text("open")
    page.api.http.post(f"/v1/runs/{page.api.http.get('/v1/runs').json()['runs'][0]['run_id']}/cancel")
    expect(page.locator(".waterfall em").first).to_have_text("cancelled")


def test_a_plans_steps_are_named_and_show_no_prompt(server, cli):
    server.script('{"tasks": ["Count the boxes"]}', '{"result": "7", "succeeded": true}', "Seven.")
    shown = [line for line in cli("--plan", "How many?").err.splitlines() if line.startswith("⤷")]
    assert shown == ["⤷ Making a plan", "⤷ Count the boxes", "⤷ Writing the answer"]


def test_files_are_previewed_with_what_is_indexed_and_notes_are_deleted(page, server, workspace):
    (workspace / "销售.csv").write_bytes("三月销售\n城市,金额\n苏州,1200\n杭州,800\n合计,2000\n".encode("gbk"))
    (workspace / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    page.get_by_role("button", name="Files", exact=True).click()
    expect(page.locator(".rows > div", has_text="broken.pdf")).to_contain_text("Not read in full")
    expect(page.locator(".rows > div", has_text="销售.csv")).to_contain_text("Indexed")
    press(page, "销售.csv")
    expect(page.locator(".preview td")).to_have_text(["苏州", "1200", "杭州", "800"])
    server.script(call("memory_save", text="Likes tea"), "Noted.")
    page.api.run()
    page.reload()
    page.get_by_role("button", name="Notes").click()
    page.get_by_label("Forget this").click()
    press(page, "Delete")
    expect(page.locator(".rows")).to_contain_text("Nothing is remembered yet")


def test_a_pasted_picture_reaches_the_model(page, server):
    server.script("A blank square.")
    page.locator("textarea").evaluate(
        """async (box) => {
            const canvas = Object.assign(document.createElement("canvas"), { width: 40, height: 40 });
            const clipboardData = new DataTransfer();
            clipboardData.items.add(new File([await new Promise((done) => canvas.toBlob(done))], "image.png"));
            box.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }"""
    )
    say(page, "What is this?")
    expect(page.locator(".question img")).to_have_js_property("naturalWidth", 40)
    expect(page.locator("footer")).to_contain_text("Done")
    assert server.requests[0]["messages"][1]["content"][0]["type"] == "image_url"


def test_a_table_that_the_answer_repeats_is_shown_once_and_still_opens_from_a_figure(page, server, workspace):
    (workspace / "sales.csv").write_text("town,amount\nLeeds,71\nYork,25\n")
    server.script(call("sql_query", sql="FROM sales"), "| Town | Amount |\n|-|-|\n| Leeds | 71 |\n| York | 25 |")
    say(page, "List them")
    expect(page.locator("footer")).to_contain_text("Done")
    expect(page.locator("table:visible")).to_have_count(1)
    page.get_by_role("button", name="71").click()
    expect(page.locator(".tool td mark")).to_be_visible()


def test_an_extraction_shows_its_progress_and_each_cells_words(page, server, workspace):
    invoices(workspace / "in", 3)
    seen = threading.Event()
    server.script(call("docs_extract", paths=["in"], fields=["seller", "fee:number"], out="t.csv"))
    server.script(clerk, clerk, lambda body: seen.wait(60) and clerk(body), "Saved.")
    say(page, "Go")
    expect(page.locator(".turn")).to_contain_text("Reading 3 files")
    expect(page.locator("progress")).to_have_attribute("max", "3")
    seen.set()
    expect(page.locator("footer")).to_contain_text("Done")
    page.reload()
    page.get_by_role("button", name="200.50").click()
    expect(page.locator("dialog")).to_contain_text("in/2.txt · line 3")
    expect(page.locator("dialog blockquote")).to_have_text("fee: 200.50")
    expect(page.locator("progress, details.child")).to_have_count(0)


def test_formulas_are_typeset_and_money_names_and_addresses_stay_text(page, server):
    plain = "It costs $5, or $10 with $A$1:$B$2 in __init__.py. 价格$5，折后$4。$HOME/$USER [1]"
    display = "$$\n\\begin{aligned}\na &= b\n- c \\\\\n\\end{aligned}\n$$"
    server.script(
        f"So $a_1 * b_2 * c$ and \\(\\frac{{x}}{{y}}\\).\n{display}\n\\[ E = mc^2 \\]\n\n$\\nosuch{{x}}$\n\n{plain}"
    )
    say(page, "Go")
    done(page)
    expect(page.locator(".answer math")).to_have_count(4)
    expect(page.locator(".answer :is(msub, mfrac, mtable, msup)")).to_have_count(5)
    expect(page.locator(".answer > p").last).to_have_text(plain)
    expect(page.locator(".formula.unparsed")).to_have_text("$\\nosuch{x}$")
    assert page.locator(".answer :is(em, strong, li)").count() == 0


def test_code_is_highlighted_and_copied_as_it_was(page, server):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    server.script('```python\ndef f():\n    return "<b>"\n```\n\n```constructor\nplain\n```')
    say(page, "Go")
    expect(page.locator("[data-token=keyword]")).to_have_text(["def", "return"])
    page.get_by_label("Copy the code").first.click()
    assert page.evaluate("navigator.clipboard.readText()") == 'def f():\n    return "<b>"'


def test_a_step_says_what_it_did_and_keeps_the_tool_and_the_models_words_a_click_away(page, server, workspace, browser):
    printed(browser, workspace / "lease.pdf", "One.", "Two.", "Three.")
    (workspace / "sales.csv").write_text("town,amount\nLeeds,71\n")
    server.script(call("files_read", path="lease.pdf"), call("sql_query", sql="SELECT town FROM sales"))
    server.script(call("files_read", path="nowhere.txt"), call("docs_compare", old=7), "Read.")
    say(page, "Go")
    done(page)
    expect(page.locator(".tool summary")).to_have_text(
        [
            "Read 3 pages of lease.pdf",
            "Worked it out from sales.csv",
            "Reading nowhere.txt · did not work",
            "Comparing 7 with … · did not work",
        ]
    )
    shown = page.locator(".turn").inner_text()
    assert [word for word in ("files_", "sql_", "SELECT", "Error", "token") if word in shown] == []
    page.get_by_text("Worked it out from").click()
    expect(page.locator(".tool [open] dd")).to_have_text(["sql_query", "SELECT town FROM sales"])
    expect(page.locator(".tool [open] [data-token=keyword]")).to_have_text(["SELECT", "FROM"])


def test_thinking_can_be_opened_while_it_comes_and_afterwards(page, server):
    go_on = threading.Event()
    server.script(sse(delta(reasoning_content="Let me see."), lambda: go_on.wait(60), delta(content="So."), finished()))
    say(page, "Go")
    page.locator("summary:visible", has_text="Thinking").click()
    expect(page.get_by_text("Let me see.")).to_be_visible()
    go_on.set()
    done(page)
    page.reload()
    page.locator("summary:visible", has_text="Thinking").click()
    expect(page.get_by_text("Let me see.")).to_be_visible()


def test_a_follow_up_that_repeats_a_figure_wrongly_is_marked_though_a_picture_was_attached(page, server, workspace):
    (workspace / "sales.csv").write_text("town,amount\nLeeds,7150\n")
    Image.new("RGB", (40, 40)).save(picture := io.BytesIO(), "PNG")
    server.script(
        "A square.", call("sql_query", sql="FROM sales"), "Leeds sold 7150, and York 3333.", "Leeds sold 7510."
    )
    page.locator(".composer input").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": picture.getvalue()}
    )
    for number, text in enumerate(("What is this?", "What was sold?", "Say that again"), 1):
        say(page, text)
        done(page, number)
    expect(page.locator(".unsupported")).to_have_text(["3333", "7510"])


def test_a_change_to_a_workbook_shows_the_sheet_and_the_old_value(page, server, workspace):
    workbook(workspace / "fees.xlsx", {"Cover": [["Fees"]], "March": [["firm", "fee"], ["Acme", 1200]]})
    server.script(call("sheet_edit", path="fees.xlsx", sheet="March", cells={"B2": 1350}))
    say(page, "Raise it")
    expect(page.locator(".diff")).to_contain_text("March")
    expect(page.locator(".diff :is(.removed, .added)")).to_have_text(["-B2: 1200", "+B2: 1350"])


def test_the_sub_agent_that_asks_is_named_at_any_depth(page, server):
    server.script(call("delegate", task="Outer job"), call("delegate", task="Inner job"))
    server.script(call("shell_run", command="touch a", outside=True))
    say(page, "Go")
    expect(page.locator(".approval")).to_contain_text("Asked by the sub-agent: Inner job")
    page.reload()
    expect(page.locator(".approval")).to_contain_text("Asked by the sub-agent: Inner job")


def test_a_trace_goes_on_after_the_service_restarts(visit, serve, server, monkeypatch):
    api = serve()
    monkeypatch.setenv("LONGREIN_TOKEN", api.token)
    server.script(lambda _: server.hang(), Say("Back."))
    say(page := visit(api), "Go")
    press(page, "Trace")
    expect(page.locator(".waterfall [data-kind=model] em")).to_have_text("open")
    api.close()
    expect(dialog(page)).to_contain_text("cannot be reached")
    serve("--port", api.url.rpartition(":")[2])
    expect(page.locator(".waterfall [data-kind=model]")).to_have_count(2)
    expect(dialog(page)).not_to_contain_text("cannot be reached")


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_a_comparison_shows_struck_and_added_words_under_chinese_headings(page, server, workspace):
    for name, days in (("old.txt", 30), ("new.txt", 45)):
        (workspace / name).write_text(f"Payment is due within {days} days of the invoice.")
    server.script(call("docs_compare", old="old.txt", new="new.txt"), "变了。")
    say(page, "比较")
    expect(page.locator(".tool :is(del, ins)")).to_have_text(["30", "45"])
    expect(page.locator(".tool th")).to_have_text(["位置", "变化", "数字", "内容"])
