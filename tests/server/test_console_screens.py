"""Every screen, reached by the keyboard alone: axe-core finds no fault, nothing overflows, and Chinese is all Chinese.

With SCREENSHOTS set to a folder, it goes through every size, theme and language, and keeps a picture of each screen.
"""

import json
import os
import re
from itertools import product

import pytest
from clerk import clerk
from console import add_user, printed
from office_files import workbook
from playwright.sync_api import expect
from scripted_server import Say, call
from stand_ins import Http

from longrein.core.words import CATALOGUE

WORDS = json.loads(CATALOGUE.read_bytes()) | json.loads(
    (CATALOGUE.parents[1] / "server/console/labels.json").read_bytes()
)
SIZES = {"wide": {"width": 1200, "height": 760}, "phone": {"width": 375, "height": 700}}
FOLDER = os.environ.get("SCREENSHOTS")
LOOKS = (
    product(SIZES, ("light", "dark"), ("en", "zh")) if FOLDER else [("wide", "light", "en"), ("phone", "dark", "zh")]
)
TWO_ENGLISH_WORDS = re.compile(r"[A-Za-z]{2,} [a-z]{2,}")
ANSWER = r"""苏州最高，为 **125,000** 元；押金是 9600 元。

| 城市 | 金额 |
| - | - |
| 苏州 | 125000 |
| 杭州 | 86000 |

$$\text{增长率} = \frac{x_1 - x_0}{x_0}$$

```python
合计 = sum([125000, 86000])  # 元
```"""
# All that a user can read or hear, but for code and what is folded away.
READABLE = """() => [...document.querySelectorAll("body *:not(pre, pre span, option)")]
    .filter((node) => node.checkVisibility())
    .flatMap((node) => [
        ...[...node.childNodes].filter((each) => each.nodeType === 3).map((each) => each.data),
        ...["aria-label", "title", "placeholder"].map((name) => node.getAttribute(name) ?? ""),
    ])"""
OVERFLOWING = """() => [...document.querySelectorAll("html, .page, .scroller, .panel, .viewer, .form, aside, header")]
    .filter((node) => node.scrollWidth > node.clientWidth + 1).map((node) => node.className || node.tagName)"""


class Tour:
    def __init__(self, page, axe, look):
        self.page, self.axe, self.look, self.faults = page, axe, look, []

    def word(self, id, *values):
        return WORDS[id][self.look[2] == "zh"].format(*values)

    def reach(self, control):
        """Tabs to it, and presses Enter."""
        control.wait_for()
        for _ in range(150):
            if control.evaluate("control => control === document.activeElement"):
                return self.page.keyboard.press("Enter")
            is_ahead = control.evaluate("control => document.activeElement.compareDocumentPosition(control) & 4")
            self.page.keyboard.press("Tab" if is_ahead else "Shift+Tab")
        raise AssertionError(f"The keyboard does not reach {control}.")

    def press(self, id, *values):
        name = self.word(id, *values) if id in WORDS else id
        self.reach(self.page.get_by_role("button", name=name, exact=True).last)

    def go_to(self, id):
        if self.look[0] == "phone":
            self.press("menu")
        self.press(id)

    def see(self, name, selector):
        page = self.page
        page.locator(selector).first.wait_for()
        if not page.evaluate("'axe' in window"):
            page.evaluate(self.axe)
        for violation in page.evaluate("axe.run()")["violations"]:
            self.faults += [(name, violation["id"], node["html"][:150]) for node in violation["nodes"][:2]]
        self.faults += [(name, "overflows", each) for each in page.evaluate(OVERFLOWING)]
        if self.look[2] == "zh":
            self.faults += [
                (name, "English", text) for text in page.evaluate(READABLE) if TWO_ENGLISH_WORDS.search(text)
            ]
        if FOLDER:
            page.screenshot(path=f"{FOLDER}/{'-'.join(self.look)}-{name}.png")

    def peek(self, name, selector):
        self.see(name, f"dialog {selector}")
        self.page.keyboard.press("Escape")
        expect(self.page.locator("dialog")).to_have_count(0)


def furnish(workspace, browser):
    (workspace / "合同").mkdir()
    for number, firm in enumerate(("苏州恒达机械", "杭州云帆科技", "南京远洋物流"), 1):
        lines = [f"乙方: {firm}", f"金额: {number * 48_000}" * (number != 2), "双方按月结算。"]
        (workspace / f"合同/{firm}.txt").write_text("\n".join(lines), "utf-8")
    workbook(workspace / "销售.xlsx", {"三月": [["城市", "金额"], ["苏州", 125000], ["杭州", 86000], ["合计", 211000]]})
    printed(
        browser, workspace / "租约.pdf", "<h1>房屋租赁合同</h1>", "<h2>第三条</h2><p>押金是 9600 元，退租时返还。</p>"
    )


