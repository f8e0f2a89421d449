"""Runs the programs in examples/. CI also checks them with strict mypy."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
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
    server.script(then='{"supplier": "Harbour Paper Ltd", "issued": "3 March 2026", "total": "88.50"}')
    printed = output_of("extract_invoices.py").splitlines()
    assert printed[:2] == ["cleaning.txt None None None ()", "paper.txt Harbour Paper Ltd 2026-03-03 88.50 (line 7)"]


def test_the_web_application(server):
    server.script(call("stock", item="desk"), "Three.")
    client = TestClient(runpy.run_path(EXAMPLES / "web_app.py")["app"])
    assert client.post("/chat", json={"text": "Desks?"}, headers={"X-User": "ana"}).json()["answer"] == "Three."
    assert server.results() == ["3"]


def test_the_kit(server):
    server.script(call("book", room="Birch", team="design"), "Birch is yours.")
    assert output_of("own_kit.py") == "mei calls book\nBirch is yours.\n"


TRIAGE = EXAMPLES / "triage"
OWN_AGENT = ("--agent", f"{TRIAGE / 'triage.py'}:agent")
ALERT = "Alert: checkout returns 500 on /pay"
VERDICT = {"service": "checkout", "severity": "high", "summary": "A deploy broke payments."}


@pytest.fixture
def on_call(server):
    """A model that follows the runbooks. It goes by the request alone, so runs may overlap."""

    def reply(request):
        service = "checkout" if "checkout" in request["messages"][1]["content"] else "search"
        if [each["function"]["name"] for each in request["tools"]] == ["read_logs"]:
            steps = [call("read_logs", service=service), '{"cause": "See the log", "began_with_a_deploy": true}']
        else:
            steps = [call("investigate", task=f"Look at {service}"), call("runbooks__read", service=service)]
            steps += [call("roll_back", service=service), json.dumps(VERDICT)] if service == "checkout" else []
            steps += ['Here it is: {"service": "search", "severity": "LOW", "summary": "The reindex."}']
        return steps[sum(each["role"] == "tool" for each in request["messages"])]

    server.script(then=reply)


def test_triage_in_its_own_unit_tests():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", TRIAGE / "test_triage.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout


def test_triage_as_an_evaluation(cli, on_call):
    report = cli("eval", str(TRIAGE / "suite.toml"), *OWN_AGENT, "--json").json()
    assert [(each["case"], each["failures"]) for each in report["trials"]] == [("bad-deploy", []), ("harmless", [])]
    assert "roll_back" in cli("trace", report["trials"][0]["run_ids"][0]).out


def test_triage_in_a_pipe(cli, on_call):
    assert cli(*OWN_AGENT, stdin=b"Alert: search is slow").json()["severity"] == "low"
    waiting = cli(*OWN_AGENT, stdin=ALERT.encode())
    assert (waiting.code, waiting.out) == (4, "")
    assert "│ ✓ read_logs" in waiting.err
    assert cli("approve", re.search(r"longrein approve (\w+)", waiting.err)[1]).json() == VERDICT


def test_triage_as_a_service(serve, on_call):
    service = serve(*OWN_AGENT)
    waiting = service.run(ALERT)
    service.http.post(f"/v1/approvals/{waiting['approvals'][0]['id']}", json={"decision": "approve"})
    assert service.settled(waiting["run_id"])["output"] == VERDICT


def test_triage_inside_starlette(on_call, monkeypatch):
    monkeypatch.syspath_prepend(TRIAGE)
    application = runpy.run_path(TRIAGE / "web.py")
    del sys.modules["triage"]
    client = TestClient(application["app"], headers={"X-User": "mei"})

    def lines(path, **body):
        return [json.loads(line) for line in client.post(path, json=body).text.splitlines()]

    with application["agent"]:
        *calls, waiting = lines("/alerts", text=ALERT)
        made = [("investigate", "read_logs"), ("triage", "investigate"), ("triage", "runbooks__read")]
        assert [(each["by"], each["tool"]) for each in calls] == made
        path = f"/approvals/{waiting['approvals'][0]['id']}"
        rolled_back, result = lines(path, decision="approve")
        assert (rolled_back["tool"], result["output"]) == ("roll_back", VERDICT)
        assert "decided" in lines(path, decision="deny")[0]["error"]
