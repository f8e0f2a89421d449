"""Runs the programs in examples/. CI also checks them with strict mypy."""

import runpy
import subprocess
import sys
from pathlib import Path

from scripted_server import call
from starlette.testclient import TestClient

EXAMPLES = Path(__file__).parents[1] / "examples"


def output_of(name, typed=""):
    return subprocess.run([sys.executable, EXAMPLES / name], input=typed, stdout=subprocess.PIPE, text=True).stdout


def test_the_shop(server):
    server.script(call("ask_user", question="How much?"), call("refund", order="7", amount=150), "Refunded 150.")
    server.script(call("refund", order="7", amount=35), call("refund", order="9", amount=35), "Refunded 35.")
    printed = output_of("shop.py", "150\ny\n")
    assert printed == "How much? Allow {'order': '7', 'amount': 150}? ana: Refunded 150.\nbo: Refunded 35.\n"
    assert "tier is gold" in server.requests[0]["messages"][0]["content"]
    assert server.results(2) == ["150", "Refunded 150.0 for order 7."]
    assert "no such order" in server.results()[0]


def test_the_invoices(server):
    server.script('{"supplier": "Harbour Paper Ltd", "issued": "2026-03-03", "total": "88.50"}')
    server.script('{"supplier": "青禾茶行", "issued": "2026-04-12", "total": "600"}')
    printed = output_of("extract_invoices.py").splitlines()
    assert printed == ["paper.txt Harbour Paper Ltd 2026-03-03 88.50", "茶叶.txt 青禾茶行 2026-04-12 600"]
    assert "合计：600 元" in server.requests[1]["messages"][1]["content"]


def test_the_web_application(server):
    server.script(call("stock", item="desk"), "Three.")
    client = TestClient(runpy.run_path(EXAMPLES / "web_app.py")["app"])
    assert client.post("/chat", json={"text": "Desks?"}, headers={"X-User": "ana"}).json()["answer"] == "Three."
    assert server.results() == ["3"]


def test_the_kit(server):
    server.script(call("book", room="Birch", team="design"), "Birch is yours.")
    assert output_of("own_kit.py") == "mei calls book\nBirch is yours.\n"
