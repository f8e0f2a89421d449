"""Times the console in Chromium on a long conversation and a large grid, each beside a small one.

Usage: python benchmarks/in_a_browser.py [TURNS [ROWS]]
"""

import json
import logging
import os
import re
import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from werkzeug.serving import make_server

from longrein import Agent, Limits
from longrein.core.messages import Reply, ToolCall
from longrein.core.protocols import Profile
from longrein.server import create_app

ANSWER = "It is **{0}** in all.\n\n| Town | Sold |\n|-|-|\n| Leeds | {0} |\n\n- One point\n- Another, with `code`"
# Does something in each of 120 frames, and gives the time of the frame that 95% are quicker than.
FRAMES = """async (step) => {
    const [act, times] = [eval(step), []];
    for (let frame = 0, before = performance.now(); frame < 120; frame++) {
        act(frame);
        await new Promise(requestAnimationFrame);
        times.push(-before + (before = performance.now()));
    }
    return times.sort((one, other) => one - other)[114];
}"""
TYPING = "() => (document.querySelector('textarea').focus(), document.execCommand('insertText', false, 'a'))"
SCROLLING = "(frame) => document.querySelector('{}').scrollBy(0, frame % 60 < 30 ? {} : {})"


class Instant:
    """Calculates once in each turn, and copies a document's fields."""

    name, is_local = "instant", True

    def profile(self, abort):
        return Profile()

    def complete(self, request, emit, abort):
        last = request.messages[-1]
        if "<document>" in last.text:
            return Reply(json.dumps(dict(re.findall(r"(?m)^(seller|fee|due): (.*)", last.text))), cost=0)
        if last.role == "tool":
            return Reply(ANSWER.format(json.loads(last.text)["result"]), cost=0)
        return Reply(calls=(ToolCall("calculate", {"expression": f"{len(request.messages)} * 977"}),), cost=0)


def milliseconds(work):
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def conversation(page, agent, url, turns):
    for number in range(turns):
        agent.run(f"Question {number}", session=f"of-{turns}")

    def open_it():
        page.goto(f"{url}/#session=of-{turns}")
        page.locator(".turn", has_text=f"Question {turns - 1}").locator(".receipt").first.wait_for()

    def ask():
        page.locator("textarea").press("Enter")
        page.locator(".turn:last-child", has_text="aaa").locator(".again").first.wait_for()

    figures = {"open": milliseconds(open_it)}
    page.wait_for_timeout(3000)
    figures["frame while scrolling"] = page.evaluate(FRAMES, SCROLLING.format(".scroller", -100, 60))
    return figures | {"frame while typing": page.evaluate(FRAMES, TYPING), "one more turn": milliseconds(ask)}


def grid(page, client, url, rows):
    (folder := Path(f"of-{rows}")).mkdir()
    for number in range(rows):
        text = f"seller: Firm {number * 7919 % rows}\nfee: {number * 31 % 9973}.50\ndue: 2027-03-{number % 28 + 1:02}"
        (folder / f"{number}.txt").write_text(text)
    columns = [{"name": "seller"}, {"name": "fee", "kind": "number"}, {"name": "due", "kind": "date"}]
    name = client.post("/v1/grids", json={"folder": folder.name, "columns": columns}).json["id"]
    page.goto(f"{url}/#grids={name}")
    page.locator("td.number").first.wait_for(timeout=0)
    scrolling = SCROLLING.format(".long-table", 300, -200)
    figures = {"frame while it fills": page.evaluate(FRAMES, scrolling)}
    page.get_by_text("Done", exact=True).wait_for(timeout=0)
    figures["open"] = milliseconds(lambda: (page.reload(), page.locator("td.number").first.wait_for()))
    figures["frame while scrolling"] = page.evaluate(FRAMES, scrolling)
    figures["sort"] = milliseconds(page.get_by_role("button", name="seller", exact=True).click)
    return figures | {"filter": milliseconds(lambda: page.get_by_label("Filter the rows").fill("firm 1"))}


def report(unit, small, large):
    (few, of_few), (many, of_many) = small, large
    for name, value in of_many.items():
        print(f"{name}: {of_few[name]:.0f} ms at {few} {unit}, {value:.0f} ms at {many:,}: {value / of_few[name]:.1f}x")


def main(turns=500, rows=10_000):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as top, sync_playwright() as playwright:
        os.environ["LONGREIN_HOME"] = f"{top}/home"
        os.chdir(top)
        agent = Agent(Instant(), limits=Limits(max_tokens=None))
        app = create_app(agent, token="benchmark")
        server, client = make_server("127.0.0.1", 0, app, threaded=True), app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = "Bearer benchmark"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(bypass_csp=True)
        page.goto(f"{(url := f'http://127.0.0.1:{server.port}')}/#token=benchmark")
        page.locator("textarea").wait_for()
        report("turns", *((each, conversation(page, agent, url, each)) for each in (10, turns)))
        report("rows", *((each, grid(page, client, url, each)) for each in (100, rows)))
        app.extensions["longrein"].stop()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