def first_start(tour, server):
    tour.see("first-start", ".offers")
    server.script("好")
    tour.page.api.http.post("/v1/settings/models", json={"name": "vllm/large", "address": server.url})
    while tour.page.api.http.get("/v1/settings/models").json()["adding"]:
        tour.page.wait_for_timeout(50)
    tour.page.goto(tour.page.api.url)
    tour.see("welcome", ".examples")


def conversation(tour, server):
    server.script(
        Say(
            calls=(("sql_query", {"sql": "FROM 销售"}), ("docs_search", {"query": "押金"})),
            extra={"reasoning_content": "先查表。"},
        )
    )
    server.script(call("files_write", path="周报.docx", content="# 周报\n\n苏州最高。"), ANSWER)
    tour.page.locator("textarea").fill("哪个城市卖得最多？押金是多少？")
    tour.press("send")
    tour.see("answer", "footer .again")
    tour.reach(tour.page.locator(".tool summary").first)
    tour.see("step", ".tool [open] [data-token]")
    tour.reach(tour.page.locator(".cited .source", has_text="租约"))
    tour.peek("citation", ".sheet-of-paper:has(.marked) img")
    tour.press("trace")
    tour.peek("trace", "[data-kind=tool]")
    server.script(call("sheet_edit", path="销售.xlsx", cells={"B3": 90000}))
    tour.page.locator("textarea").fill("把杭州改成九万")
    tour.press("send")
    tour.see("approval", ".approval")
    tour.press("delete-session")
    tour.peek("confirmation", ".danger")


def files(tour):
    tour.go_to("page.files")
    tour.page.get_by_text(tour.word("indexed"), exact=True).first.wait_for()
    tour.see("files", ".attention a")
    tour.press("销售.xlsx")
    tour.peek("workbook", ".sheet")
    tour.press("周报.docx")
    tour.peek("word", ".sheet-of-paper img")
    tour.press("move-named", "租约.pdf")
    tour.peek("move", ".choices button")
    tour.press("delete-named", "周报.docx")
    tour.see("deleted", ".toast")
    tour.press("recent-changes")
    tour.peek("recent", ".undo")


def grids(tour, server):
    server.script(then=clerk)
    tour.go_to("page.grids")
    tour.press("new-grid")
    tour.press("合同")
    tour.press("another-column")
    for field, name in zip(
        tour.page.get_by_label(tour.word("column-name"), exact=True).all(), ("乙方", "金额"), strict=True
    ):
        field.fill(name)
    tour.page.get_by_label(tour.word("column-kind")).last.select_option("number")
    tour.see("new-grid", "dialog .crumbs span")
    tour.press("fill-grid")
    expect(tour.page.locator(".progress")).to_have_text(tour.word("status.ok"))
    tour.see("grid", "td.number")
    tour.page.get_by_role("grid").press("ArrowRight")
    tour.reach(tour.page.get_by_role("grid"))
    tour.peek("cell", ".preview pre")
    tour.go_to("page.grids")
    tour.see("grids", ".rows a")


def routines(tour, server):
    hook = Http(lambda *_: {})
    server.script("上周销售额 21.1 万元，苏州最高。")
    body = {"cron": "0 9 * * 1", "zone": "Asia/Shanghai", "prompt": "按城市汇总上周的销售额", "to": [hook.url]}
    tour.page.api.http.post("/v1/routines/周报", json=body)
    tour.go_to("page.routines")
    tour.press("run-now")
    tour.see("routines", "[data-state=sent]")
    tour.press("change-named", "周报")
    tour.peek("routine", "[role=status]:not(:empty)")
    hook.close()


def the_rest(tour):
    add_user(tour.page.api, "安娜")
    for name, selector in (("notes", ".empty"), ("usage", ".table"), ("settings", ".badge")):
        tour.go_to(f"page.{name}")
        tour.see(name, selector)
    tour.press("settings.users")
    tour.see("users", "[data-key=安娜]")
    tour.press("add-user")
    tour.page.keyboard.type("小博\n")
    tour.peek("link", ".secret")
    tour.press("settings.channels")
    tour.see("channels", "[data-key=mail]")
    tour.press("set-up")
    tour.peek("mail", "input")
    if tour.look[0] == "phone":
        tour.press("menu")
        tour.page.wait_for_timeout(300)  # while it slides in
        tour.see("menu", "nav a")
    tour.press("sign-out")
    tour.press("sign-out")
    tour.see("sign-in", "form.welcome")


@pytest.mark.parametrize("look", list(LOOKS), ids="-".join)
def test_every_screen(visit, serve, server, workspace, browser, axe, monkeypatch, look):
    for name in ("LLM_BASE_URL", "LLM_MODEL"):
        monkeypatch.delenv(name)
    furnish(workspace, browser)
    size, theme, language = look
    page = visit(serve(), viewport=SIZES[size], color_scheme=theme, locale={"en": "en-GB", "zh": "zh-CN"}[language])
    first_start(tour := Tour(page, axe, look), server)
    conversation(tour, server)
    files(tour)
    grids(tour, server)
    routines(tour, server)
    the_rest(tour)
    assert not tour.faults, "\n".join(map(str, tour.faults))
