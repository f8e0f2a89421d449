"""A real browser on a real service. Set SCREENSHOTS to a folder to keep a picture of each test's end."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")) and not os.environ.get("REQUIRE_PROGRAMS"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser, serve, monkeypatch, request):
    """The test fails on any script error, breach of the content policy, or request to another origin."""
    monkeypatch.setenv("PRICE_IN", "20")
    monkeypatch.setenv("PRICE_OUT", "0")
    api, faults = serve(), []
    context = browser.new_context(**{"viewport": {"width": 1200, "height": 800}} | getattr(request, "param", {}))
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
    page.on("request", lambda asked: api.url in asked.url or faults.append(asked.url))
    page.api = api
    page.goto(api.link)
    yield page
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{request.node.originalname}.png")
    context.close()
    assert faults == []
