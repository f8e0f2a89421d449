"""A real browser on a real service. Set SCREENSHOTS to a folder to keep a picture of each test's end."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
AXE_VERSION = "4.14.1"
expect.set_options(timeout=int(os.environ.get("PATIENCE_MS", "30000")))


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")) and not os.environ.get("REQUIRE_PROGRAMS"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, request):
    """Opens a service's console. The test fails on a script error, a breach of the content policy, a request to
    another origin, or one of the browser's own dialogs."""
    pages, faults = [], []

    def open_page(api, token=None, context=None, **options):
        context = context or browser.new_context(**{"viewport": {"width": 1200, "height": 800}} | options)
        pages.append(page := context.new_page())
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
        page.on("request", lambda asked: api.url in asked.url or faults.append(asked.url))
        page.api = api
        page.goto(f"{api.url}/#token={token or api.token}")
        page.locator(".who").wait_for(state="attached")
        return page

    yield open_page
    if pages and (folder := os.environ.get("SCREENSHOTS")):
        pages[0].screenshot(path=f"{folder}/{request.node.originalname}.png")
    for context in {page.context for page in pages}:
        context.close()
    assert faults == []


@pytest.fixture
def page(visit, serve, monkeypatch, request):
    monkeypatch.setenv("PRICE_IN", "20")
    monkeypatch.setenv("PRICE_OUT", "0")
    return visit(serve(), **getattr(request, "param", {}))


@pytest.fixture(scope="session")
def axe():
    """The source of axe-core, which is fetched into the environment once."""
    folder = Path(sys.prefix, f"axe-core-{AXE_VERSION}")
    if not (file := folder / "node_modules/axe-core/axe.min.js").exists():
        if not shutil.which("npm") and not os.environ.get("REQUIRE_PROGRAMS"):
            pytest.skip("npm is not installed")
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, f"axe-core@{AXE_VERSION}"], check=True)
    return file.read_text("utf-8")
