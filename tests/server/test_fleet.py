"""Two replicas and three workers, on real PostgreSQL and Temporal. With -s, the kill test prints its figures."""

import json
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import pytest
from clerk import clerk, invoices
from scripted_server import call, delta, finished, sse
from waiting import eventually

from longrein.core import events as ev
from longrein.machine.settings import Settings
from longrein.service.fleet.temporal import Temporal
from longrein.store.log import SqlStore

pytestmark = pytest.mark.fleet
TOOLS = """import time
def pay(what: str, seconds: float = 0):
    with open("ledger", "a") as file:
        file.write(what + "\\n")
    time.sleep(seconds)
"""


@pytest.fixture(scope="module")
def temporal_address():
    script = Path(__file__).parents[2] / "scripts/temporal"
    with subprocess.Popen([script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()


@pytest.fixture
def fleet(database_url, temporal_address, serve, monkeypatch, workspace):
    monkeypatch.setenv("LONGREIN_DATABASE_URL", database_url)
    monkeypatch.setenv("LONGREIN_TEMPORAL_ADDRESS", temporal_address)
    (workspace.parent / "tools.py").write_text(TOOLS)
    (workspace / "ledger").touch()
    workers = []

    def add_worker():
        command = [sys.executable, "-m", "longrein", "worker", "--tool-file", "../tools.py"]
        workers.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE))
        return workers[-1]

    def holder(run_id):
        name = store.database.value("SELECT holder FROM sessions WHERE id = ?", store.session_of(run_id))
        return name and next(each for each in workers if each.pid == int(name.split()[-1]))

    try:
        starting, replicas, store = [add_worker() for _ in range(3)], [serve(), serve()], SqlStore(database_url)
        assert all(b"is ready" in each.stdout.readline() for each in starting)
        yield SimpleNamespace(
            replicas=replicas,
            workers=workers,
            add_worker=add_worker,
            holder=holder,
            store=store,
            temporal=Temporal(Settings.load(), store, str(workspace)),
            ledger=lambda: Counter((workspace / "ledger").read_text().split()),
        )
    finally:
        for each in workers:
            each.kill()
            each.communicate()


def paying(times, seconds):
    def step(body):
        made, name = sum(m["role"] == "tool" for m in body["messages"]), body["messages"][1]["content"]
        return call("pay", what=f"{name}-{made}", seconds=seconds) if made < times else "Paid."

    return step


def test_200_runs_finish_while_workers_are_killed(fleet, server):
    server.script(then=paying(3, 0.5))
    rng, runs, seen, killed_at, over = random.Random(1), {}, set(), [], threading.Event()

    def kill_now_and_then():
        while not over.wait(rng.uniform(3, 6)) and len(killed_at) < 5:
            for run_id in fleet.store.to_advance(str(Path.cwd()), held_too=True):
                seen.update((run_id, event.seq, event.at) for event in fleet.store.read_run(run_id))
            rng.choice([each for each in fleet.workers if each.poll() is None]).kill()
            killed_at.append(time.time())
            fleet.add_worker()

    (killer := threading.Thread(target=kill_now_and_then)).start()
    try:
        for number in range(200):
            runs[f"r{number}"] = fleet.replicas[number % 2].start(f"r{number}").json()["run_id"]
            time.sleep(0.08)
        answers = [fleet.replicas[0].settled(run_id)["answer"] for run_id in runs.values()]
    finally:
        over.set()
        killer.join()

    logs, ledger = {name: fleet.store.read_run(run_id) for name, run_id in runs.items()}, fleet.ledger()
    assert answers == ["Paid."] * 200
    assert max(ledger.values()) == 1
    assert seen <= {(event.run_id, event.seq, event.at) for log in logs.values() for event in log}
    gaps = []
    for name, log in logs.items():
        outcomes = [event.outcome for event in log if isinstance(event, ev.ToolFinished)]
        assert [event.seq for event in log] == list(range(1, len(log) + 1))
        assert all(outcome == "unknown" or ledger[f"{name}-{n}"] for n, outcome in enumerate(outcomes))
        gaps += [
            b.at - a.at for a, b in pairwise(log) if isinstance(b, ev.RunResumed) and not isinstance(a, ev.RunQueued)
        ]
    assert gaps
    print(f"\n{len(killed_at)} kills\n{len(gaps)} takeovers, median {median(gaps):.1f} s, slowest {max(gaps):.1f} s")


def test_a_paused_worker_that_wakes_can_neither_write_nor_start_a_tool(fleet, server):
    paused = threading.Event()
    server.script(lambda _: paused.wait(60) and call("pay", what="stale"), call("pay", what="fresh"), then="Paid.")
    run_id = fleet.replicas[0].start().json()["run_id"]
    eventually(lambda: server.requests)
    (sleeper := fleet.holder(run_id)).send_signal(signal.SIGSTOP)
    paused.set()
    assert fleet.replicas[1].settled(run_id)["answer"] == "Paid."
    log = fleet.store.read_run(run_id)
    # Its own attempt, one that its open poll swallowed, and the one that took over.
    assert fleet.store.database.value("SELECT attempt FROM runs WHERE id = ?", run_id) <= 3
    for other in set(fleet.workers) - {sleeper}:
        other.terminate()
        assert other.wait() == 0
    sleeper.send_signal(signal.SIGCONT)
    assert fleet.replicas[0].run()["status"] == "ok"  # so it is awake, and has had its stale reply
    assert fleet.store.read(fleet.store.session_of(run_id)) == log
    assert fleet.ledger() == {"fresh": 1}


def test_any_replica_streams_approves_and_cancels_and_a_restart_loses_nothing(fleet, server, postgres, workspace):
    (one, other), go_on = fleet.replicas, threading.Event()
    (workspace / "a.txt").write_text("one")
    server.script(call("delegate", task="MARKER"), call("files_edit", path="a.txt", old="one", new="two"), "Edited.")
    server.script(
        sse(delta(content="MARKER " * 2000), lambda: go_on.wait(20), delta(content="end"), finished(), "[DONE]")
    )
    waiting = one.run("MARKER")
    eventually(lambda: not fleet.holder(waiting["run_id"]))
    postgres.restart()
    eventually(lambda: fleet.store.database.value("SELECT count(*) FROM pg_stat_activity WHERE query ~ '^LISTEN'") == 2)
    assert other.http.post(f"/v1/approvals/{waiting['approvals'][0]['id']}", json={"decision": "approve"}).is_success
    live = ""
    for event in one.events(waiting["run_id"]):
        live += event["text"] if event["type"] == "delta" else ""
        if live.count("MARKER") == 2000:
            go_on.set()
    assert go_on.is_set()
    assert one.result(waiting["run_id"])["status"] == "ok"
    assert (workspace / "a.txt").read_text() == "two"

    server.script(call("pay", what="once", seconds=1), lambda _: server.hang())
    run_id = one.start().json()["run_id"]
    eventually(fleet.ledger)
    postgres.restart()
    eventually(lambda: len(server.requests) == 6)
    other.http.post(f"/v1/runs/{run_id}/cancel")
    assert one.settled(run_id)["status"] == "cancelled"
    assert server.results() == ["(no output)"]
    assert fleet.ledger() == {"once": 1}

    async def payloads():
        client = fleet.temporal.client
        handle = client.get_workflow_handle(f"run-{waiting['run_id']}-{fleet.store.queued_at(waiting['run_id'])}")
        return b"".join(event.SerializeToString() for event in (await handle.fetch_history()).events)

    history = fleet.temporal.wait(payloads())
    assert waiting["run_id"].encode() in history
    assert b"MARKER" not in history


def test_schedules_run_a_prompt_and_a_digest(fleet, server, cli, workspace):
    server.script(then=json.dumps({"summary": "Some news.", "category": "News"}))
    (workspace / "news.txt").write_text("Something happened.")
    assert cli("schedule", "add", "bad", "whenever", "Hi").code == 2
    cli("schedule", "add", "morning", "*/2 * * * * * *", "早上好", "--zone", "Asia/Shanghai")
    cli("schedule", "add", "news", "*/2 * * * * * *", "--digest", "news.txt")
    assert list(cli("schedule", "--json").json()) == ["morning", "news"]
    eventually(lambda: list(workspace.glob("digests/*.md")) and "早上好" in str(server.requests))
    assert [cli("schedule", "remove", name).code for name in ("morning", "news", "news")] == [0, 0, 2]


def test_temporal_starts_no_run_over_the_last_and_follows_an_adoption(fleet, server, cli, tmp_path):
    (old := tmp_path / "old").mkdir()
    server.script(call("files_write", path="a.py", content=""), then="Done.")
    cli("schedule", "add", "often", "* * * * * * *", "Write it", "-w", str(old))
    assert cli("adopt", str(old)).code == 0
    eventually(lambda: "waits for you" in cli("schedule").out)
    time.sleep(3)
    assert len(server.requests) == 1
    assert cli("schedule", "remove", "often").code == 0


def test_a_worker_without_the_replicas_rules_fails_the_run(fleet, serve):
    assert "other options" in serve("--deny", "shell_run").run()["error"]


def test_an_extractions_files_go_to_the_workers_and_outlast_one(fleet, server, cli, workspace):
    invoices(workspace / "in", 30)
    holders, everyone = set(), threading.Barrier(30)

    def reply(body):
        if "tools" in body:
            return "Done." if server.results() else call("docs_extract", paths=["in"], fields=["seller"], out="u.csv")
        if len(server.requests) <= 30 and everyone.wait(60) == 0:
            held = fleet.store.database.query("SELECT holder FROM sessions WHERE root IS NOT NULL")
            holders.update(int(name.split()[-1]) for (name,) in held if name)
            next(each for each in fleet.workers if each.pid in holders).kill()
        time.sleep(1)
        return clerk(body)

    server.script(then=reply)
    printed = cli("extract", "in", "--field", "fee:number", "--json").json()
    assert [row["cells"]["fee"]["value"] for row in printed["rows"]] == [100 * n + 0.5 for n in range(1, 31)]
    assert len(holders) > 1 and holders <= {each.pid for each in fleet.workers}
    assert printed["usage"]["total_tokens"] == 30 * 110

    assert fleet.replicas[0].run()["answer"] == "Done."
    assert (workspace / "u.csv").read_text().count("Firm") == 30
    assert len(fleet.store.database.query("SELECT 1 FROM runs WHERE root <> id AND queued_at > 0")) == 60
